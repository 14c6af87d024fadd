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
ATTRIBUTES = {"class", "data-language", "dir", "href", "title", "target", "rel", "start"}
PIECES = (
    *("<script>", "<img src=x onerror=1>", "![a](", "[a](", "[", "](", ")", "<", ">", '"', "`"),
    *("javascript:1", "JaVa&#115;cript:1", "data:text/html,x", "//e.com", "../api", "http://e.com"),
    *("\n```", "diff\n", "html\n", "\n", "\n\n", "|a|\n|-:|\n|", "- ", "[x] ", "# ", "**", " "),
    *("<br>", "\\(", "\\)", "$$", "\n\\[\n", "\n\\]\n", "> "),
)


class Checker(HTMLParser):
    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        assert tag in HARMLESS
        assert given.keys() <= ATTRIBUTES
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
        (
            "見てhttps://e.com/東京。次は「https://e.com/b」",
            ["https://e.com/東京", "https://e.com/b"],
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


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("|n|\n|-|\n|a<br>b<BR/>`<br>`|", "a<br />\nb<br />\n<code>&lt;br&gt;</code>"),
        ("a<br>b", "a&lt;br&gt;b"),
        ("Hello.\n\nبيت.", '<p dir="auto">بيت.</p>'),
        ("[The report](out/my%20report.md)", "The report <code>out/my report.md</code>"),
        ("[`a.py`](a.py).", "<code>a.py</code>."),
        (r"So \(a*b*c \{x\}\) holds", r"So <code>\(a*b*c \{x\}\)</code> holds"),
        ("$$a*b*c$$ for $5 or *$6*", "<code>$$a*b*c$$</code> for $5 or <em>$6</em>"),
        (r"As in \[1\]", "As in [1]"),
    ],
)
def test_what_models_commonly_write_is_shown_as_they_mean_it(text, shown):
    assert shown in rendered(text)


@pytest.mark.parametrize(
    "text", ["So:\n\\[\na\n=\n- b\n\\]", "1. So:\n   $$\n   a\n   =\n   - b\n   $$"]
)
def test_a_formula_of_several_lines_is_kept_whole(text):
    assert "a\n=\n- b" in re.sub("<[^>]*>", "", rendered(text))
