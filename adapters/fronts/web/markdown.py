"""Turns a model's Markdown into HTML that runs nothing and loads nothing."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import find_lexer_class_by_name
from pygments.util import ClassNotFound

from tamago.adapters.fronts.terminal.text import printable
from tamago.adapters.fronts.web.formulas import keep_formulas

LONGEST_PARSED = 200_000
LONGEST_COLOURED = 20_000
"""Characters. A longer text is shown plain, since the work would hold up every chat."""

_FOLLOWABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_ENDS_A_URL = r"\s<>()\"«»“”…،؛؟\u3001-\u3003\u3008-\u3011\uff01-\uff0f\uff1a-\uff1f"
"""Chinese and Japanese put no space after their punctuation, which is in the last four ranges."""

_BRACKETED = rf"\([^{_ENDS_A_URL}]*\)"
_BARE_URL = re.compile(
    rf"(https?://(?:[^{_ENDS_A_URL}]|{_BRACKETED})*(?:[^{_ENDS_A_URL}.,;:!?']|{_BRACKETED}))"
)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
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
    """Gives a link. An address that cannot be followed, such as a file's, is shown beside it."""
    if not _FOLLOWABLE.match(address):
        path = unquote(address)
        if path.startswith("#") or path in ("", "".join(token.content for token in inside)):
            return [*inside]
        return [*inside, _text(" "), Token("code_inline", "code", 0, content=printable(path))]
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
            result += _link(address or "", inside)
            address = None
        elif token.type == "image":
            source, label = str(token.attrs["src"]), [_text(f"Image: {token.content or 'unnamed'}")]
            if address is not None:
                inside += label
            else:
                result += label if source.startswith("data:") else _link(source, label)
        elif address is not None:
            inside.append(token)
        elif token.type == "text":
            for n, piece in enumerate(_BARE_URL.split(token.content)):
                result += _link(piece, [_text(piece)]) if n % 2 else [_text(piece)]
        else:
            result.append(token)
    return result


def _with_breaks(tokens: Sequence[Token]) -> list[Token]:
    """Reads `<br>` as a line break, since a table's cell has no other way to hold one."""
    result: list[Token] = []
    for token in tokens:
        first, *others = (
            map(_text, _BREAK.split(token.content)) if token.type == "text" else [token]
        )
        result.append(first)
        for line in others:
            result += [Token("hardbreak", "br", 0), line]
    return result


def _fit_to_the_page(state: StateCore) -> None:
    for n, token in enumerate(state.tokens):
        if token.level == 0 and token.nesting == 1:
            # One reply may hold paragraphs in English and in Arabic.
            token.attrs["dir"] = "auto"
        if style := token.attrs.pop("style", None):
            # The page's policy allows no inline style.
            token.attrs["class"] = str(style).removeprefix("text-align:")
        if token.type == "inline" and token.children:
            first = token.children[0]
            if first.type == "text" and state.tokens[n - 2].type == "list_item_open":
                first.content = _TASKS.get(first.content[:4], first.content[:4]) + first.content[4:]
            if state.tokens[n - 1].type in ("th_open", "td_open"):
                token.children = _with_breaks(token.children)
            token.children = _with_safe_links(token.children)


def _fence(renderer: RendererHTML, tokens: Sequence[Token], n: int, *unused: object) -> str:
    language = next(iter(tokens[n].info.lower().split()), "")
    return code_block(tokens[n].content, language)


_PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True})
_PARSER.enable(["table", "strikethrough"])
_PARSER.core.ruler.push("page", _fit_to_the_page)
_PARSER.use(keep_formulas)
_PARSER.add_render_rule("fence", _fence)
_PARSER.add_render_rule("code_block", _fence)
_PARSER.add_render_rule("table_open", lambda *unused: '<div class="table" dir="auto"><table>')
_PARSER.add_render_rule("table_close", lambda *unused: "</table></div>")
