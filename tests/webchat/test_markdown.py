"""A model's text becomes HTML that runs nothing and loads nothing."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.fronts.web.markdown import rendered

HARMLESS = {
    *("p", "br", "hr", "em", "strong", "s", "code", "pre", "span", "a", "blockquote", "div"),
    *("ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"),
    *("h1", "h2", "h3", "h4", "h5", "h6"),
}
PIECES = (
    *("<script>", "<img src=x onerror=1>", "![a](", "[a](", "[", "](", ")", "<", ">", '"', "`"),
    *("javascript:1", "JaVa&#115;cript:1", "data:text/html,x", "//e.com", "../api", "http://e.com"),
    *("\n```", "diff\n", "html\n", "\n", "\n\n", "|a|\n|-:|\n|", "- ", "[x] ", "# ", "**", " "),
)


class Checker(HTMLParser):
    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        assert tag in HARMLESS
        assert given.keys() <= {"class", "data-language", "href", "title", "target", "rel", "start"}
        assert re.match(r"https?://|mailto:", given.get("href", "http://"))


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=8))
def test_no_text_gives_active_html(texts):
    for text in texts:
        Checker().feed(rendered(text))


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("![chart](https://e.com/a.png?q=1)", ["https://e.com/a.png?q=1"]),
        ("[![x](https://e.com/a.png)](https://e.com/b)", ["https://e.com/b"]),
        (
            "See https://e.com/a_(b), or (https://e.com/c).",
            ["https://e.com/a_(b)", "https://e.com/c"],
        ),
        ("[a](../runs) [b](javascript:1) `https://e.com`", []),
    ],
)
def test_only_a_whole_address_is_a_link_and_an_image_is_one_too(text, links):
    assert re.findall(r'href="([^"]*)"', html := rendered(text)) == links
    assert "<img" not in html


def test_code_tables_and_diffs_are_marked_for_the_style_sheet():
    html = rendered("|n|\n|-:|\n|1|\n\n```py\nif a < b: c\n```\n```diff\n-a\n+b\n```\n- [x] done")
    assert '<td class="right">1</td>' in html
    assert '<span class="k">if</span>' in html
    assert '<span class="line added">+b\n</span>' in html
    assert "<li>☑ done</li>" in html
