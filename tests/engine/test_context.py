"""Results last across turns, are cleared in batches, and can be reopened from the log."""

import asyncio
import re
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from tamago.adapters.prompts import builtin_prompts
from tamago.application.tools.functions import function_tool
from tamago.application.tools.tool import Parameters, TypedTool
from tamago.domain.agent.context import cleared, size_of
from tamago.domain.agent.setup import Setup
from tamago.domain.agent.shrinking import tokens
from tamago.domain.agent.stubs import ContextCleared, in_parts
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.messages import (
    AssistantMessage,
    Image,
    ModelChoice,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from tamago.domain.text import OUTPUT_LIMIT
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario, calls
from tamago.wiring.history import forgetting_runs

SETUP = Setup(model=ModelChoice(name="m"), prompts=builtin_prompts("chat"))
PICTURE = Image(mime="image/png", data=b"pixels")


def page(number, words=500):
    return f"page {number} " + "word " * words


def reads(scenario, numbers, words=500):
    for number in numbers:
        (scenario.workspace / f"{number}.txt").write_text(page(number, words))
    return [calls("read_file", path=f"{number}.txt") for number in numbers]


def results(request):
    return [m.text for m in request.conversation if isinstance(m, ToolMessage)]


def reopen_first(request):
    return calls("reopen", id=re.search(r"reopen id (\w+)", " ".join(results(request)))[1])


class Named(Parameters):
    name: str = ""


def add_tool(scenario, name, use):
    scenario.app.toolbox.add(name, TypedTool(name, name, Named, use, repeatable=True))


async def test_the_next_turn_extends_the_last_request_with_its_results_and_images(scenario):
    async def look(asked, run):
        return ToolReturned(text="A chart.", images=(PICTURE,))

    add_tool(scenario, "look", look)
    scenario.model.will(*reads(scenario, [1]), calls("look"), "Read.", "It is there.")
    await scenario.when("Read the lease")
    await scenario.when("And the landlord's number?")
    *_, last, following = scenario.model.requests
    assert following.history == (*last.conversation, AssistantMessage(text="Read."))
    assert results(following) == [page(1), "A chart."]
    assert following.history[-2].images == (PICTURE,)


async def test_a_guest_never_sees_what_an_owners_tools_showed(scenario):
    scenario.model.will(*reads(scenario, [1]), "Read.", calls("reopen", id="txt"), "No.")
    await scenario.when("Read the lease")
    await scenario.when(TurnStarted(input="What does it say?", guest=True))
    assert "page 1" not in str(scenario.model.requests[-1])
    assert results(scenario.model.requests[-1])[0].startswith("No earlier result")


async def test_old_results_become_stubs_in_batches_and_reopen_runs_nothing(tmp_path):
    async with Scenario(tmp_path, context_tokens=12_000) as scenario:

        def reopen_after_deleting(request):
            for file in scenario.workspace.iterdir():
                file.unlink()
            return reopen_first(request)

        scenario.model.will(*reads(scenario, range(30)), reopen_after_deleting, "Done.")
        await scenario.when("Read them all")
        requests = scenario.model.requests
        assert max(map(tokens, requests)) <= 12_000
        rewrites = sum(b.messages[: len(a.messages)] != a.messages for a, b in pairwise(requests))
        assert 0 < rewrites == len(scenario.then(ContextCleared)) <= 3
        for number, request in enumerate(requests[5:31], 5):
            assert results(request)[-5:] == [page(n) for n in range(number - 5, number)]
        oldest = int(re.search(r"It began: page (\d+)", results(requests[-1])[0])[1])
        assert results(requests[-1])[-1] == page(oldest)

        scenario.model.will(reopen_first, calls("reopen", id="17.txt"), "Here.")
        await scenario.when("And the first again?")
        *_, first, listed = results(scenario.model.requests[-1])
        assert first in map(page, range(25))
        assert listed.endswith("read_file: 17.txt")
        assert {verdict.result for verdict in await scenario.replayed()} == {"identical"}


async def test_a_very_long_turn_keeps_the_users_words_and_the_models_notes(tmp_path):
    async with Scenario(tmp_path, context_tokens=5000) as scenario:
        first, *rest = reads(scenario, range(80), words=100)
        noted = first.but(message=first.message.but(text="Plan: sum the pages."))
        scenario.model.will(noted, *rest, calls("reopen", id=": 1.txt"), "Done.")
        await scenario.when("Read them all")
        last = scenario.model.requests[-1]
    assert max(map(tokens, scenario.model.requests)) <= 5000
    assert {"Read them all", "Plan: sum the pages."} <= {m.text for m in last.messages}
    assert len(results(last)) < 40
    assert results(last)[-1].endswith("read_file: 1.txt")


async def test_between_batches_each_turn_extends_the_last(tmp_path):
    async with Scenario(tmp_path, context_tokens=16_000) as scenario:
        for number in range(19):
            scenario.model.will(*reads(scenario, [number], words=900), "Read.")
            await scenario.when("Next")
    pairs = pairwise(request.conversation for request in scenario.model.requests)
    assert max(map(tokens, scenario.model.requests)) <= 16_000
    assert 0 < sum(b[: len(a)] != a for a, b in pairs) <= 3


async def test_reads_in_one_response_run_at_once_and_keep_their_order(scenario):
    both = asyncio.Barrier(2)

    async def meet(asked, run):
        await both.wait()
        return asked.name

    add_tool(scenario, "meet", meet)
    scenario.model.will(calls("meet", calls("meet", name="b"), name="a"), "Done.")
    await scenario.when("Go")
    assert results(scenario.model.requests[-1]) == ["a", "b"]


async def test_forget_reaches_a_result_that_later_transcripts_carried(scenario):
    scenario.model.will("Noted.")
    await scenario.when("The vault code is zanzibar")
    secret = scenario.run_id
    await scenario.when(",new")
    scenario.model.will(calls("search_memory", query="vault"), "Found.", "Fine.", "Fine.")
    await scenario.when("Look")
    await scenario.when("Thanks")
    assert "zanzibar" in str(scenario.model.requests[-1])
    forgetting_runs(scenario.app, [secret]).erase()
    await scenario.when("Again")
    log = scenario.app.log
    assert "zanzibar" not in str(log.at(range(1, log.head() + 1)))
    assert "Found." in str(scenario.model.requests[-1])


@st.composite
def turns(draw):
    made = []
    for _ in range(draw(st.integers(1, 4))):
        images = (PICTURE,) * draw(st.integers(0, 1))
        turn = [UserMessage(text=f"asked {len(made)}", images=images)]
        for sizes in draw(st.lists(st.lists(st.integers(1, 900), min_size=1, max_size=3))):
            ids = [f"{len(turn)}.{n}" for n in range(len(sizes))]
            made_calls = tuple(ToolCall(id=id_, name="read") for id_ in ids)
            turn.append(
                AssistantMessage(text=draw(st.sampled_from(["", "a note"])), calls=made_calls)
            )
            turn += [
                ToolMessage(call_id=i, text="word " * n) for i, n in zip(ids, sizes, strict=True)
            ]
        made.append((*turn, AssistantMessage(text="reply")))
    return made


@given(turns(), st.integers(3000, 9000))
def test_clearing_fits_the_room_and_leaves_every_call_with_its_result(before, room):
    after = cleared(before, room, SETUP).turns
    assert sum(map(size_of, after)) <= room
    assert after[-1][0].text == before[-1][0].text
    for turn in filter(None, after):
        asked = [call.id for m in turn if isinstance(m, AssistantMessage) for call in m.calls]
        assert asked == [m.call_id for m in turn if isinstance(m, ToolMessage)]
        assert turn[-1].text == "reply"


async def test_a_result_too_long_to_show_is_read_in_parts_and_forgotten(scenario):
    rows = "".join(f"row {n}: æøå\n" for n in range(4000))

    def export() -> str:
        """Gives every row."""
        return rows

    def read_on(request):
        onward = re.search(r"id=(\w+)\.\]$", request.messages[-1].text)
        return calls("reopen", id=onward[1]) if onward else "Read."

    scenario.app.toolbox.add("export", function_tool(export))
    scenario.model.will(calls("export"))
    scenario.model.otherwise = read_on
    await scenario.when("Read the export")
    origin = scenario.run_id
    cut, *parts = [result.text for result in scenario.then(ToolReturned)]
    assert "".join(part.rpartition("\n[Part")[0] for part in parts) == rows
    assert max(len(text.encode()) for text in (cut, *parts)) <= OUTPUT_LIMIT
    first = calls("reopen", id=re.search(r"id=(\w+)", cut)[1])
    for guest in (True, False):
        scenario.model.will(first, "Done.")
        await scenario.when(TurnStarted(input="Again", guest=guest))
        assert ("row 7:" in repr(scenario.model.requests[-1].messages)) != guest
    assert {verdict.result for verdict in await scenario.replayed()} == {"identical"}
    forgetting_runs(scenario.app, [origin]).erase()
    log = scenario.app.log
    assert "æøå" not in repr(log.at(range(1, log.head() + 1)))


@settings(max_examples=25)
@given(st.text("a\né😀", min_size=1, max_size=9), st.integers(4000, 20_000))
def test_the_parts_of_a_long_result_fit_and_lose_nothing(piece, times):
    parts = [part.text for part in in_parts("tool", piece * times)]
    assert "".join(part.rpartition("\n[Part")[0] for part in parts) == piece * times
    assert all(len(part.encode()) <= OUTPUT_LIMIT for part in parts)
