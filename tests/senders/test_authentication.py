"""SPF, DKIM and DMARC against a real name server."""

import asyncio
import base64
import re
import subprocess

import dkim
import pytest
from dkim.canonicalization import Relaxed, Simple
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.checks.senders import canonical
from spamd.checks.senders import dkim as our_dkim
from spamd.rules.examples import failed_examples
from spamd.scan.marking import edits_for
from tests.senders.world import BAD, GOOD, KEY_RECORD, Site, mail_from, names, our_header, outcomes, received, signed
from tests.support.dns import Dnsmasq
from tests.support.tools import require, wait_until

ANN, BOSS = "ann@strict.example", "boss@strict.example"


@pytest.mark.parametrize(
    ("sender", "client", "outcome"),
    [
        (ANN, GOOD, "pass"),
        (ANN, "2001:db8::25", "pass"),
        (ANN, f"::ffff:{GOOD}", "pass"),
        ("Ann@STRICT.example.", BAD, "fail"),
        ("", GOOD, "pass"),
        ("ann@soft.example", BAD, "softfail"),
        ("ann@macro.example", GOOD, "pass"),
        ("bob@macro.example", GOOD, "fail"),
        ("ann@nowhere.example", GOOD, "none"),
        ("ann", GOOD, "none"),
        ("ann@loop.example", GOOD, "permerror"),
        ("ann@void.example", GOOD, "permerror"),
        ("ann@lame.example", GOOD, "temperror"),
        ('"a@spammer.example"@strict.example', BAD, "fail"),
    ],
)
def test_spf(site, sender, client, outcome):
    verdict = site.scan(mail_from("a@other.example"), sender=sender, client=client, helo="strict.example")
    assert outcomes(verdict, "spf") == [outcome]
    assert names(verdict) == ({f"SPF_{outcome.upper()}"} if outcome in ("pass", "fail", "softfail") else set())


@pytest.mark.parametrize(
    ("terms", "client", "outcome"),
    [
        ("ip4:192.0.2.8/30 -all", "192.0.2.11", "pass"),
        ("ip4:192.0.2.8/30 -all", "192.0.2.12", "fail"),
        ("ip4:192.0.2.77/24 -all", "192.0.2.0", "pass"),
        ("~ip4:192.0.2.10  ip4:192.0.2.0/24", GOOD, "softfail"),
        ("IP4:192.0.2.10 -all", GOOD, "pass"),
        ("ip4:198.51.100.1", GOOD, "neutral"),
        ("ip6:::/0 -all", GOOD, "fail"),
        ("ip4:0.0.0.0/0 ip6:2001:db8::/127 -all", "2001:db8::2", "fail"),
        ("ip6:2001:db8::/127 -all", "2001:db8::1", "pass"),
        ("ip4:192.0.2.10 ip4:198.51.100.0/33", GOOD, "permerror"),
        ("ip4:192.0.2.10 ip6:192.0.2.1", GOOD, "permerror"),
    ],
)
def test_networks_in_spf(make_site, terms, client, outcome):
    with Dnsmasq(txt={"strict.example": f"v=spf1 {terms}"}) as server:
        assert outcomes(make_site(server).scan(mail_from(ANN), sender=ANN, client=client), "spf") == [outcome]


@pytest.mark.parametrize("method", ["simple", "relaxed"])
@pytest.mark.parametrize("newline", [b"\r\n", b"\n"])
def test_a_signature_holds_until_the_mail_is_changed(site, method, newline):
    raw = signed(mail_from(ANN, body="A  line \t\n" * 20_000), "strict.example", canonical=method)
    raw = raw.replace(b"\r\n", newline)
    assert names(site.scan(raw)) == {"DKIM_PASS", "AUTHOR_AUTHENTICATED"}
    for changed in (raw + b"more", raw.replace(b"Notes", b"Other"), b"From: " + BOSS.encode() + newline + raw):
        assert outcomes(site.scan(changed), "dkim") == ["fail"]


@pytest.mark.parametrize(("algorithm", "outcome"), [(b"rsa-sha256", "pass"), (b"rsa-sha1", "policy")])
def test_rsa(make_site, algorithm, outcome):
    openssl = require("openssl")
    private = subprocess.run([openssl, "genrsa", "2048"], capture_output=True, check=True).stdout
    public = subprocess.run([openssl, "rsa", "-pubout", "-outform", "DER"], input=private, capture_output=True).stdout
    raw = mail_from(ANN)
    raw = dkim.sign(raw, b"r", b"strict.example", private, signature_algorithm=algorithm) + raw
    with Dnsmasq(txt={"r._domainkey.strict.example": "p=" + base64.b64encode(public).decode()}) as server:
        assert outcomes(make_site(server).scan(raw), "dkim") == [outcome]


_PUBLIC = KEY_RECORD.partition("p=")[2]


@pytest.mark.parametrize(
    ("record", "identity", "outcome"),
    [
        (f"v = DKIM1 ; k = ed25519 ; p = {_PUBLIC[:9]} {_PUBLIC[9:]} ;", None, "pass"),
        (["site-verification: help=1", KEY_RECORD], None, "pass"),
        (f"{KEY_RECORD}; s=email:tlsrpt", None, "pass"),
        (f"{KEY_RECORD}; s=tlsrpt", None, "permerror"),
        (f"{KEY_RECORD}; h=sha1 : sha256", None, "pass"),
        (f"{KEY_RECORD}; h=sha1", None, "permerror"),
        (KEY_RECORD, b"ann@news.strict.example", "pass"),
        (KEY_RECORD, b"ann@notstrict.example", "permerror"),
        (f"{KEY_RECORD}; t=s", b"ann@strict.example", "pass"),
        (f"{KEY_RECORD}; t=s", b"ann@news.strict.example", "permerror"),
        (f"{KEY_RECORD}; t=s:y", None, "neutral"),
        (f"k=rsa; p={_PUBLIC}", None, "permerror"),
        ("v=DKIM1; k=ed25519; p=", None, "permerror"),
    ],
)
def test_the_tags_of_a_key(make_site, record, identity, outcome):
    with Dnsmasq(txt={"s1._domainkey.strict.example": record}) as server:
        verdict = make_site(server).scan(signed(mail_from(ANN), "strict.example", identity=identity))
    assert outcomes(verdict, "dkim") == [outcome]
    assert names(verdict) == {"pass": {"DKIM_PASS", "AUTHOR_AUTHENTICATED"}, "permerror": {"DKIM_FAIL"}}.get(
        outcome, set()
    )


@pytest.mark.parametrize("method", ["simple", "relaxed"])
@pytest.mark.parametrize("added", [b"X-Foo : a\r\n", b"X-Pad: x\r\n" * 20_000], ids=["spaced name", "many"])
def test_unsigned_headers_do_no_harm(site, method, added):
    assert outcomes(site.scan(added + signed(mail_from(ANN), "strict.example", canonical=method)), "dkim") == ["pass"]


def test_a_signed_header_cannot_be_overruled_by_one_with_a_spaced_name(site):
    raw = signed(mail_from(ANN), "strict.example").replace(b"\r\n\r\n", b"\r\nSubject : Pay now\r\n\r\n", 1)
    assert outcomes(site.scan(raw), "dkim") == ["fail"]


def test_an_expired_signature_does_not_pass(site):
    raw = signed(mail_from(ANN), "strict.example").replace(b"v=1;", b"v=1; x=1000;", 1)
    assert outcomes(site.scan(raw), "dkim") == ["permerror"]


def test_a_large_body_is_hashed_in_turns(site):
    raw = signed(mail_from(ANN), "strict.example") + b"a  " * 2_000_000

    async def count_turns():
        scan, turns = asyncio.create_task(site.scan_async(raw, sender=ANN, client=BAD)), 0
        while not scan.done():
            turns += 1
            await asyncio.sleep(0)
        return scan.result(), turns

    site.scan(raw, sender=ANN, client=BAD)  # No turn is then due to DNS.
    verdict, turns = asyncio.run(count_turns())
    assert "DMARC_REJECT" in names(verdict)
    assert turns > len(raw) // canonical.SLICE_BYTES


def test_text_added_past_a_signed_length_breaks_the_signature(site):
    raw = signed(mail_from(ANN), "strict.example", length=True)
    assert outcomes(site.scan(raw), "dkim") == ["pass"]
    assert outcomes(site.scan(raw + b"Pay here\r\n"), "dkim") == ["fail"]


@settings(deadline=None)
@given(
    st.lists(st.sampled_from([b"a", b" ", b"\t", b"\r\n", b"\r\n\r\n", b"a\ra", b"\r\r\n"])).map(b"".join),
    st.integers(1, 8),
)
def test_body_slices_agree_with_dkimpy(body, slice_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(canonical, "SLICE_BYTES", slice_bytes)
        for relaxed, reference in ((True, Relaxed), (False, Simple)):
            expected = reference.canonicalize_body(body + b"\r\n")
            for stored in (body, re.sub(rb"(?<!\r)\r\n", b"\n", body)):
                assert b"".join(canonical.canonical_body(stored, 0, relaxed)) == expected


def test_of_many_signatures_the_authors_comes_first(site, nameserver):
    raw = signed(mail_from(ANN), "strict.example")
    for number in range(30):
        raw = signed(raw, f"other{number}.example")
    assert outcomes(site.scan(raw), "dkim") == ["pass"] + ["permerror"] * 4
    assert sum("_domainkey" in name for name in nameserver.queries) == our_dkim.MAX_SIGNATURES


@pytest.mark.parametrize(
    ("author", "signer", "sender", "expected"),
    [
        (ANN, None, ANN, {"SPF_FAIL", "DMARC_REJECT"}),
        (ANN, "spammer.example", "x@spammer.example", {"SPF_PASS", "DKIM_PASS", "DMARC_REJECT"}),
        (ANN, None, "x@broken.example", {"DMARC_REJECT"}),
        ("ann@news.strict.example", None, "x@nowhere.example", {"DMARC_QUARANTINE"}),
        ("ann@news.strict.example", "strict.example", "x@nowhere.example", {"DKIM_PASS", "AUTHOR_AUTHENTICATED"}),
        ("ann@exact.example", "mail.exact.example", "x@nowhere.example", {"DKIM_PASS", "DMARC_QUARANTINE"}),
        (ANN, "strict.example", ANN, {"DKIM_PASS", "AUTHOR_AUTHENTICATED"}),
        (ANN, None, "SRS0=x=y=strict.example=ann@spammer.example", {"SPF_PASS", "DMARC_REJECT"}),
        ("ann@broken.example", "broken.example", "ann@broken.example", set()),
        (ANN, None, None, set()),
    ],
)
def test_dmarc(site, author, signer, sender, expected):
    raw = signed(mail_from(author), signer) if signer else mail_from(author)
    assert names(site.scan(raw, sender=sender, client=BAD)) == expected


@pytest.mark.parametrize(
    ("raw", "sender", "client", "allowed"),
    [
        (mail_from(BOSS), BOSS, GOOD, True),
        (signed(mail_from(BOSS), "strict.example"), BOSS, BAD, True),
        (mail_from(BOSS), BOSS, BAD, False),
        (mail_from(BOSS, list_id="<a.example>"), "x@spammer.example", BAD, False),
        (mail_from("x@spammer.example"), BOSS, BAD, False),
        (signed(mail_from(BOSS), "strict.example", selector="absent"), "x@spammer.example", BAD, False),
        (signed(mail_from(BOSS), "strict.example") + b"x" * 2**21, "x@spammer.example", BAD, False),
    ],
    ids=["spf", "forwarded", "spoofed", "posing as a list", "envelope only", "no key", "long line"],
)
def test_an_allowlist_entry_is_no_use_to_a_spoofer(site, raw, sender, client, allowed):
    assert ("ALLOWLISTED" in names(site.scan(raw, sender=sender, client=client))) == allowed


@pytest.mark.parametrize(
    "envelope", [{"client": "127.0.0.1"}, {"client": "10.1.2.3"}, {"client": "198.51.100.1"}, {"login": "ann"}]
)
def test_the_sites_own_mail_causes_no_query(make_site, nameserver, envelope):
    site = make_site(nameserver, "lists: {spamcop: , surbl: }", "trusted_networks: [198.51.100.0/24]")
    verdict = site.scan(mail_from(ANN, body="http://a.example/"), sender=ANN, **{"client": BAD} | envelope)
    assert (verdict.findings, our_header(verdict), nameserver.queries) == ((), None, [])


def test_delivered_mail_is_checked_from_its_headers(site):
    assert "SPF_PASS" in names(site.scan(mail_from(ANN, f"Return-Path: <{ANN}>", received(GOOD))))
    exim = f"Received: from [{BAD}] (helo=x) by mx with esmtp (Exim 4.96) (envelope-from <{ANN}>) id 1"
    assert "SPF_FAIL" in names(site.scan(mail_from(ANN, exim)))
    assert not names(site.scan(mail_from(ANN, f"Return-Path: <{ANN}>", received(BAD, protocol="ESMTPSA"))))


@pytest.mark.parametrize(
    "text", ["a.example;dkim=pass", "a.example\r\nX-Evil: 1", "bücher.example", "(" * 999, "\udcff"]
)
def test_a_sender_cannot_write_in_our_header(site, text, caplog):
    folded = text.replace("\r\n", "\r\n ").encode(errors="replace").decode()
    raw = mail_from(f"a@{folded}", f"DKIM-Signature: v=1; s={folded}; d={folded}")
    for sender in (f"{text}@{text}", f"{text}@macro.example", ""):
        verdict = site.scan(raw, sender=sender, helo=text, client=BAD)
        assert our_header(verdict).isascii()
        assert "Evil" not in our_header(verdict)
        assert outcomes(verdict, "dkim") == ["permerror"]
    assert not caplog.text


def test_only_our_sealed_header_is_evidence_for_training(site):
    raw = mail_from(ANN)
    verdict = site.scan(raw, sender=ANN, client=BAD)
    delivered = edits_for(verdict).apply(raw)

    def evidence(raw):
        return {finding.name for finding in site.scanner.evidence(site.scanner.read(raw))}

    assert evidence(delivered) == evidence(delivered.replace(b"\r\n", b"\n").replace(b"\n\t", b" ")) == names(verdict)
    assert not evidence(delivered.replace(b"=fail", b"=pass"))
    assert not evidence(delivered.replace(b"<1@example.com>", b"<2@example.com>"))
    assert not evidence(mail_from(ANN, "Authentication-Results: mx.example.org; dmarc=pass"))


def test_the_rules_meet_their_examples(make_site):
    rules = make_site().scanner.rules
    assert not list(failed_examples(rules, rules.rules))


def test_hosts_on_one_database_come_to_share_a_seal(write_config, nameserver, shared_database):
    settings = f"hostname: mx.example.org\nbuiltin_rules: false\ndns: {{nameservers: ['{nameserver.address}']}}\n"

    def host(name, database=""):
        path = write_config(settings + database)
        path.write_text(path.read_text().replace("state_dir: state", f"state_dir: {name}"))
        return Site(path)

    def delivered_by(site):
        return edits_for(site.scan(mail_from(ANN), sender=ANN, client=GOOD)).apply(mail_from(ANN))

    def is_believed(site, raw):
        return "SPF_PASS" in names(site.scanner.scan(raw))

    earlier = {name: delivered_by(host(name)) for name in ("one", "two")}
    assert not is_believed(host("one"), earlier["two"])
    one, two = host("one", shared_database), host("two", shared_database)
    wait_until(lambda: is_believed(one, delivered_by(two)) and is_believed(two, delivered_by(one)))
    assert is_believed(one, earlier["one"]) and is_believed(two, earlier["two"])
