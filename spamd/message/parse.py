"""Bytes in, Message out."""

from spamd.message.addresses import NOBODY, mailboxes
from spamd.message.folding import fold
from spamd.message.html import Page
from spamd.message.mime import Parts
from spamd.message.model import Message


def parse(raw: bytes) -> Message:
    return message_of(raw, Parts(raw))


def message_of(raw: bytes, parts: Parts) -> Message:
    """It empties `parts.texts`, so that a long text is not held twice."""
    page = Page()
    text, other_text = _take_texts(parts, page)
    subject = parts.headers.get("subject")
    return Message(
        raw=raw,
        headers=parts.headers,
        subject=subject,
        author=(mailboxes(parts.headers, "from") or [NOBODY])[0],
        text=text,
        other_text=other_text,
        hidden_text="\n".join(reversed(page.hidden.texts)),
        folded_subject=fold(subject),
        folded_text=fold(text),
        links=page.links.found,
        wrappers=page.links.wrappers,
        images=page.images,
        attachments=parts.attachments,
        enclosures=parts.enclosures,
        part_types=parts.types,
        encodings=parts.encodings,
        defects=parts.defects,
        closed=parts.closed,
    )


def _take_texts(parts: Parts, page: Page) -> tuple[str, str]:
    """What is shown, and the rest."""
    texts = [(page.read(source) if kind == "html" else source, is_shown) for kind, source, is_shown in parts.texts]
    parts.texts.clear()
    page.links.add_written([text for text, _ in texts])
    other = [text for text, is_shown in texts if not is_shown]
    return "\n".join([text for text, is_shown in texts if is_shown]), "\n".join(other + page.doubtful_texts)
