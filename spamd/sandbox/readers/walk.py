"""Opens a message's attachments: first every file is listed, at any depth, and only then is any text read.

So a slow or crashing document hides no program. A file is marked before each step and cleared after it, and so the
mark stands if the step raises, or if the process dies.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from io import BytesIO
from types import ModuleType
from typing import NamedTuple

from spamd.errors import SpamdError
from spamd.message.filetypes import (
    DISK_HEAD_BYTES,
    PLAIN_TEXT,
    UNKNOWN,
    claimed_type,
    is_program,
    may_show_code,
    real_type,
)
from spamd.message.model import Closed
from spamd.message.transfer import decode_body
from spamd.sandbox.readers.found import MAX_NAME_CHARS, Contents, File, Member, Sent, well_formed

MAX_DEPTH = 8
MAX_FILES = 5000
MAX_UNPACKED_BYTES = 64 * 2**20
"""These three are for each attachment."""
MAX_HELD_BYTES = 64 * 2**20
READING_CPU_SECONDS = 0.8

_READERS = {
    **dict.fromkeys(("archive/gzip", "archive/bzip2", "archive/xz", "archive/zstd"), "streams"),
    **dict.fromkeys(("image/svg", "text/html"), "pages"),
    "archive/zip": "zips",
    "archive/tnef": "tnef",
    "archive": "archives",
    "disk": "archives",
    "document/ole": "ole",
    "document/onenote": "onenote",
    "document/pdf": "pdf",
    "document/rtf": "rtf",
    "image": "pictures",
    "message/rfc822": "messages",
    "text/calendar": "calendars",
    "text/note": "notes",
}
_CONTAINERS = ("archive/", "disk/")


class _Waiting(NamedTuple):
    is_search: bool
    file: File
    step: Callable[[bytes, Contents], None]
    data: bytes
    charset: str


def open_closed(files: list[tuple[str, Closed]], raw: bytearray) -> Iterator[File]:
    """Each comes with its name. The message is sent whole, since cutting it up would hold up the parent."""
    with memoryview(raw) as view:
        sent = [
            Sent(name, each.claimed_type, each.charset, each.encoding, bytes(each.body(view))) for name, each in files
        ]
    raw.clear()
    yield from open_files(sent)


def open_files(attachments: list[Sent]) -> Iterator[File]:
    walk = _Walk()
    for position in range(len(attachments)):
        name, claimed, charset, encoding, data = attachments.pop(0)  # So that its encoded bytes are freed.
        data = decode_body(data, encoding)
        file = File(position, name=name, size=len(data), real_type=real_type(data[:DISK_HEAD_BYTES]))
        walk.files = walk.unpacked = 0
        yield from walk.list_files(file, data, claimed, charset, 0)
    yield from walk.read_files()


def load_all() -> None:
    for name in _READERS.values():
        _load(name)


def _load(name: str) -> ModuleType:
    """A reader that is badly installed is our own trouble, and no fault of the file."""
    try:
        return import_module(f"{__package__}.{name}")
    except (ImportError, OSError) as error:
        raise SpamdError(f"the attachment reader for {name} cannot be loaded: {error}") from None


def _readers(found: str, claimed: str) -> list[str]:
    """A file can be valid as two things, and its name decides which the recipient sees."""
    types = [found]
    if not found.startswith(_CONTAINERS) and (claimed != "text/note" or found == PLAIN_TEXT):
        types.append(claimed)
    names = [_READERS.get(each) or _READERS.get(each.partition("/")[0]) for each in types]
    return list(dict.fromkeys(filter(None, names)))


class _Walk:
    def __init__(self) -> None:
        self.files = self.unpacked = 0
        self._held = 0
        self._waiting: list[_Waiting] = []

    def list_files(self, file: File, data: bytes, claimed: str, charset: str, depth: int) -> Iterator[File]:
        is_container = file.real_type.startswith(_CONTAINERS)
        for name in _readers(file.real_type, claimed):
            had_mark = "unlisted" in file.marks
            file.marks.add("unlisted")
            yield file
            reader = _load(name)
            is_whole = True
            try:
                for member in reader.members(data, file) if hasattr(reader, "members") else ():
                    self.files += 1
                    if self.files > MAX_FILES or depth >= MAX_DEPTH:
                        is_whole = False
                        break
                    yield from self._list_member(member, file, depth + 1)
            except SpamdError:
                raise
            except Exception as error:
                # What we cannot open as a document, the recipient can take no file out of either.
                is_whole = not is_container and not isinstance(error, MemoryError)
            if is_whole and not had_mark:
                file.marks.remove("unlisted")
            if not file.real_type.startswith(_CONTAINERS):
                self._hold(file, reader, data, charset)
        yield file

    def _list_member(self, member: Member, parent: File, depth: int) -> Iterator[File]:
        name = well_formed(member.name[-MAX_NAME_CHARS:])
        file = File(parent.attachment, self.files, parent.number, name, min(member.size, 2**62), UNKNOWN)
        claimed = claimed_type(name)
        data = b""
        if member.read is None:
            parent.marks.add("encrypted")
        else:
            file.marks.add("unlisted")
            with suppress(Exception):
                if not member.is_piece:
                    yield file
                data = member.read(DISK_HEAD_BYTES)
                file.real_type = real_type(data)
                data = self._rest(member.read, data) if _readers(file.real_type, claimed) else b""
                file.marks.clear()
        is_file = is_program(name, file.real_type) or file.real_type.startswith((*_CONTAINERS, "document/"))
        if member.is_piece and not is_file:
            file.name = ""
        if data and not file.marks:
            yield from self.list_files(file, data, claimed, "", depth)
        elif file.name or file.marks:
            yield file

    def _rest(self, read: Callable[[int], bytes], head: bytes) -> bytes:
        whole = BytesIO()
        piece = head
        while piece:
            self.unpacked += whole.write(piece)
            if self.unpacked > MAX_UNPACKED_BYTES:
                self.unpacked -= whole.tell() // 2  # Room for the files behind a bomb, but less each time.
                raise MemoryError
            piece = read(2**20)
        return whole.getvalue()

    def _hold(self, file: File, reader: ModuleType, data: bytes, charset: str) -> None:
        steps = []
        if hasattr(reader, "read"):
            file.marks.add("unread")
            steps.append(_Waiting(False, file, reader.read, data, charset))
        if hasattr(reader, "search") and may_show_code(data, file.real_type):
            steps.append(_Waiting(True, file, reader.search, data, charset))
        if steps and self._held + len(data) <= MAX_HELD_BYTES:
            self._held += len(data)
            self._waiting += steps

    def read_files(self) -> Iterator[File]:
        """The smallest first, so that a few large files do not use up the time of many.

        A search for codes that fails or is left out leaves no mark: holiday snaps are no sign of anything.
        """
        deadline = time.process_time() + READING_CPU_SECONDS
        for is_search, file, step, data, charset in sorted(self._waiting, key=lambda w: (w.is_search, len(w.data))):
            contents = Contents(file, charset, deadline)
            if not contents.has_time():
                return
            yield file  # The parent takes the file that it heard of last for the cause of a crash.
            with suppress(Exception):
                step(data, contents)
                file.is_searched = is_search
                if not is_search and contents.is_whole:
                    file.marks.discard("unread")
            contents.finish()
            yield file
