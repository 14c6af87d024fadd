import asyncio
from dataclasses import replace

import pytest

from tamago.application.history.replay import replay
from tamago.domain.agent.model import AskModel, ModelError
from tamago.domain.agent.stubs import ContextCleared
from tamago.domain.chat.loop import LoopEnded
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunResumed
from tamago.domain.tools import CallTool, ToolReturned
from tamago.testing import Scenario, ScriptedModel, calls
from tests.support.requests import assert_valid


def plan(request):
    assert_valid(request)
    return [
        calls("bash", calls("read_file", path="notes"), calls("bash", command="b"), command="a"),
        ",bash c",
        "All done.",
    ][sum(message.role == "assistant" for message in request.messages)]


async def record(folder, text="do it"):
    model = ScriptedModel(ModelError("temporary", "Busy."), otherwise=plan)
    async with Scenario(folder / "whole", model=model) as whole:
        (whole.workspace / "notes").write_text("some notes")
        await whole.when(text)
        return whole.entries


def upto(entries, kind):
    return entries[: next(n for n, e in enumerate(entries, 1) if isinstance(e.event, kind))]


def begun(entries):
    events = [entry.event for entry in entries if isinstance(entry.event, CallTool)]
    return [event.arguments[-3] for event in events if event.name == "bash"]


async def test_a_crash_at_any_event_loses_no_input_and_repeats_no_command(tmp_path):
    entries = await record(tmp_path)
    for count in range(1, len(entries)):
        past = entries[:count]
        async with Scenario(tmp_path / str(count), model=ScriptedModel(otherwise=plan)) as after:
            after.given_entries(past)
            ended = await after.when_resumed()
            cut_short = isinstance(past[-1].event, CallTool) and past[-1].event.name == "bash"
            assert ended.output.startswith("All done.")
            assert ("Outcome unknown" in ended.output) == cut_short
            assert begun(past) + after.shell.commands == ["a", "b", "c"]
            assert (await replay(after.entries)).result == "identical"
            await after.when("next")
            assert after.model.requests[-1].history[1].text == "do it"


async def test_a_model_that_insists_cannot_repeat_a_command_of_unknown_outcome(tmp_path, scenario):
    scenario.given_entries(upto(await record(tmp_path), CallTool))
    scenario.model.will(calls("bash", command="a"), ",bash a", "I give up.")
    await scenario.when_resumed()
    assert scenario.shell.commands == ["b"]
    assert "Outcome unknown" in scenario.model.requests[1].messages[-1].text


async def test_the_users_own_command_is_not_repeated_either(tmp_path, scenario):
    scenario.given_entries(upto(await record(tmp_path, ",bash deploy"), CallTool))
    scenario.model.will("It may or may not have run.")
    assert "Outcome unknown" in (await scenario.when_resumed()).output
    assert scenario.shell.commands == []


async def test_a_run_is_resumed_three_times_at_most(tmp_path, scenario):
    past = upto(await record(tmp_path), AskModel)
    resumes = [replace(past[0], version=len(past) + n, event=RunResumed()) for n in (1, 2, 3)]
    scenario.given_entries(past + resumes)
    ended = await scenario.when_resumed()
    assert (ended.status, scenario.model.requests) == ("failed", [])
    assert "“do it”" in ended.output


class TooLarge:
    """A log in which one run does not fit into the memory."""

    def __init__(self, log, run):
        self._log, self._run = log, run

    def stream(self, name):
        if name == self._run:
            raise MemoryError
        return self._log.stream(name)

    def __getattr__(self, name):
        return getattr(self._log, name)


async def test_a_run_that_cannot_be_loaded_is_skipped_and_at_last_ended(tmp_path, scenario, caplog):
    scenario.given_entries(upto(await record(tmp_path), CallTool))
    app, large = scenario.app, scenario.run_id
    small = await scenario.given(app.here(TurnStarted(input=",bash small")), channel="other")
    app.store.log = TooLarge(app.log, large)
    for expected in ("running", "running", "running", "failed"):
        await app.chats.recovery.resume_unattended(app.chats.front_of)
        await asyncio.gather(*(each.ended for each in app.runner.running.values()))
        assert (app.runs.find(large).status, app.runs.find(small).status) == (expected, "finished")
    assert caplog.text.count(f"Cannot resume run {large}") == 3
    assert "“do it”: loading it failed 3 times" in app.log.stream(large)[-1].event.output
    assert scenario.shell.commands == ["small"]


async def test_the_next_turn_knows_what_an_abandoned_one_did(tmp_path, scenario):
    past = upto(await record(tmp_path), CallTool)
    resumes = [replace(past[0], version=len(past) + n, event=RunResumed()) for n in (1, 2, 3)]
    scenario.given_entries(past + resumes)
    await scenario.when_resumed()
    scenario.model.will("I was cut off.")
    await scenario.when("what happened?")
    asked, answered = scenario.model.requests[0].history
    assert asked.text == "do it"
    assert "bash: a (outcome unknown)" in asked.note
    assert "could not finish" in answered.text


@pytest.mark.parametrize("kind", [AskModel, ToolReturned])
async def test_stop_ends_a_run_that_has_no_owner_and_runs_none_of_it(tmp_path, scenario, kind):
    scenario.given_entries(upto(await record(tmp_path), kind))
    left = scenario.run_id
    assert (await scenario.when(",stop", channel="other")).output == "Nothing is running."
    assert left in (await scenario.when(",stop")).output
    assert scenario.app.runs.find(left).status == "stopped"
    assert (scenario.model.requests, scenario.shell.commands) == ([], [])


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        (object, lambda e: replace(e, event=e.event.but(version=99)) if e.version == 1 else e),
        (
            object,
            lambda e: replace(e, event=e.event.but(functions=("f",))) if e.version == 1 else e,
        ),
        (CallTool, lambda e: replace(e, event=e.event.but(arguments="{}"))),
        ((CallTool, ToolReturned), lambda e: replace(e, address="elsewhere[1]")),
    ],
)
async def test_a_run_that_no_longer_fits_its_record_is_ended(tmp_path, kind, change):
    past = upto(await record(tmp_path), ToolReturned)
    async with Scenario(tmp_path) as after:
        after.given_entries([change(e) if isinstance(e.event, kind) else e for e in past])
        ended = await after.when_resumed()
    assert (ended.status, ended.abandoned, after.shell.commands) == ("failed", True, [])


async def test_an_answer_is_kept_though_today_the_request_would_differ(tmp_path):
    def reworded(entry):
        old = isinstance(entry.event, AskModel)
        request = old and entry.event.request.but(system="Older wording.")
        return replace(entry, event=AskModel(request=request)) if old else entry

    past = upto(await record(tmp_path), ToolReturned)
    async with Scenario(tmp_path, model=ScriptedModel(otherwise=plan)) as after:
        after.given_entries([reworded(entry) for entry in past])
        assert (await after.when_resumed()).output == "All done."
    assert after.shell.commands == ["b", "c"]


async def test_a_run_resumes_in_its_recorded_workspace(tmp_path, scenario):
    scenario.given_entries(upto(await record(tmp_path), ToolReturned))
    scenario.model.otherwise = plan
    await scenario.when_resumed()
    assert "some notes" in scenario.then(ToolReturned)[1].text


async def test_nobody_resumes_a_live_run_but_anybody_one_left_at_shutdown(tmp_path, scenario):
    asked = asyncio.Event()

    async def hang(request):
        asked.set()
        await asyncio.Event().wait()

    async with Scenario(tmp_path, model=ScriptedModel(hang)) as owner:
        turn = asyncio.create_task(owner.when("hi"))
        await asked.wait()
        assert await scenario.app.runner.resume(owner.run_id) is None
    await asyncio.wait([turn])
    scenario.run_id = owner.run_id
    scenario.model.will("Hello.")
    assert (await scenario.when_resumed()).output == "Hello."
    assert await scenario.app.runner.resume(owner.run_id) is None


async def test_a_crash_at_any_event_of_a_long_turn_with_clearing_changes_nothing(tmp_path):
    def long_plan(request):
        assert_valid(request)
        done = sum(message.role == "assistant" for message in request.messages)
        return calls("bash", command=str(done)) if done < 5 else "All done."

    def opened(name):
        model, limits = (
            ScriptedModel(otherwise=long_plan),
            {"max_loop_iterations": 2, "max_loops": 9},
        )
        scenario = Scenario(tmp_path / name, model=model, context_tokens=5000, **limits)
        scenario.shell.results.update({str(n): f"{n} " + "word " * 700 for n in range(5)})
        return scenario

    async with opened("whole") as whole:
        await whole.when("do it")
        entries = whole.entries
        assert whole.then(ContextCleared)
        assert len(whole.then(LoopEnded)) == 2
    for count in range(1, len(entries)):
        async with opened(str(count)) as after:
            after.given_entries(entries[:count])
            assert (await after.when_resumed()).output.startswith("All done.")
            assert begun(entries[:count]) + after.shell.commands == list("01234")
            assert (await replay(after.entries)).result == "identical"


async def test_a_long_run_that_gets_on_between_crashes_is_never_given_up(tmp_path, scenario):
    past = []
    for entry in (await record(tmp_path))[:-4]:
        past.append(entry)
        if isinstance(entry.event, AskModel):
            past += [replace(entry, address="", event=RunResumed())] * 2
    scenario.given_entries([replace(e, version=n) for n, e in enumerate(past, 1)])
    scenario.model.otherwise = plan
    assert (await scenario.when_resumed()).output == "All done."
