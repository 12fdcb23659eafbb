"""Turns a margin into points, such that 5 points, the default tag threshold, lie above 99.9% of the site's own ham."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MIN_SAMPLES = 3
"""Of each class. With fewer, the model gives no points."""
TAG_POINTS = 5.0
MAX_POINTS = 9.0
MIN_POINTS = -5.0

_RECENT_HAM = 4000
_ALLOWANCE = 0.15
_TYPICAL_TAIL = 0.25  # Stands in for the ham that a sample of under 1,000 has not shown.
_CLOSE_TAIL = math.log(1000 / 50) / math.log(50 / 10)  # Reaches one in 1,000 of an exponential tail.
_ROUGH_TAIL = 2.0  # 1.4 would reach one in 1,000 of a normal distribution; the tail of ham is longer.
# Assumed until held-out ham shows better, and worth as much as this many of them.
_CAUTIOUS_THRESHOLD, _CAUTION = 0.9, 200
_LOWEST_THRESHOLD = 0.55  # However easy the site's ham has been, new kinds will come.
_LOPSIDED_CAUTION, _VARIED_HAM = 0.45, 70
_UNFAMILIAR_CAUTION, _FAMILIAR_HAM = 2.0, 20
_NEUTRAL = 0.15
_HALF_WEIGHT_SAMPLES = 2
_HAM_SLOPE = 0.6
_AT_THRESHOLD = TAG_POINTS / math.sqrt(MAX_POINTS**2 - TAG_POINTS**2)


class Thresholds(NamedTuple):
    """The margins that earn TAG_POINTS."""

    combined: float = _CAUTIOUS_THRESHOLD
    naive_bayes: float = _CAUTIOUS_THRESHOLD


def calibrate(ham_margins: Sequence[tuple[float, float]]) -> Thresholds:
    """From what each held-out ham scored, combined and by Naive Bayes alone, oldest first."""
    recent = ham_margins[-_RECENT_HAM:]
    median, tenth, fiftieth, thousandth = np.quantile(recent, [1 / 2, 1 - 1 / 10, 1 - 1 / 50, 1 - 1 / 1000], axis=0)
    # Three cautious estimates, of which the lowest counts. Spam filed as ham lifts the first above all spam, and the
    # second too once it passes one in fifty; the last is rough, but stands up to one in ten.
    measured = np.minimum.reduce(
        [
            thousandth + _ALLOWANCE + _TYPICAL_TAIL * math.log(max(1000 / len(recent), 1)),
            fiftieth + _CLOSE_TAIL * (fiftieth - tenth),
            tenth + _ROUGH_TAIL * (tenth - median),
        ]
    )
    blended = (measured * len(recent) + _CAUTIOUS_THRESHOLD * _CAUTION) / (len(recent) + _CAUTION)
    return Thresholds(*blended.clip(min=_LOWEST_THRESHOLD).tolist())


def extra_caution(ham_of_its_kind: float) -> float:
    """To a model that has seen only letters and list mail as ham, every receipt looks like spam.

    Held-out ham cannot show that, so the threshold is higher for such mail until the model has seen good examples.
    """
    return _UNFAMILIAR_CAUTION * max(1 - ham_of_its_kind / _FAMILIAR_HAM, 0) ** 2


def to_points(margin: float, threshold: float, ham: int, spam: int) -> float:
    """`ham` and `spam` count the model's samples. The bounds are soft, so that a higher margin always earns more."""
    if (samples := min(ham, spam)) < MIN_SAMPLES:
        return 0.0
    if spam > ham:  # Much spam and little ham make ordinary words look like spam's.
        threshold += _LOPSIDED_CAUTION * math.log(spam / ham) / (1 + ham / _VARIED_HAM)
    lead = (margin - _NEUTRAL) * samples / (samples + _HALF_WEIGHT_SAMPLES)
    if lead > 0:
        return MAX_POINTS * _squashed(lead * _AT_THRESHOLD / (threshold - _NEUTRAL))
    # Squared, so that mail which is merely unlike the site's spam keeps what the rules gave it.
    return MIN_POINTS * _squashed(_HAM_SLOPE * lead * lead)


def _squashed(value: float) -> float:
    return value / math.hypot(1, value)
