"""Traits of a message's links."""

from spamd.message.model import Message

FOOT_CHARS = 100


def link_at_foot(message: Message) -> str | bool:
    """A link ends in the last 100 characters of the shown text, and in its last third."""
    text = message.text.rstrip()
    foot = len(text) - min(FOOT_CHARS, len(text) // 3)
    for link in reversed(message.links):
        if link.host and link.text and text.find(link.text, max(foot - len(link.text), 0)) >= 0:
            return link.host
    return False
