"""Organisational domains, by the public suffix list."""

from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


@lru_cache(maxsize=8192)
def organisation(host: str) -> str:
    """`example.co.uk` for `mail.example.co.uk`. An IP address or a bare suffix comes back unchanged."""
    if not host or host[-1].isdigit() or host[-1] == "]":
        return host
    return _suffixes().privatesuffix(host) or host
