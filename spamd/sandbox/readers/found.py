"""What readers find."""

import time
from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

from msgspec import Struct

from spamd.message.links import MAX_LINKS, Links
from spamd.message.model import Link, Mark

OPENING_CHARS, FOOT_CHARS = 2**16, 2**12
MAX_NAME_CHARS = 500


class Sent(NamedTuple):
    """An attachment as it came."""

    name: str
    claimed_type: str
    charset: str
    encoding: str
    body: bytes


class File(Struct):
    """The helper reports a file before each step that might crash, and again after it."""

    attachment: int
    """The position of the attachment that it is, or is inside."""
    number: int = 0
    parent: int | None = None
    name: str = ""
    """Empty for a piece of a document, which the recipient does not see as a file."""
    size: int = 0
    real_type: str = ""
    marks: set[Mark] = set()
    is_searched: bool = False
    text: str = ""
    links: list[Link] = []
    wrappers: list[str] = []


class Member(NamedTuple):
    name: str
    size: int
    read: Callable[[int], bytes] | None
    """Gives up to so many more bytes, until the next member is asked for. None if the member is encrypted."""
    is_piece: bool = False
    """Of a document. It counts as a file only if it is a program, an archive or a document."""


def held(name: str, data: bytes, is_piece: bool = False) -> Member:
    return Member(name, len(data), BytesIO(data).read, is_piece)


class Contents:
    """Gathers one file's text and links. Of a long text it keeps the opening, the foot, and every address."""

    def __init__(self, file: File, charset: str, deadline: float) -> None:
        self.charset = charset
        self.links = Links()
        self.file = file
        self.is_whole = True
        self._deadline = deadline
        self._written: list[str] = []

    def has_time(self) -> bool:
        """A reader that stops when this turns false keeps what it has found."""
        return time.process_time() < self._deadline

    def ends(self, data: bytes, most: int) -> bytes:
        """The opening and foot of a file that is too long to read in time. It then counts as unread."""
        if len(data) <= most:
            return data
        self.is_whole = False
        return data[:most] + data[-OPENING_CHARS:]

    def add_text(self, text: str) -> None:
        self.add_addresses(text)
        if text := text.strip():
            text = f"{self.file.text}\n{text}" if self.file.text else text
            if len(text) > OPENING_CHARS + FOOT_CHARS:
                text = f"{text[:OPENING_CHARS]}|{text[1 - FOOT_CHARS :]}"
            self.file.text = well_formed(text)

    def add_addresses(self, text: str) -> None:
        """From text that the reader does not see."""
        if "://" in text or "www." in text:
            self._written.append(well_formed(text))

    def add_link(self, url: str, text: str = "") -> None:
        if len(self.links.found) < MAX_LINKS:
            self.links.add(well_formed(url), " ".join(well_formed(text[:500]).split()))

    def finish(self) -> None:
        self.links.add_written(self._written)
        self.file.links += self.links.found
        self.file.wrappers += self.links.wrappers


def well_formed(text: str) -> str:
    """Without lone surrogates, which cannot cross between processes."""
    return text if text.isascii() else text.encode(errors="replace").decode()
