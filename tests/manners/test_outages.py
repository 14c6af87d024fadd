"""A model that is down makes a chat's turns late, and loses none."""

from tamago.domain.agent.model import ModelError
from tamago.domain.agent.outages import WaitOutOutage
from tamago.domain.chat.turn import TurnStarted
from tamago.testing import Scenario, calls
from tests.terminal.chats import open_chat, say

DOWN = ModelError("temporary", "Server error 503.")


def echo(request):
    return f"Re: {request.messages[-1].text}"


async def test_turns_wait_in_order_through_restarts_and_the_user_is_told_once(home):
    home.model.otherwise = DOWN
    await home.say("first", seconds=1800)
    await home.say("second")
    for _ in range(5):
        await home.restart()
    await home.say("/status", seconds=2)
    home.model.otherwise = echo
    await home.wait(610)
    notice, status, *replies = home.texts()
    assert ("6 hours" in notice, "503" in notice, "Model" in status) == (True, True, True)
    assert replies == ["Re: first", "Re: second"]
    assert "503" not in home.prompt


async def test_stop_ends_the_wait(home):
    home.model.otherwise = DOWN
    await home.say("first", seconds=60)
    await home.say("/stop", seconds=2)
    assert (home.texts()[1:], home.app.runs.unfinished()) == (["Stopped."], [])


async def test_the_wait_has_an_end_and_its_error_is_not_remembered(home):
    home.model.otherwise = DOWN
    await home.say("first", seconds=6 * 3600 + 60)
    assert "given up" in home.texts()[-1]
    assert len(home.model.requests) < 64
    assert home.app.log.head() < 280
    home.model.otherwise = echo
    await home.say("again")
    assert ("first" in home.prompt, "503" in home.prompt) == (True, False)


async def test_a_task_is_only_late_and_a_reminder_does_not_wait_behind_it(home):
    tea = calls("schedule", action="remind", text="Tea", when="in 2m")
    home.model.will(calls("schedule", tea, action="task", text="Sum up", when="in 1m"), "Set.")
    home.model.otherwise = DOWN
    await home.say("Later", seconds=180)
    home.model.otherwise = echo
    await home.wait(60)
    assert home.texts()[2:] == ["Reminder: Tea", "Re: Sum up"]


async def test_every_model_is_tried_again_and_no_wait_mends_a_lack_of_credit(home):
    await home.restart(llm_fallback=("openai:spare",), max_retries=0)
    broke = ModelError("unavailable", "Out of credit.")
    home.model.will(DOWN, broke, lambda request: request.model.name, broke, broke)
    await home.say("first", seconds=20)
    await home.say("second")
    assert home.texts()[1:] == [home.app.settings.llm_model, "Out of credit.\nOut of credit."]


async def test_a_terminal_waits_where_a_pipe_and_a_single_turn_fail(scenario, capsys):
    scenario.model.will(*[DOWN] * 10, "Back.")
    assert (await scenario.when("one")).status == "failed"
    await say(piped := await open_chat(scenario, piped=True), "two")
    await say(chat := await open_chat(scenario, channel="other"), "three")
    out, err = capsys.readouterr()
    assert (piped.failed, chat.failed, out, err.count("keep trying")) == (True, False, "Back.\n", 1)


async def test_a_waiting_turn_is_listed_as_such(home):
    home.model.otherwise = DOWN
    await home.say("first", seconds=60)
    assert [run.status for run in home.app.runs.unfinished()] == ["waiting"]
    home.model.otherwise = echo
    await home.wait(30)
    assert [run.status for run in home.app.runs.latest()] == ["finished"]


async def test_a_pipe_tries_a_terminals_waiting_turn_once_and_leaves_it(tmp_path, scenario, capsys):
    async with Scenario(tmp_path / "before") as before:
        before.model.will(*[DOWN] * 4, "Never recorded.")
        await before.when(TurnStarted(input="one", patient=True))
        entries = before.entries
    scenario.given_entries(entries[: [type(e.event) for e in entries].index(WaitOutOutage) + 1])
    scenario.model.will(DOWN, DOWN, DOWN, DOWN, DOWN, "Back.")
    for _ in range(5):
        await say(await open_chat(scenario, piped=True))
        assert [run.status for run in scenario.app.runs.unfinished()] == ["waiting"]
    await say(await open_chat(scenario, piped=True))
    out, err = capsys.readouterr()
    assert (out, err.count("The model is still down.")) == ("Back.\n", 5)
    assert {verdict.result for verdict in await scenario.replayed()} == {"identical"}
