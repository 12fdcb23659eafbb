"""Finds links in plain text, and the host that a browser would go to."""

import re
from itertools import islice
from urllib.parse import unquote

from spamd.message.addresses import ascii_domain
from spamd.message.model import Link

MAX_LINKS = 2000
MAX_URL_CHARS = 2000

_HOST = re.compile(r"(?:(?i:https?|ftp):[/\\]*+|//|(?=(?i:www)\.))(?:[^/\\?#@]*+@)*+(\[[^\]]*+\]|[^/\\?#:\s]*+)")
_REST_OF_URL = rf"""[^\s<>"\[\]{{}}|^`\u3000-\u303f\uff00-\uffef]{{1,{MAX_URL_CHARS}}}"""
# Each starts with a literal, which the regex engine finds ten times as fast as a choice of schemes.
_AFTER_SCHEME = re.compile(rf"://(?:(?<=(?i:https)://)()|(?<=(?i:http)://))({_REST_OF_URL})")
_WITHOUT_SCHEME = re.compile(rf"www\.(?<![\w/.@=-]www\.){_REST_OF_URL}")


def make_link(url: str, text: str) -> Link:
    url = url[:MAX_URL_CHARS].strip()
    if not url.isprintable():  # Browsers drop tabs and line breaks from a URL.
        url = url.replace("\n", "").replace("\r", "").replace("\t", "")
    return Link(url, host_of(url), text)


def host_of(url: str) -> str:
    if not (match := _HOST.match(url)):
        return ""
    return ascii_domain(unquote(match[1]) if "%" in match[1] else match[1])


def links_in_text(text: str) -> list[Link]:
    urls = []
    if "://" in text:
        for match in islice(_AFTER_SCHEME.finditer(text), MAX_LINKS):
            urls.append(text[match.start() - (4 if match[1] is None else 5) : match.end()])
    if "www." in text:
        urls += [match[0] for match in islice(_WITHOUT_SCHEME.finditer(text), MAX_LINKS)]
    return [Link(url := found.rstrip(".,;:!?)'*"), host_of(url), url) for found in dict.fromkeys(urls)]
