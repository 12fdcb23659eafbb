"""Sender checks for commands that have no event loop."""

import asyncio

from spamd.config import Config
from spamd.envelope import Envelope
from spamd.message.model import Message
from spamd.senders.checker import SenderChecker
from spamd.senders.report import SenderReport


class BlockingChecker:
    def __init__(self, config: Config) -> None:
        self._checker = SenderChecker(config)

    def check(self, message: Message, envelope: Envelope) -> SenderReport:
        return asyncio.run(self._checker.check(message, envelope))
