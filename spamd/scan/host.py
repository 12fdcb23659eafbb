"""What the pipeline needs of the process that runs it."""

import math
from collections.abc import Callable
from typing import TypeVar

from spamd.checks import antivirus, senders
from spamd.checks.check import Report
from spamd.config import Config
from spamd.message.envelope import Envelope
from spamd.message.model import Message
from spamd.scan.steps import Batch

T = TypeVar("T")


class Host:
    """A command: it may block, and it makes no checks, but believes the results that are recorded in a message."""

    text_bytes = 2**22
    """Mail with no more text and markup than this is first read in this process."""
    slice_seconds = math.inf
    """The CPU time for that, after which a helper process takes over."""

    def __init__(self, config: Config) -> None:
        self.config = config

    async def examine(self, message: Message, envelope: Envelope) -> Report:
        return senders.recorded(message, envelope, self.config)

    async def offload(self, work: Callable[[], T], size: int) -> T:
        """`work` waits for a helper process or a long search, over a message of `size` bytes."""
        return work()


class OnlineHost(Host):
    """A command that also asks DNS, the virus scanner or both. It creates nothing in the state folder."""

    def __init__(self, config: Config, *, dns: bool = True, viruses: bool = False) -> None:
        from spamd.checks.runner import BlockingRunner

        super().__init__(config)
        self._dns = dns
        checks = [senders.build(config, writes=False) if dns else None, antivirus.build(config) if viruses else None]
        self._runner = BlockingRunner([check for check in checks if check])
        self._waiting: Batch[tuple[Message, Envelope, Report]] = Batch()

    async def examine(self, message: Message, envelope: Envelope) -> Report:
        report = Report(client=envelope.client) if self._dns else await super().examine(message, envelope)
        await self._waiting.join((message, envelope, report), self._runner.fill)
        return report
