"""The installed command, with real pipes, signals and shells."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import PROGRAM, Cli
from tests.support.model_server import KEY, ModelServer, call
from tests.terminal.chats import at_terminal


def killed_by_its_command(cli, *arguments):
    """Runs Tamago, whose commands can read its process id from the file `pid`."""
    with cli.start(*arguments, warm=True) as process:
        (cli.workspace / "pid").write_text(str(process.command_pid))
        process.communicate()
    assert process.returncode == -signal.SIGKILL


@pytest.mark.timeout(120)
def test_a_command_that_kills_the_agent_runs_once_however_often_it_restarts(tmp_path):
    fatal = call("bash", command="echo line >> lines; kill -9 $(cat pid); echo survived")
    with ModelServer(fatal, "I was cut off.") as model:
        cli = Cli(tmp_path, **model.env)
        killed_by_its_command(cli, "ask", "go", "--yes")
        restarts = [cli.ok(command) for command in ("chat", "resume", "chat", "resume", "chat")]
    assert (cli.workspace / "lines").read_text() == "line\n"
    assert "I was cut off." in restarts[0]
    assert model.requests[1].results[0] == "survived"
    assert restarts[1:] == [""] * 4


def test_a_turn_killed_amid_its_tools_is_resumed_with_none_repeated(tmp_path):
    commands = ["echo 1 >> lines", "echo 2 >> lines; kill -9 $(cat pid)", "echo 3 >> lines"]
    more = [call("bash", command=command) for command in commands[1:]]
    with ModelServer(call("bash", *more, command=commands[0]), "All done.") as model:
        cli = Cli(tmp_path, **model.env)
        killed_by_its_command(cli, "ask", "count", "--yes")
        assert "tamago resume" in cli("ask", ",status").stderr
        assert cli.ok("resume").startswith("All done.\n")
    assert (cli.workspace / "lines").read_text() == "1\n2\n3\n"
    assert (model.requests[-1].user, len(model.requests[-1].results)) == ("count", 3)


def test_piped_input_is_a_turn_a_line_and_needs_no_key_for_commands(tmp_path):
    lines = "\ufeff,bash echo '# **a** <b>'\r\n\r\nhello\n,bash printf 'x\\033[2J'\n,exit\n,help\n"
    done = Cli(tmp_path)(input=lines)
    assert done.stdout == "# **a** <b>\nx\\x1b[2J\n"
    assert "TAMAGO_LLM_API_KEY" in done.stderr
    assert done.returncode == 1


def test_control_c_stops_the_run_and_its_command(tmp_path):
    cli = Cli(tmp_path)
    os.mkfifo(cli.workspace / "began")
    with cli.start("ask", ",bash echo $$ > began; exec sleep 300", warm=True) as process:
        child = int((cli.workspace / "began").read_text())
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "Stopped.\n")
    assert process.returncode == 1
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_at_a_terminal_typing_ahead_history_and_control_c_work(tmp_path):
    script = [
        (">", ",bash echo $((6*7))th\r"),
        ("42th", ",bash sleep 300\r"),
        ("Working", "\x03"),
        ("Stopped.", "\x1b[A\x1b[A\r"),
        ("42th", "\x04"),
    ]
    # Without a key, the chat would first offer to set a model up.
    with at_terminal(Cli(tmp_path, TAMAGO_LLM_API_KEY=KEY)) as terminal:
        for awaited, keys in script:
            terminal.read_until(awaited)
            terminal.press(keys)
        assert terminal.process.wait() == 0


@pytest.mark.parametrize("kind", ["dumb", "unknown"])
def test_a_terminal_that_cannot_move_its_cursor_chats_by_the_line(tmp_path, kind):
    with (
        ModelServer(otherwise=lambda request: f"Re: {request.user}") as model,
        at_terminal(Cli(tmp_path, **model.env), kind=kind) as terminal,
    ):
        terminal.read_until("Ctrl-D leaves.")
        terminal.enter("hello\n")
        terminal.read_until("Re: hello")
        terminal.enter("/quit\n")
        assert terminal.process.wait() == 0
    assert [request.user for request in model.requests] == ["hello"]


@pytest.mark.parametrize("command", ["runs", "tape"])
def test_a_limit_may_be_any_size(tmp_path, command):
    cli = Cli(tmp_path)
    cli.ok("ask", ",new")
    assert ",new" in cli.ok(command, "-n", 10**30)


def test_an_option_before_a_subcommand_is_refused_and_not_ignored(tmp_path):
    done = Cli(tmp_path)("schedules", "--json", "list")
    assert (done.returncode, "after `list`" in done.stderr) == (2, True)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_doctor_heeds_no_color(tmp_path, no_color, coloured):
    with at_terminal(Cli(tmp_path, NO_COLOR=no_color), "doctor") as terminal:
        assert ("\x1b[" in terminal.read_until("Database")) == coloured


def test_a_time_zone_without_a_name_is_a_wrong_setting(tmp_path):
    done = Cli(tmp_path)("ask", ",help", TZ="UTC+3")
    assert (done.returncode, "TAMAGO_TIMEZONE" in done.stderr) == (2, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_reply_that_cannot_be_written_is_a_plain_error(tmp_path):
    script = '"$0" ask ,help <&- >/dev/full'
    done = subprocess.run(["sh", "-c", script, PROGRAM], capture_output=True, text=True)
    assert done.returncode != 0
    assert done.stderr.startswith("Error: [Errno 28]")


def test_piped_text_may_be_in_another_encoding(tmp_path):
    with Cli(tmp_path).start("ask", "-") as process:
        os.write(process.stdin.fileno(), ",bash echo José paid 5 € at the café".encode("cp1252"))
        assert process.communicate()[0] == "José paid 5 € at the café\n"


@pytest.mark.parametrize("command", [("ask", "-"), ("chat",)])
def test_endless_input_is_refused_without_being_read_to_its_end(tmp_path, command):
    with Cli(tmp_path).start(*command) as process:
        with pytest.raises(BrokenPipeError):  # noqa: PT012
            for _ in range(100):
                os.write(process.stdin.fileno(), b"x" * 1_000_000)
        assert "longer than the limit" in process.stderr.read()
        assert process.wait() != 0


def test_help_is_also_a_word(tmp_path):
    assert Cli(tmp_path).ok("help", "ask").startswith("Usage: tamago ask")
