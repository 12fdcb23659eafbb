"""Reads HTML into visible text, hidden text, links and images."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamd.message.links import MAX_LINKS, make_link
from spamd.message.model import Image, Link
from spamd.message.styles import MAX_STYLE_CHARS, Style, blends_in, parse_style, removing_selectors

# HTML tree building is quadratic in open tags, so long documents are read in pieces.
MAX_TAGS_A_PIECE = 3000
MAX_TAGS = 60_000
MAX_STYLE_STEPS = 100_000

_BLOCK_TAG = re.compile(
    r"<(?=/?(?i:t[dhr]|div|p|br|table|li|h[1-6r]|[uod]l|d[dt]|center|blockquote|pre|form|option|button|section"
    r"|article|header|footer|address|aside|nav|main|caption|figure|figcaption|fieldset|legend|summary)[\s/>])"
)
_PIECE = re.compile(rf"[^<]*+(?:<[^<]*+){{1,{MAX_TAGS_A_PIECE}}}+")
_TAG = re.compile(r"<[^<>]*+>?")
_STYLED = "[style],[hidden],font[color]"
_NO_STYLE = Style()


class Page:
    """Gathers the HTML parts of one message."""

    def __init__(self) -> None:
        self.hidden: list[str] = []
        self.links: list[Link] = []
        self.images: list[Image] = []
        self._tags = 0
        self._steps = 0

    def read(self, html: str) -> str:
        """The visible text."""
        tags = html.count("<")
        if tags <= MAX_TAGS_A_PIECE and self._tags < MAX_TAGS:
            self._tags += tags
            return self._read_piece(html)
        texts, position = [], 0
        while self._tags < MAX_TAGS and (piece := _PIECE.match(html, position)):
            texts.append(self._read_piece(piece[0]))
            self._tags += MAX_TAGS_A_PIECE
            position = piece.end()
        for start in range(position, len(html), 2**20):  # Past the limit the markup is lost, but not the text.
            texts.append(self._read_piece(_TAG.sub("", _BLOCK_TAG.sub(" <", html[start : start + 2**20]))))
        return " ".join(texts)

    def _read_piece(self, html: str) -> str:
        tree = LexborHTMLParser(_BLOCK_TAG.sub(" <", html))
        sheets = []
        linking = []
        for node in tree.css("a[href],img,style,script,title,area[href],form[action]"):
            if (tag := node.tag) == "img":
                self._add_image(node)
            elif tag in ("style", "script", "title"):
                if tag == "style":
                    sheets.append(node.text())
                _empty(node)
            else:
                linking.append(node)
        if (body := tree.body) is None:
            return ""
        sheet = "".join(sheets)
        if sheet and (selectors := removing_selectors(sheet)):
            for node in tree.css(",".join(selectors)):
                if "display" not in (node.attrs.get("style") or ""):
                    node.attrs["hidden"] = ""
        # Where a style sheet paints backgrounds, we cannot tell what colour the text stands on.
        self._remove_hidden(tree, "" if "background" in sheet else "white")
        for node in linking[: MAX_LINKS - len(self.links)]:
            url = node.attrs.get("action" if node.tag == "form" else "href") or ""
            self.links.append(make_link(url, " ".join(node.text()[:500].split())))
        return _collapse_spaces(body.text())

    def _add_image(self, node: LexborNode) -> None:
        if len(self.images) < MAX_LINKS:
            attributes = node.attrs
            tiny = attributes.get("width") in ("0", "1") or attributes.get("height") in ("0", "1")
            self.images.append(Image((attributes.get("src") or "")[:500], tiny))

    def _remove_hidden(self, tree: LexborHTMLParser, canvas: str) -> None:
        for node in tree.css(_STYLED):
            style = _style_of(node)
            if style.removed:
                self._hide(node, whole=True)
            elif style.tiny or (style.colour and self._blends_in(node, style.colour, canvas)):
                self._hide(node, whole=False, tiny=bool(style.tiny))

    def _blends_in(self, node: LexborNode, colour: str, canvas: str) -> bool:
        # Hiding by colour nearly always means white or the element's own background, so only those climb the tree.
        if not blends_in(colour, "white"):
            return blends_in(colour, _style_of(node).background or "")
        ancestor: LexborNode | None = node
        while ancestor is not None and ancestor.is_element_node and self._steps < MAX_STYLE_STEPS:
            self._steps += 1
            if background := _background_of(ancestor):
                return blends_in(colour, background)
            ancestor = ancestor.parent
        return blends_in(colour, canvas)

    def _hide(self, root: LexborNode, whole: bool, tiny: bool = False) -> None:
        """Size and colour are only inherited: layouts set `font-size: 0` on a cell and a real size inside it."""
        texts = []
        pending = [root]
        while pending and self._steps < MAX_STYLE_STEPS:
            self._steps += 1
            node = pending.pop()
            if node.is_text_node:
                if not node.is_empty_text_node:
                    texts.append(node.text_content or "")
                    node.remove()
            elif node.is_element_node and (whole or node is root or not _shows_again(node, tiny)):
                pending += reversed(list(node.iter(include_text=True)))
        if text := _collapse_spaces(" ".join(texts)):
            self.hidden.append(text)


def _empty(node: LexborNode) -> None:
    if (child := node.first_child) is not None and child.is_text_node:
        child.remove()


def _style_of(node: LexborNode) -> Style:
    attributes = node.attributes
    css = attributes.get("style")
    style = parse_style(css[:MAX_STYLE_CHARS]) if css else _NO_STYLE
    if "hidden" in attributes:
        return style._replace(removed=True)
    if "color" in attributes and not style.colour and node.tag == "font":
        return Style(style.removed, style.tiny, attributes["color"], style.background)
    return style


def _background_of(node: LexborNode) -> str | None:
    attributes = node.attrs
    return _style_of(node).background or ("image" if attributes.get("background") else attributes.get("bgcolor"))


def _shows_again(node: LexborNode, tiny: bool) -> bool:
    style = _style_of(node)
    if "class" in node.attrs or node.tag in (("font", "table") if tiny else ("a",)):
        return True
    return style.tiny is False if tiny else bool(style.colour or _background_of(node))


def _collapse_spaces(text: str) -> str:
    # In slices, because a list of all the words of a huge text would be ten times its size.
    return " ".join(text.split()) if len(text) < 2**20 else _collapse_halves(text)


def _collapse_halves(text: str) -> str:
    middle = len(text) // 2
    joint = " " if text[middle - 1].isspace() or text[middle].isspace() else ""
    return _collapse_spaces(text[:middle]) + joint + _collapse_spaces(text[middle:])
