"""Loops, stalls and going on: a chat turn finishes long work, and stops when it goes in circles."""

import asyncio
from itertools import count

import pytest

from tamago.domain.agent.model import ModelError
from tamago.domain.chat.loop import LoopEnded, Remarked
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.memory import TurnRemembered
from tamago.domain.messages import AssistantMessage, ToolMessage
from tamago.testing import Scenario, calls


def numbers(scenario, how_many):
    for number in range(how_many):
        (scenario.workspace / f"{number}.txt").write_text(f"value {number * 7}")
    return [calls("read_file", path=f"{number}.txt") for number in range(how_many)]


def results(request):
    return [m.text for m in request.conversation if isinstance(m, ToolMessage)]


def saying(text, answer):
    return answer.but(message=answer.message.but(text=text))


async def test_twelve_reads_are_done_in_one_turn_with_a_line_of_progress(scenario):
    scenario.model.will(*numbers(scenario, 12), "462")
    ended = await scenario.when("Add them up")
    assert (ended.status, ended.output) == ("finished", "462")
    assert results(scenario.model.requests[-1]) == [f"value {n * 7}" for n in range(12)]
    [progress] = scenario.then(LoopEnded)
    assert progress.text == "Still working: 10 steps so far. Latest: read_file: 9.txt"


async def test_a_limit_that_the_user_sets_is_hard_and_continue_goes_on_from_there(tmp_path):
    async with Scenario(tmp_path, max_loop_iterations=3) as scenario:
        reads = numbers(scenario, 4)
        scenario.model.will(*reads, "Done.")
        assert (await scenario.when("Add them up")).status == "limited"
        assert "last step" in scenario.model.requests[2].messages[-1].text
        assert (await scenario.when("continue")).output == "Done."
        assert results(scenario.model.requests[-1]) == [f"value {n * 7}" for n in range(4)]
        assert {verdict.result for verdict in await scenario.replayed()} == {"identical"}


async def test_the_last_call_of_the_last_loop_wraps_up(tmp_path):
    async with Scenario(tmp_path, max_loop_iterations=2, max_loops=2) as scenario:
        scenario.model.will(*numbers(scenario, 3), "Three are read; one is left.")
        ended = await scenario.when("Add them up")
    assert ended.status == "limited"
    assert ended.output.startswith("Three are read; one is left.")
    assert "limit of 4 steps" in ended.output


@pytest.mark.parametrize("fault", ["denied", "rejected", "stop"])
async def test_a_failed_or_stopped_turn_keeps_its_transcript(scenario, fault):
    async def stop(request):
        scenario.app.runner.running[scenario.run_id].run.stop()
        await asyncio.Event().wait()

    scenario.model.will(
        *numbers(scenario, 2), stop if fault == "stop" else ModelError(fault, "No.")
    )
    assert not (await scenario.when("Add them up")).succeeded
    scenario.model.will("7")
    await scenario.when("continue")
    accepted = ["value 0"] if fault == "rejected" else ["value 0", "value 7"]
    assert results(scenario.model.requests[-1]) == accepted
    assert isinstance(scenario.model.requests[-1].history[-1], AssistantMessage)


async def test_results_that_another_model_refuses_do_not_wedge_the_chat(scenario):
    scenario.model.will(*numbers(scenario, 1), "Read.")
    await scenario.when("Read it")
    scenario.model.otherwise = lambda r: ModelError("rejected", "No.") if results(r) else "Hello."
    ended = await scenario.when("Hi")
    assert ended.output.startswith("Hello.")
    assert "saw only their words" in ended.output


async def test_a_repeated_call_is_warned_of_and_then_ends_the_turn(scenario):
    scenario.model.otherwise = calls("read_file", path="missing")
    ended = await scenario.when("Read it")
    assert ["same call" in text for text in results(scenario.model.requests[-1])] == [
        False,
        True,
        True,
    ]
    assert (ended.status, len(scenario.model.requests)) == ("limited", 4)
    assert "kept repeating" in ended.output


async def test_a_short_cycle_of_actions_ends_the_turn(scenario):
    turn = count()
    scenario.model.otherwise = lambda _: calls("bash", command=f"flip {next(turn) % 2}")
    assert (await scenario.when("Go")).status == "limited"
    assert len(scenario.shell.commands) == 6


async def test_a_long_cycle_ends_with_the_first_loop_that_brings_nothing_new(scenario):
    turn = count()
    scenario.model.otherwise = lambda _: calls("bash", command=f"step {next(turn) % 7}")
    assert (await scenario.when("Go")).status == "limited"
    assert len(scenario.shell.commands) == 20


async def test_polling_testing_after_edits_and_waiting_are_no_stalls(scenario):
    ticks = count()

    def poll(request):
        scenario.shell.results["progress"] = f"{next(ticks)}%"
        return calls("bash", command="progress")

    test, wait = calls("bash", command="pytest"), calls("bash", command="sleep 30; check")
    edits = [step for n in range(4) for step in (calls("bash", command=f"edit {n}"), test)]
    scenario.model.will(*[poll] * 12, *edits, *[wait] * 5, "Done.")
    assert (await scenario.when("Go")).output == "Done."
    assert not any("same call" in text for text in results(scenario.model.requests[-1]))


async def test_twins_in_one_response_are_warned_of_but_do_not_end_the_turn(scenario):
    twin = calls("bash", command="true")
    scenario.model.will(calls("bash", twin, twin, twin, command="true"), "Done.")
    assert (await scenario.when("Go")).status == "finished"


async def test_an_answer_beside_a_call_is_the_reply_and_is_remembered_once(scenario):
    scenario.model.will(saying("It is 42.", calls("bash", command="note 42")), "")
    assert (await scenario.when("What is it?")).output == "It is 42."
    assert scenario.then(Remarked) == [Remarked(text="It is 42.")]
    assert scenario.then(TurnRemembered)[0].output == "It is 42."
    scenario.model.will(saying("It is 43.", calls("bash", command="true")), "Saved.")
    await scenario.when("And now?")
    assert scenario.then(TurnRemembered)[0].output == "It is 43.\n\nSaved."


async def test_the_model_can_load_a_manual_of_its_own_set_up_but_a_guests_cannot(scenario):
    scenario.model.will(calls("read_skill", name="tamago"), "Read.", "Hello.")
    await scenario.when("How are you set up?")
    [manual] = results(scenario.model.requests[-1])
    assert all(fact in manual for fact in ("300 steps", "`off`", str(scenario.config), "$TMPDIR"))
    await scenario.when(TurnStarted(input="Hi", guest=True), channel="other")
    assert "- tamago:" not in scenario.model.requests[-1].system
