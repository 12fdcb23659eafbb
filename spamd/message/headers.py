"""Header fields: finding them, decoding their text (RFC 2047) and their parameters (RFC 2231)."""

import binascii
import re
from itertools import groupby
from urllib.parse import unquote_to_bytes

from spamd.message.charsets import decode
from spamd.message.transfer import decode_base64

MAX_HEADER_BYTES = 2**20
MAX_VALUE_CHARS = 2**15

_BLANK_LINE = re.compile(rb"\n\r?\n")
_FIELD_OR_STRAY_LINE = re.compile(r"([!-9;-~]++)[ \t]*+:[ \t]*+(.*+(?:\n[ \t].*+)*+)\n?|(.++)")
_ENCODED_WORD = re.compile(r"=\?([^?\s]*+)\?([bBqQ])\?([^?]*+)\?=")
_ENCODED_RUN = re.compile(rf"{_ENCODED_WORD.pattern}(?:\s*+{_ENCODED_WORD.pattern})*+")
_PARAMETER = re.compile(r"""[;\s]([\w.-]++)(\*\d{1,3})?(\*)?\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^;\r\n]*+))""")
_COMMENT_PIECE = re.compile(r"\\.?|[()]|[^\\()]++")
_QUOTED_PAIR = re.compile(r'\\(["\\])')


def header_end(raw: bytes, start: int, end: int) -> tuple[int, int]:
    """Where the header block ends, its last line break included, and where the body starts."""
    if raw.startswith((b"\n", b"\r\n"), start, end):
        return start, raw.index(b"\n", start) + 1
    blank = _BLANK_LINE.search(raw, start, end)
    return (blank.start() + 1, blank.end()) if blank else (end, end)


class Headers:
    """Names are in lower case. `fields` holds the values undecoded and still folded, one character for each byte."""

    __slots__ = ("charset", "fields", "stray_lines")

    def __init__(self, block: bytes) -> None:
        self.fields: dict[str, list[str]] = {}
        self.stray_lines: list[str] = []
        self.charset = ""
        """Of bytes outside encoded words. Senders who write those use the charset of the body."""
        fields = self.fields
        for name, value, stray in _FIELD_OR_STRAY_LINE.findall(block.decode("latin-1")):
            if stray:
                self.stray_lines.append(stray)
            elif (name := name.lower()) in fields:
                fields[name].append(value)
            else:
                fields[name] = [value]

    def only(self, *names: str) -> "Headers":
        chosen = Headers(b"")
        chosen.fields, chosen.charset = {name: self.fields[name] for name in names if name in self.fields}, self.charset
        return chosen

    def undecoded(self, name: str) -> str:
        """The first such header as it was written, or an empty string."""
        values = self.fields.get(name)
        return values[0][:MAX_VALUE_CHARS].strip(" \t\r\n") if values else ""

    def get(self, name: str) -> str:
        """The first such header as a reader sees it, or an empty string."""
        values = self.fields.get(name)
        return self.decode(values[0]) if values else ""

    def get_all(self, name: str) -> list[str]:
        return [self.decode(value) for value in self.fields.get(name, ())]

    def decode(self, value: str) -> str:
        return decode_words(self.unfold(value))

    def unfold(self, value: str) -> str:
        """One line of text, with encoded words left as they are."""
        value = value[:MAX_VALUE_CHARS].replace("\r", "").replace("\n", "")
        if not value.isascii() or "\x1b" in value:
            value = decode(value.encode("latin-1"), self.charset)
        return value.strip()


def decode_words(text: str) -> str:
    return _ENCODED_RUN.sub(_decode_run, text) if "=?" in text else text


def _decode_run(run: re.Match[str]) -> str:
    """Neighbouring words are joined first, since senders split a character between two."""
    texts = []
    for label, words in groupby(_ENCODED_WORD.findall(run[0]), key=lambda word: word[0].lower()):
        data = b"".join(
            decode_base64(text.encode()) if kind in "bB" else binascii.a2b_qp(text.encode(), header=True)
            for _, kind, text in words
        )
        texts.append(decode(data, label.partition("*")[0]))
    return "".join(texts)


def without_comments(value: str) -> str:
    """RFC 5322 3.2.2: they nest, and a backslash quotes a bracket."""
    kept = []
    depth = 0
    for piece in _COMMENT_PIECE.findall(value):
        depth += piece == "("
        kept.append(" " if depth else piece)
        depth -= depth and piece == ")"
    return "".join(kept)


def parameters(value: str) -> dict[str, str]:
    """Of a Content-Type or Content-Disposition value. The first of two with one name counts, as in mail clients."""
    found: dict[str, str] = {}
    extended: dict[str, list[tuple[int, bool, str]]] = {}
    for name, section, star, quoted, bare in _PARAMETER.findall(value):
        text = _QUOTED_PAIR.sub(r"\1", quoted) if "\\" in quoted else quoted or bare.strip()
        if section or star:
            extended.setdefault(name.lower(), []).append((int(section[1:] or 0), bool(star), text))
        else:
            found.setdefault(name.lower(), text)
    for name, sections in extended.items():
        found[name] = _join_sections(sorted(sections))
    return found


def _join_sections(sections: list[tuple[int, bool, str]]) -> str:
    label = ""
    _, encoded, first = sections[0]
    if encoded and first.count("'") >= 2:
        label, _, first = first.split("'", 2)
        sections[0] = (0, True, first)
    data = b"".join(unquote_to_bytes(text) if encoded else text.encode() for _, encoded, text in sections)
    return decode(data, label.lower())
