"""Traits of mail that claims to come from a brand in data/brands.txt."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from spamd.message.addresses import Mailbox
from spamd.message.model import Message
from spamd.rules.traits import lexicon
from spamd.rules.traits.names import (
    MAX_HOST_CHARS,
    MAX_NAME_CHARS,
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

_SWAPPED = str.maketrans("01l", "oii")
_COPYRIGHT = re.compile(r"(?:©|Copyright)[\s\d©,.-]{0,20}(.{1,30})")
_ON_BEHALF = frozenset(["via", "from", "at", "on", "through"])
_SUFFIX_INSIDE = re.compile(r"([a-z]+)[.-](?:com|co[.-][a-z]{2})[.-]")


class Brand(NamedTuple):
    name: str
    spellings: tuple[str, ...]
    labels: frozenset[str]

    def owns(self, host: str) -> bool:
        """Generous, since brands keep many domains that nobody could list."""
        label = label_of(host)
        pieces = label.split("-")
        joined = "".join(pieces)
        return (
            is_public_body(host)
            or not self.labels.isdisjoint([label, *pieces, host.rpartition(".")[2]])
            or any(name in joined if len(name) > 3 else joined.startswith(name) for name in self.spellings)
        )


class Mention(NamedTuple):
    brand: Brand
    is_ordinary_word: bool
    other_words: list[str]


@cache
def _index() -> tuple[dict[str, tuple[Brand, bool]], set[str]]:
    """Brands by each name, and every start of a name."""
    brands = {}
    for line in lexicon.lines("brands"):
        written, _, labels = line.partition(" =")
        names = {"".join(words_of(name.replace("+", "plus"))): name for name in written.split(", ")}
        brand = Brand(written.partition(",")[0].rstrip("?"), tuple(names), frozenset([*labels.split(), *names]))
        brands |= {key.translate(_SWAPPED): (brand, name.endswith("?")) for key, name in names.items()}
    return brands, {key[:end] for key in brands for end in range(1, len(key) + 1)}


def _mention(text: str) -> Mention | None:
    """The first and longest brand name, however it is split into words."""
    brands, starts = _index()
    words = words_of(text.replace("+", " plus "))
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


def brand_at(host: str) -> Brand | None:
    """The brand whose main domain this is."""
    label = label_of(host).replace("-", "")
    brand, _ = _index()[0].get(label.translate(_SWAPPED), (None, False))
    return brand if brand and label in brand.spellings else None


@lru_cache(maxsize=4096)
def _claim(name: str, address: str) -> tuple[Brand, bool] | None:
    """The brand in a display name, and whether the name says nothing else."""
    if not (mention := _mention(name)) or "via" in mention.other_words:
        return None
    roles = lexicon.words("role_words")
    rest = [word for word in mention.other_words if word not in roles and not word.isdecimal() and word.isascii()]
    if rest:
        is_own_name = name_fits(" ".join(rest), address) or not _ON_BEHALF.isdisjoint(mention.other_words)
        return None if mention.is_ordinary_word or is_own_name else (mention.brand, False)
    if mention.is_ordinary_word and not mention.other_words and name_fits(name, address):
        return None
    return mention.brand, True


def _claim_of(author: Mailbox) -> tuple[Brand, bool] | None:
    return _claim(author.name[:MAX_NAME_CHARS], author.address[-MAX_HOST_CHARS:]) if author.name else None


def _impersonated(brand: Brand, message: Message) -> str | bool:
    domain = message.author.domain
    if is_mail_service(domain) or (brand.owns(domain) and not is_free_mail(domain)):
        return False
    # Mail that leads only to the brand itself gains an impostor nothing.
    owned = [brand.owns(host) for host in linked_hosts(message) if not is_mail_service(host)]
    if 2 * sum(owned) > len(owned) and _only_brands_linked(brand, message):
        return False
    return f"{brand.name}, from {domain or 'no address'}"


def _only_brands_linked(brand: Brand, message: Message) -> bool:
    return all(brand.owns(host) or is_mail_service(host) or brand_at(host) for host in linked_hosts(message))


def name_is_brand(message: Message) -> str | bool:
    """The display name is a well-known brand's, perhaps with words like "Support", and the address is not."""
    claim = _claim_of(message.author)
    return _impersonated(claim[0], message) if claim and claim[1] else False


def name_mentions_brand(message: Message) -> str | bool:
    """The display name holds a well-known brand among other words, and the address fits neither."""
    claim = _claim_of(message.author)
    return _impersonated(claim[0], message) if claim and not claim[1] else False


def subject_mentions_brand(message: Message) -> str | bool:
    """The subject names a well-known brand that did not send the message."""
    mention = _mention(message.subject)
    return _impersonated(mention.brand, message) if mention and not mention.is_ordinary_word else False


def footer_claims_brand(message: Message) -> str | bool:
    """The copyright line names a well-known brand that did not send the message."""
    line = _COPYRIGHT.search(message.text[-FOOTER_CHARS:])
    mention = line and _mention(line[1])
    return _impersonated(mention.brand, message) if mention and not mention.is_ordinary_word else False


def brand_links_elsewhere(message: Message) -> str | bool:
    """Name and address are a well-known brand's, but no link leads to it or to a known mail service."""
    domain = message.author.domain
    if not (claim := _claim_of(message.author)) or not claim[0].owns(domain):
        return False
    hosts = linked_hosts(message)
    if not hosts or any(claim[0].owns(host) or is_mail_service(host) for host in hosts):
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
