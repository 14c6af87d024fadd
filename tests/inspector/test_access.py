import signal
import socket
from contextlib import closing
from urllib.parse import urlsplit

import httpx2
import pytest

from tamago.adapters.inspector.server import listen
from tamago.adapters.store.log import SqliteLog
from tamago.domain.errors import TamagoError
from tests.inspector.sample import disk_space
from tests.support.cli import Cli


async def test_nothing_is_shown_without_the_token(scenario, link):
    run = await disk_space(scenario)
    root = link.partition("?")[0]
    paths = ("", "pulse", f"runs/{run}", f"runs/{run}/replay", "events/1/input", "static/egg.svg")
    async with httpx2.AsyncClient(base_url=root, trust_env=False) as stranger:
        answers = [await stranger.get(path) for path in paths]
        answers += [await stranger.get("", params={"token": token}) for token in ("", "wrong", "é")]
        answers += [await stranger.get("", headers={"Cookie": "tamago=wrong"})]
        answers += [await stranger.get(httpx2.URL(root).copy_with(path="/"))]
    assert {(each.status_code, each.text) for each in answers} == {
        (401, "Open the link that `tamago ui` printed.\n")
    }


async def test_only_a_loopback_name_is_answered_even_with_the_token(link, client):
    hosts = ["localhost:9000", "[::1]:80", "example.com", "localhost.example.com", "127.0.0.1.x:1"]
    answers = [await client.get(link, headers={"Host": host}) for host in hosts]
    assert [answer.status_code for answer in answers] == [200, 200, 403, 403, 403]


async def test_the_token_stays_in_a_cookie_for_the_inspector_alone(link, client):
    answer, token = await client.get(link), link.partition("token=")[2]
    path = urlsplit(link).path.rstrip("/")
    assert answer.headers["set-cookie"] == f"tamago={token}; HttpOnly; Path={path}; SameSite=strict"
    assert token not in answer.text
    assert answer.headers["referrer-policy"] == "no-referrer"
    assert answer.headers["cache-control"] == "no-store"
    assert answer.headers["content-security-policy"].startswith("default-src 'none';")
    assert "unsafe" not in answer.headers["content-security-policy"]


async def test_nothing_can_be_changed_through_it(scenario, client):
    run = await disk_space(scenario)
    before = scenario.app.log.head(), len(scenario.model.requests), len(scenario.shell.commands)
    for path in ("", f"runs/{run}", f"runs/{run}/replay", f"runs/{run}/replay?current=1"):
        assert (await client.get(path)).status_code == 200
        assert (await client.post(path)).status_code == 405
    after = scenario.app.log.head(), len(scenario.model.requests), len(scenario.shell.commands)
    assert after == before


def test_a_port_that_was_asked_for_and_is_taken_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(TamagoError, match=f"port {port}: Address already in use"):
            listen("127.0.0.1", port)


async def test_the_command_prints_its_link_once_and_ends_on_ctrl_c(scenario, tmp_path):
    await disk_space(scenario)
    with Cli(tmp_path).start("ui", "--read-only", "--port", 0) as process:
        try:
            link = process.stdout.readline().strip()
            page = httpx2.get(link, trust_env=False)
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=10)
        finally:
            process.kill()
    assert link.startswith("http://127.0.0.1:")
    assert "How full is the server" in page.text
    assert (process.returncode, output) == (0, "")
    assert errors == "Whoever has this link can read every run. Ctrl-C ends it.\n"


async def test_a_recording_is_shown_against_the_users_files_and_leaves_no_trace(scenario, tmp_path):
    run, file, scratch = await disk_space(scenario), tmp_path / "run.jsonl", tmp_path / "scratch"
    Cli(tmp_path).ok("export", run, "-o", file)
    scratch.mkdir()
    other = Cli(tmp_path / "other", TMPDIR=str(scratch))
    (other.config / "preferences").mkdir(parents=True)
    (other.config / "preferences" / "PREFERENCES.md").write_text("Answer in French.")
    with other.start("ui", "--port", 0, "--from", file) as process:
        try:
            url = process.stdout.readline().strip().replace("?", f"runs/{run}/replay?current=1&")
            while "status replaying" in (page := httpx2.get(url, trust_env=False).text):
                pass
            process.terminate()
            process.communicate(timeout=10)
        finally:
            process.kill()
    assert "+Answer in French." in page
    assert list(scratch.iterdir()) == []
    with closing(SqliteLog(other.config / "tamago.db")) as log:
        assert log.head() == 0
