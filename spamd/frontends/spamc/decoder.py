"""Reads one request of SpamAssassin's protocol. No I/O. A request that cannot be served is a Refused."""

import io
import re
import zlib
from enum import IntEnum

from msgspec import Struct

MAX_HEAD_BYTES = 8192
VERBS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL", "PING", "SKIP")

_REQUEST_LINE = re.compile(rb"([A-Z_]++) SPAMC/([0-9]{1,3})\.([0-9]{1,3})\r?\n")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_LENGTH = re.compile(r"[0-9]{1,15}")


class Status(IntEnum):
    """From sysexits.h."""

    EX_DATAERR = 65
    EX_UNAVAILABLE = 69
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77


class Refused(Exception):
    def __init__(self, status: Status, text: str) -> None:
        super().__init__(text)
        self.status = status


class Request(Struct, frozen=True):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]
    """By lower-case name."""
    raw: bytes = b""


class Decoder:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._head = b""
        self._request: Request | None = None
        self._missing: int | None = None
        """None where the client gave no length, and ends the message by closing its side."""
        self._inflater: zlib._Decompress | None = None
        self._body = io.BytesIO()  # Unlike a bytearray, it becomes bytes without a copy.

    @property
    def held_bytes(self) -> int:
        return self._body.tell()

    def feed(self, data: bytes) -> Request | None:
        """The request, once it is whole. Nothing may be fed after that."""
        if not self._request:
            self._head += data
            if (body_start := self._read_head()) is None:
                return None
            data, self._head = self._head[body_start:], b""
        if self._missing is not None:
            data = data[: self._missing]
            self._missing -= len(data)
        if self._inflater:
            try:
                data = self._inflater.decompress(data, self._max_bytes + 1 - self._body.tell())
            except zlib.error:
                raise Refused(Status.EX_PROTOCOL, "the message is not in zlib format") from None
        self._body.write(data)
        self._check_size(self._body.tell())
        return self.finish() if self._missing == 0 else None

    def finish(self) -> Request:
        """The client has sent all that it will."""
        request = self._request
        if not request or self._missing or (self._inflater and not self._inflater.eof):
            raise Refused(Status.EX_PROTOCOL, "the request is cut short")
        return Request(request.verb, request.version, request.headers, self._body.getvalue())

    def _read_head(self) -> int | None:
        """Where the message starts, once that is known."""
        head = self._head[:MAX_HEAD_BYTES]
        line = _REQUEST_LINE.match(head)
        if not line or (verb := line[1].decode()) not in VERBS:
            if b"\n" in head or len(head) == MAX_HEAD_BYTES:
                raise Refused(Status.EX_PROTOCOL, "expected a request such as CHECK SPAMC/1.5")
            return None
        version = int(line[2]), int(line[3])
        if verb in ("PING", "SKIP"):  # Monitors send the one line alone.
            self._request, self._missing = Request(verb, version, {}), 0
            return line.end()
        if not (blank := _BLANK_LINE.search(head)):
            if len(head) == MAX_HEAD_BYTES:
                raise Refused(Status.EX_PROTOCOL, f"the request's headers are longer than {MAX_HEAD_BYTES} bytes")
            return None
        headers = {}
        for header in head[line.end() : blank.start() + 1].decode(errors="replace").split("\n")[:-1]:
            name, colon, value = header.partition(":")
            if not colon:
                raise Refused(Status.EX_PROTOCOL, "a request header has no colon")
            headers[name.lower()] = value.strip()
        self._expect_message(headers.get("content-length"), headers.get("compress"))
        self._request = Request(verb, version, headers)
        return blank.end()

    def _expect_message(self, length: str | None, compression: str | None) -> None:
        if length is not None:
            if not _LENGTH.fullmatch(length):
                raise Refused(Status.EX_PROTOCOL, "Content-length is not a number")
            self._missing = int(length)
            self._check_size(self._missing)
        if compression is not None:
            if compression.lower() != "zlib" or length is None:
                raise Refused(Status.EX_PROTOCOL, "Compress must be zlib, and needs Content-length")
            self._inflater = zlib.decompressobj() if self._missing else None

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise Refused(
                Status.EX_DATAERR, f"the message is larger than limits.message_size ({self._max_bytes} bytes)"
            )
