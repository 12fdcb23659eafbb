"""What a DKIM or ARC signature is made over (RFC 6376 3.4 and 3.7), for verifying and for signing.

dkimpy's version takes the body whole, is quadratic in a run of spaces, and refuses a header such as `X-Foo : a`.
"""

import asyncio
import hashlib
import re
from collections.abc import Iterable, Iterator

import numpy as np

from spamd.message.headers import MAX_HEADER_BYTES, header_end
from spamd.message.mime import first_header_offset

SLICE_BYTES = 2**16

_FIELD = re.compile(rb"\n(([!-9;-~]++)[ \t]*+:.*+(?:\n[ \t].*+)*+)")
_SPACES = re.compile(rb"  +")
_SPACE, _CR, _LF = (np.array(byte, np.uint8) for byte in b" \r\n")


class Signable:
    def __init__(self, raw: bytes) -> None:
        start = first_header_offset(raw)
        end, self._body = header_end(raw, start, len(raw))
        self._raw = raw
        self._digests: dict[tuple[bool, str], bytes] = {}
        self.fields: dict[bytes, list[bytes]] = {}
        """By name in lower case: each whole header, from the top, folded with a bare LF."""
        block = raw[start : min(end, start + MAX_HEADER_BYTES)].replace(b"\r\n", b"\n")
        for field, name in _FIELD.findall(b"\n" + block):
            self.fields.setdefault(name.lower(), []).append(field)

    def signed_headers(self, names: Iterable[bytes], signature: bytes, relaxed: bool) -> bytes:
        """`signature` is the whole signature header, with nothing after its `b=`."""
        taken: dict[bytes, int] = {}
        chosen = []
        for name in names:
            taken[name] = number = taken.get(name, 0) + 1
            if number <= len(fields := self.fields.get(name, ())):
                chosen.append(fields[-number])
        chosen.append(signature)
        if not relaxed:
            return b"\n".join(chosen).replace(b"\n", b"\r\n")
        parts = [field.replace(b"\n", b"").partition(b":") for field in chosen]
        text = b"\r\n".join([name.rstrip().lower() + b":" + value.strip() for name, _, value in parts])
        return _SPACES.sub(b" ", text.replace(b"\t", b" "))

    async def body_digest(self, relaxed: bool, algorithm: str = "sha256") -> bytes:
        """Other mail gets a turn between two slices."""
        if (relaxed, algorithm) not in self._digests:
            digest = hashlib.new(algorithm)
            for piece in canonical_body(self._raw, self._body, relaxed):
                digest.update(piece)
                if len(self._raw) > SLICE_BYTES:
                    await asyncio.sleep(0)
            self._digests[relaxed, algorithm] = digest.digest()
        return self._digests[relaxed, algorithm]


def canonical_body(raw: bytes, start: int, relaxed: bool) -> Iterator[bytes]:
    held_breaks = 0  # Empty lines count only if text follows.
    rest = b""
    is_empty = True
    for position in range(start, len(raw), SLICE_BYTES):
        lines = _canonical_lines(rest + raw[position : position + SLICE_BYTES], relaxed)
        # A last space or CR may belong to a line break in the next slice.
        certain = lines.removesuffix(b"\r").removesuffix(b" ") if position + SLICE_BYTES < len(raw) else lines
        rest = lines[len(certain) :]
        if relaxed and not rest:
            certain = certain.removesuffix(b" ")
        text = _without_last_breaks(certain)
        while text and held_breaks:
            yield b"\r\n" * min(held_breaks, SLICE_BYTES)
            held_breaks = max(held_breaks - SLICE_BYTES, 0)
        yield text
        held_breaks += (len(certain) - len(text)) // 2
        is_empty = is_empty and not text
    if not (relaxed and is_empty):
        yield b"\r\n"


def _canonical_lines(lines: bytes, relaxed: bool) -> bytes:
    """Indented HTML has thousands of runs of spaces, which numpy finds several times as fast as a regex."""
    data = np.frombuffer(b"".join((b"\0", lines.replace(b"\t", b" ") if relaxed else lines, b"\0\0")), np.uint8)
    is_lf = data == _LF
    starts_break = (data[:-1] == _CR) & is_lf[1:]
    if np.count_nonzero(starts_break) != np.count_nonzero(is_lf):
        return _canonical_lines(lines.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"), relaxed)
    if not relaxed:
        return lines
    is_space = data == _SPACE
    is_needless = is_space[1:-2] & (is_space[2:-1] | starts_break[2:])
    kept: bytes = data[1:-2][~is_needless].tobytes()
    return kept


def _without_last_breaks(lines: bytes) -> bytes:
    end = len(lines.rstrip(b"\r\n"))
    return lines if lines.endswith(b"\r") else lines[: max(end, lines.rfind(b"\r\r", end) + 1)]  # A bare CR is text.


def parse_tags(text: bytes) -> dict[bytes, bytes]:
    """A list of tags (RFC 6376 3.2), without its white space. Raises ValueError."""
    pairs = [tag.split(b"=", 1) for tag in text.translate(None, b" \t\r\n").split(b";") if tag]
    tags = dict(pairs)
    if len(tags) != len(pairs):
        raise ValueError("a tag is given twice")
    return tags
