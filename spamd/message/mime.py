"""Finds the parts of a message, however broken its MIME. What lies past a limit is read as plain text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from spamd.message.charsets import decode, decode_page
from spamd.message.filetypes import HEAD_BYTES, PLAIN_TEXT, UNKNOWN, claimed_type, may_show_code, real_type
from spamd.message.headers import (
    MAX_HEADER_BYTES,
    MAX_VALUE_CHARS,
    Headers,
    decode_words,
    header_end,
    parameters,
    without_comments,
)
from spamd.message.model import Attachment, Closed
from spamd.message.transfer import decode_body, is_clean_base64

MAX_DEPTH = 40
MAX_PARTS = 2000
MAX_BOUNDARY_SEARCHES = 50_000
MAX_STRAY_FILES = 100
"""Of each kind that is no MIME part of its own, or that lies past a limit."""
MAX_UUENCODED_BYTES = 2**23
"""They are copied, and decoded line by line. Past this each keeps only its head, and so counts as damaged."""

_TOKEN = re.compile(r"[\w.+-]+(?:\s*+/\s*+[\w.+-]+)?")
_AFTER_BOUNDARY = re.compile(rb"(--)[^\n]{0,2}?(?:\s|\Z)|[ \t]*+(?:\r?\n|\Z)")
_LIKELY_BOUNDARY = re.compile(rb"\n--(\S[^\r\n]{0,200}+)\r?\n[Cc][Oo][Nn][Tt][Ee][Nn][Tt]-")
_READ_WHOLE = ("from", "subject", "content-type", "content-transfer-encoding", "content-disposition")
_BODY_TYPES = ("text/plain", "text/html")
_MESSAGES = ("message/rfc822", "message/global", "message/news", "message/partial")
_WITH_READERS = ("archive/", "disk/", "document/", "image/", "text/html", "text/calendar", UNKNOWN)
INLINE_FILE = re.compile(rb";base64,((?:[A-Za-z0-9+/=]{40,}+\s*+)++[A-Za-z0-9+/=]*+)")
_UUENCODED_FILE = re.compile(rb"\nbegin [0-7]{3,4} ([^\r\n]{1,255})(?=\r?\n[!-M][ -`]{2,61}\r?\n)")
_FILE_HEADER = re.compile(rb"(?i)name(?:\*\d*\*?)?\s*=|:\s*application/")


class TextPart(NamedTuple):
    kind: Literal["plain", "html"]
    text: str
    shown: bool


class Enclosed(NamedTuple):
    """A message that is attached directly to the outer one."""

    options: dict[str, str]
    """The parameters of its Content-Type."""
    raw: memoryview | bytes


class _Leaf(NamedTuple):
    """A part that is no multipart, and where in `raw` its body lies."""

    raw: bytes
    start: int
    end: int
    content_type: str
    options: dict[str, str]
    charset: str
    encoding: str


class Parts:
    """Walks a message once, and keeps what it finds."""

    def __init__(self, raw: bytes, text_bytes: int | None = None) -> None:
        """With `text_bytes`, no more text than that is decoded."""
        self.text_size = 0
        """In bytes, with what `text_bytes` left out."""
        self.texts: list[TextPart] = []
        self.attachments: list[Attachment] = []
        self.heads: list[bytes] = []
        """The first bytes of each attachment."""
        self.closed: list[Closed] = []
        self.types: list[str] = []
        self.encodings: list[str] = []
        self.defects: set[str] = set()
        self.enclosed: list[Enclosed] = []
        self.enclosures: list[tuple[int, int]] = []
        self._enclosing = 0
        self._searches = 0
        self._header_bytes = 0
        self._decoded_message_bytes = 0
        self._raw = raw
        self._text_bytes = 4 * len(raw) if text_bytes is None else text_bytes
        self._strays = self._embedded = self._uuencoded_bytes = 0
        self._charset = ""
        self.headers = self._entity(raw, first_header_offset(raw), len(raw), 0, True, "text/plain")
        self.headers.charset = self.headers.charset or self._charset

    def _entity(self, raw: bytes, start: int, end: int, depth: int, shown: bool, default_type: str) -> Headers:
        headers, body = self._read_headers(raw, start, end, shown)
        declared = headers.unfold(headers.undecoded("content-type"))
        content_type = token if "/" in (token := _first_token(declared)) else default_type
        options = parameters(declared) if "=" in declared else {}
        label = _first_token(options.get("charset", ""))
        if label and not label.startswith(("utf-16", "utf-32", "utf-7", "unicode", "ucs", "csunicode", "iso-10646")):
            headers.charset = label
            self._charset = self._charset or label
        self.types.append(content_type)

        if depth > MAX_DEPTH or len(self.types) > MAX_PARTS:
            self._past_limit(raw[body:end])
            self._files_past_limit(raw, start, end)
        elif content_type.startswith("multipart/"):
            self._multipart(raw, body, end, depth + 1, shown, content_type, options.get("boundary", ""))
        else:
            encoding = _first_token(headers.undecoded("content-transfer-encoding"))
            part = _Leaf(raw, body, end, content_type, options, label, encoding)
            name, attached = _disposition(headers, options)
            if content_type in _BODY_TYPES and not (name or attached or "x-spam-type" in options):
                self._text(part, shown)
            else:
                self._attached(part, name, attached, depth, shown)
        return headers

    def _attached(self, part: _Leaf, name: str, is_offered: bool, depth: int, shown: bool) -> None:
        """Any part but the plain body. `is_offered` is true if clients offer it as a file, and do not show it."""
        claimed = claimed_type(name, part.content_type)
        is_text = part.content_type.startswith(("text/", "message/"))
        is_message = part.content_type in _MESSAGES or (claimed in _MESSAGES and not is_text)
        is_message |= part.options.get("x-spam-type") == "original"  # SpamAssassin's report_safe
        is_read_here = is_text and claimed != "text/calendar" and not (is_offered and claimed == "text/html")
        is_listed = bool(name) or is_offered or not is_text
        if is_listed or not is_read_here:
            if is_message or (is_read_here and claimed in ("text/html", "text/note")):
                claimed = ""
            file = Closed(None, claimed, part.charset, part.encoding, False, part.start, part.end)
            self._file(part.raw, file, name, part.content_type if is_listed else "")
        if is_message:
            self._forwarded(part, depth + 1, shown)
        elif is_read_here:
            self._text(part, shown and not is_offered)
        elif is_text:
            self.encodings.append(f"{part.charset}/{part.encoding}")

    def _read_headers(self, raw: bytes, start: int, end: int, shown: bool) -> tuple[Headers, int]:
        stop, body = header_end(raw, start, end)
        if stop - start > (allowed := MAX_HEADER_BYTES - self._header_bytes):
            self._past_limit(raw[start + allowed : stop])
            stop = start + allowed
        self._header_bytes += stop - start
        headers = Headers(raw[start:stop])
        if stop - start > MAX_VALUE_CHARS and any(
            len(value) > MAX_VALUE_CHARS for name in _READ_WHOLE for value in headers.fields.get(name, ())
        ):
            self.defects.add("past_limit")
        if headers.stray_lines:
            if not headers.fields:
                return headers, start
            self.defects.add("stray_header_line")
            if body == end:  # The sender left out the empty line before the body.
                return headers, raw.find(b"\n" + headers.stray_lines[0].encode("latin-1"), start, end) + 1 or start
            self._plain("\n".join(headers.stray_lines).encode("latin-1"), shown=False)
        return headers, body

    def _file(self, raw: bytes, file: Closed, name: str, content_type: str) -> None:
        """Lists it, unless it has no `content_type`, and notes it for the sandbox if a reader may find something."""
        opening = raw[file.start : min(file.start + 4 * HEAD_BYTES, file.end)]
        head = decode_body(opening, file.encoding)
        is_padded = len(head) < HEAD_BYTES and len(opening) == 4 * HEAD_BYTES
        found = UNKNOWN if is_padded else real_type(head)
        is_picture = found.startswith("image/") and found != "image/svg" and not file.claimed_type
        position = None
        if content_type:
            position = len(self.attachments)
            self.attachments.append(Attachment(name, content_type, file.end - file.start, found))
            self.heads.append(head)
        is_read_here = content_type.startswith(("text/", "message/")) and found in ("text/html", PLAIN_TEXT)
        has_reader = file.claimed_type or (found.startswith(_WITH_READERS) and not is_read_here)
        if opening and has_reader and (not is_picture or may_show_code(head, found)):
            copy = b"" if raw is self._raw else raw[file.start : file.end]
            self.closed.append(file._replace(attachment=position, is_picture=is_picture, copy=copy))

    def _text(self, part: _Leaf, shown: bool) -> None:
        raw, start, end, kind, options, label, encoding = part
        if start >= end:
            return
        self.encodings.append(f"{label}/{encoding}")
        body = self._within_allowance(memoryview(raw)[start:end])
        is_also_plain = encoding == "base64" and not is_clean_base64(body)  # A list's footer, or a false label.
        data, plain = decode_body(body, encoding), body if is_also_plain else b""
        del body  # The text may take four times as much.
        if kind == "text/html":
            self.texts.append(TextPart("html", decode_page(data, label), shown))
            if b";base64," in data:
                for match in self._counted(INLINE_FILE.finditer(data)):
                    self._file(data, Closed(None, "", "", "base64", False, *match.span(1)), "", "")
        else:
            text = decode(data, label)
            if options.get("delsp", "").lower() == "yes":  # RFC 3676 4.2: such lines break inside a word.
                text = text.replace(" \r\n", "").replace(" \n", "")
            self.texts.append(TextPart("plain", text, shown))
            if b"begin " in data:
                self._uuencoded_files(b"\n" + data)
        self._plain(plain, shown=False)

    def _uuencoded_files(self, text: bytes) -> None:
        """Outlook and Thunderbird show these as attachments."""
        end = 0
        for match in self._counted(_UUENCODED_FILE.finditer(text)):
            if match.start() >= end:
                name = decode(match[1], self._charset)
                end = text.find(b"\nend", match.end()) % (len(text) + 1)
                size = min(end - match.end(), max(MAX_UUENCODED_BYTES - self._uuencoded_bytes, 4 * HEAD_BYTES))
                self._uuencoded_bytes += size
                file = Closed(None, claimed_type(name), "", "uuencode", False, match.end(), match.end() + size)
                self._file(text, file, name, "application/octet-stream")

    def _files_past_limit(self, raw: bytes, start: int, end: int) -> None:
        """Padding must not hide a file, so any block of headers that names one is taken for a part."""
        position = start
        while self._strays < MAX_STRAY_FILES and (match := _FILE_HEADER.search(raw, position, end)):
            self._strays += 1
            first = max(raw.rfind(b"\n--", position, match.start()) + 1, position, match.start() - MAX_VALUE_CHARS)
            position = last if (last := raw.find(b"\n--", match.end(), end)) > 0 else end
            stop, body = header_end(raw, first, position)
            headers = Headers(raw[first : min(stop, first + 2 * MAX_VALUE_CHARS)])
            name = _disposition(headers, parameters(headers.unfold(headers.undecoded("content-type"))))[0]
            encoding = _first_token(headers.undecoded("content-transfer-encoding"))
            file = Closed(None, claimed_type(name), "", encoding, False, body, position)
            self._file(raw, file, name, "application/octet-stream")

    def _counted(self, matches: Iterator[re.Match[bytes]]) -> Iterator[re.Match[bytes]]:
        for match in islice(matches, max(MAX_STRAY_FILES - self._embedded, 0)):
            self._embedded += 1
            yield match

    def _within_allowance(self, text: bytes | memoryview) -> bytes:
        allowed = max(self._text_bytes - self.text_size, 0)
        self.text_size += len(text)
        return bytes(text[:allowed])

    def _forwarded(self, part: _Leaf, depth: int, shown: bool) -> None:
        raw, start, end, _, options, _, encoding = part
        if encoding in ("base64", "quoted-printable"):
            self._decoded_message_bytes += end - start
            if self._decoded_message_bytes > 2 * len(self._raw) + 2**20:  # Each level would hold another copy.
                self._past_limit(raw[start:end])
                return
            raw = decode_body(raw[start:end], encoding)
            start, end = 0, len(raw)
        elif not self._enclosing:
            self.enclosures.append((start, end))
        if not self._enclosing:
            self.enclosed.append(Enclosed(options, memoryview(raw)[start:end]))
        position = len(self.texts)
        self._enclosing += 1
        inner = self._entity(raw, start, end, depth, shown, "text/plain")
        self._enclosing -= 1
        self.texts.insert(position, TextPart("plain", f"{inner.get('from')}\n{inner.get('subject')}", shown))

    def _multipart(self, raw: bytes, start: int, end: int, depth: int, shown: bool, kind: str, boundary: str) -> None:
        spans = self._split(raw, start, end, boundary.encode()) if boundary else []
        if not spans:
            self.defects.add("broken_boundary")
            likely = _LIKELY_BOUNDARY.search(raw, max(start - 1, 0), min(end, start + 2**16))
            spans = self._split(raw, start, end, likely[1].rstrip()) if likely else []
        if not spans:
            self._plain(raw[start:end], shown)
            return
        preamble, *parts, epilogue = spans
        default_type = "message/rfc822" if kind == "multipart/digest" else "text/plain"
        last_shown = 0, 0
        for part_start, part_end in parts:
            first = len(self.texts)
            self._entity(raw, part_start, part_end, depth, shown, default_type)
            if kind == "multipart/alternative" and any(map(_shows_something, self.texts[first:])):
                for index in range(*last_shown):  # RFC 2046 5.1.4: clients show the last one that they can.
                    self.texts[index] = self.texts[index]._replace(shown=False)
                last_shown = first, len(self.texts)
        for outside in (raw[slice(*preamble)], raw[slice(*epilogue)]):
            self._plain(outside, shown and not parts)

    def _split(self, raw: bytes, start: int, end: int, boundary: bytes) -> list[tuple[int, int]]:
        """Offsets of the preamble, each part and the epilogue; empty if the boundary never appears."""
        delimiter = b"\n--" + boundary
        spans: list[tuple[int, int]] = []
        position = max(start - 1, 0)
        while (found := raw.find(delimiter, position, end)) >= 0:
            self._searches += 1
            if self._searches > MAX_BOUNDARY_SEARCHES or len(spans) + len(self.types) > MAX_PARTS:
                self.defects.add("past_limit")
                self._files_past_limit(raw, found, end)
                return [*spans, (start, end), (end, end)] if spans else []
            position = found + len(delimiter)
            if after := _AFTER_BOUNDARY.match(raw, position, end):  # Otherwise it only begins a longer boundary.
                spans.append((start, max(start, found - (raw[found - 1] == 13))))
                start = after.end()
                if after[1]:
                    return [*spans, (start, end)]
        return [*spans, (start, end), (end, end)] if spans else []

    def _plain(self, data: bytes, shown: bool) -> None:
        if data and not data.isspace():
            self.texts.append(TextPart("plain", decode(self._within_allowance(data), self._charset), shown))

    def _past_limit(self, data: bytes) -> None:
        self.defects.add("past_limit")
        self._plain(data, shown=True)


def first_header_offset(raw: bytes) -> int:
    """Past a byte order mark, and past the `From ` line that mboxes, procmail and Exim put first."""
    start = 3 if raw.startswith(b"\xef\xbb\xbf") else 0
    if raw.startswith(b"From ", start) and not raw[start + 5 : start + 80].lstrip().startswith(b":"):
        return raw.find(b"\n", start) + 1
    return start


def _shows_something(part: TextPart) -> bool:
    return part.shown and part.text != "" and not part.text.isspace()


def _disposition(headers: Headers, options: dict[str, str]) -> tuple[str, bool]:
    """A part's file name, and whether clients offer it as a file rather than show it."""
    if "content-disposition" not in headers.fields and "name" not in options:
        return "", False
    disposition = headers.unfold(headers.undecoded("content-disposition"))
    name = decode_words(("=" in disposition and parameters(disposition).get("filename")) or options.get("name", ""))
    return name, _first_token(disposition).startswith("attachment") or bool(name and not disposition)


@lru_cache(maxsize=256)
def _first_token(value: str) -> str:
    token = _TOKEN.search(without_comments(value) if "(" in value else value)
    return "".join(token[0].lower().split()) if token else ""
