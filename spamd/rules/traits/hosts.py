"""What can be told from a host name alone. The lists of known hosts are in data/."""

import re
from functools import cache, lru_cache
from typing import Literal, NamedTuple, get_args

from spamd.message.addresses import unicode_domain
from spamd.message.domains import organisation
from spamd.message.folding import fold
from spamd.rules.traits import lexicon

MAX_HOST_CHARS = 253

Kind = Literal["", "free_mail", "mail_services", "free_hosting", "shorteners", "social_sites", "picture_hosts"]
"""The list that a host is on."""

_PUBLIC_BODY = re.compile(r"(?:^|\.)(?:(?:gov|gouv|gob|go|gc|admin|bund)\.[a-z]{2}|gov|mil|int)$")
# Firms register their names under these, so that nobody else can. The countries left out sell to anyone for little.
_ESTABLISHED_SUFFIX = re.compile(
    r"com|net|org|bank|example|(?:(?:com?|net?|org?)\.)?(?!tk|ml|ga|cf|gq|pw|cc|ws|su|to)[a-z]{2}"
)
_SUFFIX_INSIDE = re.compile(r"([a-z0-9]+)[.-](?:com|co[.-][a-z]{2})[.-]")
_SAME_SHAPE = str.maketrans("01l", "oii")
# Pairs of letters that hardly occur in words of any language written in Latin letters, Pinyin included.
_RARE_PAIR = re.compile(
    r"(?=q[^uia]|[bcdfghjkpvwz]q|[bcdfghjkmpqvwz]x|x[bdfgjkqrvwz]|j[bcfghjmpvwyz]|[cfgvwz]j|v[bfghkmpwz]|[fghpw]v"
    r"|[fgjpvw]z|z[cfgp]|k[cdgz]|[pw]g|fk|wu[uw]|yy|uu)"
)
_CONSONANTS = re.compile(r"[^aeiouy\W\d]{5,}")
_ONE_SOUND = re.compile(r"sch|[cgpst]h|ck|ng|tz|st|sz|cz|rz|(.)\1")
_DIGITS_AMONG_LETTERS = re.compile(r"(?:\d+[a-z]+){3}")


class Host(NamedTuple):
    name: str
    site: str
    """What one owner controls: `example.co.uk` for `mail.example.co.uk`. On free hosting, the whole name."""
    label: str
    """`example` for `mail.example.co.uk`."""
    suffix: str
    kind: Kind
    is_public_body: bool

    @property
    def is_established(self) -> bool:
        """Its label was registered under a common suffix, and is not a name that a service hands out."""
        return self.kind != "free_hosting" and bool(_ESTABLISHED_SUFFIX.fullmatch(self.suffix))

    @property
    def label_posing_as_site(self) -> str:
        """`bank` for `bank.com.example.net`."""
        inside = _SUFFIX_INSIDE.search(self.name.removesuffix(f"{self.label}.{self.suffix}"))
        return inside[1] if inside and self.kind != "mail_services" else ""


def host(name: str) -> Host:
    return _host(name[-MAX_HOST_CHARS:])


@lru_cache(maxsize=8192)
def _host(name: str) -> Host:
    # Two labels are a site whatever the suffix list says, and the list is slow to load.
    site = organisation(name) if name.count(".") > 1 else name
    label, _, suffix = site.partition(".")
    kind = _kind(name, site, label)
    is_public_body = bool(_PUBLIC_BODY.search(name[-12:]))
    return Host(name, name if kind == "free_hosting" else site, label, suffix, kind, is_public_body)


@cache
def _kinds() -> dict[str, Kind]:
    return {entry: kind for kind in get_args(Kind) if kind for entry in lexicon.words(kind)}


def _kind(name: str, site: str, label: str) -> Kind:
    kinds = _kinds()
    parent = name = name.removeprefix("www.")
    while "." in parent and parent not in kinds:
        parent = parent.partition(".")[2]
    kind = kinds.get(parent if "." in parent else label if name == site else "", "")
    # Below a mail provider's name are its own notices, and below a social site's, its redirectors.
    return "" if kind in ("free_mail", "social_sites") and "." in parent and parent != name else kind


def spelled(name: str) -> str:
    """A host or label as it reads: not Punycode, and with plain letters for accented and look-alike ones."""
    if "xn--" not in name:
        return name
    return fold(unicode_domain(name)).decode().replace(" ", "")


def shape(word: str) -> str:
    """The same for words that look alike at a glance, as `modern1` and `rnodeml` do."""
    return word.translate(_SAME_SHAPE).replace("rn", "m").replace("vv", "w")


def is_named_after(other: Host, label: str) -> bool:
    """`oak.top`, `oak-news.example`, `oaklogin.example` and `oak.pages.dev` are named after `oak`. `cloak` is not."""
    # A subdomain of a firm's site is how its services name their customers.
    chosen = other.name.removesuffix(other.suffix) if other.kind == "free_hosting" else other.label
    name = shape(spelled(label))
    before, found, after = shape(spelled(chosen)).replace(".", "-").partition(name)
    glued = (before.rpartition("-")[2], after.partition("-")[0])
    return bool(found) and all(not word.strip("oi23456789") or word in _role_shapes() for word in glued)


@cache
def _role_shapes() -> frozenset[str]:
    return frozenset(map(shape, lexicon.words("role_words")))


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
