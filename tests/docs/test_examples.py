"""Follows the manual's examples as a reader would, with a scripted model."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from tamago.adapters.library.expectations import read_expectations
from tamago.adapters.mcp.config import read_config
from tamago.cli import app
from tamago.testing import calls
from tests.docs.pages import ROOT, assert_shows, blocks, exchanges
from tests.support.command_line import command_line
from tests.support.model_server import ModelServer, call

# The examples on this page are tests, which pytest then finds in this module.
exec("\n\n".join(blocks("testing.md", "python")))


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    clone = tmp_path / "clone"
    clone.mkdir()
    for name in ("examples", "src"):
        (clone / name).symlink_to(ROOT / name)
    monkeypatch.chdir(clone)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("TAMAGO_TIMEZONE", "UTC")


@pytest.fixture
def model(monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("TAMAGO_LLM_API_BASE", server.url)
        yield server
        assert not server.replies


@pytest.fixture
def follow(model, monkeypatch):
    """Types a page's lines into the shell and the chat, and checks what comes back."""

    def shell(line):
        match shlex.split(line):
            case ["tamago", *arguments]:
                done = CliRunner().invoke(app, arguments, catch_exceptions=False)
                return done.stdout
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case ["export", setting]:
                monkeypatch.setenv(*re.sub(r"http://\S+", model.url, setting).split("="))
            case _:
                done = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
                assert done.returncode == 0, done.stdout + done.stderr
                return done.stdout
        return ""

    def follow(page):
        for who, line, expected in exchanges(page):
            assert_shows(expected, shell(line) if who == "$" else command_line("ask", line).stdout)

    return follow


async def say(scenario, text, user=1):
    """Sends a private message in Telegram, and gives the answer."""
    before = len(scenario.telegram.texts(user))
    scenario.telegram.send(text, user=user)
    await scenario.wait(seconds=5)
    return "\n".join(scenario.telegram.texts(user)[before:])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_the_first_hour(model, follow):
    model.will(
        call("write_file", path="shopping.txt", content="eggs\nflour\ntea\n"),
        "I sorted it: eggs, flour, tea.",
        "Lemon drizzle, which has no nuts in it.",
    )

    follow("first-hour.md")

    assert "allergic to nuts" in model.requests[-1].raw.decode()


async def test_a_daily_briefing(scenario):
    briefing = blocks("daily-briefing.md", "text")[-1].strip()
    write(scenario.workspace / "todo.md", "Pay the rent. Return the library books.")
    scenario.model.will(
        calls("schedule", action="task", text="Say what is due in todo.md.", when="30 7 * * 1-5"),
        "I will, starting tomorrow.",
        calls("read_file", path="todo.md"),
        briefing,
    )
    for _, line, expected in exchanges("daily-briefing.md"):
        assert_shows(expected, await say(scenario, line))

    await scenario.wait(days=1)

    assert scenario.telegram.texts()[-1] == briefing
    assert "library books" in scenario.model.requests[-1].messages[-1].text


async def test_sharing_with_family(scenario):
    for who, line, expected in exchanges("family.md"):
        answer = await say(scenario, line, user={"you>": 1, "guest>": 2}[who])
        assert_shows(expected, answer)
        if link := re.search(r"\?start=(\w+)", answer):
            await say(scenario, f"/start {link[1]}", user=2)

    assert "garage" in await say(scenario, "/facts", user=2)
    await say(scenario, "/bash ls", user=2)
    assert scenario.shell.commands == []


def test_a_local_model(model, follow):
    model.will("Yes, and on your own machine.", "Here too.")

    follow("local-model.md")

    assert [request.body["model"] for request in model.requests] == ["qwen3:8b", "local"]


def test_from_a_bug_to_a_test(follow):
    follow("time-travel.md")


def test_a_first_project(model, follow):
    model.will("They are content.", "Say how sure that is.", "Mostly because they are content.")

    follow("agents.md")

    [machine], [models] = blocks("agents.md", "yaml"), blocks("agents.md", "toml")
    write(Path("agents/desk/AGENT.md"), f"---\n{machine}---\n")
    for state in YAML().load(machine)["states"]:
        command_line("add", "react", state)
    write(Path("agents/reader/AGENT.md"), *blocks("agents.md", "markdown"))
    write(Path("tama.toml"), models)
    command_line("lint")


def test_backing_up(follow):
    command_line("ask", ",remember The backup holds this")

    follow("upkeep.md")

    assert "The backup holds this" in command_line("ask", ",facts").stdout


def test_the_sdk_examples(model, capsys):
    city = json.dumps({"name": "Oslo", "population": 717_710})
    model.will(city, call("weather", city="Oslo"), "It is.", "Once upon a time.")

    for example in blocks("sdk.md", "python"):
        exec(example, {"__name__": "example"})

    assert capsys.readouterr().out == "717710\nIt is.\nOnce upon a time."
    assert model.requests[2].results == ["Sunny in Oslo."]


def test_the_example_files_load(model, tmp_path):
    config = tmp_path / "config"
    write(config / "skills/core/invoices/SKILL.md", *blocks("skills.md", "markdown"))
    records = write(tmp_path / "records.jsonl", *blocks("memory.md", "json"))

    command_line("memory", "import", records)

    assert "invoices" in command_line("skills").stdout
    assert "On 3 May." in command_line("memory", "search", "dentist").stdout


def test_the_example_servers_and_expectations_load(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACKER_TOKEN", "a token")
    write(tmp_path / "mcp.json", *blocks("tools.md", "json"))
    expected = write(tmp_path / "expected.yaml", *blocks("time-travel.md", "yaml"))

    assert [skill.name for skill in read_config(tmp_path).skills] == ["time", "tracker"]
    assert len(read_expectations(expected)) == 1
