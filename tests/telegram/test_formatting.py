from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.fronts.markdown import render
from tamago.domain.chat.styled import Span, Styled, split, units
from tamago.testing import calls

TABLE = "| name | n |\n|---|---|\n| [egg](https://e.example/x) | 1 |\n| 卵 | 22 |"


def styled(source):
    text, spans = render(source)
    return text, [(span.style, text[span.start : span.end]) for span in spans]


@pytest.mark.parametrize(
    "source",
    [
        "List<String> and <div>\nblock\n</div>",
        "a || b || c costs $5 or $6, ~7 &amp; more",
        "__init__.py has 2*3*4 in snake_case_name",
        "[note]: https://example.com",
        "| a |\n|---|\n| b | spare |",
        "#",
        ">" * 50 + " deep",
    ],
)
def test_what_only_looks_like_markup_stays_as_written(source):
    assert render(source) == Styled(source)


def test_markup_becomes_spans():
    assert styled("# T\n\n**a** *b* `c` [d](https://d.example)\n\n3. x\n4. y\n   - z\n\n> q") == (
        "T\n\na b c d\n\n3. x\n4. y\n    • z\n\nq",
        [
            ("bold", "T"),
            ("bold", "a"),
            ("italic", "b"),
            ("code", "c"),
            ("text_link", "d"),
            ("blockquote", "q"),
        ],
    )


def test_a_link_that_telegram_would_refuse_is_spelled_out():
    assert styled("[doc](docs/a.md) [x](http://localhost)") == (
        "doc (docs/a.md) x (http://localhost)",
        [],
    )


def test_a_narrow_table_is_a_grid_and_a_wide_one_is_records():
    grid = "a  │ b\n───┼───\n卵 │ 22"
    assert styled("|a|b|\n|-|-|\n|卵|22|") == (grid, [("pre", grid)])
    assert styled(f"|a|b|\n|-|-|\n|1|{'w' * 50}|") == (f"a: 1\nb: {'w' * 50}", [("bold", "a: 1")])


markup = st.lists(st.sampled_from([*"ab1卵😀 \n\n*_`[]()<>|#-~\\!", "```", "http://a.b", "|-|\n"]))


@given(markup.map("".join))
def test_no_letter_or_emoji_is_lost(source):
    text, spans = render(source)
    lost = Counter(source) - Counter(text + "".join(span.detail for span in spans))
    assert not set(lost) & set("ab1卵😀")
    assert all(0 <= span.start < span.end <= len(text) for span in spans)


@given(
    st.lists(st.tuples(st.sampled_from(["a", "😀", "w ", "l\n"]), st.integers(1, 3000))), st.data()
)
def test_parts_fit_and_keep_every_character_and_style(runs, data):
    text = "".join(piece * count for piece, count in runs[:8]) + "."
    step = data.draw(st.sampled_from([2, 7, 900, 9000]))
    spans = [Span(at, min(at + step - 1, len(text)), "bold") for at in range(0, len(text), step)]
    parts = split(Styled(text, (Span(0, len(text), "blockquote"), *spans)), 4000, 100)
    assert "".join(part.text for part in parts).split() == text.split()
    assert all(units(p.text) <= 4000 and len(p.spans) <= 100 for p in parts)
    bold = "".join(p.text[s.start : s.end] for p in parts for s in p.spans if s.style == "bold")
    assert bold.split() == "".join(text[s.start : s.end] for s in spans).split()


def test_a_joined_emoji_is_not_cut_in_two():
    family = "👨‍👩‍👧"
    assert {p.text.replace(family, "") for p in split(Styled("x" + family * 900), 4000, 100)} == {
        "x",
        "",
    }


@pytest.mark.parametrize(
    ("reply", "arrives", "styles"),
    [
        ("**Al <a@example.com>** a_b & [x", "Al <a@example.com> a_b & [x", {"bold": 1}),
        ("😀" * 5000, "😀" * 5000, {}),
        ("```py\n" + "x = 1234\n" * 1000 + "```", ("x = 1234\n" * 1000)[:-1], {"pre": 3}),
        (TABLE, render(TABLE).text, {"pre": 1}),
        (" ".join(["**w😀w**"] * 150), " ".join(["w😀w"] * 150), {"bold": 150}),
        ("", "(The model gave an empty reply.)", {}),
    ],
    ids=["brackets", "emoji", "code", "table", "bold", "nothing"],
)
async def test_every_character_of_a_reply_arrives(stage, bot, reply, arrives, styles):
    stage.model.will(reply)
    await stage.say("go")
    assert "".join(bot.texts()) == arrives
    assert Counter(e["type"] for message in bot.sent for e in message["entities"]) == styles


async def test_rejected_formatting_falls_back_to_plain_text_with_its_links(stage, bot):
    stage.model.will("**See** [this](https://a.example)")
    bot.fail("sendMessage", 400)
    reply = await stage.say("go")
    assert (reply["text"], reply["entities"]) == ("See this\nhttps://a.example", [])


async def test_shell_output_arrives_verbatim(stage):
    reply = await stage.say("/bash printf '# a *b*\\n- `c`'")
    assert reply["text"] == "# a *b*\n- `c`"
    assert [entity["type"] for entity in reply["entities"]] == ["pre"]


async def test_a_reply_after_a_tool_is_still_markdown(stage):
    stage.model.will(calls("bash", command="true"), "**ok**")
    assert (await stage.say(",nonsense"))["text"] == "ok"
