"""Settings of the SMTP and LMTP proxy."""

from pathlib import Path
from typing import Literal, Self

from msgspec import Struct

from spamd.config.values import LOOPBACK, Address, Listener, Network, Seconds, is_within


class NextHop(Struct, frozen=True):
    """`host:port` or `unix:PATH` for SMTP, either of them after `lmtp:` for LMTP, or `maildir:PATH`."""

    kind: Literal["smtp", "lmtp", "maildir"]
    address: Address

    @classmethod
    def parse(cls, text: str, folder: Path) -> Self:
        prefix, _, rest = text.partition(":")
        prefix, rest = prefix.lower(), rest.strip()
        try:
            if prefix == "maildir" and rest:
                return cls("maildir", Address(path=folder / Path(rest).expanduser()))
            if prefix in ("smtp", "lmtp") and not rest.isdecimal():  # smtp:25 names a host.
                address = Address.parse(rest.removeprefix("//"), folder)
                return cls("lmtp" if prefix == "lmtp" else "smtp", address)
            return cls("smtp", Address.parse(text, folder))
        except ValueError:
            raise ValueError(
                "expected a next hop such as 127.0.0.1:10026, unix:PATH, lmtp:127.0.0.1:24, lmtp:unix:PATH"
                f" or maildir:PATH, not {text!r}"
            ) from None

    def __str__(self) -> str:
        if self.kind == "maildir":
            return f"maildir:{self.address.path}"
        return f"lmtp:{self.address}" if self.kind == "lmtp" else str(self.address)


class Proxy(Listener, frozen=True):
    listen: Address | None = Address("127.0.0.1", 10025)
    """Where to listen: `host:port`, `unix:PATH` or `off`."""
    relay: NextHop = NextHop("smtp", Address("127.0.0.1", 10026))
    """The next hop: `host:port` or `unix:PATH` for SMTP, `lmtp:host:port`, `lmtp:unix:PATH` or `maildir:PATH`."""
    mode: Literal["before-queue", "after-queue"] = "before-queue"
    """`after-queue` is for Postfix's `content_filter`. It never rejects, since that would bounce to forged senders."""
    protocol: Literal["smtp", "lmtp"] = "smtp"
    """What clients speak to the proxy. LMTP is always after the queue, whatever `mode` says."""
    tls_certificate: Path | None = None
    """A PEM file with the certificate and its chain. It turns STARTTLS on."""
    tls_key: Path | None = None
    """A PEM file with the private key, if the certificate's file does not hold it."""
    xforward_peers: tuple[Network, ...] = LOOPBACK
    """Mail servers that may name the real client with XFORWARD. Peers on a Unix socket always may."""
    connect_seconds: Seconds = 10
    """How long the next hop may take to accept a connection."""
    relay_seconds: Seconds = 80
    """How long the next hop may take over a reply. Keep it below Postfix's `smtpd_proxy_timeout`, 100 s by default."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tls_key and not self.tls_certificate:
            raise ValueError("tls_key is set without tls_certificate; add the certificate's file")
        if self.listen and _reaches(self.relay.address, self.listen):
            raise ValueError(
                f"relay {self.relay} is the proxy's own listener, so mail would loop;"
                " point relay at the port where the mail server takes filtered mail back"
            )

    @property
    def queued(self) -> bool:
        return self.mode == "after-queue" or self.protocol == "lmtp"

    def trusts(self, peer: object) -> bool:
        """Whether a socket's peer may use XFORWARD."""
        if not isinstance(peer, tuple) or (peer[0] == "127.0.0.1" and self.xforward_peers is LOOPBACK):
            return True
        return is_within(peer[0], self.xforward_peers)


def _reaches(target: Address, listener: Address) -> bool:
    if target.path or listener.path or target.port != listener.port:
        return target == listener
    hosts = {target.host.lower(), listener.host.lower()}
    if hosts & {"0.0.0.0", "::"}:
        return target.is_local or target.host in ("0.0.0.0", "::")
    return len(hosts) == 1 or hosts in ({"localhost", "127.0.0.1"}, {"localhost", "::1"})
