"""Folds text so that all the ways to write a word look the same to phrases and to the model.

The result is UTF-8 in lower case with single spaces. Accents and invisible characters are gone; styled, full-width and
look-alike letters are plain Latin ones. Each symbol outside ASCII, and each character of a script that is written
without spaces, stands as a word of its own. So a word is a run of ASCII letters, digits and bytes above 127.
"""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

MAX_GROWTH_BYTES = 2**25  # As 25 MB of Chinese grows. One byte can fold to eight, so past this only ASCII is kept.
_CHUNK_CHARS = 2**18
_FILLER = b"\xff"  # Never part of UTF-8.
_SLOT_BYTES = 8

_ASCII = bytes(32 if byte <= 32 or byte == 127 else byte for byte in range(256)).lower()
_ASCII_INVISIBLE = bytes([*range(9), *range(14, 28), 127])

# Letters are matched in lower case, so each stands for whichever of its two cases looks more like a Latin letter.
_LOOK_ALIKES = {
    "a": "аαɑꭺꓮ", "b": "вβьᏼꓐꞵ", "c": "сϲꮯꓚᴄⲥ", "d": "ԁꭰꓓđ", "e": "еεєꭼꓰ", "f": "ϝꓝƒ", "g": "ɡԍցꮐꓖ",
    "h": "нһηհꮋꓧ", "i": "іιıɩӏꭵꓲ", "j": "јϳȷꭻꓙ", "k": "кκꮶꓗĸ", "l": "ꮮꓡǀ", "m": "мμꮇꓟ", "n": "νпոꓠ",
    "o": "оοσօꓳⲟ", "p": "рρꮲꓑⲣ", "q": "ԛզ", "r": "гꭱꮢꓣ", "s": "ѕꮪꓢ", "t": "тτꭲꓔ", "u": "սʋꓴ", "v": "ѵꮩꓦ",
    "w": "ԝωѡꮃꮤꓪ", "x": "хχꓫ", "y": "уүυγꭹꓬ", "z": "ζꮓꓜ",
    "'": "‘’‚‛′ʼ´", '"': "“”„‟″«»", "-": "‐‑‒–—―−",
}  # fmt: skip
_PLAIN = {variant.casefold(): plain for plain, variants in _LOOK_ALIKES.items() for variant in variants}
_LATIN_IN_DISGUISE = re.compile(
    r"(?:.*LATIN (?:SMALL |CAPITAL )?LETTER (?:SMALL CAPITAL )?|REGIONAL INDICATOR SYMBOL LETTER )([A-Z])(?: WITH .*)?"
)
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"
_ORNAMENTS = re.compile(
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe2f\u180b-\u180f\U000e0100-\U000e01ef]"
)
_WITHOUT_SPACES = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]")

# One slot for each code point, filled when it is first met. Untouched pages cost no memory.
_slots = np.zeros(0x110000, np.uint64)


def fold(text: str) -> bytes:
    data = text.encode() if text.isascii() else b"".join(_fold_chunks(text))
    data = data.translate(_ASCII, _ASCII_INVISIBLE).strip()
    if b"  " not in data:
        return data
    chars = np.frombuffer(data, np.uint8)
    keep = chars != 32
    keep[1:] |= keep[:-1]
    return bytes(chars[keep].data)


def _fold_chunks(text: str) -> Iterator[bytes]:
    growth = 0
    for start in range(0, len(text), _CHUNK_CHARS):
        chunk = text[start : start + _CHUNK_CHARS]
        folded = _fold_unicode(chunk) if growth < MAX_GROWTH_BYTES else chunk.encode("ascii", "ignore")
        growth += max(0, len(folded) - len(chunk))
        yield folded


def _fold_unicode(text: str) -> bytes:
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    folded = _slots.take(codes)
    if not folded.all():
        _fill_slots(codes[folded == 0])
        folded = _slots.take(codes)
    return folded.tobytes().translate(None, _FILLER)


def _fill_slots(codes: NDArray[np.uint32]) -> None:
    is_blank = (codes >= 0x40000) & (codes >> 12 != 0xE0)  # Three quarters of Unicode: unassigned or private.
    _slots[codes[is_blank]] = np.frombuffer(b" ".ljust(_SLOT_BYTES, _FILLER), np.uint64)
    new = list(set(codes[~is_blank].tolist()))
    filled = b"".join([_fold_character(chr(code)).ljust(_SLOT_BYTES, _FILLER) for code in new])
    _slots[new] = np.frombuffer(filled, np.uint64)


def _fold_character(char: str) -> bytes:
    category = unicodedata.category(char)
    if category == "Lo" and char >= "\u3400" and _WITHOUT_SPACES.match(char) and not unicodedata.decomposition(char):
        return f" {char} ".encode()  # Most characters are ideographs, and for those the steps below change nothing.
    if category == "Cf" or char in _BLANK_LETTERS:
        return b""
    if category[0] in "CZ" or char == "\u2800":
        return char.encode() if char.isascii() else b" "
    if char == "™":  # Decomposed, it would join the word before it.
        return f" {char} ".encode()
    bare = _PLAIN.get(char.casefold()) or _ORNAMENTS.sub("", unicodedata.normalize("NFKD", char))
    folded = "".join(map(_fold_letter, unicodedata.normalize("NFC", bare).casefold())).encode()
    return folded if len(folded) <= _SLOT_BYTES else f" {char} ".encode()


def _fold_letter(char: str) -> str:
    if char.isascii():
        return char
    if plain := _PLAIN.get(char):
        return plain
    if disguise := _LATIN_IN_DISGUISE.fullmatch(unicodedata.name(char, "")):
        return disguise[1]
    return f" {char} " if _WITHOUT_SPACES.match(char) or unicodedata.category(char)[0] in "PS" else char
