"""Effort, schemas, waits and sealed reasoning, in the forms that providers have for them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.schemas import acceptable
from tamago.domain.agent.model import AskModel
from tamago.domain.messages import AssistantMessage, Native, ToolSpec
from tests.providers.helpers import HELLO, answer, answers, request
from tests.support.model_formats import Reading
from tests.support.model_server import Raw, refusal

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
ADAPTIVE = {"thinking": {"type": "adaptive"}}


@pytest.mark.parametrize(
    ("name", "effort", "sent"),
    [
        ("openai:gpt-6.2-sol", "", {}),
        ("openai:gpt-6.2-sol", "max", {"reasoning": {"effort": "max"}}),
        ("openrouter:m", "low", {"reasoning": {"effort": "low"}}),
        ("google:g", "max", {"reasoning_effort": "high"}),
        ("deepseek:d", "high", {"reasoning_effort": "high"}),
        ("deepseek:d", "none", {"thinking": {"type": "disabled"}}),
        ("anthropic:c", "minimal", ADAPTIVE | {"output_config": {"effort": "low"}}),
    ],
)
async def test_effort_goes_in_each_providers_form(server, name, effort, sent):
    server.will("ok")

    await answer(server, name, effort=effort)

    forms = ("reasoning", "reasoning_effort", "thinking", "output_config")
    assert {k: v for k, v in server.requests[0].body.items() if k in forms} == sent


async def test_effort_is_recorded_and_the_user_hears_if_it_is_refused(online, server):
    scenario = await online(llm_effort="HIGH")
    server.will(refusal(400, "Unsupported parameter: 'reasoning.effort'"), "Hi.")

    ended = await scenario.when("hi")

    assert scenario.then(AskModel)[0].request.model.effort == "high"
    assert ["reasoning" in seen.body for seen in server.requests] == [True, False]
    assert "refuses TAMAGO_LLM_EFFORT=high" in ended.output


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ({"message": "Quota", "details": [{"retryDelay": "37s"}]}, 37),
        ({"details": [{"retry_delay": {"seconds": 9}}]}, 9),
        ({"message": "Please retry in 37.5s."}, 37.5),
        ({"message": "Please try again in 11.054s. Visit"}, 11.054),
        ({"message": "Please try again in 1m30.5s."}, 90.5),
        ({"message": "Please try again in 250ms."}, 0.25),
        ({"message": "Please retry after 20 seconds."}, 20),
        ({"message": "Wait 2 minutes and 5 seconds before retrying"}, 125),
        ({"message": "Your limit resets in 1 hour"}, 3600),
        ({"retry_after": 12}, 12),
        ({"retry_after_ms": 1500}, 1.5),
        ({"metadata": {"retry_after_seconds": 8}}, 8),
        ({"metadata": {"raw": json.dumps({"details": [{"retryDelay": "4s"}]})}}, 4),
        ({"message": "Limit 30000, used 29000 in 60 s. Try again with 2 messages."}, None),
    ],
)
def test_a_wait_is_found_in_the_body(error, seconds):
    assert Refusal({"error": error}, 429).retry_after == seconds


async def test_a_wait_named_inside_a_stream_is_kept(online, server):
    scenario = await online()
    error = {"code": "rate_limit_exceeded", "message": "Please try again in 11.054s."}
    server.will(Raw([{"type": "response.failed", "response": {"error": error}}]), "Hi.")

    assert (await scenario.when("hi")).output == "Hi."
    assert scenario.clock.slept == [11.054]


def holding(*required, **properties):
    return {"type": "object", "properties": properties} | (
        {"required": list(required)} if required else {}
    )


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ({}, holding()),
        (holding(a={"type": "array"}), holding(a={"type": "array", "items": {}})),
        (holding("a", "gone", a=TEXT | {"required": True}), holding("a", a=TEXT)),
        (holding(a={"$ref": "#/$defs/A"}) | {"$defs": {"A": TEXT}}, holding(a=TEXT)),
        (holding(child={"$ref": "#"}), holding(child={"type": "object"})),
        (holding(a=TEXT | {"pattern": r"^\p{L}+$"}), holding(a=TEXT)),
        (
            {"allOf": [holding("a", a=TEXT), holding("b", b=NUMBER)]},
            holding("a", "b", a=TEXT, b=NUMBER),
        ),
        (
            {"oneOf": [holding("a", "b", a=TEXT, b=TEXT), holding("a", a=NUMBER)]},
            holding("a", a={"anyOf": [TEXT, NUMBER]}, b=TEXT),
        ),
        (holding(a=TEXT) | {"anyOf": [{"required": ["a"]}, {}]}, holding(a=TEXT)),
        (holding("type", type=TEXT, items=NUMBER), holding("type", type=TEXT, items=NUMBER)),
    ],
)
def test_a_schema_is_made_acceptable(written, sent):
    assert acceptable(json.dumps(written)) == sent


def test_gemini_gets_one_type_for_each_value():
    written = holding(
        a={"type": ["null", "integer"], "const": 1}, b={"anyOf": [TEXT, {"type": "null"}]}
    )

    sent = acceptable(json.dumps(written), plain=True)

    assert sent == holding(a=NUMBER | {"description": "One of [1]."}, b=TEXT)


KEYS = "type properties items anyOf oneOf allOf $ref required enum const $defs a"
WORDS = st.sampled_from(["array", "object", "null", "a", "#", "#/$defs/a", "#/anyOf/0", 1, True])
JSON = st.recursive(
    WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=20,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(JSON, st.booleans())
def test_any_json_becomes_a_schema_that_servers_take(written, plain):
    tools = [("look", acceptable(json.dumps(written), plain))]

    assert Reading({"model": "m"}, "", tools).tools == ["look"]


@pytest.mark.parametrize(
    "refused",
    [
        refusal(400, "Invalid schema for function 'odd': no."),
        refusal(400, "Too deep.", param="tools[2].parameters"),
        refusal(400, "tools.2.custom.input_schema: JSON schema is invalid."),
        refusal(400, "Unknown name at 'tools[0].function_declarations[2].parameters'"),
        refusal(500, "JSON schema conversion failed"),
    ],
)
async def test_a_tool_that_is_still_refused_costs_only_itself(server, refused):
    server.otherwise = lambda seen: refused if "odd" in seen.tools else "ok"
    tools = tuple(ToolSpec(name=name, description=".") for name in ("a", "b", "odd", "c"))
    asked = request("openai:m").but(tools=tools)

    first, second = await answers(server.url, asked, asked)

    assert [seen.tools for seen in server.requests[-2:]] == [["a", "b", "c"]] * 2
    assert "odd" in server.requests[-1].system
    assert first.notices == second.notices
    assert "odd" in first.notices[0]


async def test_thinking_that_a_change_made_invalid_is_refused_once(online, server):
    provider = (await online()).model
    invalid = refusal(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
    server.otherwise = lambda seen: invalid if b"stale" in seen.raw else "ok"

    def thought(signature):
        data = json.dumps([[0, {"type": "thinking", "thinking": "", "signature": signature}]])
        return AssistantMessage(text="So.", native=Native(model="anthropic:c", data=data)), HELLO

    for messages in (thought("stale"), thought("stale") + thought("fresh")):
        await provider.complete(request("anthropic:c", *messages, effort="high"), len)

    assert len(server.requests) == 3
    assert b"fresh" in server.requests[-1].raw
    assert server.requests[-1].body["thinking"] == ADAPTIVE["thinking"]
