"""A command outlives the Tamago that started it."""

import asyncio
import os
import subprocess
import sys
import time

import psutil
import pytest

from tamago.adapters.commands.environment import COMMAND_ID
from tamago.adapters.commands.folders import LONGEST_SECONDS
from tamago.adapters.commands.processes import end_processes
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario
from tamago.wiring.history import forgetting_runs
from tests.support.cli import Cli
from tests.support.processes import alive, appeared, survivors
from tests.support.tools import use

WAITING = "echo $$ >> pids; echo before; until [ -e go ]; do sleep 0.02; done; echo after"


async def interrupted(folder, command, **settings):
    """Shuts Tamago down during the command, and gives a new one that can resume the run."""
    async with Scenario(folder, real_shell=True, **settings) as first:
        started = first.app.here(TurnStarted(input=f",bash {command}"))
        run = first.app.runner.start(started, "cli").run
        await appeared(first.workspace / "pids")
    second = Scenario(folder, real_shell=True, clock=first.clock)
    second.run_id, second.model.otherwise = run.id, "I see."
    return second


def kept(scenario):
    return sorted((scenario.config / "commands").glob("[!.]*"))


async def test_a_command_survives_a_kill_and_resume_collects_its_result(tmp_path):
    cli = Cli(tmp_path)
    with cli.start("ask", f",bash {WAITING}") as tamago:
        await appeared(cli.workspace / "pids")
        os.killpg(tamago.pid, 9)
    async with Scenario(tmp_path, real_shell=True) as after:
        after.run_id = after.app.runs.unfinished()[0].id
        resumed = asyncio.create_task(after.when_resumed())
        await asyncio.sleep(0.1)
        (cli.workspace / "go").touch()
        assert (await resumed).output == "before\nafter"
        assert [verdict.result for verdict in await after.replayed()] == ["identical"]
    assert len((cli.workspace / "pids").read_text().split()) == 1


async def test_the_timeout_holds_while_tamago_is_down(tmp_path):
    async with await interrupted(tmp_path, WAITING, command_timeout=0.5) as after:
        assert await survivors(after) == []
        await after.when_resumed()
        assert after.then(ToolReturned)[0].text.startswith("before\n[timed out after 0.5 s")


async def test_stop_reaches_a_command_that_an_earlier_process_began(tmp_path):
    async with await interrupted(tmp_path, WAITING) as after:
        run = after.run_id
        assert alive(after)
        assert (await after.when(",stop")).output == f"Stopped run {run}."
        assert not alive(after)
        assert {verdict.result for verdict in await after.replayed()} == {"identical"}


async def test_only_a_lost_supervisor_leaves_the_outcome_unknown(tmp_path):
    async with await interrupted(tmp_path, WAITING) as after:
        psutil.Process(alive(after)[0]).parent().kill()
        assert "Outcome unknown" in (await after.when_resumed()).output
        assert not alive(after)
        assert len((after.workspace / "pids").read_text().split()) == 1


async def test_an_orphan_in_a_session_of_its_own_is_found_without_adoption(scenario):
    """This is how it is found on macOS, where a supervisor cannot adopt orphans."""
    daemon = (
        "import os, time; os.setsid(); (pid := os.fork()) and print(pid) or pid or time.sleep(60)"
    )
    name = f"test-{os.getpid()}"
    with (scenario.workspace / "pids").open("w") as pids:
        subprocess.run([sys.executable, "-ISc", daemon], stdout=pids, env={COMMAND_ID: name})
    assert alive(scenario)
    end_processes(name)
    assert not alive(scenario)


@pytest.mark.parametrize("background", [False, True])
async def test_forget_erases_kept_output_and_ends_a_job(tmp_path, background):
    async with Scenario(tmp_path, real_shell=True) as scenario:
        await use(scenario, "bash", command="seq 9000")
        other = kept(scenario)
        command = WAITING if background else "echo $$ > pids; seq 9000"
        await use(scenario, "bash", command=command, background=background)
        await appeared(scenario.workspace / "pids")
        forgetting_runs(scenario.app, [scenario.run_id]).erase()
        assert (kept(scenario), await scenario.app.jobs.listed(None)) == (other, [])
        assert await survivors(scenario) == []


async def test_only_recent_output_that_the_log_lacks_is_kept(tmp_path):
    async with Scenario(tmp_path, real_shell=True) as scenario:
        for command in ("echo short", "seq 9000", "seq 9001"):
            await use(scenario, "bash", command=command)
        _, old, recent = kept(scenario)
        os.utime(old, (0, time.time() - LONGEST_SECONDS - 1))
    assert kept(scenario) == [recent]


async def test_a_shell_that_is_ended_does_not_go_on_to_its_next_command(tmp_path):
    shells = ": > begun; for n in $(seq 20); do (echo >> begun; sleep 60; echo >> went-on) & done"
    command = f"{shells}; until [ $(wc -l < begun) = 20 ]; do sleep 0.01; done; echo > all; wait"
    with subprocess.Popen(["bash", "-c", command], cwd=tmp_path, start_new_session=True) as shell:
        await appeared(tmp_path / "all")
        await asyncio.to_thread(end_processes, "no id", session=shell.pid)
    assert not (tmp_path / "went-on").exists()
