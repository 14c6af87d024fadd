"""The model hands a task to a background run, and the user goes on chatting."""

import asyncio
import json

import pytest

from tamago.application.background.delegating import MOST_TASKS, delegated_by
from tamago.application.background.waking import Waking
from tamago.cli.history.exporting import export_runs
from tamago.domain.agent.setup import SetupRead, Window, for_window
from tamago.domain.background.delegation import DelegatedTaskStarted
from tamago.domain.chat.events import MessageReceived, MessagesTaken
from tamago.domain.messages import Usage
from tamago.domain.tools import CallTool, ToolReturned
from tamago.testing import Scenario, ScriptedModel, calls
from tamago.wiring.delegation import tasks
from tamago.wiring.history import forgetting_runs, forks
from tests.chat.conftest import rig  # noqa: F401
from tests.support.audiences import Person
from tests.support.processes import until
from tests.support.tools import use


def in_task(request):
    return any("in the background without" in getattr(m, "note", "") for m in request.messages)


def plan(request):
    """A turn hands `audit` over, and the task runs one command."""
    said = "".join(message.content for message in request.messages if message.role == "user")
    acted = any(message.role == "assistant" for message in request.messages)
    if in_task(request):
        return "Two errors." if acted else calls("bash", command="count")
    if "<background-job>" in said:
        return "It found two errors." if "Two errors." in said else "It is over."
    if "build" in said:
        return "Started." if acted else calls("bash", command="make", background=True)
    if "books" in said:
        return "Started." if acted else calls("delegate", task="audit")
    return "Hello."


async def serve_until_quiet(app):
    await app.chats.recovery.resume_unattended(app.chats.front_of)
    for _ in range(3):
        await until(lambda: not app.runner.running)
        await Waking(app.jobs, app.chats).unattended()
        await tasks(app).unattended()
    await until(lambda: not app.runner.running)


def workflows(app):
    return [row.workflow for row in reversed(app.runs.latest())]


async def handed_over(scenario, **options):
    scenario.model.otherwise = plan
    await scenario.when("check the books", **options)
    (job,) = await scenario.app.jobs.listed(None)
    return job


async def test_a_task_asks_in_its_chat_holds_nothing_up_and_wakes_it_once(rig):  # noqa: F811
    await rig.restart(approval="ask")
    rig.model.otherwise, app = plan, rig.app
    await rig.say("check the books")
    await rig.until(lambda: "Started." in rig.texts())
    await tasks(app).in_open_chat(rig.gateway, rig.channel, can_ask=True)
    await rig.until(lambda: any("background task “audit”" in text for text in rig.texts()))
    question = rig.texts()[-1]
    await rig.say("hi")
    await rig.until(lambda: "Hello." in rig.texts())
    await rig.say(",stop")
    await rig.until(lambda: "Nothing is running." in rig.texts())
    (item,) = app.chats.outbox.questions_in(rig.channel)
    await app.chats.questions.answer(item, "once")
    await rig.until(lambda: not app.runs.unfinished())
    for _ in range(2):
        await Waking(app.jobs, app.chats).in_open_chat(rig.gateway, rig.channel)
    await rig.settled()
    assert rig.texts()[rig.texts().index(question) + 1 :] == [
        *("Hello.", "Nothing is running.", "It found two errors."),
    ]
    assert rig.shell.commands == ["count"]
    first = next(filter(in_task, rig.model.requests))
    assert (first.history, first.messages[-1].text) == ((), "audit")
    assert not {"delegate", "schedule"} & {tool.name for tool in first.tools}
    assert "count" not in repr(rig.model.requests[-1].history)


@pytest.mark.parametrize(("text", "command"), [("check the books", "count"), ("build", "make")])
async def test_a_crash_at_any_event_starts_a_job_once_and_wakes_the_chat_once(
    tmp_path, text, command
):
    async with Scenario(tmp_path / "whole", model=ScriptedModel(otherwise=plan)) as whole:
        await whole.when(text)
        if command == "make":
            whole.shell.finish("make")
        await serve_until_quiet(whole.app)
        entries, expected = whole.app.log.at(range(1, 999)), workflows(whole.app)
    woken = next(n for n, e in enumerate(entries) if isinstance(e.event, MessagesTaken))
    for count in range(1, woken + 3):
        if isinstance(entries[count].event, DelegatedTaskStarted | MessageReceived | MessagesTaken):
            continue  # It is in one commit with the event before it.
        past = entries[:count]
        begun = any(isinstance(e.event, CallTool) and e.event.name == "bash" for e in past)
        async with Scenario(tmp_path / str(count), model=ScriptedModel(otherwise=plan)) as after:
            after.given_entries(past)
            if begun:
                # The command's supervisor has outlived the crash, and holds its result.
                vars(after.shell).update(vars(whole.shell), commands=[])
            await serve_until_quiet(after.app)
            if command == "make" and not begun:
                after.shell.finish("make")
                await serve_until_quiet(after.app)
            assert after.shell.commands == ([] if begun else [command]), count
            assert workflows(after.app) == expected, count
            assert {verdict.result for verdict in await after.replayed()} == {"identical"}


async def test_a_task_has_no_yes_of_the_conversation_and_its_question_waits_for_a_chat(tmp_path):
    async with Scenario(tmp_path, approval="ask") as scenario:
        scenario.model.will(calls("bash", command="ls"), "Listed.")
        await scenario.when("list", audience=Person("conversation"))
        await handed_over(scenario)
        await serve_until_quiet(scenario.app)
        assert scenario.shell.commands == ["ls"]
        assert scenario.app.runs.find("last").status == "parked"


async def test_tasks_cannot_multiply(scenario):
    await handed_over(scenario)
    origin = scenario.entries
    scenario.model.otherwise = lambda request: (
        "No." if len(request.messages) > 2 else calls("delegate", task="more")
    )
    await serve_until_quiet(scenario.app)
    assert workflows(scenario.app) == ["turn", "delegated", "chat"]
    await (await forks(scenario.app).fork(origin, "1"))(Person()).ended
    assert workflows(scenario.app).count("delegated") == 1
    results = [await use(scenario, "delegate", task=f"{n}") for n in range(MOST_TASKS + 1)]
    assert [each.ok for each in results] == [True] * MOST_TASKS + [False]


async def test_another_process_reads_and_stops_a_task(tmp_path, scenario):
    job = await handed_over(scenario)
    scenario.model.will(calls("bash", command="count"), lambda _: asyncio.Event().wait())
    await tasks(scenario.app).unattended()
    await until(lambda: not scenario.model.replies)
    async with Scenario(tmp_path) as other:
        assert (await other.app.jobs.status(job)).endswith("bash: count\n[running]")
        assert (await other.app.jobs.stop(job)).outcome == "stopped"
    await tasks(scenario.app).unattended()
    await serve_until_quiet(scenario.app)
    assert [row.status for row in scenario.app.runs.latest()] == ["stopped", "finished"]


async def test_a_turn_that_waits_for_a_task_runs_it_and_is_not_woken_too(scenario):
    job = await handed_over(scenario)
    scenario.model.will(calls("job", action="wait", id=job.id))
    await scenario.when("and?")
    assert "Two errors." in scenario.then(ToolReturned)[0].text
    assert scenario.app.chats.inbox.waiting() == []


async def test_a_task_stops_at_the_budget(tmp_path):
    async with Scenario(tmp_path, daily_budget_usd=1) as scenario:
        job = await handed_over(scenario)
        scenario.model.will(calls("bash", command="count").but(usage=Usage(input=1_000_000)))
        ending = await scenario.app.jobs.wait(job)
    assert ending.outcome == "failed"
    assert "budget is used up" in ending.report


@pytest.mark.parametrize("rig", ["toy"], indirect=True)
async def test_removing_a_person_ends_their_tasks_and_jobs(rig):  # noqa: F811
    rig.model.otherwise = plan
    await rig.exchange(",allow other trusted")
    await rig.exchange("build", user="other")
    rig.model.otherwise = lambda r: asyncio.Event().wait() if in_task(r) else plan(r)
    await rig.say("check the books", user="other")
    await rig.until(lambda: in_task(rig.model.requests[-1]))
    await rig.exchange(",remove other")
    assert [job.outcome for job in await rig.app.jobs.listed(None)] == ["stopped"] * 2
    assert rig.texts("other") == ["Started."] * 2


async def test_a_task_is_exported_and_forgotten_with_its_origin(scenario, tmp_path):
    await handed_over(scenario)
    app = scenario.app
    await serve_until_quiet(app)
    (task,) = delegated_by(app.log, scenario.entries)
    await export_runs(app, [scenario.run_id], None, tmp_path / "out.jsonl", test=False, force=False)
    assert json.dumps(task) in (tmp_path / "out.jsonl").read_text()
    forgetting_runs(app, [scenario.run_id]).erase()
    left = repr(app.log.at(range(1, app.log.head() + 1)))
    assert not [word for word in ("audit", "errors") if word in left]


async def test_a_model_that_repeats_its_handover_starts_one_task_and_is_stopped(scenario):
    scenario.model.otherwise = calls("delegate", task="count the books")
    assert (await scenario.when("go")).status == "limited"
    assert len(delegated_by(scenario.app.log, scenario.entries)) == 1


async def test_a_small_window_goes_without_delegation_and_the_built_in_skill(scenario):
    scenario.model.will("Hello.")
    await scenario.when("hi")
    setup = scenario.then(SetupRead)[0].setup
    small, large = (for_window(setup, Window(model="m", tokens=n)) for n in (8192, 16_384))
    assert {tool.name for tool in large.tools} - {tool.name for tool in small.tools} == {
        "delegate",
        "read_skill",
        "reopen",
    }
    assert not any(skill.builtin for skill in small.skills)
