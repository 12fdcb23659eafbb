"""Traits of who a message says it is from and to."""

import re
from string import digits

from spamd.message.addresses import domain_of, mailboxes
from spamd.message.model import Message
from spamd.rules.traits import lexicon
from spamd.rules.traits.names import (
    MAX_HOST_CHARS,
    MAX_NAME_CHARS,
    are_related,
    is_free_mail,
    is_mail_service,
    is_public_body,
    label_of,
    looks_random,
    name_fits,
    site_of,
    words_of,
)

_DOMAIN_IN_NAME = re.compile(r"\w@((?:[a-z0-9-]+\.)+[a-z]{2,})")


def from_free_mail(message: Message) -> bool:
    """The From address is at a provider where anyone can open a mailbox."""
    return is_free_mail(message.author.domain)


def name_is_department(message: Message) -> bool:
    """The display name holds only words like "Billing" or "Security Team", and names nobody."""
    words = [word for word in words_of(message.author.name) if not word.isdecimal()]
    return bool(words) and lexicon.words("role_words").issuperset(words)


def name_unlike_domain(message: Message) -> bool:
    """Nothing of the display name is in the sender's domain, which is not a known mail service's."""
    name, domain = message.author.name, message.author.domain
    if is_mail_service(domain) or is_public_body(domain) or " via " in name:
        return False
    # Names in other scripts cannot be compared with a domain.
    words = words_of(name)
    return bool(words) and "".join(words).isascii() and not name_fits(name, domain)


def name_unlike_mailbox(message: Message) -> bool:
    """Neither a word of the display name nor its initials are in the part of the address before the @."""
    name, mailbox = message.author.name, message.author.address.partition("@")[0]
    initials = sorted([word[0] for word in words_of(name)])
    return not name_fits(name, mailbox) and not (len(initials) == 2 and initials == sorted(mailbox.rstrip(digits)))


def name_is_personal(message: Message) -> bool:
    """The display name is two or three plain words, none of them like "Billing" or "Team"."""
    words = words_of(message.author.name)
    return 2 <= len(words) <= 3 and all(map(str.isalpha, words)) and lexicon.words("role_words").isdisjoint(words)


def mailbox_is_personal(message: Message) -> bool:
    """The part of the address before the @ is no department's, such as `info` or `noreply`, nor the firm's name."""
    mailbox = message.author.address.partition("@")[0]
    words = words_of(mailbox)
    letters = "".join(words)
    return not (
        len(letters) < 4
        or "reply" in letters
        or letters.startswith(tuple(lexicon.words("role_mailboxes")))
        or not lexicon.words("role_words").isdisjoint(words)
        or name_fits(mailbox, message.author.domain)
    )


def name_shows_recipients_domain(message: Message) -> bool:
    """The display name holds the domain of the To address, and the sender is elsewhere."""
    domain = domain_of(_recipient(message))
    name = message.author.name[:MAX_NAME_CHARS].lower()
    if "." not in domain or domain not in name or " via " in name or is_free_mail(domain):
        return False
    return not are_related(domain, message.author.domain) and not is_mail_service(message.author.domain)


def name_shows_other_address(message: Message) -> str | bool:
    """The display name holds an address at another organisation than the real one."""
    name = message.author.name[:MAX_NAME_CHARS].lower()
    shown = _DOMAIN_IN_NAME.search(name)
    domain = message.author.domain
    if not shown or " via " in name or is_mail_service(domain) or are_related(shown[1], domain):
        return False
    return f"{shown[1]}, from {domain or 'no address'}"


def random_sender_domain(message: Message) -> str | bool:
    """The sender's domain looks like random letters."""
    domain = message.author.domain[-MAX_HOST_CHARS:]
    return looks_random(label_of(domain)) and not is_public_body(domain) and domain


def random_sender_prefix(message: Message) -> bool:
    """The sender's mailbox or subdomain looks like random letters, outside known mail services."""
    address = message.author.address[-MAX_HOST_CHARS:]
    pieces = address.replace("@", ".").split(".")[:-2]
    return any(looks_random(piece) for piece in pieces if piece.isalnum()) and not is_mail_service(
        message.author.domain
    )


def _reply_address(message: Message) -> tuple[str, str]:
    replies = mailboxes(message.headers, "reply-to") if "reply-to" in message.headers.fields else []
    return (replies[0].address, replies[0].domain) if replies else ("", "")


def replies_to_free_mail(message: Message) -> str | bool:
    """Reply-To is a free mailbox that is not named after the sender's address. Lists and mail services are exempt."""
    address, domain = _reply_address(message)
    author = message.author
    if not address or not is_free_mail(domain) or is_mail_service(author.domain) or " via " in author.name:
        return False
    mailbox = address.partition("@")[0]
    is_firms_own = not is_free_mail(author.domain) and name_fits(label_of(author.domain), mailbox)
    return not is_firms_own and mailbox != author.address.partition("@")[0] and address


def name_unlike_reply_address(message: Message) -> bool:
    """Nothing of the display name is in the Reply-To address."""
    return not name_fits(message.author.name, _reply_address(message)[0])


def replies_elsewhere(message: Message) -> str | bool:
    """Reply-To is at another organisation than From, which is not a known mail service."""
    address, domain = _reply_address(message)
    sender = message.author.domain
    return bool(address) and not are_related(domain, sender) and not is_mail_service(sender) and address


def _recipient(message: Message) -> str:
    return next((mailbox.address for mailbox in mailboxes(message.headers, "to")), "")


def recipient_in_subject(message: Message) -> bool:
    """The subject or the sender's name holds the To address."""
    recipient = _recipient(message)
    shown = f"{message.subject} {message.author.name}".lower()
    return bool(recipient) and recipient != message.author.address and recipient in shown


def from_recipients_domain(message: Message) -> bool:
    """From and To are at the same organisation, and it is not a free mail provider."""
    domain = message.author.domain
    return site_of(domain_of(_recipient(message))) == site_of(domain) and not is_free_mail(domain)
