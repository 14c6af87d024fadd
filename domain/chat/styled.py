"""Text with formatting, and cutting it into parts that a front accepts."""

import unicodedata
from collections import deque
from typing import NamedTuple


class Span(NamedTuple):
    """A stretch with a `style` such as `bold`. `detail` is a link's URL or a block's language."""

    start: int
    end: int
    style: str
    detail: str = ""


class Styled(NamedTuple):
    text: str
    spans: tuple[Span, ...] = ()

    def then(self, more: str) -> "Styled":
        return Styled(self.text + more, self.spans)

    def plain(self, length: int) -> "Styled":
        """Drops the formatting, and appends the links' targets if there is room."""
        links = "".join(f"\n{span.detail}" for span in self.spans if span.style == "text_link")
        return Styled(self.text + links if units(self.text + links) <= length else self.text)


def verbatim(text: str) -> Styled:
    return Styled(text, (Span(0, len(text), "pre"),))


def units(text: str) -> int:
    """The length in UTF-16, by which most services measure text."""
    return len(text.encode("utf-16-le")) // 2


def split(whole: Styled, length: int, most_spans: int) -> list[Styled]:
    """Cuts text into parts of `length` units at most. Blank parts are left out."""
    text, ahead = whole.text, deque(sorted(whole.spans, key=lambda s: (s.start, -s.end)))
    parts, start = [], 0
    spans: list[Span] = []
    while start < len(text):
        window = text[start : start + length].encode("utf-16-le")[: length * 2]
        end = start + len(window.decode("utf-16-le", "ignore"))
        if len(spans) + len(ahead) > most_spans:
            end = min(end, max(ahead[max(most_spans - len(spans), 0)].start, start + 1))
        if end < len(text):
            end = _break(text, start, end)
        while ahead and ahead[0].start < end:
            spans.append(ahead.popleft())
        inside = (
            span._replace(start=max(span.start - start, 0), end=min(span.end, end) - start)
            for span in spans
        )
        parts.append(Styled(text[start:end], tuple(s for s in inside if s.start < s.end)))
        spans, start = [span for span in spans if span.end > end], end
    return [part for part in parts if part.text.strip()]


def _break(text: str, start: int, end: int) -> int:
    """The best place to cut in the second half: after a paragraph, a line, a word or a symbol."""
    middle = (start + end) // 2
    for separator in ("\n\n", "\n", " "):
        if (found := text.rfind(separator, middle, end)) >= 0:
            return found + len(separator)
    return next((at for at in range(end, middle, -1) if not _bound(text[at - 1], text[at])), end)


def _bound(before: str, after: str) -> bool:
    """Whether two characters draw as one, as accents, skin tones and joined emoji do."""
    return "\u200d" in (before, after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")
