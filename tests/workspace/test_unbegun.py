"""A command whose intent is recorded is run on resume only if it provably never began."""

import asyncio
import os
import shutil

import pytest

from tamago.adapters.commands.folders import CommandFolder
from tamago.adapters.commands.unbegun import UNBEGUN, UnbegunMarks
from tamago.application.ports import ShellCommand
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunForked
from tamago.domain.tools import CallTool
from tamago.restoring import restore
from tamago.testing import Scenario, calls
from tamago.wiring import commands
from tests.support.projects import skill, write

COMMAND = "echo x >> ran; echo done"


async def cut_off(folder):
    """Ends Tamago just after a command's intent is saved. Gives a new one, and the mark's path."""
    async with Scenario(folder, real_shell=True) as first:
        intended = asyncio.Event()

        async def hang(*_):
            intended.set()
            await asyncio.Event().wait()

        first.app.runner.performers[CallTool] = hang
        started = first.app.here(TurnStarted(input=f",bash {COMMAND}"))
        run = first.app.runner.start(started, "cli").run
        await intended.wait()
    second = Scenario(folder, real_shell=True, clock=first.clock)
    second.run_id, second.model.otherwise = run.id, "I see."
    marks = UnbegunMarks(first.config / "commands")
    return second, marks.path(f"{run.id}-{run.entries[-1].version}")


def times_run(scenario):
    ran = scenario.workspace / "ran"
    return len(ran.read_text().split()) if ran.exists() else 0


@pytest.mark.parametrize("folder_made", [False, True])
async def test_a_command_that_never_began_is_run_once(tmp_path, folder_made):
    second, mark = await cut_off(tmp_path)
    if folder_made:
        os.close(CommandFolder(mark.parents[1] / mark.name).create(None, "host", {}))
    async with second as after:
        (after.workspace / "mine").write_text("written while Tamago was down")
        assert (await after.when_resumed()).output == "done"
        assert (times_run(after), mark.exists()) == (1, False)
        assert [verdict.result for verdict in await after.replayed()] == ["identical"]
        await after.when(",undo")
        assert [path.name for path in after.workspace.iterdir()] == ["mine"]


async def test_a_command_under_tamas_name_for_the_tool_gets_a_mark_too(tmp_path):
    async with Scenario(tmp_path, real_shell=True) as scenario:
        perform, marks = scenario.app.runner.performers[CallTool], []

        async def looking(*step):
            marks.extend((scenario.config / "commands" / UNBEGUN).glob("*"))
            return await perform(*step)

        scenario.app.runner.performers[CallTool] = looking
        write(scenario.config, skill("core/kit", "tama_bash"))
        scenario.model.will(calls("read_skill", name="kit"), calls("tama_bash", command="ls"), "Ok")
        await scenario.when("List the files.")
    assert len(marks) == 1


def deleted(mark):
    shutil.rmtree(mark.parents[1])


def rebooted(mark):
    mark.write_text("another-boot " + mark.read_text().partition(" ")[2])


def copied_back(mark):
    shutil.copy2(mark, mark.with_name("copy")).replace(mark)


@pytest.mark.parametrize("doubt", [deleted, rebooted, copied_back])
async def test_without_proof_it_is_not_run(tmp_path, doubt):
    second, mark = await cut_off(tmp_path)
    doubt(mark)
    async with second as after:
        assert "Outcome unknown" in (await after.when_resumed()).output
        assert times_run(after) == 0


async def test_a_restore_ends_the_proof(tmp_path):
    second, mark = await cut_off(tmp_path)
    async with second as after:
        settings = after.app.settings
    await restore(settings, shutil.copy(settings.database, tmp_path / "backup.db"))
    assert not mark.exists()


async def test_a_fork_and_a_stopped_run_do_not_run_it(tmp_path):
    second, _ = await cut_off(tmp_path)
    async with second as after:
        marker = RunForked(origin=after.run_id, at="")
        await after.app.runner.fork(after.entries, marker, "fork").ended
        await after.when(",stop")
        assert (times_run(after), after.app.runs.unfinished()) == (0, [])


async def test_a_supervisor_that_is_still_starting_is_waited_for(tmp_path):
    second, mark = await cut_off(tmp_path)
    async with second as after:
        earlier = commands.shell(after.app, after.app.confining)
        earlier.announce(mark.name)
        await earlier.start(ShellCommand(mark.name, COMMAND, str(after.workspace)))
        assert not await commands.shell(after.app, after.app.confining).reclaim(mark.name)
        assert (await after.when_resumed()).output == "done"
        await earlier.wait(mark.name)
        assert times_run(after) == 1


async def test_a_supervisor_that_finds_its_mark_taken_starts_nothing(tmp_path):
    second, mark = await cut_off(tmp_path)
    async with second as after:
        late = commands.shell(after.app, after.app.confining)
        assert await late.reclaim(mark.name)
        mark.unlink()
        await late.start(ShellCommand(mark.name, COMMAND, str(after.workspace)))
        assert (await late.wait(mark.name)).interruption == "lost"
        assert times_run(after) == 0
