"""Undoes transfer encodings as leniently as mail clients do."""

import binascii
import re
from contextlib import suppress
from io import BytesIO
from operator import itemgetter

MAX_PADDED_RUNS = 100_000

BASE64_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(BASE64_ALPHABET + b"="))
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")
_FINAL_PADDING = re.compile(rb"[=\s]*+")
_UUENCODINGS = ("x-uuencode", "uuencode", "x-uue", "uue")
_UUENCODED_LINE = re.compile(rb"\n([!-M][ -`]++)")


def decode_base64(data: bytes) -> bytes:
    """Skips stray characters (RFC 2045 6.8), needs no padding, and goes on after padding in the middle."""
    if (padding := data.find(b"=")) < 0 or _FINAL_PADDING.fullmatch(data, padding):
        with suppress(binascii.Error):  # The usual case needs no copies.
            return binascii.a2b_base64(data)
    runs = data.translate(None, _NOT_BASE64).split(b"=", MAX_PADDED_RUNS)
    runs[-1] = runs[-1].replace(b"=", b"")
    return b"".join([binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==") for run in runs if run])


def decode_body(body: bytes, encoding: str) -> bytes:
    if encoding == "base64":
        return decode_base64(body)
    if encoding == "quoted-printable":
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", body))  # RFC 2045 6.7: transports may pad lines.
    if encoding in _UUENCODINGS:
        return _decode_uu(body)
    return body


def _decode_uu(body: bytes) -> bytes:
    """A line's first character says how many bytes it holds. Past that, some writers put a checksum."""
    decoded = BytesIO()  # A list of short lines would take ten times their size.
    for line in map(itemgetter(1), _UUENCODED_LINE.finditer(b"\n" + body)):
        decoded.write(binascii.a2b_uu(line[: 1 + (4 * (line[0] - 32) + 2) // 3]))
    return decoded.getvalue()


def is_clean_base64(body: bytes) -> bool:
    return not body.translate(None, BASE64_ALPHABET + b"=\r\n")
