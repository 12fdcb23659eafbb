"""Where a step that parses mail runs: in this process if that is quick and safe, and otherwise in a helper."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from spamd.base.timelimit import can_limit, within
from spamd.rules.ruleset import RuleSet
from spamd.rules.schema import Rule
from spamd.sandbox import plain
from spamd.sandbox.helpers import Allowance
from spamd.scan.host import Host
from spamd.scan.suspects import Suspicion

T = TypeVar("T")

SMALL_BYTES = 2**22  # Up to here, attachments cost the search for parts little.
PARSING_SHARE = 0.5  # Of `limits.scan_seconds`.
SPARE_CPU_SECONDS = 0.2
WAIT_SECONDS = 30.0  # For a busy machine, on top of the CPU time.
MEMORY_BYTES, MEMORY_PER_BYTE = 100 * 2**20, 7


def here(raw: bytes, work: Callable[[], T], host: Host, seconds: float) -> T | None:
    """None if the message is large, slow or under suspicion, or if the work fails."""
    if len(raw) > SMALL_BYTES or not can_limit() or (suspicion := Suspicion(raw)).is_marked:
        return None
    try:
        with suspicion:
            return within(min(host.slice_seconds, PARSING_SHARE * seconds), work)
    except Exception:
        return None


def allowance(raw: bytes, seconds: float) -> Allowance:
    cpu_seconds = seconds + SPARE_CPU_SECONDS
    return Allowance(cpu_seconds, cpu_seconds + WAIT_SECONDS, MEMORY_BYTES + MEMORY_PER_BYTE * len(raw))


@lru_cache(maxsize=1)
def pack_rules(rules: RuleSet) -> bytes:
    """A helper must use the snapshot's rules, whatever the files hold by now."""
    return plain.encode(rules.rules)


@lru_cache(maxsize=1)
def unpack_rules(packed: bytes) -> RuleSet:
    from spamd.sandbox.helper import uncounted

    with uncounted():
        return RuleSet(plain.decode(packed, dict[str, Rule]))
