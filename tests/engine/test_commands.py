import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.domain.chat.commands import Command, model_commands, user_command


@pytest.mark.parametrize(
    ("text", "command"),
    [
        (",help", Command("help")),
        ("  ,Bash  ls -l\npwd\n", Command("bash", "ls -l\npwd")),
        (",", None),
        (", and another thing", None),
        ("well ,bash ls", None),
    ],
)
def test_a_user_command_is_a_comma_and_a_word_at_the_start(text, command):
    assert user_command(text) == command


@pytest.mark.parametrize(
    "text",
    [
        "say ,bash x",
        " ,bash x",
        "`,bash x`",
        ",bashful x",
        ",bash",
        ",quit",
        "> ,bash x",
        "> a quote that runs on\n,bash x",
        "```sh\n,bash x\n```",
        "~~~\n```\n,bash x\n~~~",
        "````\n```\n,bash x\n```\n````",
        "```\n```sh\n,bash x",
        "```\n    ```\n,bash x",
        "- ```\n,bash x\n```",
        "```\r\n,bash x\r\n```",
        "<pre>\n,bash x\n</pre>",
        "line\u2028,bash x",
    ],
)
def test_these_are_not_commands_of_the_model(text):
    assert model_commands(text) == []


def test_commands_after_a_fence_or_quote_has_ended_count():
    text = "```\n,bash no\n```\n,bash one\r\n> quote\n\n,bash two \n```inline``` code\n,bash three"
    assert model_commands(text) == ["one", "two", "three"]


@given(st.lists(st.sampled_from([",bash x", "```", "~~~", "```py", "> q", "", "text", "  ```"])))
def test_nothing_inside_a_longer_fence_is_a_command(lines):
    assert model_commands("\n".join(["`````", *lines, "`````", ",bash after"])) == ["after"]
