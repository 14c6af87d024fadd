"""Background jobs, as the model and the user see them."""

import re

from tamago.application.background.jobs import MOST_RUNNING
from tamago.application.ports import Exited
from tamago.domain.background.events import end_stream
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import Lost
from tamago.domain.tools import CallTool, ToolReturned
from tamago.testing import Scenario, calls
from tests.support.cli import Cli
from tests.support.processes import alive, appeared
from tests.support.tools import use


async def start(scenario, command):
    started = await use(scenario, "bash", command=command, background=True)
    return re.match(r"Started job (\S+) in the background\.", started.text)[1]


async def test_jobs_are_listed_with_their_state(scenario):
    tests, server = await start(scenario, "pytest"), await start(scenario, "serve\n  --quiet")
    scenario.clock.advance(minutes=5)
    scenario.shell.finish("pytest", Exited("1 failed", 1))
    lines = f"{server}  running, 5 min  serve --quiet\n{tests}  exit status 1, 5 min  pytest"
    assert (await use(scenario, "job", action="list")).text == lines
    assert (await scenario.when(",jobs")).output == f"```\n{lines}\n```"
    assert (await use(scenario, "job", action="read", id=tests)).text == "1 failed\n[exit status 1]"


async def test_the_user_reads_and_stops_a_job_by_the_end_of_its_id(scenario):
    scenario.shell.results["serve"] = "``` listening"
    job = await start(scenario, "serve")
    read = await scenario.when(f",jobs read {job[-6:]}")
    assert read.output == "````\n``` listening\n[running]\n````"
    assert (await scenario.when(f",jobs stop {job[-6:].upper()}")).output == f"Stopped job {job}."
    assert [each.outcome for each in await scenario.app.jobs.listed("cli")] == ["stopped"]
    assert "There is no job %" in (await scenario.when(",jobs stop %")).output


async def test_jobs_and_output_are_closed_to_other_chats_and_to_guests(scenario):
    job = await start(scenario, "serve")
    for action in ("read", "stop"):
        scenario.model.will(calls("job", action=action, id=job), "No.")
        await scenario.when("go", channel="other")
        assert scenario.then(ToolReturned)[0].text.startswith("There is no job")
    guest = await scenario.when(TurnStarted(input=f",jobs stop {job}", guest=True))
    assert guest.output == "Only an owner can use ,jobs."
    assert scenario.shell.running(job)


async def test_waiting_gives_the_result_or_gives_up_and_leaves_the_job(tmp_path):
    async with Scenario(tmp_path, command_timeout=0.02) as scenario:
        job = await start(scenario, "make")
        gave_up = await use(scenario, "job", action="wait", id=job)
        assert gave_up.text.endswith("[running]\n[It began 0 s ago.]")
        scenario.shell.finish("make", "built")
        waited = await use(scenario, "job", action="wait", id=job)
        assert waited == ToolReturned(text="built\n[exit status 0]")


async def test_a_chat_has_a_limited_number_of_running_jobs(scenario):
    many = [calls("bash", command=f"serve {n}", background=True) for n in range(MOST_RUNNING)]
    scenario.model.will(calls("bash", *many, command="first", background=True), "Done.")
    await scenario.when("go")
    assert len(scenario.shell.commands) == MOST_RUNNING
    assert "Stop one first" in scenario.then(ToolReturned)[-1].text


async def test_a_job_that_began_just_before_a_crash_is_recorded_on_resume(tmp_path, scenario):
    async with Scenario(tmp_path / "before") as before:
        job = await start(before, "serve")
        entries = before.entries
    scenario.given_entries(entries[: [type(e.event) for e in entries].index(CallTool) + 1])
    scenario.shell.started = before.shell.started
    scenario.model.will("It is up.")
    assert (await scenario.when_resumed()).output == "It is up."
    assert [each.id for each in await scenario.app.jobs.listed("cli")] == [job]
    assert scenario.shell.commands == []


async def test_a_job_whose_end_was_cut_out_as_damaged_is_not_listed_as_running(scenario):
    job = await start(scenario, "make")
    await scenario.app.store.publish("cli", Lost(), stream=end_stream(job))
    assert [each.outcome for each in await scenario.app.jobs.listed("cli")] == ["lost"]


async def test_a_server_outlives_its_chat_and_the_timeout_until_the_cli_stops_it(tmp_path):
    async with Scenario(tmp_path, real_shell=True, command_timeout=0.01) as scenario:
        job = await start(scenario, "echo listening; echo $$ > pids; sleep 60")
    await appeared(scenario.workspace / "pids")
    cli = Cli(tmp_path)
    assert [(row["id"], row["outcome"]) for row in cli.json("jobs")] == [(job, "running")]
    assert alive(scenario)
    assert cli.ok("jobs", "stop", job) == f"Stopped job {job}.\n"
    assert not alive(scenario)
