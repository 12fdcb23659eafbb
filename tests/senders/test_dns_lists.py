"""DNS lists, and DNS that fails."""

import asyncio
import threading
import time

import pytest

from spamd.base import health
from spamd.checks.senders import resolver
from spamd.checks.senders.probe import list_problems, nameserver_problems
from spamd.config import Config, load_config
from spamd.config.senders import Dns
from spamd.errors import SpamdError
from tests.senders.world import BAD, GOOD, ZONES, mail_from, names, our_header, signed
from tests.support.dns import Dnsmasq, SilentServer
from tests.support.tools import free_port

ANN = "ann@strict.example"
ZEN = "zen.spamhaus.org"
OWN = "lists: {my-list: {zone: bl.example, score: 2}}"


def listing(zone, answer, listed="127.0.0.2", unlisted=()):
    return {f"66.113.0.203.{zone}": answer, f"2.0.0.127.{zone}": listed, f"1.0.0.127.{zone}": unlisted}


def scores(verdict):
    return {finding.name: finding.score for finding in verdict.findings}


@pytest.mark.parametrize(
    ("lists", "zone", "answer", "expected"),
    [
        ("spamhaus-zen: ", ZEN, "127.0.0.10", {"SPAMHAUS_PBL": 2.5}),
        ("spamhaus-zen: ", ZEN, ["127.0.0.11", "127.0.0.4"], {"SPAMHAUS_XBL": 4.0}),
        ("spamhaus-zen: {score: 9}", ZEN, "127.0.0.10", {"SPAMHAUS_PBL": 5.0}),
        ("spamhaus-zen: ", ZEN, "127.255.255.254", {}),
        ("spamhaus-zen: ", ZEN, "127.0.0.200", {}),
        ("dnswl: ", "list.dnswl.org", "127.0.5.3", {"DNSWL_HIGH": -3.0}),
        ("dnswl: ", "list.dnswl.org", "127.0.0.255", {}),
        ("dnswl: ", "list.dnswl.org", "127.0.10.3", {}),
        ("spamhaus-zen: ", ZEN, "127.0.0.30", {"SPAMHAUS_BCL": 4.5}),
        ("mailspike: ", "bl.mailspike.net", "127.0.0.12", {"MAILSPIKE": 1.0}),
        ("my-list: {zone: BL.example., score: 2}", "bl.example", "127.0.0.5", {"MY_LIST": 2.0}),
        ("my-list: {zone: bl.example, score: 2, answers: 127.0.0.2-4}", "bl.example", "127.0.0.5", {}),
        ("my-list: {zone: bl.example, score: 2}", "bl.example", "192.0.2.1", {}),
    ],
)
def test_client_lists(make_site, lists, zone, answer, expected):
    with Dnsmasq(a=listing(zone, answer)) as server:
        site = make_site(server, f"lists: {{{lists}}}")
        assert scores(site.scan(mail_from(ANN), client=BAD)) == expected
        assert not site.scan(mail_from(ANN), client=GOOD).findings


def test_an_ipv6_client(make_site):
    with Dnsmasq(a=listing("bl.example", ()) | {f"1.{'0.' * 23}8.b.d.0.1.0.0.2.bl.example": "127.0.0.2"}) as server:
        assert names(make_site(server, OWN).scan(mail_from(ANN), client="2001:db8::1")) == {"MY_LIST"}


@pytest.mark.parametrize(("answer", "expected"), [("127.0.0.6", {"URIBL_BLACK"}), ("127.0.0.3", set())])
def test_link_lists(make_site, answer, expected):
    records = {"test.uribl.com.multi.uribl.com": "127.0.0.14", "bad.co.uk.multi.uribl.com": answer}
    body = "http://192.0.2.1/ http://www.bad.co.uk/ " + " ".join(f"http://d{n}.example/" for n in range(100))
    with Dnsmasq(a=records) as server:
        assert names(make_site(server, "lists: {uribl: }").scan(mail_from(ANN, body=body), client=BAD)) == expected
        assert len(server.queries) == 3 + 20 + 1


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("login.hacked.example", {"SPAMHAUS_DBL_ABUSED", "SURBL_CRACKED"}),
        ("www.hacked.example", set()),
        ("203.0.113.9:8080", {"SURBL_PHISHING", "SPAMHAUS_SBL"}),
        ("0xcb007109", {"SURBL_PHISHING", "SPAMHAUS_SBL"}),
        ("203.0.113.10", set()),
        ("192.168.1.1", set()),
    ],
)
def test_hosts_and_addresses_in_links(make_site, link, expected):
    records = listing(ZEN, ()) | {
        "test.dbl.spamhaus.org": "127.0.1.2",
        "test.multi.surbl.org": "127.0.0.126",
        "login.hacked.example.dbl.spamhaus.org": "127.0.1.104",
        "login.hacked.example.multi.surbl.org": "127.0.0.128",
        "9.113.0.203.multi.surbl.org": "127.0.0.8",
        f"9.113.0.203.{ZEN}": "127.0.0.2",
        f"10.113.0.203.{ZEN}": "127.0.0.10",
    }
    with Dnsmasq(a=records) as server:
        site = make_site(server, "lists: {spamhaus-dbl: , surbl: , spamhaus-zen: }")
        assert names(site.scan(mail_from(ANN, body=f"http://{link}/a"), client=GOOD)) == expected
        assert not [name for name in server.queries if ".203.dbl." in name or ".168.192." in name]


@pytest.mark.parametrize(
    ("zones", "problem"),
    [
        ({"a": listing("bl.example", "127.0.0.2", unlisted="127.0.0.2")}, "lists everything"),
        ({"a": listing("bl.example", "127.0.0.2", listed=())}, "test point is missing"),
        ({"a": listing("bl.example", "127.0.0.2", listed="127.255.255.254")}, "refuses our queries"),
        ({"refused": ["bl.example"]}, "does not answer"),
    ],
)
def test_a_list_that_fails_its_test_points_is_suspended(make_site, caplog, zones, problem):
    with Dnsmasq(**zones) as server:
        site = make_site(server, OWN)
        assert not site.scan(mail_from(ANN), client=BAD).findings
        assert "66.113.0.203.bl.example" not in server.queries
        assert problem in list_problems(site.config)["my-list"]
    assert "my-list is suspended" in caplog.text and problem in caplog.text


def test_a_list_resumes_when_its_test_points_return(make_site, monkeypatch):
    monkeypatch.setattr(resolver, "MIN_TTL", 0)
    monkeypatch.setattr(resolver, "MAX_ABSENT_TTL", 0)
    with Dnsmasq(a=listing("bl.example", "127.0.0.2", listed=())) as server:
        site = make_site(server, OWN)
        assert not site.scan(mail_from(ANN), client=BAD).findings
    with Dnsmasq(a=listing("bl.example", "127.0.0.2"), port=server.port):
        assert names(site.scan(mail_from(ANN), client=BAD)) == {"MY_LIST"}


def test_a_key_is_sent_but_never_shown(make_site, caplog):
    with Dnsmasq(a=listing("s3cret.zen.dq.spamhaus.net", "127.0.0.2"), refused=["dbl.dq.spamhaus.net"]) as server:
        site = make_site(server, "lists: {spamhaus-zen: {key: s3cret}, spamhaus-dbl: {key: s3cret}}")
        verdict = site.scan(mail_from(ANN, body="http://a.example/"), client=BAD, sender=ANN)
    assert names(verdict) == {"SPAMHAUS_SBL"}
    assert "spamhaus-dbl is suspended" in caplog.text
    assert "s3cret" not in caplog.text + repr(verdict)


def test_no_list_is_on_by_default():
    assert not Config().dns.lists


@pytest.mark.parametrize(
    ("dns", "error"),
    [
        ("lists: {spamhaus-zenn: }", "did you mean 'spamhaus-zen'"),
        ("lists: {mine: {zone: bl.example}}", "has no score"),
        ("lists: {mine: {zone: bl.example, score: 1, answers: [10.0.0.1]}}", "such as 127.0.0.2"),
        ("lists: {spamcop: {checks: links}}", "has its own"),
        ("nameservers: [localhost]", "IP address"),
        ("nameservers: ['127.0.0.1:99999']", "expected an address"),
    ],
)
def test_mistakes_in_the_settings(write_config, dns, error):
    with pytest.raises(SpamdError, match=rf"spamd\.yaml:2: .*{error}"):
        load_config(write_config(f"dns: {{{dns}}}"))


def test_spellings_of_a_name_server(write_config):
    config = load_config(write_config("dns: {nameservers: [127.0.0.1, 127.0.0.1:5353, '::1', '[::1]:54']}"))
    assert list(map(str, config.dns.nameservers)) == ["127.0.0.1:53", "127.0.0.1:5353", "[::1]:53", "[::1]:54"]


def test_answers_are_shared_and_cached(site, nameserver):
    async def burst():
        return await asyncio.gather(*[site.scan_async(mail_from(ANN), sender=ANN, client=GOOD) for _ in range(20)])

    for _ in range(2):
        assert all("SPF_PASS" in names(verdict) for verdict in asyncio.run(burst()))
    assert len(nameserver.queries) == 5


def test_the_cache_is_bounded(site, nameserver, monkeypatch):
    monkeypatch.setattr(resolver, "CACHE_ENTRIES", 3)
    for number in [*range(5), 0]:
        site.scan(mail_from(ANN), sender=f"a@d{number}.example", client=GOOD)
    assert nameserver.queries.count("d0.example") == 2


def test_expired_answers_leave_the_cache(monkeypatch):
    cache, now = resolver.Resolver(Dns()), time.monotonic()
    for name, ttl in (("brief.example", 60), ("lasting.example", 600)):
        cache._store((name, "A"), (), ttl)
    monkeypatch.setattr(time, "monotonic", lambda: now + 100)
    cache._store(("new.example", "A"), (), 60)
    assert [name for name, _ in cache._cache] == ["lasting.example", "new.example"]


def test_silence_scores_nothing_holds_up_no_other_mail_and_is_noticed(make_site, caplog):
    raw = signed(mail_from(ANN), "strict.example")

    async def run(site, server):
        threads = threading.active_count()
        waiting = [asyncio.create_task(site.scan_async(raw, sender=f"a@d{n}.example", client=BAD)) for n in range(300)]
        await asyncio.sleep(0)
        await site.scan_async(mail_from(ANN), client="127.0.0.1")
        assert not any(task.done() for task in waiting)
        for verdict in await asyncio.gather(*waiting):
            assert not verdict.findings and our_header(verdict).count("=temperror") == 3
        assert threading.active_count() <= threads
        await eventually(lambda: "does not answer; sender checks are skipped" in caplog.text)
        await eventually(site.runner._checks[0]._dns.resolver._servers.are_dead)
        scan = asyncio.create_task(site.scan_async(raw, sender="a@new.example", client=BAD))
        await asyncio.sleep(0)
        assert scan.done() and "DNS" in health.current

    with SilentServer() as server:
        asyncio.run(run(make_site(server, f"timeout_seconds: 0.5\n  {OWN}"), server))
        assert (
            "does not answer" in nameserver_problems(make_site(server, "timeout_seconds: 0.2").config)[server.address]
        )


async def eventually(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def with_servers(make_site, *addresses):
    return make_site(settings=f"dns: {{nameservers: {list(addresses)}, timeout_seconds: 5}}")


def test_a_dead_first_server_is_passed_over_and_reported(make_site, nameserver, caplog):
    with SilentServer() as dead:
        site = with_servers(make_site, dead.address, nameserver.address)
        assert "SPF_PASS" in names(site.scan(mail_from(ANN), sender=ANN, client=GOOD))
        assert f"{dead.address} does not answer; the others are used" in caplog.text
        assert dead.take_queries()
        assert "SPF_SOFTFAIL" in names(site.scan(mail_from(ANN), sender="a@soft.example", client=BAD))
        assert not dead.take_queries()


def test_a_server_that_returns_is_used_again(make_site, nameserver):
    port = free_port()
    site = with_servers(make_site, f"127.0.0.1:{port}", nameserver.address)

    async def run():
        assert "SPF_PASS" in names(await site.scan_async(mail_from(ANN), sender=ANN, client=GOOD))
        await eventually(lambda: "DNS" in health.current)
        with Dnsmasq(**ZONES, port=port) as first:
            await eventually(lambda: "DNS" not in health.current)
            await site.scan_async(mail_from(ANN), sender="a@soft.example", client=BAD)
            assert "soft.example" in first.queries
            assert set(await asyncio.to_thread(lambda: nameserver_problems(site.config).values())) == {None}

    asyncio.run(run())


def test_one_broken_domain_is_no_trouble_of_the_servers(site, caplog):
    assert not site.scan(mail_from("a@broken.example"), sender="a@broken.example", client=BAD).findings
    assert "DNS" not in health.current and not caplog.text


def test_an_answer_too_long_for_udp(make_site):
    records = [f"v=spf1 ip4:{GOOD} -all", *(f"verification-{number}={'x' * 200}" for number in range(12))]
    with Dnsmasq(txt={"strict.example": records}) as server:
        assert "SPF_PASS" in names(make_site(server).scan(mail_from(ANN), sender=ANN, client=GOOD))
