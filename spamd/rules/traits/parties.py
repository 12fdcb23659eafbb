"""Who a message is from and to, and whose sites it links to. Many traits ask, so it is worked out once."""

from spamd.message.addresses import NOBODY, Mailbox, mailboxes
from spamd.message.model import Message
from spamd.rules.traits.hosts import Host, host
from spamd.rules.traits.names import name_fits

MAX_HOSTS = 200


class Parties:
    """Each property is worked out when first asked for. `cached_property` would take a lock each time."""

    __slots__ = ("_elsewhere", "_linked", "_mailboxes", "author", "headers", "links", "sender")

    def __init__(self, message: Message) -> None:
        self.author = message.author
        self.links = message.links
        self.sender = host(message.author.domain)
        self.headers = message.headers.only("to", "reply-to")  # This outlives the message, whose headers may be huge.
        self._mailboxes: dict[str, Mailbox] = {}
        self._linked: list[Host] | None = None
        self._elsewhere: list[Host] | None = None

    @property
    def recipient(self) -> Mailbox:
        """The first in To, which the sender wrote."""
        return self._first("to")

    @property
    def reply_to(self) -> Mailbox:
        return self._first("reply-to")

    def _first(self, header: str) -> Mailbox:
        if header not in self._mailboxes:
            found = mailboxes(self.headers, header) if header in self.headers.fields else []
            self._mailboxes[header] = found[0] if found else NOBODY
        return self._mailboxes[header]

    @property
    def linked(self) -> list[Host]:
        """Each host that is linked to, once."""
        if self._linked is None:
            self._linked = [host(name) for name in [*{link.host: None for link in self.links}][:MAX_HOSTS] if name]
        return self._linked

    @property
    def elsewhere(self) -> list[Host]:
        """The linked hosts that are not the sender's, the reader's or a social site's."""
        if self._elsewhere is None:
            others = [each for each in self.linked if each.kind != "social_sites" and not self.is_senders(each)]
            to = self.headers.undecoded("to").lower()  # Parsed only if it could match.
            may_match = not to.isascii() or any(each.site in to for each in others)
            readers = host(self.recipient.domain).site if may_match else ""
            self._elsewhere = [each for each in others if each.site != readers or not each.is_established]
        return self._elsewhere

    def is_senders(self, linked: Host) -> bool:
        """Anyone can register a name that contains the sender's, so only the name itself counts."""
        sender = self.sender
        if linked.site == sender.site:
            return sender.kind != "free_mail"
        if linked.kind or not linked.is_established:
            return False
        if sender.kind == "free_mail":
            return name_fits(linked.label, self.author.address.partition("@")[0])
        # As `shop-mail.example` sends for `shop.example`.
        return len(linked.label) > 3 and sender.label.startswith(linked.label) and linked.label != sender.label


_latest: Parties | None = None


def parties(message: Message) -> Parties:
    global _latest
    known = _latest  # Read once, since another thread may replace it.
    if known is None or known.links is not message.links:  # Each reading of a message has a list of its own.
        known = _latest = Parties(message)
    return known
