"""Turns a message into hashed features: tokens, pairs of tokens, and runs of four bytes from the opening.

Only what the sender wrote is read, and a bounded part of that. Headers are chosen by name, so that those which
delivery, mail clients and other filters add can never give the label away. No date is read.
"""

import re
import string
from collections.abc import Sequence
from enum import IntEnum
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from spamd.base.finding import Finding
from spamd.classify.tokens import hash_tokens
from spamd.message.folding import fold
from spamd.message.model import Message

FEATURE_VERSION = 6
BATCH = 8  # The arrays of more messages than this outgrow the CPU's cache.
SLOT_BITS = 21
KIND_BITS = np.array(32 - SLOT_BITS, np.uint32)  # numpy takes arrays as operands sooner than it takes numbers.
KIND_MASK = np.array(2 ** (32 - SLOT_BITS) - 1, np.uint32)

Features = NDArray[np.uint32]
"""Sorted. The high bits of each are its slot in the model, which no other shares; the low bits are its kind."""


class Part(IntEnum):
    """Where a feature comes from. Of two features with one slot, the earlier part's is kept."""

    AUTHOR = 0
    HEADER = 1
    ROUTINE_HEADER = 2
    STRUCTURE = 3
    LINKS = 4
    RULES = 5
    SUBJECT = 6
    FIRST_LINES = 7
    OPENING = 8
    EARLY_TEXT = 9
    LATE_TEXT = 10
    LAST_PARAGRAPHS = 11
    LAST_LINES = 12


class Form(IntEnum):
    """A feature's kind is its Part plus its Form."""

    TOKEN = 0
    PAIR = 16
    GRAM = 32


_FIRST_LINES_END, _OPENING_END, _EARLY_TEXT_END = 200, 450, 1200
_LAST_PARAGRAPHS, _LAST_LINES = 900, 350  # Bytes from the end, but never within the early text.
MAX_TEXT_BYTES = 5000
_FOOT_BYTES = 600
_MAX_SUBJECT_BYTES = 200
_MAX_HEADER_BYTES = 150
_MAX_LIST_BYTES = 600
_MAX_HOPS = 3
_MARKUP_BYTES = 1500

_HEADERS = {
    "from": Part.AUTHOR,
    "message-id": Part.HEADER,
    "x-priority": Part.ROUTINE_HEADER,
    "reply-to": Part.AUTHOR,
    "to": Part.HEADER,
    "cc": Part.HEADER,
    "in-reply-to": Part.HEADER,
    "sender": Part.ROUTINE_HEADER,
    "list-id": Part.ROUTINE_HEADER,
    "list-unsubscribe": Part.ROUTINE_HEADER,
    "precedence": Part.ROUTINE_HEADER,
    "x-mailer": Part.ROUTINE_HEADER,
    "user-agent": Part.ROUTINE_HEADER,
    "organization": Part.ROUTINE_HEADER,
}
# Which of these a message has, and in what order, tells what program wrote it.
_SENDERS_HEADERS = frozenset(_HEADERS) | frozenset(
    """
    accept-language auto-submitted content-class content-disposition content-language content-transfer-encoding
    content-type date disposition-notification-to dkim-signature errors-to feedback-id importance list-archive list-help
    list-post list-unsubscribe-post mail-followup-to mailing-list mime-version references subject thread-index
    thread-topic x-accept-language x-antiabuse x-beenthere x-mailing-list x-mailman-version x-mimeole x-ms-has-attach
    x-msmail-priority x-originating-ip x-sender
    """.split()  # noqa: SIM905
)
_HTML = re.compile(rb"<(?i:!doctype|html|body|div|table|font|p)[\s>]")
_TAG = re.compile(rb"<[a-zA-Z!][^<>@]{0,60}")
_SHAPES = bytes.maketrans(
    (string.digits + string.ascii_letters).encode() + bytes(range(128, 256)),
    b"0" * 10 + b"a" * 26 + b"u" * 26 + b"x" * 128,
)
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)

# A message's sections in the buffer that is hashed. A word is another feature in each, except within the text.
_TEXT_PARTS = [part for part in Part if part > Part.SUBJECT]
_SECTION_PARTS = [
    *_HEADERS.values(),
    *(Part.ROUTINE_HEADER, Part.ROUTINE_HEADER, Part.STRUCTURE, Part.AUTHOR),
    *(Part.STRUCTURE, Part.HEADER, Part.LINKS, Part.RULES, Part.SUBJECT),
    *_TEXT_PARTS,
]
_SECTIONS = len(_SECTION_PARTS)
_TEXT_SECTION = _SECTIONS - len(_TEXT_PARTS)
_PARTS = np.array(_SECTION_PARTS * BATCH, np.uint32)
_SALTS = np.tile(np.arange(_SECTIONS, dtype=np.uint32).clip(max=_TEXT_SECTION) + 1, BATCH) * np.uint32(0x632BE5AB)
_GRAM_KINDS = np.uint32(Form.GRAM) + np.repeat(
    np.array([Part.SUBJECT, Part.FIRST_LINES, Part.OPENING], np.uint32),
    [_MAX_SUBJECT_BYTES, _FIRST_LINES_END, _OPENING_END - _FIRST_LINES_END],
)
_MIX, _MIX_PAIR, _MIX_SLOT, _HALF, _PAIR, _SLOT_MASK = (
    np.array(number, np.uint32) for number in (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35, 15, Form.PAIR, ~KIND_MASK)
)


def extract(message: Message, evidence: Sequence[Finding]) -> Features:
    return _extract_batch([message], [evidence])[0]


def extract_all(messages: Sequence[Message], evidence: Sequence[Sequence[Finding]]) -> list[Features]:
    batches = [slice(start, start + BATCH) for start in range(0, len(messages), BATCH)]
    return [features for batch in batches for features in _extract_batch(messages[batch], evidence[batch])]


def _extract_batch(messages: Sequence[Message], evidence: Sequence[Sequence[Finding]]) -> list[Features]:
    """The messages share each call into numpy."""
    sections: list[bytes] = []
    bounds, openings = [0], []
    for message, findings in zip(messages, evidence, strict=True):
        subject, text = message.folded_subject[:_MAX_SUBJECT_BYTES], _shortened(message.folded_text)
        rules = " ".join(sorted([finding.name for finding in findings])).replace("_", "")
        head = [*_header_sections(message), *_body_sections(message), _listed(rules), subject]
        bounds += accumulate([len(section) + 1 for section in head], initial=bounds.pop())
        start = bounds[-1]
        bounds += [start + end for end in _text_ends(len(text) + 1)]
        sections += *head, text
        # Runs of bytes catch what words miss: inflections, misspellings and words run together or broken up.
        openings.append(b" ".join((b"", subject, text[:_OPENING_END], b"")))

    starts, tokens = hash_tokens(b" ".join(sections))
    firsts = starts.searchsorted(bounds)
    counts = firsts[1:] - firsts[:-1]
    parts = _PARTS[: len(counts)].repeat(counts)
    tokens, pairs = _tokens_and_pairs(tokens + _SALTS[: len(counts)].repeat(counts))
    tokens |= parts
    pairs |= parts[1:] + _PAIR
    runs = b"".join(openings).translate(_DIGITS_ALIKE)
    grams = _slotted(np.ndarray(len(runs) - 3, "<u4", runs, strides=1))

    found, at = [], 0
    for message, opening, (first, end) in zip(messages, openings, pairwise(firsts[::_SECTIONS].tolist()), strict=True):
        kinds = _GRAM_KINDS[max(_MAX_SUBJECT_BYTES - len(message.folded_subject), 0) :][: len(opening) - 3]
        own_grams = grams[at : at + len(kinds)] | kinds
        at += len(opening)
        found.append(_one_a_slot(np.concatenate((tokens[first:end], pairs[first : end - 1], own_grams))))
    return found


def _shortened(text: bytes) -> bytes:
    return text if len(text) <= MAX_TEXT_BYTES else text[: MAX_TEXT_BYTES - _FOOT_BYTES] + b" " + text[-_FOOT_BYTES:]


def _text_ends(size: int) -> list[int]:
    """Where each part of a text ends. `size` counts the space that follows it."""
    late = [max(size - 1 - last, _EARLY_TEXT_END) for last in (_LAST_PARAGRAPHS, _LAST_LINES)]
    return [end if end < size else size for end in (_FIRST_LINES_END, _OPENING_END, _EARLY_TEXT_END, *late, size)]


def _one_a_slot(features: Features) -> Features:
    features.sort()
    is_first = np.empty(len(features), bool)
    is_first[0] = True
    np.greater(features[1:] ^ features[:-1], KIND_MASK, out=is_first[1:])
    return features.compress(is_first)


def slots_of(features: Features) -> NDArray[np.intp]:
    return (features >> KIND_BITS).astype(np.intp)


def kinds_of(features: Features) -> NDArray[np.intp]:
    return (features & KIND_MASK).astype(np.intp)


def word_features(folded: bytes) -> NDArray[np.uint32]:
    """The tokens and pairs that this word gives in a subject or a text, without their kinds."""
    tokens = hash_tokens(folded)[1]
    salts = _SALTS[_TEXT_SECTION - 1 : _TEXT_SECTION + 1]
    return np.concatenate([features for salt in salts for features in _tokens_and_pairs(tokens + salt)])


def _tokens_and_pairs(salted: NDArray[np.uint32]) -> tuple[Features, Features]:
    salted *= _MIX
    salted ^= salted >> _HALF
    return _slotted(salted), _slotted(salted[:-1] * _MIX_PAIR + salted[1:])


def _slotted(hashes: NDArray[np.uint32]) -> Features:
    """With no kinds yet."""
    features = hashes * _MIX_SLOT
    features &= _SLOT_MASK
    return features


def _header_sections(message: Message) -> list[bytes]:
    """Each chosen header, the route, the headers' names, their shapes and the author's name."""
    fields = message.headers.fields
    values = [
        fields[name][0].replace("\r", "")[:_MAX_HEADER_BYTES].encode("latin-1") if name in fields else b""
        for name in _HEADERS
    ]
    author, message_id, priority = values[:3]
    # A stored sample has hops on top that the filter never sees: from the filter itself, and into the mailbox.
    hops = [
        hop.partition(";")[0].replace("\r", "")[:200]
        for hop in fields.get("received", ())[-3 * _MAX_HOPS :]
        if "127.0.0.1" not in hop and "LMTP" not in hop and "::1]" not in hop
    ]
    shaped = (message_id.partition(b"@")[0], author[:50], priority, message.subject[:60].encode(errors="replace"))
    return [
        *values,
        " ".join(hops[-_MAX_HOPS:]).encode("latin-1"),
        " ".join(filter(_SENDERS_HEADERS.__contains__, fields)).replace("-", "").encode(),
        b" | ".join(shaped).translate(_SHAPES),
        fold(message.author.name[:60]),
    ]


def _body_sections(message: Message) -> list[bytes]:
    """The structure, the first HTML tags and the links. Text that is not shown counts only by its size."""
    endings = [attachment.name[-5:] for attachment in message.attachments[:4]]
    layout = " ".join([*message.part_types[:10], *message.encodings[:4], *sorted(message.defects), *endings])
    sizes = (
        f"links{len(message.links).bit_length()} images{len(message.images).bit_length()} "
        f"text{len(message.folded_text).bit_length()} hidden{message.hidden_text.count(' ').bit_length()} "
        f"other{message.other_text.count(' ').bit_length() // 2} "
    )
    markup = b""
    if "text/html" in message.part_types and (tag := _HTML.search(message.raw, 0, 2**16)):
        source = message.raw[tag.start() : tag.start() + 2 * _MARKUP_BYTES].replace(b"\r", b"")
        markup = b"".join(_TAG.findall(source, 0, _MARKUP_BYTES))[:_MAX_LIST_BYTES]
    urls = [link.url[:80] for link in message.links[:8]] + [image.source[:60] for image in message.images[:3]]
    return [_listed(sizes + layout.replace("/", "").replace("-", "")), markup, _listed(" ".join(urls))]


def _listed(text: str) -> bytes:
    return text.encode(errors="replace")[:_MAX_LIST_BYTES]
