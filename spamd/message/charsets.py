"""Turns a charset label into the codec that mail clients use for it. Undecodable bytes become U+FFFD."""

import codecs
from functools import lru_cache

import webencodings

# The web's table gives the supersets that senders really use (cp1252 for latin-1, cp949 for EUC-KR). These are the
# labels on which mail differs from the web. UTF-8 is the superset of ASCII that mislabelled mail is in today.
_MAIL_CODECS = {
    **dict.fromkeys(("us-ascii", "ascii", "ansi_x3.4-1968"), "utf-8"),
    **dict.fromkeys(("gb2312", "gbk", "x-gbk", "cp936", "euc-cn", "gb_2312-80"), "gb18030"),
    **dict.fromkeys(("utf-7", "unicode-1-1-utf-7"), "utf-7"),
    "iso-2022-jp": "iso2022_jp_ext",
    "iso-2022-kr": "iso2022_kr",
    "hz-gb-2312": "hz",
    "cp932": "cp932",
    "cp949": "cp949",
    "cp950": "cp950",
    "utf-32": "utf-32",
}


@lru_cache(maxsize=256)
def _encoding(label: str) -> webencodings.Encoding:
    if codec := _MAIL_CODECS.get(label):
        return webencodings.Encoding(codec, codecs.lookup(codec))
    known = webencodings.lookup(label) if label.isascii() else None
    return known if known and known.name != "replacement" else webencodings.UTF8


def decode(data: bytes, label: str) -> str:
    """A byte order mark outranks the label; a missing or unknown label means UTF-8."""
    text: str = webencodings.decode(data, _encoding(label))[0]
    return text
