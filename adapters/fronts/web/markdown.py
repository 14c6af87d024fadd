"""Turns a model's Markdown into HTML that runs nothing and loads nothing."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import find_lexer_class_by_name
from pygments.util import ClassNotFound

from tamago.adapters.fronts.terminal.text import printable

LONGEST_PARSED = 200_000
LONGEST_COLOURED = 20_000
"""Characters. A longer text is shown plain, since the work would hold up every chat."""

_FOLLOWABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_BARE_URL = re.compile(
    r"(https?://(?:[^\s<>()\"]|\([^\s<>()\"]*\))*(?:[^\s<>()\".,;:!?']|\([^\s<>()\"]*\)))"
)
_TASKS = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk"}


def rendered(markdown: str) -> str:
    if len(markdown) > LONGEST_PARSED:
        return code_block(markdown)
    return str(_PARSER.render(printable(markdown)))


@lru_cache(maxsize=64)
def code_block(text: str, language: str = "") -> str:
    """Gives text as it stands, in colours if its language is known."""
    text = printable(text).rstrip("\n")
    body = _diff(text) if language in ("diff", "patch") else _coloured(text, language)
    return f'<pre data-language="{escape(language[:20])}"><code>{body}</code></pre>'


def _diff(text: str) -> str:
    def kind(line: str) -> str:
        return "hunk" if line.startswith(("+++ ", "--- ")) else _DIFF_LINES.get(line[:1], "")

    return "".join(
        f'<span class="line {kind(line)}">{escape(line)}\n</span>' for line in text.split("\n")
    )


def _coloured(text: str, language: str) -> str:
    if not language or len(text) > LONGEST_COLOURED:
        return escape(text)
    try:
        lexer = find_lexer_class_by_name(language)(stripnl=False)
    except ClassNotFound:
        return escape(text)
    return str(highlight(text, lexer, HtmlFormatter(nowrap=True))).removesuffix("\n")


def _link(address: str, inside: Sequence[Token]) -> list[Token]:
    attributes = {"href": address, "title": address, "target": "_blank", "rel": "noreferrer"}
    return [Token("link_open", "a", 1, attrs={**attributes}), *inside, Token("link_close", "a", -1)]


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def _with_safe_links(tokens: Sequence[Token]) -> list[Token]:
    """Links bare addresses, and makes an image a link, since loading it would send data out."""
    result: list[Token] = []
    address, inside = None, list[Token]()
    for token in tokens:
        if token.type == "link_open":
            address, inside = str(token.attrs["href"]), []
        elif token.type == "link_close":
            result += _link(address, inside) if address and _FOLLOWABLE.match(address) else inside
            address = None
        elif token.type == "image":
            source, label = str(token.attrs["src"]), [_text(f"Image: {token.content or 'unnamed'}")]
            if address is not None:
                inside += label
            else:
                result += _link(source, label) if _FOLLOWABLE.match(source) else label
        elif address is not None:
            inside.append(token)
        elif token.type == "text":
            for n, piece in enumerate(_BARE_URL.split(token.content)):
                result += _link(piece, [_text(piece)]) if n % 2 else [_text(piece)]
        else:
            result.append(token)
    return result


def _make_safe(state: StateCore) -> None:
    for n, token in enumerate(state.tokens):
        if style := token.attrs.pop("style", None):
            # The page's policy allows no inline style.
            token.attrs["class"] = str(style).removeprefix("text-align:")
        if token.type == "inline" and token.children:
            first = token.children[0]
            if first.type == "text" and state.tokens[n - 2].type == "list_item_open":
                first.content = _TASKS.get(first.content[:4], first.content[:4]) + first.content[4:]
            token.children = _with_safe_links(token.children)


def _fence(renderer: RendererHTML, tokens: Sequence[Token], n: int, *unused: object) -> str:
    language = next(iter(tokens[n].info.lower().split()), "")
    return code_block(tokens[n].content, language)


_PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True})
_PARSER.enable(["table", "strikethrough"])
_PARSER.core.ruler.push("safe", _make_safe)
_PARSER.add_render_rule("fence", _fence)
_PARSER.add_render_rule("code_block", _fence)
_PARSER.add_render_rule("table_open", lambda *unused: '<div class="table"><table>')
_PARSER.add_render_rule("table_close", lambda *unused: "</table></div>")
