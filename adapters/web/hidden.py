"""Recognises the parts of a page that a browser would not show.

They are the usual place for instructions aimed at a model, which the person who sent the link
cannot see. Only the page's own markup is read: no style sheet is fetched and no script is run.
"""

import re
from collections import Counter

from bs4 import BeautifulSoup, Tag

_NEVER_SHOWN = {"script", "style", "template", "noembed", "noframes", "datalist"}
_ZERO = r"(?:0+\.?0*|\.0+)(?:[a-z]+|%)?"
_HIDING = re.compile(
    r"display:none|(?:content-)?visibility:(?:hidden|collapse)|color:transparent"
    rf"|(?:left|top|text-indent|margin-left):-\d{{4,}}[a-z]*|clip:rect\([01px,]*\)"
    rf"|transform:scale\({_ZERO}\)"
)
_NO_ROOM = re.compile(rf"(?:max-)?(?:height|width):(?:{_ZERO}|1px)")
_CLEAR = re.compile(rf"opacity:{_ZERO}")
_TINY = re.compile(rf"font-size:(?:{_ZERO}|1px)")
_STREAMED = re.compile(r"S:[0-9a-f]+")
"""React sends the late parts of a page hidden, under such ids, and moves them into view."""
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")


class HiddenParts:
    """Says which of one page's elements are hidden."""

    def __init__(self, page: BeautifulSoup) -> None:
        self._selectors = _hiding_selectors("".join(sheet.text for sheet in page("style")))

    def __contains__(self, tag: Tag) -> bool:
        if tag.name in ("html", "body"):
            return False  # Sites hide the whole page until their scripts have loaded.
        style = str(tag.get("style", ""))
        selectors = [f"#{tag.get('id')}", *(f".{name}" for name in tag.get_attribute_list("class"))]
        return (
            tag.name in _NEVER_SHOWN
            or (tag.has_attr("hidden") and not _STREAMED.fullmatch(str(tag.get("id"))))
            or (tag.name == "dialog" and not tag.has_attr("open"))
            or str(tag.get("aria-hidden")).strip().lower() == "true"
            or not self._selectors.isdisjoint(selectors)
            or (bool(style) and (_hides(style) or _too_small_to_read(tag, style)))
        )


def _declarations(style: str) -> list[str]:
    return re.sub(r"\s|!\s*important", "", _COMMENT.sub("", style).lower()).split(";")


def _hides(style: str) -> bool:
    declarations = _declarations(style)
    clipped = "overflow:hidden" in declarations and "padding" not in style
    # Text that slides into view starts out clear, and gradient text has no colour of its own.
    decorated = re.search("transform|animation|transition|background-clip", style)
    if decorated and "color:transparent" in declarations:
        declarations.remove("color:transparent")
    return any(
        _HIDING.fullmatch(each)
        or (clipped and _NO_ROOM.fullmatch(each))
        or (not decorated and _CLEAR.fullmatch(each))
        for each in declarations
    )


def _too_small_to_read(tag: Tag, style: str) -> bool:
    """Tells whether text is tiny. A box of size zero whose contents set their own is not."""
    tiny = any(map(_TINY.fullmatch, _declarations(style)))
    return tiny and not (tag.find(style=re.compile("font-size")) or tag.find(class_=True))


def _hiding_selectors(sheet: str) -> set[str]:
    """Gives each `.class` and `#id` that one rule hides and no other rule could show again."""
    hiding: Counter[str] = Counter()
    named: Counter[str] = Counter()
    depth = 0
    for rule in _COMMENT.sub("", sheet).split("}"):
        *openings, style = rule.split("{")
        depth += len(openings)
        selectors = openings[-1].rpartition(";")[2] if openings else ""
        named.update(_CLASS_OR_ID.findall(selectors))
        # A deeper rule is inside a condition, such as the width of the screen.
        if depth == 1 and _hides(style):
            hiding.update(selector.strip() for selector in selectors.split(","))
        depth = max(depth - 1, 0)
    return {selector for selector, rules in hiding.items() if rules == named[selector]}
