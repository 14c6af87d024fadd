"""Remarks, progress and silence, and commands that answer during a run."""

import re

import pytest

from tamago.adapters.fronts.terminal.audience import TerminalAudience, follow
from tamago.adapters.fronts.terminal.screen import Screen
from tamago.domain.chat.silence import spoken
from tamago.domain.chat.turn import TurnStarted
from tamago.testing import calls
from tests.manners.conftest import GROUP, saying
from tests.terminal.chats import busy_chat

SAVE = calls("bash", command="save")


def slowly(home, reply, seconds):
    async def answer(request):
        await home.clock.sleep(seconds)
        return reply

    return answer


async def watch(home):
    home.model.will(calls("schedule", action="task", text="Check", when="every 30m"), "Set.")
    await home.say("Tell me only if the price changes")
    home.telegram.messages.clear()
    home.telegram.calls.clear()


@pytest.mark.parametrize(("last", "more"), [("", []), ("It is  42.\n", []), ("Saved.", ["Saved."])])
async def test_an_answer_beside_a_call_arrives_once_and_before_the_reply(home, last, more):
    home.model.will(saying("It is 42.", SAVE), slowly(home, last, 60))
    await home.say("What is it?")
    assert home.texts() == ["It is 42."]
    home.model.will(last)
    await home.restart()
    await home.wait(5)
    assert home.texts() == ["It is 42.", *more]
    assert home.app.chats.outbox.due() == home.app.runs.unfinished() == []


async def test_each_loop_ends_in_a_line_that_does_not_notify(home):
    await home.restart(max_loop_iterations=2, max_loops=3)
    home.model.will(*(calls("bash", command=f"step {n}") for n in range(2)), "Done.")
    await home.say("Go")
    assert home.texts() == ["Still working: 2 steps so far. Latest: bash: step 1", "Done."]
    assert [m.fields.get("disable_notification") for m in home.telegram.messages.values()] == [
        True,
        None,
    ]


class Streaming(Screen):
    streams, shown = True, ""

    def stream(self, piece):
        self.shown += piece

    markdown = remark = stream


async def test_a_terminal_shows_a_remark_once_and_a_pipe_gets_the_result(scenario, capsys):
    for screen in (Screen(), terminal := Streaming()):
        scenario.model.will(saying("One moment.", SAVE), saying("42.", SAVE), "42.")
        started = scenario.app.here(TurnStarted(input="?"))
        await follow(scenario.app.runner.start(started, "cli", TerminalAudience(screen)))
    out, err = capsys.readouterr()
    assert (out, err.count("One moment."), terminal.shown) == ("42.\n", 1, "One moment.42.")


async def test_a_watcher_keeps_quiet_speaks_once_and_ends_itself(home):
    await watch(home)
    for n in range(16):
        look = saying("Let me look.", calls("bash", command=f"look {n}"))
        home.model.will(look, slowly(home, ["NO_REPLY", "", "`no_reply`."][n % 3], 4))
    await home.wait(16 * 1800 + 60)
    assert home.telegram.calls == []
    assert re.findall(r"look (\d+)", str(home.model.requests[-2].history)) == ["13", "14"]
    home.model.will(saying("It fell to 9.", calls("schedule", action="cancel")), "NO_REPLY")
    await home.wait(5 * 1800)
    assert [text[:22] for text in home.texts()] == ["It fell to 9.", "Cancelled the schedule"]
    home.model.will("Nine.")
    await home.say("To what?")
    assert "only if the price changes" in home.prompt
    assert "It fell to 9." in home.prompt
    assert "look" not in home.prompt


async def test_jobs_that_speak_take_no_place_from_peoples_turns(home):
    home.model.will(calls("schedule", action="remind", text="Drink", when="every 1m"), "Set.", "Ok")
    await home.say("My code is 4711")
    await home.wait(35 * 60)
    await home.say("And?")
    history = [message.text for message in home.model.requests[-1].history]
    assert ("My code is 4711" in history, history.count("Reminder: Drink")) == (True, 5)


async def test_a_job_can_neither_make_schedules_nor_cancel_others(home):
    await watch(home)
    other = calls("schedule", action="cancel", text="uuu")
    home.model.will(calls("schedule", other, action="task", text="More", when="in 1m"), "")
    await home.wait(1800)
    assert home.prompt.count("can only cancel its own") == 2


async def test_a_repeated_call_makes_one_schedule(home):
    def remind(when):
        return calls("schedule", action="remind", text="Tea", when=when)

    later = slowly(home, remind("in 20m"), 90)
    home.model.will(remind("in 20m"), later, remind("in 40m"), "Set.")
    await home.say("Remind me", seconds=3600)
    assert home.texts().count("Reminder: Tea") == 2


async def test_the_model_knows_when_it_is_not_addressed_and_may_keep_out(home):
    home.model.will("Hello.", slowly(home, "NO_REPLY", 4))
    mention = [{"type": "mention", "offset": 0, "length": 11}]
    await home.say("@tamago_bot hi", chat=GROUP, entities=mention)
    assert "not addressed" not in home.prompt
    home.telegram.calls.clear()
    await home.say("Lunch, anyone?", chat=GROUP, seconds=20)
    assert "not addressed to you" in home.prompt
    assert (home.texts(GROUP), home.telegram.calls) == (["Hello."], [])


async def test_a_background_jobs_end_may_pass_in_silence(home):
    home.model.will(calls("bash", command="build", background=True), "Begun.", "NO_REPLY")
    await home.say("Build it")
    home.shell.finish("build")
    await home.wait(10)
    assert (home.texts(), len(home.model.requests)) == (["Begun."], 3)


def test_words_beside_the_mark_are_still_said():
    assert spoken("It is down.\r\n\r\nNO_REPLY\r\n") == "It is down."
    assert spoken("Answer NO_REPLY to keep quiet.") == "Answer NO_REPLY to keep quiet."


async def test_commands_that_read_answer_during_a_run_and_the_others_wait(home):
    home.model.will(slowly(home, "Done.", 600))
    await home.say("Work")
    reading = ["status", "help", "usage", "trace", "jobs", "facts", "schedules", "search x"]
    for count, command in enumerate([*reading, "diff", "grants", "model", "users"], 1):
        await home.say(f"/{command}", seconds=2)
        assert len(home.texts()) == count, command
    await home.say("/new", seconds=2)
    assert len(home.texts()) == count
    await home.wait(600)
    assert home.texts()[-2:] == ["Done.", "Started a new conversation."]


async def test_they_answer_in_the_terminal_too(scenario, capsys):
    chat, slow = await busy_chat(scenario, "Done.")
    await chat.typed(",status")
    await chat.until(lambda: "Workspace" in capsys.readouterr().out)
    slow.go.set()
    await chat.until(lambda: not chat.busy)
    assert capsys.readouterr().out == "Done.\n"


async def test_a_stalled_turns_last_word_is_formatted_and_names_its_reminder_once(home):
    tea = calls("schedule", action="remind", text="Tea", when="in 3h")
    home.model.will(tea, tea, tea, "It is **set**.")
    await home.say("Remind me")
    [reply] = home.texts()
    assert reply.startswith("It is set.")
    assert reply.count("remind: Tea") == 1
