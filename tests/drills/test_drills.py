"""The drill that is quick enough to run each time, and the bookkeeping that the long one rests on."""

import math

import pytest

from benchmarks.drills import scans
from benchmarks.drills.mail import fate, message

GOOD, HELD, SPAM = 1, 7, 19
ADDED = b"Received: by a\r\n\tfor b\r\nX-Spam-Status: No\r\n"


def test_a_message_that_breaks_the_scanner_is_still_judged(tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "MAX_HOLD_UP_SECONDS", math.inf)
    assert scans.run(tmp_path, None) == []


@pytest.mark.parametrize(
    ("number", "code", "delivered", "held", "expected"),
    [
        (GOOD, 250, [ADDED + message(GOOD)], [], "delivered"),
        (HELD, 250, [], [message(HELD)], "in quarantine"),
        (SPAM, 550, [], [], "rejected as spam"),
        (GOOD, 250, [], [], "LOST"),
        (GOOD, 554, [], [], "REFUSED WITH 554"),
        (GOOD, 250, [ADDED + message(GOOD), ADDED + message(GOOD)[:-1]], [], "ALTERED"),
        (GOOD, 250, [ADDED + b"\r\n" + message(GOOD)], [], "ALTERED"),
        (GOOD, 250, [message(GOOD)], [], "NOT SCANNED"),
        (HELD, 250, [ADDED + message(HELD)], [], "MISJUDGED"),
        (SPAM, 550, [ADDED + message(SPAM)], [], "NOT REJECTED"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fate_is_told_apart(number, code, delivered, held, expected):
    assert fate(number, code, delivered, held, may_reject=True) == expected
