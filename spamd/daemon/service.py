"""What a worker offers its front doors: the pipeline with the live snapshot, and the records."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

from msgspec.structs import replace

from spamd.base import health, heap
from spamd.base.verdict import Fate
from spamd.checks.check import Objection, Report
from spamd.checks.registry import build_checks
from spamd.checks.runner import Runner
from spamd.config import Config
from spamd.daemon.gathering import Gathering
from spamd.daemon.learning import Learner
from spamd.daemon.log import log_message
from spamd.frontends.service import Scan
from spamd.message.envelope import Envelope
from spamd.message.model import Message
from spamd.records.counters import Counters
from spamd.records.entry import Entry, make_entry
from spamd.records.recorder import Recorder
from spamd.scan.context import in_context
from spamd.scan.host import Host
from spamd.scan.marking import rejection_text
from spamd.scan.scanner import SCAN_INCOMPLETE, Scanner
from spamd.smtp import turns

log = logging.getLogger(__name__)

T = TypeVar("T")

HUGE_BYTES = 2**22
MAX_HELPED, MAX_HUGE_HELPED = 3, 1  # Huge mail has a queue of its own, which bounds memory and lets other mail pass.
TROUBLE_SECONDS = 60.0

_usual_lane = ThreadPoolExecutor(MAX_HELPED, "helped")
_huge_lane = ThreadPoolExecutor(MAX_HUGE_HELPED, "helped-huge")


class _LoopHost(Host):
    """An event loop, which no message may hold for long."""

    text_bytes = 2**19  # Long newsletters have that much markup.
    slice_seconds = 0.05

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.checks = Runner(build_checks(config))

    async def examine(self, message: Message, envelope: Envelope) -> Report:
        return await self.checks.on_message(message, envelope)

    async def offload(self, work: Callable[[], T], size: int) -> T:
        try:
            done = asyncio.get_running_loop().run_in_executor(_huge_lane if size > HUGE_BYTES else _usual_lane, work)
        except RuntimeError as error:  # No thread can start.
            raise ChildProcessError(str(error)) from None
        return await done


class WorkerService:
    def __init__(self, scanner: Scanner, counters: Counters | None = None) -> None:
        self.scanner = scanner
        self.counters = counters or Counters(workers=1)
        self.recorder = Recorder(lambda: self.config, self.counters)
        self._learner = Learner(lambda: self.scanner)
        self._gathering = Gathering()
        self._host = _LoopHost(scanner.config)

    @property
    def config(self) -> Config:
        return self.scanner.config

    def use(self, scanner: Scanner) -> None:
        """Messages under way keep the old snapshot. The checks last as long as the settings stay the same."""
        if scanner.config != self.config:
            old, self._host = self._host, _LoopHost(scanner.config)
            old.checks.close()
        self.scanner = scanner

    def resume(self) -> None:
        """Takes up the work that an earlier worker left waiting."""
        self._learner.resume()

    async def close(self) -> None:
        await self._learner.close()
        self._host.checks.close()

    def treatment(self, recipient: str) -> Hashable:
        return self.scanner.treatment(recipient)

    async def check_recipient(self, envelope: Envelope, recipient: str) -> Objection | None:
        envelope = in_context(envelope, self.config)
        if rule := self.scanner.refusal(envelope, recipient):
            name = _new_id()
            log.info("%s: refused the recipient %s from <%s> by the rule %s", name, recipient, envelope.sender, rule)
            return Objection("reject", rejection_text(name, self.config, "Recipient refused"))
        return await self._host.checks.on_recipient(envelope, recipient)

    async def scan(self, raw: bytes, envelope: Envelope, *, trial: bool = False) -> list[Scan]:
        """A trial leaves nothing in the checks' memory."""
        turns.note_message(len(raw))
        await self._gathering.join()
        started = time.perf_counter()
        scanner, host = self.scanner, self._host
        try:
            message, seen, report, verdicts = await scanner.run(raw, envelope, host)
        except (OSError, MemoryError) as error:
            cause = f"some mail cannot be scanned, and is deferred: {error or 'out of memory'}"
            health.trouble("scanning", cause, defers_mail=True)
            asyncio.get_running_loop().call_later(TROUBLE_SECONDS, health.lapse, "scanning", TROUBLE_SECONDS)
            raise
        if not trial:
            host.checks.after(message, seen, report, verdicts)
        seconds = time.perf_counter() - started
        return [
            Scan(
                id=_new_id(),
                raw=raw,
                envelope=replace(envelope, recipients=verdict.recipients, outgoing=seen.outgoing, queued=seen.queued),
                verdict=verdict,
                config=scanner.config,
                seconds=seconds,
            )
            for verdict in verdicts
        ]

    async def quarantine(self, scan: Scan) -> None:
        await self.recorder.hold(scan.config, _entry(scan), scan.raw)

    async def learn(self, raw: bytes, label: Literal["ham", "spam"] | None, user: str) -> bool:
        return await self._learner.learn(raw, label, user)

    def record(self, scan: Scan, door: str, outcome: str, fate: Fate = "answered") -> None:
        log_message(scan, door, outcome)
        action = "defer" if fate == "deferred" else scan.verdict.action
        self.counters.count_message(door, action, len(scan.raw), scan.seconds)
        if (findings := scan.verdict.findings) and findings[-1].name == SCAN_INCOMPLETE:
            log.warning("message %s: %s", scan.id, findings[-1].detail)
            self.counters.add("incomplete")
        if len(scan.raw) > HUGE_BYTES:
            asyncio.get_running_loop().call_soon(heap.trim)
        if scan.config.history.enabled:
            self.recorder.add(_entry(scan, door, outcome, fate), scan.raw if scan.config.keep_messages_days else None)


def _new_id() -> str:
    return os.urandom(6).hex().upper()


def _entry(scan: Scan, door: str = "", outcome: str = "", fate: Fate = "held") -> Entry:
    return make_entry(scan.id, time.time(), len(scan.raw), scan.envelope, scan.verdict, door, outcome, fate)
