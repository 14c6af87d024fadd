import io
import re
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rich.console import Console

from tamago.adapters.fronts.terminal.streaming import MarkdownScreen
from tamago.adapters.fronts.terminal.text import printable
from tamago.domain.text import exact

PIECES = ["a", "Bé", " ", "\n", "\n\n", "*", "**", "_", "`", "```", "# ", "- ", "1. ", "> ", "|"]
PIECES += ["|-|\n", "<", ">", "[x]", "(y)", "!", "\\", "&#27;", "\x1b", "\r", "\x9b", "    ", ":"]
markdown = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


def shown(text, *, piece=10_000, width=40):
    screen = MarkdownScreen(Console(file=io.StringIO(), width=width))
    for start in range(0, len(text), piece):
        screen.stream(text[start : start + piece])
    screen.end_stream()
    return screen.console.file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "List<String> and <b>tags</b>",
        "<div>a block</div>",
        "[bold red]markup[/] :smile:",
        "__init__.py and 2*3*4",
        r"C:\Users\*.txt",
        "[1]: https://example.com/a",
        "one\ntwo",
        "a &amp; b &#x202e;",
    ],
)
def test_text_that_only_looks_like_markup_is_shown_as_written(text):
    assert shown(text) == f"{text}\n\n"


def test_markdown_is_formatted_and_a_link_shows_its_target():
    text = "# Plan\n\n- **do** `it`\n- [here](https://a.example)"
    assert shown(text) == "Plan\n\n • do it\n • here (https://a.example)\n\n"


def test_code_can_be_copied_as_it_is():
    code = "def f():\n    return " + "1 + " * 30 + "1"
    assert shown(f"```python\n{code}\n```") == f"{code}\n\n"


def test_a_cell_that_the_table_has_no_column_for_is_not_dropped():
    assert "ls | wc" in shown("| a | b |\n|-|-|\n| count | ls | wc |")


def test_a_block_is_printed_once_the_next_has_begun_and_previewed_until_then():
    screen = MarkdownScreen(Console(file=io.StringIO(), width=40))
    screen.stream("First.\n\nSecond\nand **thi")
    assert screen.console.file.getvalue() == "First.\n\n"
    assert screen.preview().plain == "Second\nand **thi"


@given(markdown, st.integers(1, 9))
@example("> " * 50 + "a", 3)
@example("<http://a/%1B%07>", 3)
def test_however_it_is_streamed_no_letter_is_lost_and_nothing_acts_on_the_terminal(text, piece):
    output = shown(text, piece=piece)
    assert output == printable(output)
    if "```" not in text:
        assert Counter(re.findall("[aBéxy]", text)) <= Counter(output)


def test_control_characters_are_spelled_out_and_colour_codes_dropped():
    text = "\x1b[31mred\x1b[0m\r\n\x1b]52;c;eA==\x07\rx\ty 👩‍💻"
    assert printable(text) == "red\n\\x1b]52;c;eA==\\x07\\rx\ty 👩‍💻"


def test_a_command_to_approve_hides_nothing():
    assert exact("ls\x1b[8m; rm\u200b x\r\n") == "ls\\x1b[8m; rm\\u200b x\\r\n"
