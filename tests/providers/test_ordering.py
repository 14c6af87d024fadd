"""Any conversation goes out in an order that strict servers take."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tamago.adapters.providers.hosted import FORMATS
from tamago.adapters.providers.ordering import ALTERNATION, BRIDGE, in_order
from tamago.adapters.providers.presets import CLAUDE_MARKS, OPENAI_MARKS, known_wants
from tamago.domain.messages import (
    AssistantMessage,
    Image,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from tests.providers.helpers import answer, answers, request
from tests.support import model_formats
from tests.support.model_server import refusal

PICTURE = Image(mime="image/png", data=b"x")
LOOKED = (
    AssistantMessage(calls=(ToolCall(id="call_1", name="look"),)),
    ToolMessage(call_id="call_1", text="seen"),
)

TEXT = st.sampled_from(["", " \n", "words"])
IDS = st.sampled_from(["", "a", "call_0", "functions.look:0", "abcdefghi", "x" * 70, "é"])
IMAGES = st.sampled_from([(), (PICTURE,)])
ARGUMENTS = st.sampled_from(["{}", "", '{"a":1}', "[1]", '{"cut'])
CALLS = st.lists(st.builds(ToolCall, id=IDS, name=TEXT, arguments=ARGUMENTS), max_size=3).map(tuple)
MESSAGE = (
    st.builds(UserMessage, text=TEXT, note=TEXT, images=IMAGES)
    | st.builds(AssistantMessage, text=TEXT, calls=CALLS)
    | st.builds(ToolMessage, call_id=IDS, text=TEXT, images=IMAGES)
)
TARGETS = [
    (format, provider, model)
    for format, provider in [("responses", "openai"), ("chat", "ollama"), ("messages", "anthropic")]
    for model in ("mistral-small", "gemma2", "gpt-6.2-sol", "anthropic/claude-opus-5")
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(MESSAGE, max_size=10).map(tuple), st.integers(0, 10))
def test_any_conversation_is_valid_everywhere_and_keeps_what_was_said(messages, split):
    calls = sum(len(m.calls) for m in messages if m.role == "assistant")
    words = sum(m.content.count("words") for m in messages if m.role == "user")
    words += sum(m.text.count("words") for m in messages if m.role == "assistant")
    for format, provider, model in TARGETS:
        asked = request(f"{provider}:{model}").but(
            history=messages[:split], messages=messages[split:]
        )

        body = FORMATS[format].body(asked, model, known_wants(provider, model))

        _, turns, _, images = model_formats.FORMATS[format].read(body)
        assert sum(role == "tool" for role, _ in turns) == calls
        assert sum(text.count("words") for role, text in turns if role != "tool") >= words
        assert images >= sum(len(m.images) for m in messages if m.role == "user")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(MESSAGE, max_size=10).map(tuple), st.sampled_from([(), (ALTERNATION,)]))
def test_a_conversation_that_grows_is_ordered_as_it_would_be_afresh(messages, wants):
    for length in range(len(messages) + 1):
        asked = request("openai:m").but(history=messages[: length // 2])
        asked = asked.but(messages=messages[length // 2 : length])
        assert in_order(asked, wants) == in_order(asked, (*wants, f"afresh {length}"))
        unsplit = asked.but(history=(), messages=asked.conversation)
        whole = in_order(unsplit, (*wants, f"unsplit {length}"))
        assert in_order(asked, wants).conversation == whole.conversation


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(MESSAGE, min_size=1, max_size=6).map(tuple), st.lists(MESSAGE, max_size=3).map(tuple)
)
def test_a_request_is_worded_alike_whatever_was_sent_before_it(messages, others):
    wants = (CLAUDE_MARKS, OPENAI_MARKS)
    for (name, format), length in product(FORMATS.items(), range(1, len(messages) + 1)):
        for own in (others, messages[length : length + 1]):
            asked = request("openai:m").but(history=messages[:length], messages=own)
            afresh = (*wants, f"afresh {name} {asked}")
            assert format.body(asked, "m", wants) == format.body(asked, "m", afresh)


async def test_results_stay_with_their_calls_when_ids_repeat_across_turns(server, model):
    server.will("ok")
    earlier = (UserMessage(text="before"), LOOKED[0], LOOKED[1].but(text="first"))

    await answer(server, model, LOOKED[0], UserMessage(text="steer"), LOOKED[1], history=earlier)

    assert server.requests[0].results == ["first", "seen"]
    assert server.requests[0].user == "steer"


@pytest.mark.parametrize("name", ["openai:gpt-6.2-sol", "openai:m", "google:g", "anthropic:claude"])
async def test_a_results_images_are_sent(server, name):
    server.will("A chart.")

    await answer(server, name, LOOKED[0], LOOKED[1].but(images=(PICTURE, PICTURE)))

    assert (server.requests[0].images, server.requests[0].results) == (2, ["seen"])


async def test_a_strict_template_behind_another_name_refuses_only_once(server):
    def template(seen):
        if BRIDGE.text.encode() not in seen.raw:
            return refusal(500, "Jinja Exception: conversation roles must alternate user/assistant")
        if b"call_1" in seen.raw:
            return refusal(500, "Tool call IDs should be alphanumeric strings with length 9!")
        return "ok"

    server.otherwise = template
    asked = request("openai:gpt-4o", *LOOKED, UserMessage(text="steer"))

    await answers(server.url, asked, asked)

    assert len(server.requests) == 4
    assert server.requests[2].body == server.requests[3].body
