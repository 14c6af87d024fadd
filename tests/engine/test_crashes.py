"""A crash or a bug is never silent."""

import pytest

from tamago.application.chat.commands import ChatCommand
from tamago.application.history.replay import replay
from tamago.domain.agent.setup import ReadSetup
from tamago.domain.chat.commands import CommandAnswered, RunCommand
from tamago.testing import Scenario


@pytest.mark.parametrize("line", [",remember I like tea", ",new", ",undo", ",model default"])
async def test_a_crash_inside_a_command_is_told_after_the_resume(scenario, tmp_path, line):
    async with Scenario(tmp_path / "before") as before:
        await before.when(line)
        kinds = [type(entry.event) for entry in before.entries]
        scenario.given_entries(before.entries[: kinds.index(RunCommand) + 1])
    ended = await scenario.when_resumed()
    assert ended.status == "failed"
    assert f"interrupted during `{line.split()[0]}`" in ended.output
    assert scenario.then(CommandAnswered) == []


async def test_a_performers_bug_is_logged_redacted_and_placed_by_replay(scenario, caplog):
    async def broken(argument, run):
        raise IndexError("-".join(["no", "hunter2hunter2"]))

    scenario.app.redactor.learn(["no-hunter2hunter2"])
    scenario.app.commands.add(ChatCommand("broken", "Fail", broken))
    await scenario.when(",broken")
    [logged] = caplog.records
    assert logged.levelname == "ERROR"
    assert "Traceback" in caplog.text
    assert "no-hunter2hunter2" not in caplog.text
    [bug] = (await replay(scenario.entries)).bugs
    assert f"engine/test_crashes.py, line {broken.__code__.co_firstlineno + 1}, in broken" in bug
    assert "no-hunter2hunter2" not in bug


async def test_a_workflows_bug_is_logged_and_placed_by_replay(scenario, caplog):
    async def wrong_result(effect, run, address):
        return CommandAnswered(text="This is no setup.")

    scenario.app.runner.performers[ReadSetup] = wrong_result
    assert "Tamago has a bug" in (await scenario.when("Hello")).output
    assert [record.levelname for record in caplog.records] == ["ERROR"]
    assert "chat/turn.py" in caplog.text
    [bug] = (await replay(scenario.entries)).bugs
    assert "the workflow raised AttributeError" in bug
    assert ", line " in bug
