"""Applies the rules to a message, under time limits. What was found before a fault stands."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace

from spamd.base.faults import describe_error
from spamd.base.finding import Finding
from spamd.base.timelimit import within
from spamd.config import Config
from spamd.message.model import Message
from spamd.message.places import views
from spamd.rules.ruleset import Audience, Matches, RuleSet
from spamd.rules.search import Hits
from spamd.rules.traits.digests import counted_once, may_add_up
from spamd.rules.traits.site import site_traits
from spamd.sandbox.helpers import HelperFailed, confined
from spamd.scan import helping
from spamd.scan.host import Host
from spamd.scan.policy import Evidence
from spamd.scan.steps import pause, run_alone

# Shares of `limits.scan_seconds`. Each step has its own, so that a slow one cannot starve the others. The search has
# all of it, since the opening must be judged, and its text is bounded.
SEARCH_SHARE, RULES_SHARE = 1.0, 0.15
MAX_DIGEST_BYTES = 2**22  # Without its attachments.


def attempt(seconds: float, step: Callable[[], object]) -> str:
    """Returns the fault, if there was one. Our own trouble is raised."""
    try:
        within(seconds, step)
    except (OSError, MemoryError):
        raise
    except Exception as error:
        return describe_error(error)
    return ""


class Weigher:
    def __init__(self, config: Config, rules: RuleSet) -> None:
        self._rules = rules
        self._seconds = config.limits.scan_seconds
        self._site_traits = site_traits(config)
        self._counted_once = {name for name in rules.sources.builtin if not rules.rules[name].action}

    async def weigh(self, evidence: Evidence, audiences: Iterable[Audience], host: Host) -> dict[Audience, Matches]:
        message = evidence.message
        results = await self._match(message, evidence, audiences)
        for matches in results.values():
            if may_add_up(message, matches.findings) and not message.fault and _text_bytes(message) <= MAX_DIGEST_BYTES:
                matches.findings = await self._count_once(message, matches.findings, host)
        return results

    def name_places(self, evidence: Evidence, audience: Audience, matches: Matches) -> None:
        """A finding lies in the first attachment without which its rule does not match."""
        attempt(RULES_SHARE * self._seconds, partial(self._name_places, evidence, audience, matches))

    def _name_places(self, evidence: Evidence, audience: Audience, matches: Matches) -> None:
        unplaced = {finding.name for finding in matches.findings}
        for place, view in views(evidence.message):
            if not unplaced:
                return
            is_whole = view is evidence.message
            held = matches if is_whole else run_alone(self._match(view, evidence, [audience]))[audience]
            if held.fault:
                return
            here = unplaced.intersection([finding.name for finding in held.findings])
            unplaced -= here
            matches.findings = [
                replace(each, detail=f"{each.detail} In {place}.".strip()) if place and each.name in here else each
                for each in matches.findings
            ]

    async def _match(
        self, message: Message, evidence: Evidence, audiences: Iterable[Audience]
    ) -> dict[Audience, Matches]:
        hits: Hits = dict(message.hits_past_cut)
        traits = evidence.report.traits | ({"outgoing": True} if evidence.envelope.outgoing else {})

        def look() -> None:
            self._rules.search.search_envelope(evidence.envelope, hits)
            run_regexes = self._rules.search.begin_message(message, hits)
            traits.update({name: found for name, trait in self._site_traits.items() if (found := trait(message))})
            run_regexes()

        search_fault = attempt(SEARCH_SHARE * self._seconds, look)
        await pause()
        given: dict[Any, str | bool] = {**hits, **traits}
        results = {audience: Matches() for audience in audiences}
        for audience, matches in results.items():
            fault = attempt(RULES_SHARE * self._seconds, partial(self._rules.apply, message, given, audience, matches))
            matches.fault = search_fault or matches.fault or fault
        return results

    async def _count_once(self, message: Message, findings: list[Finding], host: Host) -> list[Finding]:
        names = self._counted_once
        work = partial(_counted_once, message, findings, self._rules, names)
        is_short = _text_bytes(message) <= host.text_bytes
        if is_short and (counted := helping.here(message.raw, work, host, self._seconds)) is not None:
            return counted
        arguments = message, findings, helping.pack_rules(self._rules), names
        allowance = helping.allowance(message.raw, self._seconds)
        try:
            call = partial(confined.call, _counted_in_helper, *arguments, allowance=allowance)
            return await host.offload(call, len(message.raw))
        except HelperFailed:
            return findings


def _text_bytes(message: Message) -> int:
    return len(message.raw) - sum([each.size for each in message.attachments])


def _counted_once(message: Message, findings: list[Finding], rules: RuleSet, names: set[str]) -> list[Finding]:
    return counted_once(
        message, findings, lambda part: [each for each in rules.findings(part, {}) if each.name in names]
    )


def _counted_in_helper(
    message: Message, findings: list[Finding], packed_rules: bytes, names: set[str]
) -> list[Finding]:
    return _counted_once(message, findings, helping.unpack_rules(packed_rules), names)
