"""Settings for mail that the site's own users and hosts send."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec import UNSET, UnsetType, field

from spamd.config.values import Count, Network, Section, is_within
from spamd.message.addresses import normal_address
from spamd.message.envelope import Envelope


class Account(str):
    """A login, an envelope sender, or a client's address or network."""

    network: Network | None = None

    @classmethod
    def parse(cls, text: str, folder: Path | None = None) -> Self:
        account = cls(normal_address(text.strip()))
        if not account or account.startswith("@") or "*" in account:
            raise ValueError(f"expected one login, sender, IP address or network, not {text!r}")
        with suppress(ValueError):
            account.network = Network.parse(text)
        return account


class LimitChanges(Section, frozen=True):
    recipients_per_hour: Count | UnsetType | None = UNSET
    """Replaces the site's `recipients_per_hour`."""
    messages_per_hour: Count | UnsetType | None = UNSET
    """Replaces the site's `messages_per_hour`."""
    spam_per_day: Count | UnsetType | None = UNSET
    """Replaces the site's `spam_per_day`."""
    origins_per_hour: Count | UnsetType | None = UNSET
    """Replaces the site's `origins_per_hour`."""


class Outgoing(Section, frozen=True):
    networks: tuple[Network, ...] = ()
    """Hosts whose mail counts as outgoing without a login, such as your web server."""
    recipients_per_hour: Count | None = 2000
    """Recipients that one login, client or sender may write to in an hour. Further mail is deferred."""
    messages_per_hour: Count | None = 1000
    """Messages that one login, client or sender may send in an hour."""
    spam_per_day: Count | None = 9
    """An account is paused once it has sent this much spam in a day. Spam to ten or more recipients counts three times.
    Repeated spam to the same few recipients, as in abuse reports, counts once."""
    origins_per_hour: Count | None = 8
    """A login is paused once it has sent mailings, to ten or more recipients, from this many different clients or
    sender addresses in an hour."""
    exceptions: dict[Account, LimitChanges] = field(default_factory=dict)
    """Other limits for single logins, envelope senders, clients or networks. `off` lifts a limit."""
    notify: str | None = None
    """An address that gets a mail about each pause."""

    def __post_init__(self) -> None:
        if self.notify and not ("@" in self.notify and self.notify.isprintable() and " " not in self.notify):
            raise ValueError("notify must be one address, such as postmaster@example.org")

    def covers(self, envelope: Envelope) -> bool:
        """Whether this is outgoing mail."""
        return bool(envelope.login or (self.networks and envelope.client and is_within(envelope.client, self.networks)))
