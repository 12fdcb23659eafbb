"""Bytes in, Message out."""

from spamd.message.addresses import NOBODY, mailboxes
from spamd.message.folding import fold
from spamd.message.html import Page
from spamd.message.links import MAX_LINKS, links_in_text
from spamd.message.mime import Parts
from spamd.message.model import Link, Message


def parse(raw: bytes) -> Message:
    parts = Parts(raw)
    page = Page()
    shown: list[str] = []
    other: list[str] = []
    written_links: list[Link] = []
    for kind, source, is_shown in parts.texts:
        text = page.read(source) if kind == "html" else source
        (shown if is_shown else other).append(text)
        if len(written_links) < MAX_LINKS:
            written_links += links_in_text(text)
    known = {link.url for link in page.links} | {link.text for link in page.links}
    subject = parts.headers.get("subject")
    text = "\n".join(shown)
    return Message(
        raw=raw,
        headers=parts.headers,
        subject=subject,
        author=(mailboxes(parts.headers, "from") or [NOBODY])[0],
        text=text,
        other_text="\n".join(other + page.doubtful_texts),
        hidden_text="\n".join(reversed(page.hidden.texts)),
        folded_subject=fold(subject),
        folded_text=fold(text),
        links=page.links + [link for link in written_links if link.url not in known],
        images=page.images,
        attachments=parts.attachments,
        part_types=parts.types,
        encodings=parts.encodings,
        defects=parts.defects,
    )
