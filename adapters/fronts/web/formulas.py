"""Markdown rules that keep a model's LaTeX as it was written, by showing it as code.

Otherwise Markdown would drop its backslashes, and read `*`, `_` and a line of `=` as markup.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

MOST_LINES = 60

_CLOSINGS = {"\\[": "\\]", "$$": "$$"}
_WITHIN_A_LINE = re.compile(r"\\\(.{1,500}?\\\)|\\\[ .{1,500}? \\\]|\$\$[^$`\n]{1,500}\$\$")
"""`\\[1\\]`, with no spaces inside, is a pair of escaped brackets and not a formula."""


def keep_formulas(parser: MarkdownIt) -> None:
    interrupts = ["paragraph", "list", "blockquote"]
    parser.block.ruler.before("fence", "formula", _on_lines_of_its_own, {"alt": interrupts})
    parser.inline.ruler.before("escape", "formula", _within_a_line)


def _within_a_line(state: StateInline, silent: bool) -> bool:
    if not (found := _WITHIN_A_LINE.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("code_inline", "code", 0).content = found[0]
    state.pos = found.end()
    return True


def _on_lines_of_its_own(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    def line(number: int) -> str:
        return state.src[state.bMarks[number] : state.eMarks[number]].strip()

    if not (closing := _CLOSINGS.get(line(first))):
        return False
    following = range(first + 1, min(end, first + MOST_LINES))
    if (last := next((n for n in following if line(n) == closing), None)) is None:
        return False
    if not silent:
        token = state.push("fence", "code", 0)
        token.info, token.content = "latex", state.getLines(first + 1, last, state.blkIndent, True)
        state.line = last + 1
    return True
