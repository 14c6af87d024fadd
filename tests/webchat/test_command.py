"""`tamago ui` as a process: on a first start, killed, and beside `serve`."""

import asyncio
import os
import pty
import re
import shlex
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import pytest

from tests.support.cli import Cli
from tests.support.model_server import KEY, ModelServer, call
from tests.webchat.ui import Visitor, new_key, said

pytestmark = pytest.mark.timeout(120)


def link_of(process):
    return process.stdout.readline().strip()


async def appears(path):
    while not (path.exists() and path.stat().st_size):
        await asyncio.sleep(0.02)
    return path.read_text()


async def test_a_first_start_asks_for_a_model_and_opens_a_chat_that_answers(tmp_path):
    ours, theirs = pty.openpty()
    script = "import sys; open(sys.argv[1], 'w').write(sys.argv[2])"
    browser = shlex.join([sys.executable, "-Sc", script, str(opened := tmp_path / "opened"), "%s"])
    with (
        ModelServer(otherwise="Hello.") as model,
        Cli(tmp_path, BROWSER=browser).start("ui", "--port", 0, streams=theirs) as process,
    ):
        # A name that cannot be a model's is not offered as the next default.
        models = (("Model [", "llama3"), ("Model [openai:", f"openai:m {model.url}"))
        answers = (("now?", ""), *models, ("none): ", KEY))
        for awaited, typed in (*answers, ("skips this): ", ""), ("Ctrl-C ends", "")):
            screen = ""
            while awaited not in screen:
                screen += os.read(ours, 4096).decode(errors="replace")
            os.write(ours, f"{typed}\n".encode())
        token = re.search(r"token=(\S+)", screen)[1]
        async with Visitor(once := await appears(opened)) as visitor:
            await visitor.say("hi")
            assert said(await visitor.settled()) == ["hi", "Hello."]
        assert token not in once
        assert httpx2.get(once, trust_env=False).status_code == 401
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0
    os.close(ours)
    os.close(theirs)
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    assert not [path for path in files if token.encode() in path.read_bytes()]


async def test_a_kill_in_the_midst_of_a_command_neither_loses_nor_repeats_it(tmp_path):
    waiting = "echo once >> began; until [ -e go ]; do sleep 0.05; done; cat began"
    with ModelServer(call("bash", command=waiting), "Done.") as model:
        cli, key = Cli(tmp_path, TAMAGO_APPROVAL="off", **model.env), new_key()
        with cli.start("ui", "--port", 0, warm=True) as process:
            async with Visitor(link_of(process)) as visitor:
                await visitor.say("Work.", key=key)
            await appears(cli.workspace / "began")
            process.kill()
        (cli.workspace / "go").touch()
        with cli.start("ui", "--port", 0, warm=True) as process:
            async with Visitor(link_of(process)) as visitor:
                await visitor.say("Work.", key=key)
                assert said(await visitor.settled()) == ["Work.", "Done."]
            process.terminate()
            errors = process.communicate(timeout=20)[1]
    assert model.requests[-1].results == ["once"]
    assert errors == "Whoever has this link can run commands as you. Ctrl-C ends it.\n"


async def test_as_under_compose_serve_runs_the_turns_of_a_ui_without_keys(tmp_path):
    # A socket's path must be short, which a test's own folder may not be.
    with TemporaryDirectory() as folder, ModelServer("Hello.") as model:
        cli = Cli(tmp_path, TAMAGO_UI_SOCKET=str(socket := Path(folder, "ui.sock")))
        with cli.start("ui", "--port", 0, warm=True) as ui:
            async with Visitor(link_of(ui)) as visitor:
                early = await visitor.say("hi")
                assert (early.status_code, "`tamago serve`" in early.text) == (503, True)
                with cli.start("serve", warm=True, **model.env) as serve:
                    while (await visitor.say("hi", [("a.txt", b"egg")])).status_code == 503:
                        await asyncio.sleep(0.1)
                    state = await visitor.settled()
                    file = state["turns"][0]["message"]["files"][0]
                    download = await visitor.http.get(f"api/files/{file['id']}")
                    for process in (serve, ui):
                        process.terminate()
                        assert "Traceback" not in process.communicate(timeout=20)[1]
        assert socket.stat().st_mode & 0o777 == 0o600
    assert said(state) == ["hi", "Hello."]
    assert download.text == "egg"
    assert download.headers["content-disposition"].startswith("attachment")
