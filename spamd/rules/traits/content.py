"""Traits of how a message's text and parts are put together."""

import re

from spamd.message.model import Message

OPENING_CHARS = 1500
HIDDEN_CHARS = 20_000
SHORT_TEXT_CHARS = 150
# Preview lines and blocks for small screens are hidden in honest mail too, but they are short or few.
MUCH_HIDDEN_WORDS = 120
MANY_HIDDEN_PIECES = 15
SAMPLED_WORDS = 12

_FOREIGN = "\u0391-\u03a9\u03b1\u03b9\u03ba\u03bd\u03bf\u03c1\u03c5\u0400-\u052f\u13a0-\u13ff\ua4d0-\ua4ff"
_INVISIBLE = "\u200b-\u200f\u2060-\u2064\ufeff\u034f"
_DISGUISE = re.compile(f"[{_FOREIGN}{_INVISIBLE}](?<=[A-Za-z].)[{_INVISIBLE}]*+[A-Za-z]")
_LONG_WORD = re.compile(r"(?<!\S)[A-Za-z]{6,20}(?!\S)")


def has_html(message: Message) -> bool:
    """A part is HTML."""
    return "text/html" in message.part_types


def little_text(message: Message) -> bool:
    """The shown text has fewer than 150 characters."""
    return len(message.folded_text) < SHORT_TEXT_CHARS


def linked_picture_only(message: Message) -> bool:
    """There is a picture that is a link, and next to no text."""
    if not message.images or not little_text(message):
        return False
    return any(link.host and not link.text for link in message.links) and not all(tiny for _, tiny in message.images)


def disguised_words(message: Message) -> bool:
    """Early in the text, three or more words have look-alike or invisible characters between Latin letters."""
    text = message.text
    return not text.isascii() and len(_DISGUISE.findall(text, 0, OPENING_CHARS)) >= 3


def mostly_hidden_text(message: Message) -> bool:
    """Over 120 words are hidden, and they take more room than the shown text."""
    hidden = message.hidden_text
    if len(hidden) <= len(message.text):
        return False
    return sum(map(str.isalnum, hidden[:HIDDEN_CHARS].split())) > MUCH_HIDDEN_WORDS


def hidden_fragments(message: Message) -> bool:
    """Fifteen or more single hidden words or scraps are strewn through the text."""
    hidden = message.hidden_text
    if hidden.count("\n") < MANY_HIDDEN_PIECES:
        return False
    pieces = hidden[:HIDDEN_CHARS].split("\n")
    return sum(map(str.isalnum, pieces)) >= max(MANY_HIDDEN_PIECES, 0.8 * len(pieces))


def plain_part_differs(message: Message) -> bool:
    """A long plain-text alternative has next to none of its words in the HTML."""
    if not message.other_text or message.attachments or "multipart/alternative" not in message.part_types:
        return False
    words = _LONG_WORD.findall(message.other_text, 0, OPENING_CHARS)
    if len(words) < 2 * SAMPLED_WORDS:
        return False
    shown = message.text[:HIDDEN_CHARS]
    return sum([word in shown for word in words[:: len(words) // SAMPLED_WORDS]]) < 2


def misused_container(message: Message) -> str | bool:
    """HTML is the first part of a digest or of a `multipart/parallel`, where some filters do not look for it."""
    types = message.part_types
    return types[1:2] == ["text/html"] and types[0] in ("multipart/digest", "multipart/parallel") and types[0]
