"""Old results are cleared when that is free: once the provider's cache has expired anyway."""

from itertools import pairwise

import pytest

from tamago.application.history.replay import replay
from tamago.domain.agent.setup import Window, for_window
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.memory.records import CacheExpired
from tamago.testing import Scenario, calls
from tamago.wiring.history import record_of
from tamago.world.rerun import rerun
from tests.engine.test_context import PICTURE, page, reads, reopen_first, results
from tests.support.memories import said

CLAUDE = "anthropic:claude-opus-4-6"


async def read_in_turns(scenario, numbers):
    for number in numbers:
        scenario.model.will(*reads(scenario, [number]), "Read.")
        await scenario.when("Next")


def whole(request):
    """The numbers of the pages that a request shows."""
    return [int(text.split()[1]) for text in results(request) if text.startswith("page")]


def rewrites(requests):
    pairs = pairwise(request.conversation for request in requests)
    return sum(later[: len(earlier)] != earlier for earlier, later in pairs)


@pytest.mark.parametrize(
    ("model", "minutes"),
    [
        (CLAUDE, 5),
        ("openrouter:anthropic/claude-opus-4.6", 5),
        ("openai:gpt-6.2-sol", 30),
        ("deepseek:deepseek-chat", 60),
    ],
)
async def test_all_but_five_results_are_cleared_once_the_cache_is_cold(tmp_path, model, minutes):
    async with Scenario(tmp_path, llm_model=model) as scenario:
        await read_in_turns(scenario, range(6))
        scenario.clock.advance(minutes=minutes - 1)
        await read_in_turns(scenario, [6])
        assert whole(scenario.model.requests[-1]) == [*range(7)]
        scenario.clock.advance(minutes=minutes)
        await read_in_turns(scenario, [7, 8])
        assert whole(scenario.model.requests[-1]) == [*range(2, 9)]
        assert rewrites(scenario.model.requests) == 1


async def test_what_a_pause_cleared_is_reopened_and_the_turns_replay(scenario):
    await read_in_turns(scenario, range(6))
    (scenario.workspace / "0.txt").unlink()
    scenario.clock.advance(hours=1)
    scenario.model.will(reopen_first, "Here.")
    await scenario.when("And the first?")
    assert [whole(each) for each in scenario.model.requests[-2:]] == [
        [1, 2, 3, 4, 5],
        [1, 2, 3, 4, 5, 0],
    ]
    assert results(scenario.model.requests[-1])[-1] == page(0)
    assert {verdict.result for verdict in await scenario.replayed()} == {"identical"}


async def test_a_dozen_files_stay_for_three_more_turns_however_slowly_those_come(scenario):
    scenario.model.will(*reads(scenario, range(12), words=1600), "Read.")
    await scenario.when("Compare these")
    shown = []
    for _ in range(4):
        scenario.clock.advance(hours=1)
        await said(scenario, "And now?")
        shown.append(len(whole(scenario.model.requests[-1])))
    assert shown == [12, 12, 12, 5]


async def test_short_results_do_not_push_out_a_lease(scenario):
    await read_in_turns(scenario, [0])
    for number in range(1, 7):
        scenario.clock.advance(hours=1)
        scenario.model.will(*reads(scenario, [number], words=1), "Read.")
        await scenario.when("Next")
    assert results(scenario.model.requests[-1])[0] == page(0)


async def test_the_time_that_a_turn_takes_is_no_pause(tmp_path):
    async with Scenario(tmp_path, llm_model=CLAUDE) as scenario:

        def slowly(request):
            scenario.clock.advance(minutes=4)
            return calls("read_file", path=f"{len(request.messages) % 6}.txt")

        await read_in_turns(scenario, range(6))
        scenario.model.will(slowly, slowly, "Read.")
        await scenario.when("Take your time")
        await read_in_turns(scenario, [6])
        assert rewrites(scenario.model.requests) == 0


async def test_what_a_pause_cleared_stays_so_after_a_rebuild(scenario):
    await read_in_turns(scenario, range(6))
    scenario.clock.advance(minutes=40)
    await read_in_turns(scenario, [6])
    scenario.app.database.rebuild()
    await read_in_turns(scenario, [7])
    assert rewrites(scenario.model.requests) == 1


async def test_what_a_pause_cleared_stays_so_after_a_crash_in_the_next_turn(scenario, tmp_path):
    await read_in_turns(scenario, range(6))
    scenario.clock.advance(minutes=40)
    await read_in_turns(scenario, [6])
    log = scenario.app.log.at(range(1, scenario.app.log.head() + 1))
    expired = [type(entry.event) for entry in log].index(CacheExpired)
    # Before the event, between it and its step's result, and with the request under way.
    for length in (expired, expired + 1, expired + 3):
        async with Scenario(tmp_path / str(length), clock=scenario.clock) as after:
            after.given_entries(log[:length])
            after.model.will(*reads(after, [6]), "Read.")
            await after.when_resumed()
            await said(after, "Next")
            assert whole(after.model.requests[-1]) == [*range(1, 7)]
            assert rewrites(after.model.requests) == 0
            assert (await replay(after.app.log.stream(log[expired].stream))).result == "identical"


async def test_cutting_back_a_busy_window_clears_too(scenario):
    await read_in_turns(scenario, range(22))
    assert whole(scenario.model.requests[-1]) == [*range(15, 22)]
    assert rewrites(scenario.model.requests) == 1


@pytest.mark.parametrize("latest", [1, 3])
async def test_an_exported_turn_is_rerun_with_the_same_stubs(tmp_path, latest):
    async with Scenario(tmp_path, llm_model=CLAUDE) as scenario:
        await read_in_turns(scenario, range(7))
        scenario.clock.advance(minutes=10)
        await read_in_turns(scenario, [7, 8])
        record = record_of(scenario.app, [*scenario.app.runs.ids("cli")][-latest:])
        outcomes, _ = await rerun(record.shareable(scenario.app.redactor))
    assert [each.differences for each in outcomes] == [[]] * latest


async def test_a_small_model_is_offered_reopen_once_a_photo_is_cleared(tmp_path):
    async with Scenario(tmp_path) as scenario:
        window = Window(model=scenario.app.settings.llm_model, tokens=8192)
        scenario.app.setups.after_skills.append(lambda setup, origin: for_window(setup, window))
        scenario.model.will("A cat.")
        await scenario.when(TurnStarted(input="Look", images=(PICTURE,)))
        for number in range(5):
            scenario.model.will(*reads(scenario, [number], words=70), "Read.")
            await scenario.when("Next")
        scenario.clock.advance(hours=1)
        await said(scenario, "The photo again?")
    offered = ["reopen" in [tool.name for tool in each.tools] for each in scenario.model.requests]
    assert offered[-2:] == [False, True]
