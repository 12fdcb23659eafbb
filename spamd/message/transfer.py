"""Undoes base64 and quoted-printable as leniently as mail clients do."""

import binascii
import re

MAX_PADDED_RUNS = 100_000

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(_ALPHABET + b"="))
_FOOTER_START = re.compile(rb"\n(?:[-_*]{2}|\r?\n|(?<==\n)|(?<==\r\n))")
_BASE64_LINE = re.compile(rb"\n[A-Za-z0-9+/]{40}")
_PROSE = re.compile(rb"\w \w")
_LONGEST_FOOTER = 4096
_PADDED_SOFT_BREAK = re.compile(rb"= [ \t]*+(?=\r?\n)")


def decode_base64(data: bytes) -> bytes:
    """Skips stray characters, needs no padding, and goes on after padding in the middle."""
    runs = data.translate(None, _NOT_BASE64).split(b"=", MAX_PADDED_RUNS)
    runs[-1] = runs[-1].replace(b"=", b"")
    return b"".join([binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==") for run in runs if run])


def decode_body(body: bytes, encoding: str) -> bytes:
    if encoding == "base64":
        end = _footer_start(body)
        return decode_base64(body[:end]) + body[end:]
    if encoding == "quoted-printable":
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", body))  # RFC 2045 6.7: transports may pad lines.
    return body


def _footer_start(body: bytes) -> int:
    """Mailing lists append plain text to a base64 body, and some senders label plain text as base64."""
    if b" " not in body:
        return len(body)
    if len(body) < _LONGEST_FOOTER and body.count(b" ") * 12 > len(body) and b". " in body.replace(b"\n", b" "):
        return 0
    start = _FOOTER_START.search(body, max(0, len(body) - _LONGEST_FOOTER))
    if start and _PROSE.search(body, start.start()) and not _BASE64_LINE.search(body, start.start()):
        return start.start()
    return len(body)
