"""What can be told from a domain or a display name alone."""

import re
from functools import lru_cache

from spamd.message.domains import organisation
from spamd.message.folding import fold
from spamd.message.model import Message
from spamd.rules.traits import lexicon

MAX_NAME_CHARS = 200
MAX_HOST_CHARS = 253
MAX_HOSTS = 50

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W_]+")
_PUBLIC_BODY = re.compile(r"(?:^|\.)(?:(?:gov|gouv|gob|go|gc|admin|bund)\.[a-z]{2}|gov|mil|int)$")
_CLICK_COUNTER = re.compile(r"(?:[a-z]*(?:cli[ck]|link|track|trk)[a-z]*|url|e?mail|news|go|[celrt])\d*\.[^.]+\.")
# Pairs of letters that hardly occur in words of any language written in Latin letters, Pinyin included.
_RARE_PAIR = re.compile(
    r"(?=q[^uia]|[bcdfghjkpvwz]q|[bcdfghjkmpqvwz]x|x[bdfgjkqrvwz]|j[bcfghjmpvwyz]|[cfgvwz]j|v[bfghkmpwz]|[fghpw]v"
    r"|[fgjpvw]z|z[cfgp]|k[cdgz]|[pw]g|fk|wu[uw]|yy|uu)"
)
_CONSONANTS = re.compile(r"[^aeiouy\W\d]{5,}")
_ONE_SOUND = re.compile(r"sch|[cgpst]h|ck|ng|tz|st|sz|cz|rz|(.)\1")
_DIGITS_AMONG_LETTERS = re.compile(r"(?:\d+[a-z]+){3}")


def words_of(text: str) -> list[str]:
    return _words_of(text[:MAX_NAME_CHARS])


@lru_cache(maxsize=1024)
def _words_of(text: str) -> list[str]:
    return _WORD.findall(fold(_CAMEL_HUMP.sub(" ", text)).decode())


def site_of(host: str) -> str:
    # Two labels are a site whatever the suffix list says, and the list is slow to load.
    return organisation(host[-MAX_HOST_CHARS:]) if host.count(".") > 1 else host[-MAX_HOST_CHARS:]


def counts_clicks(host: str) -> bool:
    """A known mail service, or a host that is named as theirs are."""
    return is_mail_service(host) or bool(_CLICK_COUNTER.match(host))


def label_of(host: str) -> str:
    """`example` for `mail.example.co.uk`."""
    return site_of(host).partition(".")[0]


def linked_hosts(message: Message) -> list[str]:
    return [*{link.host[-MAX_HOST_CHARS:]: None for link in message.links if link.host}][:MAX_HOSTS]


def is_free_mail(domain: str) -> bool:
    # Names below a provider's own, such as its notices come from, are not open to the public.
    return is_listed(domain, "free_mail") and site_of(domain) == domain


def is_mail_service(host: str) -> bool:
    return is_listed(host, "mail_services")


def is_public_body(host: str) -> bool:
    return bool(_PUBLIC_BODY.search(host[-12:]))


def is_listed(host: str, name: str) -> bool:
    return _is_listed(host[-MAX_HOST_CHARS:], name)


@lru_cache(maxsize=8192)
def _is_listed(host: str, name: str) -> bool:
    labels = host.split(".")
    spellings = label_of(host), ".".join(labels[-2:]), ".".join(labels[-3:]), ".".join(labels[-4:])
    return not lexicon.words(name).isdisjoint(spellings)


def are_related(host: str, other: str) -> bool:
    """`shop.example` and `news.shop-mail.example` are taken to have one owner."""
    one, two = label_of(host), label_of(other)
    return one == two or (len(one) > 3 and one in two) or (len(two) > 3 and two in one)


def name_fits(name: str, text: str) -> bool:
    """A telling word of the name, or its initials, can be found in the text."""
    words = words_of(name)
    letters = text.replace("-", "")
    roles = lexicon.words("role_words")
    initials = "".join([word[0] for word in words])
    return (
        any(word[:5] in letters for word in words if len(word) > 2 and word not in roles)
        or (len(initials) > 2 and initials[:3] in letters)
        or (len(words) > 1 and "".join(words[:2]) in letters and not roles.issuperset(words[:2]))
        or any(word in text.split(".")[:-1] for word in words if word not in roles)
    )


@lru_cache(maxsize=4096)
def looks_random(label: str) -> bool:
    """Long abbreviations can pass for random too, so this is only ever a hint."""
    if len(label) < 6 or label.startswith("xn--"):
        return False
    if "-" in label:
        return any(map(looks_random, label.split("-")))
    oddities = len(_RARE_PAIR.findall(label))
    if _CONSONANTS.search(label):
        oddities += sum([len(run) - 4 for run in _CONSONANTS.findall(_ONE_SOUND.sub("c", label))])
    return oddities >= 2 or bool(_DIGITS_AMONG_LETTERS.search(label))
