"""Values as plain data, to cross between processes. Decoding builds only the type that the receiver asks for."""

import ipaddress
from pathlib import Path
from typing import Any

import msgspec

from spamd.message.headers import Headers

_BY_TEXT = (str, Path, ipaddress.IPv4Network, ipaddress.IPv6Network)


def _to_plain(value: object) -> object:
    if isinstance(value, Headers):
        return [getattr(value, name) for name in Headers.__slots__]
    if isinstance(value, _BY_TEXT):
        return str.__str__(value) if isinstance(value, str) else str(value)
    if isinstance(value, int):
        return int(value)
    raise NotImplementedError(f"{type(value).__name__} is not plain data")


def _from_plain(kind: Any, value: Any) -> object:
    if kind is Headers:
        headers = Headers(b"")
        for name, part in zip(Headers.__slots__, value, strict=True):
            setattr(headers, name, part)
        return headers
    return ipaddress.ip_network(value) if issubclass(ipaddress.IPv4Network, kind) else kind(value)


def encode(value: object) -> bytes:
    """Bytes stand for themselves, which spares a whole message a copy."""
    return value if isinstance(value, bytes) else msgspec.msgpack.encode(value, enc_hook=_to_plain)


def decode(data: bytes | bytearray, kind: Any) -> Any:
    """Raises msgspec.DecodeError if it is not of that kind."""
    if kind in (bytes, bytearray):
        return data if isinstance(data, kind) else kind(data)
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_from_plain)
