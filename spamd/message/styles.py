"""Says what a piece of CSS does to the visibility of text."""

import re
from functools import lru_cache
from typing import NamedTuple

MAX_STYLE_CHARS = 2000
MAX_SHEET_CHARS = 2**16
MAX_SHEET_SELECTORS = 50

Colour = tuple[int, int, int]
WHITE: Colour = (255, 255, 255)

_DECLARATION = re.compile(
    r"(?:^|;)\s*+(display|visibility|opacity|overflow|font-size|color|background(?:-color|-image)?"
    r"|(?:max-)?(?:height|width)|left|top|text-indent)\s*+:\s*+([^;!]*+)"
)
_LENGTH = re.compile(r"(-?\d*\.?\d+)\s*([a-z%]*)")
_COLOUR = re.compile(r"#?\b([0-9a-f]{6})\b|#([0-9a-f]{3})\b|rgba?\((\d{1,3})\D{1,3}(\d{1,3})\D{1,3}(\d{1,3})")
_NAMED_COLOURS = {"white": WHITE, "black": (0, 0, 0)}
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"[a-z]*[.#][a-zA-Z_][\w-]*", re.ASCII)


class Style(NamedTuple):
    """None leaves a property as the parent has it."""

    removed: bool = False
    """Nothing inside shows, whatever its own style."""
    tiny: bool | None = None
    colour: str | None = None
    background: str | None = None


@lru_cache(maxsize=4096)
def parse_style(css: str) -> Style:
    found = dict(_DECLARATION.findall(_COMMENT.sub("", css.lower())))
    if not found:
        return Style()
    clipped = found.get("overflow", "").startswith("hidden") and any(
        _is_at_most(found[key], 1) for key in ("height", "max-height", "width", "max-width") if key in found
    )
    removed = (
        clipped
        or found.get("display", "").startswith("none")
        or found.get("visibility", "").startswith(("hidden", "collapse"))
        or _is_at_most(found.get("opacity", ""), 0.05)
        or any(_is_at_most(found[key], -999) for key in ("left", "top", "text-indent") if key in found)
    )
    background = found.get("background-image") or found.get("background-color") or found.get("background")
    if background and background.startswith(("transparent", "none", "inherit")):
        background = None
    tiny = _is_at_most(found["font-size"], 2) if "font-size" in found else None
    return Style(removed, tiny, found.get("color"), background)


def _is_at_most(length: str, pixels: float) -> bool:
    match = _LENGTH.match(length)
    return bool(match and float(match[1]) * {"em": 16, "rem": 16, "%": 0.16, "vw": 8}.get(match[2], 1) <= pixels)


@lru_cache(maxsize=1024)
def blends_in(colour: str, background: str) -> bool:
    """False unless both are colours that we know: text on an image may well be readable."""
    if colour.startswith("transparent"):
        return True
    ink, paper = _parse_colour(colour), _parse_colour(background)
    return bool(ink and paper and max(abs(a - b) for a, b in zip(ink, paper, strict=True)) < 16)


def _parse_colour(text: str) -> Colour | None:
    if not (match := _COLOUR.match(text := text.strip().lower())):
        return _NAMED_COLOURS.get(text)
    if digits := match[1] or "".join(digit * 2 for digit in match[2] or ""):
        red, green, blue = bytes.fromhex(digits)
        return red, green, blue
    return int(match[3]), int(match[4]), int(match[5])


def removing_selectors(sheet: str) -> list[str]:
    """Plain class and id selectors that a style sheet hides on every screen."""
    hidden: dict[str, bool] = {}
    depth = 0
    for block in _COMMENT.sub("", sheet[:MAX_SHEET_CHARS]).split("}"):
        *heads, declarations = block.split("{")
        depth += len(heads)
        if heads and ("." in heads[-1] or "#" in heads[-1]):
            style = parse_style(declarations[:MAX_STYLE_CHARS])
            if depth == 1 and style.removed:
                hidden.update(dict.fromkeys(map(str.strip, heads[-1].split(",")), True))
            elif hidden and "display" in declarations and not style.removed:  # Such as a phone's layout.
                hidden.update(dict.fromkeys(map(str.strip, heads[-1].split(",")), False))
        depth = max(depth - 1, 0)
    return [name for name, hides in hidden.items() if hides and _SIMPLE_SELECTOR.fullmatch(name)][:MAX_SHEET_SELECTORS]
