"""Kinds of value that several sections share. `parse` raises ValueError with the remedy."""

import ipaddress
import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from msgspec import Meta, Struct

from spamd.message.addresses import ascii_domain

Count = Annotated[int, Meta(ge=1)]
Days = Annotated[float, Meta(ge=0)]
SomeDays = Annotated[float, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]

if TYPE_CHECKING:
    _IpRange = ipaddress.IPv4Network | ipaddress.IPv6Network
else:  # msgspec decodes no union of two classes.
    _IpRange = ipaddress._BaseNetwork


class Section(Struct, frozen=True):
    """The base of every block of settings."""


def parse_path(text: str, folder: Path) -> Path:
    if not text or "\0" in text:
        raise ValueError("expected a path here")
    try:
        return folder / Path(text).expanduser()
    except RuntimeError:
        raise ValueError(f"there is no home folder {text.partition('/')[0]}; write the whole path") from None


class Size(int):
    """Bytes, written as 64MB, 500KB or a plain number."""

    @classmethod
    def parse(cls, text: str, folder: Path) -> Self:
        match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmg]?)(?:i?b)?", text.lower())
        if not match or not float(match[1]):
            raise ValueError(f"expected a size such as 64MB, not {text!r}")
        return cls(float(match[1]) * 1024 ** ("", "k", "m", "g").index(match[2]))


class Domain(str):
    """A domain name, in lower case and in ASCII."""

    __slots__ = ()

    @classmethod
    def parse(cls, text: str, folder: Path | None = None) -> Self:
        name = ascii_domain(text.strip().removeprefix("@").lower().rstrip("."))
        if not re.fullmatch(r"(?:[a-z0-9_-]{1,63}\.)+[a-z0-9-]{1,63}", name):
            raise ValueError(f"expected one domain, such as example.org, not {text!r}; subdomains are included")
        return cls(name)


class Network(Struct, frozen=True):
    """An IP address, or a network: `192.0.2.0/24`, `192.0.2.*` or `192.0.2.0-192.0.2.255`."""

    range: _IpRange

    @classmethod
    def parse(cls, text: str, folder: Path | None = None) -> Self:
        plain = text.strip().replace("[", "").replace("]", "")  # Postfix writes IPv6 in brackets.
        try:
            if wildcard := re.fullmatch(r"((?:\d+\.){1,3})[*xX]?(?:\.[*xX])*", plain):
                numbers = wildcard[1].count(".")
                plain = f"{wildcard[1]}{'.'.join('0' * (4 - numbers))}/{8 * numbers}"
            if len(ends := re.split(r"\s*[-–]\s*", plain)) != 2:
                return cls(ipaddress.ip_network(plain, strict=False))
            last = f"{ends[0].rpartition('.')[0]}.{ends[1]}" if ends[1].isdecimal() else ends[1]
            bounds: list[Any] = [ipaddress.ip_address(end) for end in (ends[0], last)]
            networks = list(ipaddress.summarize_address_range(*bounds))
        except (TypeError, ValueError):
            raise ValueError(f"{text!r} is not an IP address or a network such as 192.0.2.0/24") from None
        if len(networks) > 1:
            raise ValueError(f"the range {text!r} is not one network; write it as {', '.join(map(str, networks))}")
        return cls(networks[0])

    def __str__(self) -> str:
        return str(self.range)


LOOPBACK = (Network.parse("127.0.0.0/8"), Network.parse("::1"))


@lru_cache(maxsize=4096)  # Several checks ask about each client, and parsing is slow.
def parse_ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """None for anything else. An IPv4 address mapped into IPv6 comes back as IPv4."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_within(ip: str, networks: tuple[Network, ...]) -> bool:
    address = parse_ip(ip)
    return address is not None and any(address in network.range for network in networks)


class Address(Struct, frozen=True):
    """`host:port`, `[::1]:port` or `unix:PATH`; Postfix's `inet:` prefix is allowed."""

    host: str = ""
    port: int = 0
    path: Path | None = None

    @classmethod
    def parse(cls, text: str, folder: Path) -> Self:
        if text.startswith(("unix:", "/")):
            return cls(path=parse_path(text.removeprefix("unix:"), folder))
        host, _, port = text.removeprefix("inet:").rpartition(":")
        if not host or not port.isdecimal() or not 0 < int(port) < 65536:
            raise ValueError(f"expected an address such as 127.0.0.1:10025 or unix:PATH, not {text!r}")
        return cls(host.strip("[]"), int(port))

    @property
    def is_local(self) -> bool:
        return self.path is not None or self.host == "localhost" or is_within(self.host, LOOPBACK)

    def __str__(self) -> str:
        if self.path:
            return f"unix:{self.path}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Listener(Section, frozen=True):
    """The base of every section that opens a port."""

    listen: Address | None = None
    """Where to listen: `host:port` or `unix:PATH`."""
    allowed_clients: tuple[Network, ...] = ()
    """Networks that may connect, besides loopback. Required when `listen` is not a loopback address."""
    socket_group: str | None = None
    """The group that may use a Unix socket. By default it is the service's own."""

    def __post_init__(self) -> None:
        if self.listen and not self.listen.is_local and not self.allowed_clients:
            raise ValueError(
                f"{self.listen} is open to other hosts; list the networks that may connect under allowed_clients"
            )

    def admits(self, peer: object) -> bool:
        """`peer` is a socket's peer name: a tuple for TCP, anything else for a Unix socket."""
        if not isinstance(peer, tuple) or peer[0] == "127.0.0.1":
            return True
        return is_within(peer[0], LOOPBACK + self.allowed_clients)
