"""Traits of a message's links."""

from spamd.message.addresses import domain_of, normal_address
from spamd.message.links import host_of
from spamd.message.model import Message
from spamd.rules.traits.names import (
    are_related,
    counts_clicks,
    is_free_mail,
    is_mail_service,
    label_of,
    linked_hosts,
    looks_random,
    name_fits,
)

FOOT_CHARS = 100
MAX_COMPARED_LINKS = 100

_ADDRESS_STARTS = ("http://", "https://", "www.")


def link_at_foot(message: Message) -> str | bool:
    """A link ends in the last 100 characters of the shown text, and in its last third."""
    text = message.text.rstrip()
    foot = len(text) - min(FOOT_CHARS, len(text) // 3)
    for link in reversed(message.links):
        if link.host and link.text and text.find(link.text, max(foot - len(link.text), 0)) >= 0:
            return link.host
    return False


def links_leave_sender(message: Message) -> str | bool:
    """There are links, and none leads to the sender's domain, one like its name, or a known mail service."""
    hosts = linked_hosts(message)
    if not hosts or any(_is_senders(host, message) or is_mail_service(host) for host in hosts):
        return False
    return hosts[0]


def has_links(message: Message) -> bool:
    """There is a link to a web site."""
    return any(link.host for link in message.links)


def links_spelled_out(message: Message) -> bool:
    """Every link shows its own address as its text, as pasted links do."""
    return all(text and text in url for url, _, text in message.links)


def _is_senders(host: str, message: Message) -> bool:
    return are_related(host, message.author.domain) or name_fits(message.author.name, label_of(host))


def link_shows_other_site(message: Message) -> str | bool:
    """A link's text is a web address, and it leads to a site that is not that one, the sender's or a click counter."""
    for url, host, text in message.links[:MAX_COMPARED_LINKS]:
        if text is url or not text.startswith(_ADDRESS_STARTS) or not host:
            continue
        shown = host_of(text)
        if "." not in shown or shown in url or are_related(shown, host):
            continue
        if not (counts_clicks(host) or are_related(host, message.author.domain)):
            return f"{shown} leads to {host}"
    return False


def links_share_one_target(message: Message) -> bool:
    """Three or more links with different texts all have the same URL."""
    links = [link for link in message.links if link.host]
    return len({link.url for link in links}) == 1 and len({link.text for link in links}) >= 3


def random_link_domain(message: Message) -> str | bool:
    """The first link's domain looks like random letters."""
    host = next((link.host for link in message.links if link.host), "")
    return looks_random(label_of(host)) and not counts_clicks(host) and host


def button_mails_free_mail(message: Message) -> str | bool:
    """A link whose text is no address starts a message to a free mailbox other than the sender's."""
    for url, _, text in message.links[:MAX_COMPARED_LINKS]:
        if url.startswith("mailto:") and text and "@" not in text:
            address = normal_address(url[7:].partition("?")[0])
            if address != message.author.address and is_free_mail(domain_of(address)):
                return address
    return False
