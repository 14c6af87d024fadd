"""Lines typed during a run: each is kept from Enter on, and answered once."""

import os
import shutil
import signal

import pytest

from tamago.adapters.store.backups import back_up
from tamago.application.engine.runner import MAX_INPUT, NOBODY
from tamago.cli.chatting import ask_once
from tamago.cli.resuming import resume_runs
from tamago.domain.chat.events import MessageReceived, MessagesTaken
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.history.describing import said
from tamago.domain.redaction import MARKER
from tamago.testing import Scenario, calls
from tamago.wiring.history import forgetting_channel, forgetting_runs, forks
from tests.support.cli import Cli
from tests.support.model_server import KEY, ModelServer
from tests.terminal.chats import Slow, at_terminal, busy_chat, open_chat, say


def stored(config):
    return b"".join(path.read_bytes() for path in config.glob("tamago.db*"))


@pytest.mark.parametrize("death", ["SIGKILL", "SIGHUP", "closing"])
def test_what_was_typed_during_a_run_is_answered_once_and_in_order_after_a_death(tmp_path, death):
    def held(request):
        (cli.workspace / "asked").write_text("")
        model.closing.wait()

    typed = [f"second {KEY}", ",bash echo ran >> lines", "third"]
    with ModelServer(held, otherwise=lambda request: f"Re: {request.user}") as model:
        cli = Cli(tmp_path, **model.env)
        os.mkfifo(cli.workspace / "asked")
        with at_terminal(cli) as terminal:
            terminal.read_until(">")
            terminal.press("first\r")
            (cli.workspace / "asked").read_text()
            terminal.press("".join(f"{line}\r" for line in [*typed, ",answer"]))
            # Lines are handled in order. The status would not do: only its changes are drawn.
            terminal.read_until("No agent is waiting")
            if death == "closing":
                terminal.close()
            else:
                terminal.process.send_signal(signal.Signals[death])
            terminal.process.wait()
        with at_terminal(cli) as terminal:
            terminal.read_until("Re: third")
            terminal.press("\x04")
            assert terminal.process.wait() == 0
        assert cli.ok("chat") == cli.ok("resume") == ""
    asked = [request.user for request in model.requests]
    assert asked == ["first", "first", f"second {MARKER}", "third"]
    assert (cli.workspace / "lines").read_text() == "ran\n"
    assert [run["status"] for run in cli.json("runs")] == ["finished"] * 4
    assert cli.ok("replay", "--all").endswith("4 runs replayed, 0 diverged\n")
    assert KEY.encode() not in stored(cli.config)


async def left_waiting(folder, *lines, **settings):
    """A chat is cut off during its first turn, with these lines typed."""
    async with Scenario(folder, **settings) as scenario:
        chat, _ = await busy_chat(scenario, "Never.")
        for line in lines:
            await chat.typed(line)


async def waiting(scenario):
    return [message.text for _, message in await scenario.app.chats.recovery.unanswered()]


async def test_a_crash_after_any_commit_leaves_each_line_to_be_heard_once(tmp_path):
    def reply(request):
        return calls("bash", command="ls") if request.messages[-1].text == "first" else "Done."

    async with Scenario(tmp_path / "whole") as whole:
        chat, slow = await busy_chat(whole, calls("bash", command="ls"))
        whole.model.otherwise = reply
        for line in ("second", ",bash make", "third"):
            await chat.typed(line)
        typed = whole.app.log.head()
        slow.go.set()
        await say(chat)
        entries = whole.app.log.at(range(1, whole.app.log.head() + 1))
    # A receipt is committed with the events on either side of it.
    receipts = [n for n, entry in enumerate(entries) if isinstance(entry.event, MessagesTaken)]
    within = {n + side for n in receipts for side in (0, 1)}
    for cut in set(range(typed, len(entries) + 1)) - within:
        async with Scenario(tmp_path / str(cut), clock=whole.clock) as scenario:
            scenario.given_entries(entries[:cut])
            scenario.model.otherwise = reply
            await say(await open_chat(scenario))
            tape = [said(entry.event) for entry in scenario.app.tapes.scan("cli")]
            lines = ["first", "second", ",bash make", "third"]
            assert [text for text in tape if text in lines] == lines
            assert {verdict.result for verdict in await scenario.replayed()} == {"identical"}


async def test_a_live_chats_lines_go_to_no_other(scenario):
    chat, slow = await busy_chat(scenario, "One.", "Two.")
    await chat.typed("second")
    assert await waiting(scenario) == []
    slow.go.set()
    await say(chat)
    assert [run.title for run in scenario.app.runs.latest()] == ["second", "first"]


async def test_a_line_waits_for_its_own_channel(tmp_path):
    await left_waiting(tmp_path, "second")
    async with Scenario(tmp_path) as scenario:
        await say(await open_chat(scenario, channel="work"))
        assert await waiting(scenario) == ["second"]


async def test_resume_answers_a_line_with_the_workspace_and_approval_it_was_typed_under(
    tmp_path, capsys
):
    await left_waiting(tmp_path, "second", approval="ask")
    async with Scenario(tmp_path, workspace=tmp_path, approval="off") as scenario:
        scenario.model.will("One.", "Two.")
        assert await resume_runs(scenario.app, None) == 0
        (started,) = await scenario.app.starts(scenario.app.runs.find("last"))
    assert capsys.readouterr().out == "One.\nTwo.\n"
    assert (started.workspace, started.approval) == (str(tmp_path / "workspace"), "ask")


async def test_ask_mentions_a_waiting_line_and_stop_drops_it(tmp_path, capsys):
    await left_waiting(tmp_path, ",bash make")
    async with Scenario(tmp_path) as scenario:
        await ask_once(scenario.app, ",status", "cli", yes=False)
        assert "Unanswered: “,bash make”" in capsys.readouterr().err
        await ask_once(scenario.app, ",stop", "cli", yes=False)
        assert "Not run: `,bash make`" in capsys.readouterr().out
        assert await waiting(scenario) == []
        assert scenario.shell.commands == []


async def test_stop_from_any_front_drops_the_lines_of_its_channel_with_their_run(tmp_path):
    await left_waiting(tmp_path, ",bash make")
    async with Scenario(tmp_path) as scenario:
        await scenario.when(",stop", channel="work")
        await scenario.when(TurnStarted(input=",stop", guest=True))
        assert await waiting(scenario) == [",bash make"]
        await scenario.when(",stop")
        assert await scenario.app.chats.recovery.ownerless() == await waiting(scenario) == []


async def test_looking_for_ownerless_runs_takes_no_lock_that_a_resume_needs(tmp_path):
    await left_waiting(tmp_path, "next")
    async with Scenario(tmp_path) as scenario:
        shutil.rmtree(locks := scenario.config / "locks")
        assert len(await scenario.app.chats.recovery.ownerless()) == 1
        assert not locks.exists()


async def test_doctor_names_the_lines_that_wait(tmp_path):
    await left_waiting(tmp_path, ",bash make")
    with ModelServer() as model:
        assert "cli  ,bash make" in Cli(tmp_path, **model.env).ok("doctor")


async def test_quitting_stops_the_run_drops_commands_and_keeps_messages(tmp_path):
    async with Scenario(tmp_path) as scenario:
        chat, _ = await busy_chat(scenario, "Never.")
        for line in ("second", ",bash make", ",quit"):
            await chat.typed(line)
        await chat.leave(stop=True)
    async with Scenario(tmp_path) as scenario:
        assert [run.status for run in scenario.app.runs.latest()] == ["stopped"]
        assert await waiting(scenario) == ["second"]


async def test_a_line_too_long_for_any_run_is_refused_and_not_kept(scenario, capsys):
    await say(await open_chat(scenario), "x" * (MAX_INPUT + 1))
    assert "longer than the limit" in capsys.readouterr().err
    assert scenario.app.log.head() == 0


def typed_in(scenario):
    log = scenario.app.log
    return [e.event.message.text for e in log.between(0, log.head(), [MessageReceived])]


async def test_forgetting_a_run_erases_the_lines_that_it_took_and_no_others(scenario):
    chat, slow = await busy_chat(scenario, calls("bash", command="ls"), "Both done.")
    slow.go.set()
    await say(chat, "my pin is zq4711", ",status")
    forgetting_runs(scenario.app, [scenario.app.runs.latest()[-1].id]).erase()
    assert typed_in(scenario) == [",status"]
    assert b"zq4711" not in stored(scenario.config)


async def test_forgetting_a_channel_erases_what_waits_there(tmp_path):
    await left_waiting(tmp_path, "my pin is zq4711")
    async with Scenario(tmp_path) as scenario:
        forgetting_channel(scenario.app, "cli").erase()
        assert await waiting(scenario) == []
        assert b"zq4711" not in stored(scenario.config)


async def test_a_line_is_not_answered_again_when_forget_erases_the_step_that_heard_it(tmp_path):
    async with Scenario(tmp_path) as scenario:
        await scenario.when(",status", channel="other")
        chat, slow = await busy_chat(scenario, calls("bash", command="ls"), "Both done.")
        slow.go.set()
        await say(chat, f"look at {scenario.run_id}")
    async with Scenario(tmp_path) as later:
        forgetting = forgetting_runs(later.app, [scenario.run_id])
        assert forgetting.quoting
        forgetting.erase()
        assert await waiting(later) == []


async def test_forgetting_a_retry_leaves_the_line_of_its_origin(scenario):
    await say(await open_chat(scenario), ",status")
    origin = scenario.app.log.stream(scenario.app.runs.find("last").id)
    again = (await forks(scenario.app).retry(origin))(NOBODY)
    await again.ended
    forgetting_runs(scenario.app, [again.run.id]).erase()
    assert typed_in(scenario) == [",status"]


async def test_a_line_that_waited_in_a_backup_is_not_run_again_after_a_restore(tmp_path):
    await left_waiting(tmp_path, ",bash pay")
    cli = Cli(tmp_path)
    back_up(cli.config / "tamago.db", tmp_path / "backup")
    async with Scenario(tmp_path) as scenario:
        scenario.model.will("One.")
        await resume_runs(scenario.app, None)
        assert scenario.shell.commands == ["pay"]
    assert ",bash pay" in cli("restore", tmp_path / "backup").stderr
    async with Scenario(tmp_path) as restored:
        assert await waiting(restored) == []


@pytest.mark.parametrize("differs", ["workspace", "approval"])
async def test_a_message_joins_no_run_that_has_another_workspace_or_approval_mode(
    tmp_path, differs
):
    await left_waiting(tmp_path, approval="off")
    other = {"workspace": tmp_path, "approval": "ask"}[differs]
    async with Scenario(tmp_path, **{"approval": "off", differs: other}) as scenario:
        slow = Slow(calls("bash", command="ls"))
        scenario.model.will(slow, "One.", "Two.")
        chat = await open_chat(scenario)
        await chat.typed("empty this folder")
        slow.go.set()
        await say(chat)
        (started,) = await scenario.app.starts(scenario.app.runs.find("last"))
    assert (started.input, getattr(started, differs)) == ("empty this folder", str(other))


async def test_a_pipe_leaves_the_lines_that_wait_behind_an_approval(tmp_path, capsys):
    async with Scenario(tmp_path, approval="ask") as scenario:
        scenario.model.will(calls("bash", command="archive"))
        chat = await open_chat(scenario)
        await say(chat, "archive the logs")
        await chat.typed(",bash remove")
    async with Scenario(tmp_path) as scenario:
        await say(await open_chat(scenario, piped=True), ",bash date")
        assert scenario.shell.commands == ["date"]
        assert "Unanswered: “,bash remove”" in capsys.readouterr().err
        scenario.model.will("Archived.")
        chat = await open_chat(scenario)
        await say(chat)
        await say(chat, "y")
        assert scenario.shell.commands == ["date", "archive", "remove"]
