"""What goes over the wire, and what is made of the answers."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.providers.hosted import FORMATS
from tamago.adapters.providers.presets import known_wants
from tamago.domain.messages import AssistantMessage, Image, ToolCall, Usage, UserMessage
from tests.providers.helpers import HELLO, answer, answers, request, with_results
from tests.support import model_formats
from tests.support.model_server import KEY, Raw, Reply, call

THOUGHTFUL = replace(call("look", at="the sky"), text="Looking.", reasoning="sealed thought")


def chunks(*deltas, finish="stop"):
    events = [{"choices": [{"delta": delta}]} for delta in deltas]
    return Raw([*events, {"choices": [{"delta": {}, "finish_reason": finish}]}, "[DONE]"])


def piece(name=None, arguments=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


async def test_a_turn_uses_tools_over_one_connection(online, server, model):
    scenario = await online(model)
    scenario.shell.results["ls"] = "a.txt"
    server.will(call("bash", call("bash", command="pwd"), command="ls"), "One file.", "Bye.")

    assert (await scenario.when("what is here?")).output == "One file."
    await scenario.when("thanks")

    assert scenario.shell.commands == ["ls", "pwd"]
    assert server.requests[1].results[0] == "a.txt"
    assert "One file." in dict(server.requests[2].turns)["assistant"]
    assert server.requests[2].user == "thanks"
    assert {(seen.port, seen.key) for seen in server.requests} == {(server.requests[0].port, KEY)}


@pytest.mark.parametrize(("ending", "shown"), [("whole", ["Hel", "lo!"]), ("json", ["Hello!"])])
async def test_text_is_passed_on_as_it_arrives(server, model, ending, shown):
    server.will(Reply("Hello!", ending=ending, input=90, cached=60, output=7))
    pieces = []

    [given] = await answers(server.url, request(model), on_text=pieces.append)

    assert pieces == shown
    assert given.message == AssistantMessage(text="Hello!")
    assert given.usage == Usage(input=90, cached=60, output=7)


@pytest.mark.parametrize("ending", ["whole", "json"])
async def test_reasoning_goes_back_to_its_own_model_only(server, model, ending):
    server.will(replace(THOUGHTFUL, ending=ending), "Blue.", "Blue.")
    message = (await answer(server, model)).message

    await answer(server, model, *with_results(message.but(text="Short")))
    await answer(server, f"{model}-other", *with_results(message))

    same, other = (seen.raw for seen in server.requests[1:])
    assert (b"sealed thought" in same, b"sealed thought" in other) == (True, False)
    assert (b"Short" in same, b"Looking" in same) == (True, False)
    assert "Looking" not in message.native.data
    assert "the sky" not in message.native.data


async def test_missing_and_repeated_call_ids_are_made_unique(server, model):
    server.will(Reply(calls=(("look", "", ""), ("look", "{}", "x"), ("look", "{}", "x"))))
    server.will(Reply(calls=(("look", "{}", "x"),)), "Done.")

    first = with_results((await answer(server, model)).message)
    second = with_results((await answer(server, model, *first)).message)
    await answer(server, model, *first, *second)

    assert [made.arguments for made in first[0].calls] == ["{}"] * 3
    assert len(server.requests[-1].results) == 4


async def test_an_image_needs_no_caption(server, model):
    server.will("A cat.")

    await answer(server, model, UserMessage(text="", images=(Image(mime="image/png", data=b"x"),)))

    assert server.requests[0].images == 1


async def test_a_server_that_counts_no_tokens_gets_an_estimate(server):
    server.will(chunks({"content": "word " * 80}))

    usage = (await answer(server, "ollama:m")).usage

    assert (usage.input, usage.output) == (13, 100)


async def test_a_response_may_be_only_its_last_event(server):
    _, _, last = model_formats.write_responses(Reply("Hi.", (("look", "{}", "c"),)), "m")
    server.will(Raw(last))

    message = (await answer(server, "openai:m")).message

    assert message == AssistantMessage(text="Hi.", calls=(ToolCall(id="c", name="look"),))


async def test_commentary_is_no_part_of_the_reply_but_goes_back(server):
    phases = {"commentary": "Let me think.", "final_answer": "yes"}
    output = [
        {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}
        for phase, text in phases.items()
    ]
    server.will(Raw({"status": "completed", "output": output}), "ok")

    message = (await answer(server, "openai:m")).message
    await answer(server, "openai:m", message, HELLO)

    items = server.requests[1].body["input"][1:3]
    assert message.text == "yes"
    assert {item["phase"]: item["content"][0]["text"] for item in items} == phases


async def test_a_base_without_responses_is_asked_for_them_once(server):
    server.formats, server.otherwise = ("chat",), "Hi."

    await answers(server.url, request("openai:m"), request("openai:other"))

    assert [seen.path for seen in server.others] == ["/v1/responses"]
    assert len(server.requests) == 2


async def test_gemini_calls_need_no_index_and_keep_their_signature(server):
    signed = {"google": {"thought_signature": "sig"}}
    deltas = [piece("look", '{"n":1}'), piece(extra_content=signed), piece("look", '{"n":2}')]
    server.will(chunks(*deltas), "ok", "ok")

    message = (await answer(server, "google:g")).message
    await answer(server, "google:g", *with_results(message))
    await answer(server, "google:g", *with_results(message.but(native=None)))

    own, foreign = (seen.body["messages"][2]["tool_calls"] for seen in server.requests[1:])
    assert [made.arguments for made in message.calls] == ['{"n":1}', '{"n":2}']
    assert [made.get("extra_content") for made in own] == [signed, None]
    assert "skip_thought_signature_validator" in json.dumps(foreign[0])


async def test_interleaved_calls_and_calls_that_share_an_index_stay_apart(server):
    opened = [piece("look", '{"n"', index=n, id=f"c{n}") for n in (0, 1)]
    closed = [piece(None, f":{n}}}", index=n) for n in (0, 1)]
    server.will(chunks(*opened, *closed, piece("look", {"n": 2}, index=0, id="c2")))

    calls = (await answer(server, "ollama:m")).message.calls

    assert [(c.id, c.arguments) for c in calls] == [(f"c{n}", f'{{"n":{n}}}') for n in range(3)]


async def test_deepseek_gets_a_reasoning_field_on_remembered_answers(server):
    server.will("ok")

    await answer(server, "deepseek:d", history=(HELLO, AssistantMessage(text="Hi.")))

    assert server.requests[0].body["messages"][2]["reasoning_content"] == ""


async def test_openrouter_gets_its_reasoning_details_back_whole(server):
    block = {"type": "reasoning.text", "index": 0}
    parts = [{"text": "a"}, {"text": "b"}, {"signature": "s"}]
    deltas = [{"reasoning": "ab", "reasoning_details": [block | part]} for part in parts]
    server.will(chunks(*deltas, piece("look", id="c")), "ok")

    await answer(
        server, "openrouter:m", *with_results((await answer(server, "openrouter:m")).message)
    )

    sent = server.requests[1].body["messages"][2]
    assert sent["reasoning_details"] == [block | {"text": "ab", "signature": "s"}]
    assert "reasoning" not in sent


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/"])
async def test_anthropic_caches_the_system_prompt_the_history_and_the_step(server, path):
    server.will("ok")
    history = (UserMessage(text="before"), AssistantMessage(text="Earlier."))

    await answers(server.root + path, request("anthropic:c", history=history, temperature=1.5))

    [seen] = server.requests
    blocks = seen.body["system"] + [b for m in seen.body["messages"] for b in m["content"]]
    assert seen.path == "/v1/messages"
    assert [b["text"] for b in blocks if "cache_control" in b] == ["Be brief.", "Earlier.", "hello"]


TEXT = st.sampled_from(["", " \n", "words"])
CALLS = st.lists(st.tuples(st.text(max_size=80), st.text(max_size=80)), max_size=3)


@given(st.lists(st.tuples(TEXT, CALLS, TEXT, st.sampled_from(list(FORMATS))), max_size=4))
def test_whatever_any_model_said_is_valid_for_every_provider(steps):
    messages = []
    for text, calls, said, format in steps:
        reply = Reply(text, tuple((name, "{}", id) for name, id in calls), reasoning="r")
        reader = FORMATS[format].reader(request(f"{format}:m", *messages), lambda piece: None)
        _, events, last = model_formats.FORMATS[format].write(reply, "m")
        for event in events + last:
            if event != "[DONE]":
                reader.event(event)
        messages += [*with_results(reader.answer().message), UserMessage(text=said)]

    for name, format in FORMATS.items():
        body = format.body(request(f"{name}:m", *messages), "m", known_wants("ollama", "m"))
        _, turns, _, _ = model_formats.FORMATS[name].read(body)
        assert sum(role == "tool" for role, _ in turns) == sum(len(step[1]) for step in steps)
