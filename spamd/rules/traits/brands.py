"""Traits of mail that claims to come from a brand in data/brands.txt."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from spamd.message.addresses import Mailbox, domain_of
from spamd.message.model import Message
from spamd.rules.traits import lexicon
from spamd.rules.traits.names import (
    MAX_HOST_CHARS,
    MAX_NAME_CHARS,
    are_related,
    counts_clicks,
    is_free_mail,
    is_mail_service,
    is_public_body,
    label_of,
    linked_hosts,
    name_fits,
    site_of,
    words_of,
)

FOOTER_CHARS = 3000
HEADING_CHARS = 60

_SWAPPED = str.maketrans("01l", "oii")
_COPYRIGHT = re.compile(r"(?:©|Copyright)[\s\d©,.-]{0,20}(.{1,30})")
_GLUED_ROLE = re.compile(r"(?i)(?<=[a-z]{3})(?=support|service|security|team\b|reward|alert)")
_NOT_A_LETTER = re.compile(r"[-._@+]")
_ESTABLISHED_SUFFIX = re.compile(r"com|net|org|bank|email|example|(?:(?:com?|net?|org?)\.)?[a-z]{2}")
_ON_BEHALF = frozenset(["via", "from", "at", "on", "through"])
_SUFFIX_INSIDE = re.compile(r"([a-z]+)[.-](?:com|co[.-][a-z]{2})[.-]")


class Brand(NamedTuple):
    name: str
    spellings: tuple[str, ...]
    labels: frozenset[str]

    def owns(self, host: str) -> bool:
        """Generous, since brands keep many domains that nobody could list."""
        label, _, suffix = site_of(host).partition(".")
        if is_public_body(host) or suffix in self.spellings or (label in self.labels and "." not in suffix):
            return True
        return bool(_ESTABLISHED_SUFFIX.fullmatch(suffix)) and (label in self.labels or self.is_named_in(label))

    def is_named_in(self, text: str) -> bool:
        pieces = _NOT_A_LETTER.split(text)
        joined = "".join(pieces)
        return any(len(piece) > 1 and piece in self.labels for piece in pieces) or any(
            name in joined if len(name) > 3 else joined.startswith(name) for name in self.spellings
        )


class Mention(NamedTuple):
    brand: Brand
    is_ordinary_word: bool
    other_words: list[str]


@cache
def _index() -> tuple[dict[str, tuple[Brand, bool]], set[str]]:
    """Brands by each name, and every start of a name."""
    brands: dict[str, tuple[Brand, bool]] = {}
    for line in lexicon.lines("brands"):
        written, _, labels = line.partition(" =")
        names = {"".join(words_of(name.replace("+", "plus"))): name for name in written.split(", ")}
        brand = Brand(written.partition(",")[0].rstrip("?"), tuple(names), frozenset([*labels.split(), *names]))
        brands |= {key.translate(_SWAPPED): (brand, name.endswith("?")) for key, name in names.items()}
    return brands, {key[:end] for key in brands for end in range(1, len(key) + 1)}


def _mention(text: str) -> Mention | None:
    """The first and longest brand name, however it is split into words."""
    brands, starts = _index()
    words = words_of(_GLUED_ROLE.sub(" ", text[:MAX_NAME_CHARS].replace("+", " plus ")))
    keys = " ".join(words).translate(_SWAPPED).split()
    found = None
    for first, key in enumerate(keys):
        end = first + 1
        while key in starts:
            if key in brands:
                found = Mention(*brands[key], words[:first] + words[end:])
            key += keys[end] if end < len(keys) else " "
            end += 1
        if found and not found.is_ordinary_word:
            break
    return found


def _is_front_door(host: str) -> bool:
    """A well-known site itself, as footers link to, and none of the subdomains where its users publish."""
    return host.removeprefix("www.") in lexicon.words("social_sites")


@lru_cache(maxsize=4096)
def _claim(name: str, address: str) -> tuple[Brand, bool] | None:
    """The brand in a display name, and whether the name says nothing else."""
    if not (mention := _mention(name)) or "via" in mention.other_words:
        return None
    roles = lexicon.words("role_words")
    rest = [word for word in mention.other_words if word not in roles and not word.isdecimal() and word.isascii()]
    if rest:
        # A firm's name fits its domain, and a person's full name fits the mailbox.
        own_part = address if len(rest) > 1 else domain_of(address)
        is_own_name = name_fits(" ".join(rest), own_part) or not _ON_BEHALF.isdisjoint(mention.other_words)
        return None if mention.is_ordinary_word or is_own_name else (mention.brand, False)
    if mention.is_ordinary_word and not mention.other_words:
        # Someone called Chase or Norton is likelier than an impostor.
        return None if is_free_mail(domain_of(address)) else (mention.brand, False)
    return mention.brand, True


def _claim_of(author: Mailbox) -> tuple[Brand, bool] | None:
    return _claim(author.name[:MAX_NAME_CHARS], author.address[-MAX_HOST_CHARS:]) if author.name else None


def _impersonated(brand: Brand, message: Message) -> str | bool:
    if _is_brands_mail(brand, message) or _could_be_agent(brand, message):
        return False
    return f"{brand.name}, from {message.author.domain or 'no address'}"


def _is_brands_mail(brand: Brand, message: Message) -> bool:
    domain = message.author.domain
    if is_mail_service(domain) or (brand.owns(domain) and not is_free_mail(domain)):
        return True
    # Mail that leads only to the brand and to other well-known sites gains an impostor nothing.
    hosts = [host for host in linked_hosts(message) if not is_mail_service(host)]
    others = [host for host in hosts if not brand.owns(host)]
    return len(others) < len(hosts) and all(map(_is_front_door, others))


def _could_be_agent(brand: Brand, message: Message) -> bool:
    """Firms that mail for a brand give it a mailbox or subdomain, and link only to it and to themselves."""
    address, domain = message.author.address[-MAX_HOST_CHARS:], message.author.domain
    is_alias = "_at_" in address  # As iCloud's Hide My Email writes the real sender.
    if (is_free_mail(domain) and not is_alias) or not _ESTABLISHED_SUFFIX.fullmatch(site_of(domain).partition(".")[2]):
        return False
    hosts = linked_hosts(message)
    return (
        bool(hosts)
        and brand.is_named_in(address)
        and all(are_related(h, domain) or brand.owns(h) or counts_clicks(h) or _is_front_door(h) for h in hosts)
    )


def name_has_brand(message: Message) -> bool:
    """The display name claims a well-known brand, rightly or not."""
    return bool(_claim_of(message.author))


def name_is_brand(message: Message) -> str | bool:
    """The display name is a well-known brand's, perhaps with words like "Support", and the address is not."""
    claim = _claim_of(message.author)
    return _impersonated(claim[0], message) if claim and claim[1] else False


def name_mentions_brand(message: Message) -> str | bool:
    """The display name holds a well-known brand among other words, and the address fits neither."""
    claim = _claim_of(message.author)
    return _impersonated(claim[0], message) if claim and not claim[1] else False


def brand_through_agent(message: Message) -> str | bool:
    """The display name is a well-known brand's, at an unknown domain that may be mailing on its behalf."""
    claim = _claim_of(message.author)
    if not claim or _is_brands_mail(claim[0], message) or not _could_be_agent(claim[0], message):
        return False
    return f"{claim[0].name}, from {message.author.domain}"


def _claimed_in(text: str, message: Message) -> str | bool:
    mention = _mention(text)
    return _impersonated(mention.brand, message) if mention and not mention.is_ordinary_word else False


def subject_mentions_brand(message: Message) -> str | bool:
    """The subject names a well-known brand that did not send the message."""
    return _claimed_in(message.subject, message)


def text_claims_brand(message: Message) -> str | bool:
    """The first words or the copyright line name a well-known brand that did not send the message."""
    line = _COPYRIGHT.search(message.text[-FOOTER_CHARS:])
    return _claimed_in(message.text[:HEADING_CHARS], message) or (_claimed_in(line[1], message) if line else False)


def brand_links_elsewhere(message: Message) -> str | bool:
    """Name and address are a well-known brand's, but no link leads to it or to a click counter."""
    domain = message.author.domain
    if not (claim := _claim_of(message.author)) or not claim[0].owns(domain):
        return False
    hosts = linked_hosts(message)
    if not hosts or any(claim[0].owns(host) or counts_clicks(host) for host in hosts):
        return False
    return f"{claim[0].name}, linking to {hosts[0]}"


def sender_imitates_brand(message: Message) -> str | bool:
    """The sender's domain misspells a brand (`paypa1.example`) or starts with one (`paypal.com.example.net`)."""
    return _imitates_brand(message.author.domain[-MAX_HOST_CHARS:])


def link_imitates_brand(message: Message) -> str | bool:
    """A link's host misspells a well-known brand, or starts with its domain."""
    return next(filter(None, map(_imitates_brand, linked_hosts(message))), False)


@lru_cache(maxsize=4096)
def _imitates_brand(host: str) -> str | bool:
    brands = _index()[0]
    pieces = [piece for piece in label_of(host).split("-") if len(piece) > 4]
    if (inside := _SUFFIX_INSIDE.search(host.removesuffix(site_of(host)))) and not is_mail_service(host):
        pieces.append(inside[1])
    for piece in pieces:
        brand, is_ordinary_word = brands.get(piece.replace("rn", "m").translate(_SWAPPED), (None, False))
        if brand and not is_ordinary_word and not brand.owns(host):
            return host
    return False
