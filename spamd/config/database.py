"""The address of a database that several hosts share."""

import re
from pathlib import Path
from typing import Self

# Stricter than libpq, whose errors would quote the pieces of a password that has a bare @, / or % in it.
_HOST = r"(?:\[[^]@]*\]|[^:@/?,]*)(?::\d+)?"
_URL = re.compile(
    r"(?P<start>postgres(?:ql)?://)(?:(?P<user>[^:@/?]*)(?P<password>:[^@/]*)?@)?"
    rf"(?P<place>{_HOST}(?:,{_HOST})*(?:/[^@?]*)?)(?:\?\w+=[^&=@]*(?:&\w+=[^&=@]*)*)?"
)
_UNESCAPED = re.compile(r"\s|%(?![0-9A-Fa-f]{2})|%00")


class DatabaseUrl(str):
    """As text it has neither password nor parameters, so it may be shown. Only `secret` is the whole URL."""

    secret: str
    has_password: bool

    @classmethod
    def parse(cls, text: str, folder: Path | None = None) -> Self:
        if _UNESCAPED.search(text) or not (parts := _URL.fullmatch(text)):
            raise ValueError(
                "expected a URL such as postgresql://spamd@db.example.org/spamd;"
                " in a password, write %40 for @, %2F for /, %25 for % and %20 for a space"
            )
        url = cls(f"{parts['start']}{parts['user'] + '@' if parts['user'] else ''}{parts['place']}")
        url.secret, url.has_password = text, bool(parts["password"] or "password=" in text)
        return url

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DatabaseUrl) and self.secret == other.secret

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.secret)
