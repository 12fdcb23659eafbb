"""The one way from bytes to verdicts: read, check, apply the rules, ask the model, decide.

A Scanner is an immutable snapshot of config, rules, lists and model. When a step fails on a message or runs out of
time, what was found stands and the message gains SCAN_INCOMPLETE. Our own trouble, such as a lack of files, processes
or memory, is an OSError or MemoryError instead, so that no message passes unjudged.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, Self

from msgspec.structs import replace

from spamd.base.finding import Finding
from spamd.base.verdict import ACTIONS, Verdict
from spamd.checks.check import Report
from spamd.checks.senders.written import forged_results
from spamd.classify.model import MODEL_FILE, Model, open_model
from spamd.config import Config
from spamd.message.envelope import NO_ENVELOPE, Envelope
from spamd.message.model import Message
from spamd.rules.lists import ListSource
from spamd.rules.loading import load_rules
from spamd.rules.ruleset import EVERYONE, Audience, Matches, RuleSet
from spamd.scan.context import in_context, with_recorded_sender
from spamd.scan.host import Host
from spamd.scan.lists import Lists, console_sources
from spamd.scan.policy import SCAN_INCOMPLETE, Evidence, decide
from spamd.scan.reading import read
from spamd.scan.recipients import Recipients
from spamd.scan.steps import Batch, pause, run_alone, run_together
from spamd.scan.weighing import Weigher, attempt

__all__ = ["SCAN_INCOMPLETE", "Outcome", "Scanner", "live_model"]

# What lies past a limit may not have been decoded. Real mail never gets there, so this tags it whatever the model says.
PAST_LIMIT = Finding("PAST_LIMIT", 10.0, "Too many headers, MIME parts or MIME levels to read them all")
MODEL_SHARE = 0.15  # Of `limits.scan_seconds`.


class Outcome(NamedTuple):
    message: Message
    envelope: Envelope
    report: Report
    verdicts: list[Verdict]
    """One for each group of recipients."""


class _Question(NamedTuple):
    evidence: Evidence
    findings: list[Finding]


class Scanner:
    def __init__(
        self,
        config: Config,
        rules: RuleSet,
        model: Model | None,
        console: Sequence[ListSource] | None = None,
        recipients: Recipients | None = None,
    ) -> None:
        """The console's and the recipients' lists are read unless given. That may raise SpamdError or OSError."""
        self.config = config
        self.rules = rules
        self.model = model
        self.console = console_sources(config) if console is None else console
        self.recipients = recipients or Recipients(config)
        self.lists = Lists([*self.console, *rules.sources.lists])
        self._weigher = Weigher(config, rules)
        self._host = Host(config)
        self._questions: Batch[_Question] = Batch()

    @classmethod
    def load(cls, config: Config) -> Self:
        """Raises SpamdError or OSError if the rules or the model cannot be read."""
        return cls(config, load_rules(config), live_model(config))

    async def run(self, raw: bytes, envelope: Envelope, host: Host) -> Outcome:
        return await self._judge(await self._read(raw, host), envelope, host)

    async def _read(self, raw: bytes, host: Host) -> Message:
        return await read(raw, self.rules, host, self.config.limits.scan_seconds)

    async def _judge(self, message: Message, envelope: Envelope, host: Host) -> Outcome:
        evidence = await self._check(message, envelope, host)
        envelope = evidence.envelope
        audiences = {recipient: self._audience(recipient, evidence) for recipient in envelope.recipients or [""]}
        await pause()
        matches = await self._weigher.weigh(evidence, {EVERYONE, *audiences.values()}, host)
        for audience in set(audiences.values()) if message.places else ():
            self._weigher.name_places(evidence, audience, matches[audience])
        if self.model:
            await self._questions.join(
                _Question(evidence, self._features(evidence, matches[EVERYONE])), self._ask_model
            )
        groups: dict[Verdict, list[str]] = {}
        for recipient, audience in audiences.items():
            verdict = decide(evidence, matches[audience], recipient, self.recipients.settings(recipient), self.lists)
            groups.setdefault(verdict, []).append(recipient)
        if envelope.outgoing or len(groups) == 1:  # A mail client cannot be told that only some recipients got it.
            verdicts = [replace(max(groups, key=_harshness), recipients=envelope.recipients)]
        else:
            verdicts = [replace(verdict, recipients=tuple(group)) for verdict, group in groups.items()]
        return Outcome(message, envelope, evidence.report, verdicts)

    async def _check(self, message: Message, envelope: Envelope, host: Host) -> Evidence:
        envelope = in_context(envelope, self.config)
        report = await host.examine(message, envelope)
        if "past_limit" in message.defects:
            report.findings.append(PAST_LIMIT)
        evidence = Evidence(message=message, envelope=envelope, report=report, fault=message.fault)
        if "authentication-results" in message.headers.fields:
            evidence.forged_results = tuple(forged_results(message, envelope, self.config))
        evidence.envelope = with_recorded_sender(envelope, message, report.client)
        return evidence

    def _audience(self, recipient: str, evidence: Evidence) -> Audience:
        audience = self.rules.audience(recipient) if recipient else EVERYONE
        if evidence.report.forged_author:
            all_lists = (*map(Lists, self.recipients.settings(recipient).lists), self.lists)
            if any(lists.vouches_for_carrier(evidence.envelope.sender or "", evidence.report) for lists in all_lists):
                return audience | {"known_forwarder"}
        return audience

    def _features(self, evidence: Evidence, matches: Matches) -> list[Finding]:
        findings = [finding for finding in matches.findings if finding.name not in self.rules.unreproducible]
        return [PAST_LIMIT, *findings] if PAST_LIMIT in evidence.report.findings else findings

    def _ask_model(self, questions: list[_Question]) -> None:
        assert self.model
        model, weight = self.model, self.config.model.weight

        def ask() -> None:
            answers = model.findings_all([each.evidence.message for each in questions], [each[1] for each in questions])
            for (evidence, _), opinions in zip(questions, answers, strict=True):
                if weight != 1:
                    opinions = [replace(each, score=each.score * weight) for each in opinions if weight]
                evidence.opinions, evidence.model = opinions, model.version or None
                evidence.corrections = model.personal.compare(evidence.message)

        if fault := attempt(MODEL_SHARE * self.config.limits.scan_seconds * len(questions), ask):
            if len(questions) == 1:
                questions[0].evidence.fault = questions[0].evidence.fault or fault
                return
            for question in questions:  # Only the message at fault may lose by it.
                self._ask_model([question])

    # The envelope stage.

    def treatment(self, recipient: str) -> Hashable:
        """Equal for recipients whose settings and rules are alike."""
        return self.recipients.settings(recipient), self.rules.audience(recipient)

    def refusal(self, envelope: Envelope, recipient: str) -> str | None:
        """The name of a rule that rejects this recipient whatever the message holds. `envelope` is `in_context`."""
        if envelope.queued or not (name := self.rules.refusal(envelope, recipient)):
            return None
        return None if self.recipients.settings(recipient).dry_run else name

    # For callers that may block and have no checks of their own.

    def scan_all(self, mails: Iterable[tuple[bytes, Envelope]], host: Host | None = None) -> list[Outcome]:
        return run_together([self.run(raw, envelope, host or self._host) for raw, envelope in mails])

    def scan(self, raw: bytes, envelope: Envelope = NO_ENVELOPE, host: Host | None = None) -> Verdict:
        """The first recipient's verdict."""
        return self.scan_all([(raw, envelope)], host)[0].verdicts[0]

    def read(self, raw: bytes) -> Message:
        return run_alone(self._read(raw, self._host))

    def judge(self, message: Message, envelope: Envelope = NO_ENVELOPE, host: Host | None = None) -> Verdict:
        """As `scan`, for a message that this Scanner has read."""
        return run_alone(self._judge(message, envelope, host or self._host)).verdicts[0]

    def evidence(self, message: Message, envelope: Envelope = NO_ENVELOPE) -> list[Finding]:
        """The findings that the model takes as features."""
        return run_alone(self._evidence(message, envelope))

    def evidence_all(self, messages: Iterable[Message]) -> list[list[Finding]]:
        return run_together([self._evidence(message, NO_ENVELOPE) for message in messages])

    async def _evidence(self, message: Message, envelope: Envelope) -> list[Finding]:
        evidence = await self._check(message, envelope, self._host)
        return self._features(evidence, (await self._weigher.weigh(evidence, [EVERYONE], self._host))[EVERYONE])

    def telling_words(self, message: Message, envelope: Envelope = NO_ENVELOPE) -> list[tuple[str, float]]:
        """The words that weighed most with the model, strongest first. Those that speak for ham are negative."""
        return self.model.telling_words(message, self.evidence(message, envelope)) if self.model else []


def live_model(config: Config) -> Model | None:
    """Before the first training, the starter model alone, or None if that is off."""
    try:
        return open_model(config, config.state_dir / MODEL_FILE)
    except FileNotFoundError:
        return open_model(config)


def _harshness(verdict: Verdict) -> int:
    return (*ACTIONS, "defer").index(verdict.enforced)
