"""Organisational domains, by the public suffix list."""

import re
from functools import cache, lru_cache
from pathlib import Path

from publicsuffixlist import PSLFILE, PublicSuffixList


@cache
def _suffixes(international: bool) -> PublicSuffixList:
    """Spelling the whole list in Punycode takes 50 ms, and few messages need that."""
    lines = re.findall(r"\n([^/\s]\S*)", Path(PSLFILE).read_text(encoding="utf-8"))
    return PublicSuffixList(lines, accept_encoded_idn=international)


@lru_cache(maxsize=8192)
def organisation(host: str) -> str:
    """`example.co.uk` for `mail.example.co.uk`. An IP address or a bare suffix comes back unchanged."""
    if not host or host[-1].isdigit() or host[-1] == "]":
        return host
    return _suffixes("xn--" in host).privatesuffix(host) or host
