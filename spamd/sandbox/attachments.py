"""Has a message's attachments opened in a confined helper process, and joins what they hold to the message.

A file that crashes the helper, or uses up its allowance, is marked, and the others are read by a new helper. An
OSError means that no helper or reader could start.
"""

from collections import defaultdict
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec.structs import replace

from spamd.errors import SpamdError
from spamd.message.folding import fold
from spamd.message.links import MAX_LINKS
from spamd.message.model import Attachment, Closed, Message, Place
from spamd.sandbox.helpers import Allowance, HelperFailed, confined
from spamd.sandbox.readers.found import File

if TYPE_CHECKING:
    from spamd.config import Config

CPU_SECONDS_A_BYTE = 0.1 / 2**20  # On top of the allowance. bzip2 and LZMA take nearly that.
ALLOWANCE = Allowance(cpu_seconds=1.5, seconds=60.0, memory_bytes=170 * 2**20)
MAX_FAILURES = 3
MAX_TEXT_CHARS = 2**18
MAX_REMEMBERED_PICTURES = 4096

_plain_pictures: set[bytes] = set()
"""Digests of those that showed no code. Logos and signatures come again and again."""


def has_closed_attachments(message: Message) -> bool:
    return bool(message.closed)


def open_attachments(message: Message) -> Message:
    closed, digests = [], []
    for each in message.closed:
        digest = sha256(each.body(memoryview(message.raw))).digest() if each.is_picture else b""
        if digest not in _plain_pictures:
            closed.append(each)
            digests.append(digest)
    joined = _Joined(message)
    for each, digest, files in zip(closed, digests, _open(message, closed), strict=True):
        joined.add(each, files)
        if digest and files[0].is_searched and not files[0].links:
            if len(_plain_pictures) >= MAX_REMEMBERED_PICTURES:
                _plain_pictures.clear()
            _plain_pictures.add(digest)
    return joined.message


def sandbox_problem(config: "Config") -> str | None:
    """For `doctor`: why the readers are not confined, or None if they are."""
    from spamd.sandbox.confinement import breaches
    from spamd.sandbox.readers.walk import load_all

    folder = next(path for path in (config.state_dir.absolute(), *config.state_dir.absolute().parents) if path.exists())
    try:
        found = confined.call(breaches, str(folder), allowance=ALLOWANCE)
        confined.call(load_all, allowance=ALLOWANCE._replace(cpu_seconds=20))
    except (OSError, HelperFailed, SpamdError) as error:
        return f"attachment readers cannot start: {error}"
    if not found:
        return None
    return (
        f"attachment readers can {' and '.join(found)}; confining them takes Linux 5.13 or later on x86_64 or aarch64,"
        " with seccomp and Landlock turned on, and a state folder outside the folders of libraries"
    )


def _open(message: Message, closed: list[Closed]) -> list[dict[int, File]]:
    """For each attachment, its files by number. It is number 0 itself."""
    from spamd.sandbox.readers.walk import open_closed

    named = [("" if each.attachment is None else message.attachments[each.attachment].name, each) for each in closed]
    found = [{0: File(position, marks={"unlisted"})} for position in range(len(closed))]
    pending = list(range(len(closed)))
    for _ in range(MAX_FAILURES):
        if not pending:
            break
        busy = pending[0]
        size = sum(closed[each].end - closed[each].start for each in pending)
        allowance = ALLOWANCE._replace(cpu_seconds=ALLOWANCE.cpu_seconds + size * CPU_SECONDS_A_BYTE)
        try:
            for file in confined.stream(
                open_closed, [named[each] for each in pending], message.raw, allowance=allowance
            ):
                busy = pending[file.attachment % len(pending)]
                found[busy][file.number] = file
            break
        except HelperFailed:
            pending.remove(busy)
        except SpamdError as error:
            raise ChildProcessError(str(error)) from None
    return found


class _Joined:
    """A copy of a message, to which files are added."""

    def __init__(self, message: Message) -> None:
        self.message = replace(
            message,
            closed=[],
            links=[*message.links],
            wrappers=[*message.wrappers],
            attachments=[*message.attachments],
            places=[*message.places],
            marks=[*message.marks],
        )
        self._body = message.folded_text
        self._urls = {link.url for link in message.links}
        self._texts = {""}
        self._chars = self._links = 0

    def add(self, closed: Closed, files: dict[int, File]) -> None:
        attachments = self.message.attachments
        if closed.attachment is not None and files[0].real_type:
            attachments[closed.attachment] = attachments[closed.attachment]._replace(real_type=files[0].real_type)
        inside = defaultdict(list)
        for file in files.values():
            inside[file.parent].append(file)
        own_name = "" if closed.attachment is None else attachments[closed.attachment].name
        places = {None: ""} | {0: own_name or ("a picture" if closed.is_picture else "an unnamed part")}
        for number, file in sorted(files.items()):
            if number:
                outer = places.get(file.parent, "")
                places[number] = f"{outer}/{file.name}" if file.name else outer
            self._add_file(file, places[number][-200:], [member for member in inside[number] if member.name])

    def _add_file(self, file: File, place: str, members: list[File]) -> None:
        message = self.message
        message.marks += [(mark, file.real_type, place) for mark in sorted(file.marks)]
        text = self._new_text(file)[: max(MAX_TEXT_CHARS - self._chars, 0)]
        links = [link for link in file.links if link.url not in self._urls]
        links = links[: max(5 * MAX_LINKS - self._links, 0)]
        if not (text or links or members):
            return
        if not message.places or message.places[-1].name != place:
            lists = (message.text, message.folded_text, message.links, message.wrappers, message.attachments)
            message.places.append(Place(place, *map(len, lists)))
        if text:
            message.text += f"\n{text}"
            message.folded_text = b" ".join(filter(None, (message.folded_text, fold(text))))
        self._chars += len(text)
        self._links += len(links)
        self._urls.update(link.url for link in links)
        message.links += links
        message.wrappers += file.wrappers[: len(links)]
        message.attachments += [Attachment(each.name, "", each.size, each.real_type, place) for each in members]

    def _new_text(self, file: File) -> str:
        """An invitation comes twice, and repeats the body. Rules that count their matches must not count copies."""
        if file.text in self._texts:
            return ""
        self._texts.add(file.text)
        if file.real_type != "text/calendar":
            return file.text
        lines = file.text.split("\n", 200)
        return "\n".join([line for line in lines if fold(line) not in self._body])
