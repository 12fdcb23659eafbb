"""The changes to make to a message's headers, as one value, and their rendering in bytes. No other byte changes."""

import base64
import re
from collections.abc import Sequence
from functools import reduce
from itertools import count

from msgspec import Struct

from spamd.message.headers import MAX_HEADER_BYTES, header_end
from spamd.message.mime import first_header_offset

_VALUE = rb"[ \t]*+:([^\n]*+(?:\n[ \t][^\n]*+)*+)"
# These match from the line break before the header, a literal start being the fast one.
_MAYBE_OURS = re.compile(rb"\n((?i:x-spam(?:-[!-9;-~]*+)?|authentication-results))" + _VALUE)
_NEXT_HEADER = re.compile(rb"\n(?![ \t])")
_SUBJECT = re.compile(rb"\n(?i:subject)" + _VALUE)


class HeaderEdits(Struct, frozen=True, kw_only=True):
    """Incoming X-Spam headers always go, since only we may write them."""

    added: tuple[tuple[str, str], ...] = ()
    """Names and values to put on top, in this order. They are ASCII, folded with a bare LF."""
    forged_results: tuple[int, ...] = ()
    """The Authentication-Results headers that must go (RFC 8601 5), counted from 0 at the top."""
    subject_tag: str | None = None
    """To put before the subject."""

    def removes(self, name: str, number: int) -> bool:
        """`number` counts the headers of this name, from 0 at the top."""
        name = name.lower()
        if name == "authentication-results":
            return number in self.forged_results
        return name == "x-spam" or name.startswith("x-spam-")

    def tagged_subject(self, value: bytes) -> bytes:
        """`value` is all that follows the colon. The tag is a word of its own, so encoded words stay whole."""
        tag = self.subject_tag or ""
        rest = _without_tag(value, tag).lstrip(b" \t")
        word, spaced_word = _tag_words(tag)
        if rest.lstrip().startswith(b"=?"):
            word = spaced_word
        return b" " + word + (b" " + rest if rest[:1] not in b"\r\n" else rest)

    def apply(self, raw: bytes) -> bytes:
        return b"".join(self.parts(raw))

    def parts(self, raw: bytes) -> tuple[bytes, memoryview]:
        """The new header lines, and the rest of the message from its empty line on, which is not copied."""
        start, end, block = self._kept_headers(raw)
        newline = b"\n" if b"\n" in raw and not raw.endswith(b"\r", 0, raw.find(b"\n", start)) else b"\r\n"
        ours = "".join([f"{name}: {value}\n" for name, value in self.added]).encode()
        kept: list[bytes | memoryview] = [view := memoryview(block)[1:]]  # Hostile headers fill the whole message.
        if self.subject_tag:
            if subject := _SUBJECT.search(block):
                kept = [view[: subject.start(1) - 1], self.tagged_subject(subject[1]), view[subject.end(1) - 1 :]]
            else:
                ours += b"Subject:%b\n" % self.tagged_subject(b"")
        return b"".join([raw[:start], ours.replace(b"\n", newline), *kept]), memoryview(raw)[end:]

    def undo(self, raw: bytes, tags: Sequence[str]) -> bytes:
        """Removes the same headers, adds none, and takes these tags off the subject."""
        start, end, block = self._kept_headers(raw)
        if tags and (subject := _SUBJECT.search(block)):
            block = block[: subject.start(1)] + reduce(_without_tag, tags, subject[1]) + block[subject.end(1) :]
        return b"".join((raw[:start], block[1:], memoryview(raw)[end:]))

    def _kept_headers(self, raw: bytes) -> tuple[int, int, bytes]:
        """The header block's offsets, and the headers that stay, behind one extra LF."""
        start = first_header_offset(raw)
        end, _ = header_end(raw, start, len(raw))
        numbers = count()

        def keep(header: re.Match[bytes]) -> bytes:
            return header[0] if header[1][0] in b"Aa" and next(numbers) not in self.forged_results else b""

        if end - start <= MAX_HEADER_BYTES:
            return start, end, _MAYBE_OURS.sub(keep, b"\n" + raw[start:end])
        # Past the limit on headers there is no time to look at each, so every Authentication-Results there goes.
        pieces: list[bytes] = []
        position = start
        while position < end:
            cut = header.start() if (header := _NEXT_HEADER.search(raw, position + MAX_HEADER_BYTES, end)) else end
            piece = raw[position:cut]
            pieces.append(_MAYBE_OURS.sub(b"", piece) if pieces else _MAYBE_OURS.sub(keep, b"\n" + piece))
            position = cut
        return start, end, b"".join(pieces)


def authentication_results(raw: bytes) -> list[str]:
    """The values of those headers, as far as `forged_results` can name them."""
    start = first_header_offset(raw)
    end, _ = header_end(raw, start, min(len(raw), start + MAX_HEADER_BYTES))
    return [value.decode("latin-1") for name, value in _MAYBE_OURS.findall(b"\n" + raw[start:end]) if name[0] in b"Aa"]


def _tag_words(tag: str) -> tuple[bytes, bytes]:
    """The second goes before an encoded word: white space between two of those is not shown (RFC 2047 6.2)."""
    word = tag.strip().encode()
    if word.isascii():
        return word, word
    return b"=?utf-8?b?%b?=" % base64.b64encode(word), b"=?utf-8?b?%b?=" % base64.b64encode(word + b" ")


def _without_tag(value: bytes, tag: str) -> bytes:
    for word in _tag_words(tag):
        if tagged := re.match(rb"\s*%b(?!\S)" % re.escape(word), value):
            return value[tagged.end() :]
    return value
