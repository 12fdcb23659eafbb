"""Turns bytes into a Message of bounded size, in bounded time. What is large, slow or long goes to a helper process.

However reading fails, the headers and the opening are read, and `fault` says why the rest was not. An OSError is our
own trouble, and not the message's.
"""

from collections.abc import Iterator
from functools import partial
from typing import AnyStr

from msgspec import Struct
from msgspec.structs import replace

from spamd.base.timelimit import within
from spamd.message.headers import Headers, header_end
from spamd.message.mime import Parts, first_header_offset
from spamd.message.model import Message
from spamd.message.parse import message_of, parse
from spamd.rules.ruleset import RuleSet
from spamd.rules.search import Hits
from spamd.sandbox.attachments import has_closed_attachments, open_attachments
from spamd.sandbox.helpers import HelperFailed, confined
from spamd.scan import helping
from spamd.scan.host import Host

OPENING, FOOT = 2**16, 2**12
"""A longer text is cut to these, once it has been searched. Traits and the model look no further."""
SEARCHABLE_CHARS = 2**18
"""A longer text is searched in a helper. No call into C can be stopped, and a regex may need 5 µs a character."""


class _Progress(Struct):
    message: Message | None = None
    hits: Hits = {}


async def read(raw: bytes, rules: RuleSet, host: Host, seconds: float) -> Message:
    message = helping.here(raw, partial(_read_here, raw, host), host, seconds)
    if not message:
        message = await host.offload(partial(_read_in_helper, raw, helping.pack_rules(rules), seconds), len(raw))
    elif _chars(message) > OPENING + FOOT:  # RE2 lets other threads run.
        message = await host.offload(partial(_searched_and_cut, message, rules), len(raw))
    if has_closed_attachments(message):
        message = await host.offload(partial(open_attachments, message), len(raw))
    return message


def _read_here(raw: bytes, host: Host) -> Message | None:
    if len(raw) > host.text_bytes and Parts(raw, 0).text_size > host.text_bytes:
        return None
    message = parse(raw)
    return message if _chars(message) <= SEARCHABLE_CHARS else None


def _searched_and_cut(message: Message, rules: RuleSet) -> Message:
    hits: Hits = {}
    rules.search.begin_message(message, hits)()
    return replace(_cut(message), raw=message.raw, hits_past_cut=hits)


def _read_in_helper(raw: bytes, packed_rules: bytes, seconds: float) -> Message:
    message, headers, hits, fault = None, None, {}, ""
    allowance = helping.allowance(raw, seconds)
    try:
        for progress in confined.stream(_read_in_stages, raw, packed_rules, seconds, allowance=allowance):
            if progress.message:
                headers = headers or progress.message.headers
                message = replace(progress.message, headers=headers)
            hits = progress.hits
    except HelperFailed as error:
        fault = str(error)
    return replace(message or _as_plain_text(raw), raw=raw, hits_past_cut=hits, fault=fault)


def _read_in_stages(raw: bytes, packed_rules: bytes, seconds: float) -> Iterator[_Progress]:
    """Runs in the helper, which may be stopped after any stage."""
    read_up_to = partial(_read_up_to, raw, helping.PARSING_SHARE * seconds)
    message, text_size = read_up_to(OPENING)  # This finds all files too.
    yield _Progress(_cut(message))
    if text_size > OPENING:
        del message  # A megabyte of short headers takes fifteen, so neither process holds them twice.
        message, _ = read_up_to(None)
        yield _Progress(replace(_cut(message), headers=Headers(b"")))
    if _chars(message) > OPENING + FOOT:
        progress = _Progress()
        run_regexes = helping.unpack_rules(packed_rules).search.begin_message(message, progress.hits)
        yield progress
        run_regexes()
        yield progress


def _read_up_to(raw: bytes, seconds: float, text_bytes: int | None) -> tuple[Message, int]:
    """With the size of all the text."""

    def read() -> tuple[Message, int]:
        parts = Parts(raw, text_bytes)
        return message_of(raw, parts), parts.text_size

    return within(seconds, read)


def _chars(message: Message) -> int:
    return max(len(message.text), len(message.folded_text), len(message.other_text), len(message.hidden_text))


def _cut(message: Message) -> Message:
    names = ("text", "other_text", "hidden_text", "folded_text")
    return replace(message, raw=b"", **{name: _ends(getattr(message, name)) for name in names})


def _ends(text: AnyStr) -> AnyStr:
    if len(text) <= OPENING + FOOT:
        return text
    if isinstance(text, bytes):  # It must stay UTF-8.
        return b" | ".join([end.decode(errors="ignore").encode() for end in (text[:OPENING], text[-FOOT:])])
    return f"{text[:OPENING]}\n|\n{text[-FOOT:]}"


def _as_plain_text(raw: bytes) -> Message:
    """For a message that broke the parser: this way it meets no decoder of MIME or HTML, and gains nothing."""
    end, body = header_end(raw, first_header_offset(raw), min(len(raw), OPENING))
    head = parse(raw[:end])
    of_head = {name: getattr(head, name) for name in ("headers", "subject", "folded_subject", "author")}
    return replace(parse(b"\n" + raw[body : body + OPENING]), defects={"past_limit"}, **of_head)
