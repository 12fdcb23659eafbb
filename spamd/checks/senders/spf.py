"""SPF (RFC 7208) by pyspf, with our DNS in place of its own."""

import re
import time
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_network
from typing import Any, NamedTuple

import spf

from spamd.base.timelimit import OutOfTime, within
from spamd.checks.senders.resolver import Lookups
from spamd.checks.senders.results import Result, is_domain
from spamd.config.values import parse_ip
from spamd.message.addresses import domain_of

MAX_CPU_SECONDS = 0.1
MAX_LOCAL_CHARS = 500
MAX_CACHED_CHARS = 1024

_VERSION = re.compile(rb"v=spf1(?: |$)", re.IGNORECASE)
_NETWORK_TERM = re.compile(r"[-+~?]?ip[46]:")
_UNCHANGING_TERM = re.compile(r"[-+~?]?(?:all|ip[46]:.*|include:[^%]*)")


class _Term(NamedTuple):
    text: str
    version: int | None = None
    """Of IP, if it is a valid network."""
    addresses: range = range(0)


class _Evaluation(spf.query):  # type: ignore[misc]
    def __init__(self, client: str, sender: str, helo: str, lookups: Lookups):
        super().__init__(client, sender, helo)
        self._lookups = lookups

    def dns(self, name: str, qtype: str, cnames: object = None, ignore_void: bool = False) -> list[Any]:
        name = name.lower().rstrip(".")
        records = self._lookups.get(name, qtype) if name else ()  # A null MX has an empty name.
        if not records and not ignore_void:
            self.void_lookups += 1
            if self.void_lookups > spf.MAX_VOID_LOOKUPS:
                raise spf.PermError("Too many void lookups")
        return [(text,) for text in records] if qtype == "TXT" else list(records)

    def dns_spf(self, domain: str) -> str | None:
        """Most terms are networks, which pyspf reads slowly. It is not shown those that the client is outside of."""
        if not (record := super().dns_spf(domain)):
            return None
        version, number = self.ipaddr.version, int(self.ipaddr)
        terms = _terms(record) if len(record) <= MAX_CACHED_CHARS else _terms.__wrapped__(record)
        return " ".join([text for text, of, within in terms if not of or (of == version and number in within)])

    def validate_mechanism(self, mech: str) -> Any:
        is_unchanging = len(mech) <= MAX_CACHED_CHARS and _UNCHANGING_TERM.fullmatch(mech)
        return _validated(mech) if is_unchanging else super().validate_mechanism(mech)

    def cidrmatch(self, ipaddrs: list[str], n: int) -> bool:
        host_bits = self.cidrmax - n
        addresses = [parse_ip(each) for each in ipaddrs]
        return any(
            each and each.version == self.ipaddr.version and not (int(each) ^ int(self.ipaddr)) >> host_bits
            for each in addresses
        )

    def get_explanation(self, spec: str) -> None:
        """We show none, so it is not worth a query."""


@lru_cache(maxsize=256)
def _terms(record: str) -> list[_Term]:
    return [_network(text) if _NETWORK_TERM.match(text) else _Term(text) for text in record.split(" ")]


def _network(text: str) -> _Term:
    with suppress(spf.PermError, ValueError):
        _, _, address, prefix, _ = _validated(text)
        network = ip_network((address, prefix), strict=False)
        return _Term(text, network.version, range(int(network[0]), int(network[-1]) + 1))
    return _Term(text)


@lru_cache(maxsize=2048)
def _validated(term: str) -> Any:
    return spf.query("127.0.0.1", "postmaster@localhost", "localhost").validate_mechanism(term)


class Spf:
    """For an empty `sender`, it is the HELO name that is checked."""

    def __init__(self, client: str, sender: str, helo: str, lookups: Lookups) -> None:
        domain = domain_of(sender) if sender else helo
        self.result = Result("temperror", domain) if is_domain(domain) else Result("none")
        self._arguments = (client, _plain_sender(sender, domain), helo[:253], lookups)
        self._lookups = lookups
        self._seconds_left = MAX_CPU_SECONDS

    def step(self) -> None:
        if not self.result.domain:
            return
        if not publishes_spf(self.result.domain, self._lookups):  # So no evaluation starts only to be dropped.
            self.result = Result("none", self.result.domain)
            return
        outcome = "permerror"
        started = time.thread_time()
        try:
            if self._seconds_left > 0:
                outcome = str(within(self._seconds_left, _Evaluation(*self._arguments).check)[0])
        except (OutOfTime, spf.PermError, AssertionError, ValueError):  # pyspf asserts that includes nest only so deep.
            pass
        finally:
            self._seconds_left -= time.thread_time() - started
        self.result = Result(outcome, self.result.domain)


def publishes_spf(domain: str, lookups: Lookups) -> bool:
    return any(map(_VERSION.match, lookups.get(domain, "TXT")))


def _plain_sender(sender: str, domain: str) -> str:
    """pyspf splits at the first @, so `"a@other.example"@domain` would be checked against the wrong domain."""
    local = sender.rpartition("@")[0]
    is_plain = local and local.isascii() and "@" not in local and len(local) <= MAX_LOCAL_CHARS
    return f"{local if is_plain else 'postmaster'}@{domain}"
