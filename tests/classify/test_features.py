import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.base.finding import Finding
from spamd.classify.features import BATCH, KIND_BITS, extract, extract_all
from spamd.classify.tokens import hash_tokens
from spamd.message.parse import parse
from tests.support.tools import CORPORA, make_mail


def features(raw, evidence=()):
    return extract(parse(raw), evidence).tolist()


def test_a_token_hashes_the_same_anywhere_in_any_case():
    starts, hashes = hash_tokens(b"buy now,BUY\r\n  yub!now")
    assert starts.tolist() == [0, 4, 7, 8, 15, 18, 19]
    assert (hashes[0], hashes[1]) == (hashes[3], hashes[6])
    assert len(set(hashes.tolist())) == 5


def test_a_stored_sample_has_the_features_that_the_filter_saw():
    added = (
        b"Return-Path: <a@example.com>\nDelivered-To: bob@example.org\nX-Original-To: bob@example.org\n"
        b"Received: from mx.example.org\n\tby mx.example.org with LMTP id 1; Tue, 6 Jan 2026 10:00:00 +0000\n"
        b"Received: from localhost (localhost [127.0.0.1])\n\tby mx.example.org (Postfix) with ESMTP id 2\n"
        b"X-Spam-Flag: YES\nX-Spam-Status: Yes\nAuthentication-Results: mx; spf=fail\nX-Rspamd-Action: reject\n"
        b"X-Bogosity: Spam\nStatus: RO\nX-UID: 5\nX-Keywords: Junk\nX-Mozilla-Status: 0001\n"
    )
    for path in CORPORA.glob("*/*.eml"):
        stored = path.read_bytes().replace(b"\r\n", b"\n")
        assert features(added + stored) == features(stored.replace(b"\n", b"\r\n")), path


def test_a_message_has_the_same_features_among_others_as_alone():
    names = "From Reply-To To Cc In-Reply-To Sender List-Id List-Unsubscribe Precedence X-Mailer User-Agent Received"
    headers = "".join(f"{name}: {'a.' * 500}\n" for name in [*names.split(), "Subject"])
    longest = f"{headers}Content-Type: text/html\n\n{'<p><a href=http://a.example/b>é.</a>' * 2000}".encode()
    raws = [b"", *[longest] * 2 * BATCH, b"\n.", *(path.read_bytes() for path in CORPORA.glob("*/*.eml"))]
    together = extract_all(list(map(parse, raws)), [()] * len(raws))
    assert [each.tolist() for each in together] == list(map(features, raws))


def test_dates_are_not_features():
    dates = ("Mon, 05 Jan 2026 10:00:00 +0000", "Fri, 3 Sep 1999 23:11:00 -0700")
    first, second = (features(make_mail(date=date, received=f"from a by b; {date}")) for date in dates)
    assert first == second


def test_look_alike_letters_change_nothing():
    assert features(make_mail("Chеар рills tоday")) == features(make_mail("Cheap pills today"))


def test_hidden_text_counts_only_by_its_size():
    first, second = (
        features(make_mail(f'<p>Cheap pills</p><div style="display:none">{hidden}</div>', content_type="text/html"))
        for hidden in ("agenda meeting", "budget reviews")
    )
    assert first == second


def test_rule_hits_count_by_name_alone():
    raw, one, two = make_mail(), Finding("RULE_ONE", 1, "why"), Finding("RULE_TWO", 2)
    assert features(raw, [one, two]) == features(raw, [two, Finding("RULE_ONE", 3)]) != features(raw, [one])


def test_everything_at_its_largest_gives_a_bounded_result():
    long = " ".join(f"w{number}" for number in range(5000))
    names = "to cc reply_to in_reply_to sender list_id list_unsubscribe precedence x_mailer user_agent organization"
    headers = dict.fromkeys([*names.split(), "message_id", "x_priority"], long)
    links = "".join(f'<a href="http://example.com/{"x." * 99}{number}">a</a>' for number in range(99))
    body = f"<html>{links}{long * 40}"
    raw = make_mail(
        body, "😀" * 999, f"{'ﷺ㌀' * 99} <a@example.com>", content_type="text/html; charset=utf-8", **headers
    )
    evidence = [Finding(f"RULE_{number}", 1) for number in range(5000)]
    assert len(features(f"Received: {long}\r\n".encode() * 20 + raw, evidence)) < 10_000


@pytest.mark.parametrize("prefix", [b"", b"Content-Type: text/html\n\n<p>", b"Subject: "])
@settings(max_examples=60, deadline=None, database=None)
@given(st.binary(max_size=300))
def test_any_bytes_give_features_with_a_slot_each(prefix, data):
    slots = extract(parse(prefix + data), []) >> KIND_BITS
    assert len(slots) and np.all(np.diff(slots.astype(int)) > 0)
