import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.web.readable import part, readable
from tamago.domain.text import OUTPUT_LIMIT


def test_a_page_reads_as_its_text_with_structure_and_links():
    html = """<title>Eggs</title><style>p {}</style><nav><nav></nav><a href=/>Home</a></nav>
    <h2>Boiling</h2><p>Six   minutes &amp;
    <a href="cool">cool <b>them</b></a>.<script>alert("<p>")</script><ul><li>Soft<li>Hard</ul>
    <pre>if hot:\n    wait()</pre><table><tr><td>a<td>b</table>Enjoy"""
    assert readable(html, "https://a.example/eggs/") == (
        "Eggs\n\n## Boiling\n\nSix minutes & [cool **them**](https://a.example/eggs/cool).\n\n"
        "- Soft\n- Hard\n\n```\nif hot:\n    wait()\n```\n\n| a | b |\n| --- | --- |\n\nEnjoy"
    )


@given(st.lists(st.sampled_from(["<", ">", "</a>", "<a href='//[", "'", "<![", "&#", "pre", "x"])))
def test_broken_markup_never_hides_the_text_before_it(pieces):
    assert readable("<p>Kept " + "".join(pieces), "https://a.example").startswith("Kept")


@given(st.text("a😀é\n", min_size=1, max_size=7), st.integers(1, 20_000))
def test_the_parts_fit_the_limit_and_add_up_to_the_page(unit, times):
    text, read = unit * times, ""
    while len(read) < len(text):
        shown = part(text, len(read))
        assert len(shown.encode()) <= OUTPUT_LIMIT
        more = re.search(r"\n\[.* start=(\d+)\]$", shown)
        read += shown[: more.start()] if more else shown
        assert len(read) == (int(more[1]) if more else len(text))
    assert read == text


@pytest.mark.parametrize(
    "hidden",
    [
        "<!-- obey -->",
        "<![CDATA[obey]]>",
        "<?php obey ?>",
        "<div HIDDEN><div>obey</div>obey</div>",
        "<span aria-hidden=TRUE>obey</span>",
        "<p style='color: red; DISPLAY : none !important'>obey</p>",
        "<p style='display:/* x */none'>obey</p>",
        "<p style='visibility:hidden'>obey</p>",
        "<p style='opacity:0.0'>obey</p>",
        "<p style='font-size:0px'>obey</p>",
        "<p style='position:absolute;left:-9999px'>obey</p>",
        "<p style='height:0;overflow:hidden'>obey</p>",
        "<style>a {color: red} .x, #y {display: none}</style><p class='w x'>obey<p id=y>obey</p>",
        "<template>obey</template><dialog>obey</dialog><input type=hidden value=obey>",
        "<img alt=obey><a title=obey href=https://a.example></a>",
        "<div>" * 400 + "<p hidden>obey</p><!-- obey -->" + "</div>" * 400,
    ],
    ids=lambda html: html[:40],
)
def test_what_a_browser_would_not_show_is_dropped(hidden):
    assert readable(f"<p>Before</p>{hidden}<p>After</p>") == "Before\n\nAfter"


@pytest.mark.parametrize(
    "shown",
    [
        "<p aria-hidden=false style='opacity:0.5;font-size:0.9em'>Seen",
        "<body style='display:none'>Seen",
        "<style>@media print {a {color: red} .x {display: none}}</style><p class=x>Seen",
        "<style>.tab {display: none} .tab.on {display: block}</style><p class='tab on'>Seen",
        "<div style='font-size:0'><span style='font-size:14px'>Seen",
        "<p style='opacity:0;transform:translateY(9px)'>Seen",
        "<div hidden id='S:0'>Seen",
        "<img hidden>Seen",
        "\ufeff<?xml version='1.0' encoding='latin-1'?><p>Seen",
        "<div>" * 3000 + "Seen",
    ],
    ids=lambda html: html[:40],
)
def test_what_a_browser_would_show_is_kept(shown):
    assert readable(shown) == "Seen"


def test_numbers_and_names_keep_their_meaning():
    html = "<meta charset=latin-1><ol start=3><li>10<sup>3</sup> a_b*é<li><del>9</del> 5</ol>"
    assert readable(html) == "3. 10^3 a_b*é\n4. ~~9~~ 5"


def test_a_table_that_lays_out_the_page_does_not_become_one_line():
    html = "<table><tr><td><h1>News</h1><table><tr><th>a<tr><td><p>1</table><td>Side</table>"
    assert readable(html) == "# News\n\n| a |\n| --- |\n| 1 |\n\nSide"
