"""Requests hit each provider's prompt cache, as the loopback server keeps it."""

import pytest

from tamago.domain.agent.model import ModelAnswered
from tamago.domain.messages import AssistantMessage, ToolCall, ToolMessage, UserMessage
from tests.providers.helpers import answers, request
from tests.support.model_cache import PromptCache
from tests.support.model_server import call, refusal

NAMES = [
    "openai:gpt-6.2-sol",
    "openai:gpt-5.3-codex",
    "anthropic:claude-opus-4-6",
    "openrouter:anthropic/claude-opus-4.6",
    "openrouter:openai/gpt-6.2-sol",
    "deepseek:deepseek-chat",
]
SYSTEM = "Be brief. " * 600
SLACK = 128
"""The automatic caches round down by as many tokens."""


@pytest.fixture
def cache(server):
    server.cache, server.otherwise = PromptCache(clock=lambda: 0), "ok"
    return server.cache


def step(name, width):
    calls = tuple(ToolCall(id=f"{name}-{n}", name="look") for n in range(width))
    results = (ToolMessage(call_id=each.id, text=f"{each.id} " * 99) for each in calls)
    return (AssistantMessage(calls=calls), *results)


def conversation(name, *, rewritten):
    """Four turns of three requests. A step's 15 calls are more than Claude looks back over."""
    history, requests = (), []
    for turn in range(4):
        said = UserMessage(text=f"Question {turn}. " * 99)
        messages = (UserMessage(text=f"<now>{turn}</now>"), said)
        for more in ((), step(f"a{turn}", 15), step(f"b{turn}", 1)):
            messages += more
            requests.append(request(name).but(system=SYSTEM, history=history, messages=messages))
        history += (*messages[rewritten:], AssistantMessage(text="Done."))
    return requests


@pytest.mark.parametrize("name", NAMES)
async def test_each_request_reads_all_of_the_one_before(server, cache, name):
    given = await answers(server.url, *conversation(name, rewritten=False))

    for before, bill in zip(cache.bills, cache.bills[1:], strict=False):
        assert bill.cached > before.input - SLACK
    assert cache.cached_share > 0.8
    reported = [(a.usage.input, a.usage.cached, a.usage.cache_written) for a in given]
    assert reported == [(bill.input, bill.cached, bill.written) for bill in cache.bills]


@pytest.mark.parametrize("name", NAMES)
async def test_older_turns_are_read_when_the_last_was_rewritten(server, cache, name):
    await answers(server.url, *conversation(name, rewritten=True))

    first, second, third, fourth = cache.bills[::3]
    assert second.cached > len(SYSTEM) // 4 - SLACK
    assert third.cached > first.input - SLACK
    assert fourth.cached > second.input - SLACK


@pytest.mark.parametrize(("name", "minutes"), [(NAMES[0], 30), (NAMES[1], 5), (NAMES[2], 5)])
async def test_the_cache_expires_and_takes_no_short_prompt(server, cache, name, minutes):
    for now in (0, minutes * 60 - 1, minutes * 120):
        cache.clock = lambda now=now: now
        await answers(server.url, request(name).but(system=SYSTEM), request(name))

    assert [bool(bill.cached) for bill in cache.bills] == [False, False, True, False, False, False]


@pytest.mark.parametrize("name", [NAMES[0], NAMES[2], NAMES[3]])
async def test_a_chat_reads_most_of_its_input_from_the_cache(online, server, cache, name):
    scenario = await online(name)
    for turn in range(8):
        server.will(call("bash", command=f"echo {turn}"), "An answer. " * 40)
        await scenario.when(f"Question {turn}. " * 40)

    assert cache.cached_share > 0.75
    assert scenario.then(ModelAnswered)[-1].answer.usage.cached == cache.bills[-1].cached


async def test_a_gateway_that_refuses_marks_is_asked_without(server):
    unknown = refusal(400, "Unknown parameter: 'input[0].content[0].prompt_cache_breakpoint'.")
    server.otherwise = lambda seen: unknown if b"breakpoint" in seen.raw else "ok"
    asked = request(NAMES[0]).but(system=SYSTEM)

    await answers(server.url, asked, asked)

    assert [b"breakpoint" in seen.raw for seen in server.requests] == [True, False, False]
