"""What can be known of the sender without DNS."""

from spamd.config import Config
from spamd.envelope import Envelope
from spamd.message.model import Message
from spamd.senders.report import SenderReport


def offline_report(message: Message, envelope: Envelope, config: Config) -> SenderReport:
    return SenderReport(client=envelope.client)
