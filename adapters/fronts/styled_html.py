"""Styled text as HTML. Every tag is written here, so no text can bring one of its own."""

import re
from collections import deque
from html import escape

from tamago.domain.chat.styled import Span, Styled

_TAGS = {
    "bold": "strong",
    "italic": "em",
    "strikethrough": "del",
    "code": "code",
    "blockquote": "blockquote",
}
_INDENT = re.compile(r"(?<=\n) +")


def as_html(styled: Styled) -> str:
    spans = deque(sorted(styled.spans, key=lambda span: (span.start, -span.end)))
    return _stretch(styled.text, 0, len(styled.text), spans, verbatim=False)


def _stretch(text: str, start: int, end: int, spans: deque[Span], *, verbatim: bool) -> str:
    """Writes text[start:end], and uses up the spans that begin in it."""
    pieces = []
    while spans and spans[0].start < end:
        span = spans.popleft()
        stop, block = min(span.end, end), verbatim or span.style == "pre"
        pieces.append(_escaped(text[start : span.start], verbatim))
        pieces.append(_element(span, _stretch(text, span.start, stop, spans, verbatim=block)))
        start = stop
    return "".join(pieces) + _escaped(text[start:end], verbatim)


def _element(span: Span, inner: str) -> str:
    if span.style == "text_link" and span.detail.startswith(("http://", "https://")):
        return f'<a href="{escape(span.detail)}">{inner}</a>'
    if span.style == "pre":
        language = f' class="language-{escape(span.detail.split()[0])}"' if span.detail else ""
        return f"<pre><code{language}>{inner}</code></pre>"
    return f"<{tag}>{inner}</{tag}>" if (tag := _TAGS.get(span.style)) else inner


def _escaped(text: str, verbatim: bool) -> str:
    text = escape(text, quote=False)
    if verbatim:
        return text
    return _INDENT.sub(lambda indent: "&nbsp;" * len(indent[0]), text).replace("\n", "<br>")
