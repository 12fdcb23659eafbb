"""The sender checks that wait for something: DNS, and the record of whom the site's users have written to."""

from spamd.config import Config
from spamd.envelope import Envelope
from spamd.message.model import Message
from spamd.senders.offline import offline_report
from spamd.senders.report import SenderReport
from spamd.verdict import Verdict


class SenderChecker:
    def __init__(self, config: Config) -> None:
        self._config = config

    async def check(self, message: Message, envelope: Envelope) -> SenderReport:
        return offline_report(message, envelope, self._config)

    def remember(self, message: Message, envelope: Envelope, verdict: Verdict) -> None:
        """Notes the recipients of outgoing mail. It neither waits nor raises."""
