"""Settings of the SMTP and LMTP proxy."""

import re
from pathlib import Path
from typing import Literal, Self

from msgspec import Struct

from spamd.config.values import LOOPBACK, Address, Listener, Network, Seconds, is_within, parse_path


class NextHop(Struct, frozen=True):
    """`host:port`, `tls:host:port` or `unix:PATH` for SMTP, any of them after `lmtp:` for LMTP, or `maildir:PATH`."""

    kind: Literal["smtp", "lmtp", "maildir"]
    address: Address
    tls: bool = False
    """Nothing is sent without STARTTLS and a valid certificate for the host."""
    authorities: Path | None = None
    """Certificates to trust in place of the system's."""

    @classmethod
    def parse(cls, text: str, folder: Path) -> Self:
        prefix, _, rest = text.partition(":")
        prefix, rest = prefix.lower(), rest.strip()
        try:
            if prefix == "maildir" and rest:
                return cls("maildir", Address(path=parse_path(rest, folder)))
            if prefix in ("smtp", "lmtp") and not rest.isdecimal():  # smtp:25 names a host.
                return cls._server("lmtp" if prefix == "lmtp" else "smtp", rest.removeprefix("//"), folder)
            return cls._server("smtp", text, folder)
        except ValueError:
            raise ValueError(
                "expected a next hop such as 127.0.0.1:10026, unix:PATH, lmtp:127.0.0.1:24, lmtp:unix:PATH"
                f", tls:mx.example.org:10026 or maildir:PATH, not {text!r}"
            ) from None

    @classmethod
    def _server(cls, kind: Literal["smtp", "lmtp"], text: str, folder: Path) -> Self:
        if not (secured := re.fullmatch(r"(?i:tls):\s*(\S+:\S+)(?:\s+ca=(.+))?", text)):
            return cls(kind, Address.parse(text, folder))
        if (address := Address.parse(secured[1], folder)).path:
            raise ValueError("TLS needs a host name")
        return cls(kind, address, True, parse_path(secured[2], folder) if secured[2] else None)

    def __str__(self) -> str:
        if self.kind == "maildir":
            return f"maildir:{self.address.path}"
        return f"{'lmtp:' if self.kind == 'lmtp' else ''}{'tls:' if self.tls else ''}{self.address}"


class Proxy(Listener, frozen=True):
    listen: Address | None = Address("127.0.0.1", 10025)
    """Where to listen: `host:port`, `unix:PATH` or `off`."""
    relay: NextHop = NextHop("smtp", Address("127.0.0.1", 10026))
    """The next hop: `host:port` or `unix:PATH` for SMTP, `lmtp:host:port`, `lmtp:unix:PATH` or `maildir:PATH`.
    `tls:host:port` demands TLS and a valid certificate; follow it with ` ca=FILE` if you issue your own."""
    mode: Literal["before-queue", "after-queue"] = "before-queue"
    """`after-queue` is for Postfix's `content_filter`. It never rejects, since that would bounce to forged senders.
    In either mode, mail whose queue id comes by XFORWARD is never rejected."""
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
