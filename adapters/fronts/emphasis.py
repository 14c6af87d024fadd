"""A Markdown parser plugin that lets emphasis work in Chinese, Japanese and Korean.

CommonMark takes a mark between punctuation and a letter for plain text, as in `**注意：**请看`.
Those languages put no space there.
"""  # noqa: RUF002

from collections.abc import Callable
from functools import partial
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis, strikethrough


def is_wide(text: str) -> bool:
    """Tells whether any character of the text is a wide one, as those of East Asia are."""
    return any(east_asian_width(character) in "WF" for character in text)


def unspaced_emphasis(parser: MarkdownIt) -> None:
    parser.inline.ruler.at("emphasis", partial(_marks, emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", partial(_marks, strikethrough.tokenize))


def _marks(rule: Callable[[StateInline, bool], bool], state: StateInline, silent: bool) -> bool:
    """Runs the parser's own rule, then lets marks near wide text open and close more freely."""
    start, known = state.pos, len(state.delimiters)
    if not rule(state, silent):
        return False
    before, after = state.src[max(start - 2, 0) : start], state.src[state.pos : state.pos + 2]
    if state.src[start] != "_" and is_wide(before + after):
        for mark in state.delimiters[known:]:
            mark.open = bool(after[:1].strip())
            mark.close = bool(before[-1:].strip())
    return True
