"""Calls each check once at each stage, under its deadline. A check that fails costs a warning, and never raises."""

import asyncio
import weakref
from collections.abc import Sequence

from spamd.base.faults import describe_error
from spamd.base.verdict import Verdict
from spamd.base.warning import warn
from spamd.checks.check import Check, Objection, Report
from spamd.message.envelope import Envelope
from spamd.message.model import Message

MAX_SIDE_BY_SIDE = 8  # Of a command's messages. Each has its deadline, so none should queue for clamd or a socket.


class Runner:
    def __init__(self, checks: Sequence[Check]) -> None:
        self._checks = checks

    async def on_recipient(self, envelope: Envelope, recipient: str) -> Objection | None:
        for check in self._checks:
            try:
                if waiting := check.on_recipient(envelope, recipient):
                    async with asyncio.timeout(check.seconds):
                        if objection := await waiting:
                            return objection
            except Exception as error:
                _warn(check, error)
        return None

    async def on_message(self, message: Message, envelope: Envelope, known: Report | None = None) -> Report:
        report = known or Report(client=envelope.client)
        for check in self._checks:
            try:
                if waiting := check.on_message(message, envelope, report):
                    async with asyncio.timeout(check.seconds):
                        await waiting
            except Exception as error:
                _warn(check, error)
                check.on_failure(report)
        return report

    def after(self, message: Message, envelope: Envelope, report: Report, verdicts: Sequence[Verdict]) -> None:
        for check in self._checks:
            try:
                check.after(message, envelope, report, verdicts)
            except Exception as error:
                _warn(check, error)

    def close(self) -> None:
        for check in self._checks:
            check.close()


def _warn(check: Check, error: Exception) -> None:
    cause = f"no answer within {check.seconds:g} s" if isinstance(error, TimeoutError) else describe_error(error)
    warn(f"{type(check).__name__} failed ({cause})")


class BlockingRunner(Runner):
    """For commands that have no event loop."""

    def __init__(self, checks: Sequence[Check]) -> None:
        super().__init__(checks)
        # One loop for all messages, so that what one starts, such as noticing a silent resolver, serves the next.
        self._loop = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        weakref.finalize(self, self._loop.close)

    def fill(self, questions: Sequence[tuple[Message, Envelope, Report]]) -> None:
        """Completes each report. The messages wait for their answers side by side."""
        waiting = iter(questions)

        async def take_turns() -> None:
            for question in waiting:
                await self.on_message(*question)

        async def fill_all() -> None:
            await asyncio.gather(*[take_turns() for _ in questions[:MAX_SIDE_BY_SIDE]])

        self._loop.run(fill_all())
