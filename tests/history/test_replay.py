import json
import sqlite3
from contextlib import closing

from tamago.domain.chat import turn
from tamago.testing import calls
from tamago.wiring.agents import task_for
from tests.history.helpers import project, skill, write
from tests.support.cli import Cli


def stored(desk):
    with closing(sqlite3.connect(desk.config / "tamago.db")) as db:
        return db.execute("SELECT * FROM stored_events").fetchall()


def changes(output):
    return [line for line in output.splitlines() if line[:1] in "+-" and line[1:3].strip("+-")]


def test_replay_needs_no_model_runs_no_tool_and_records_nothing(desk):
    run = desk.turn("mark it", calls("bash", command="touch ran"), "Done.")
    desk.turn("again", "No.", channel="other")
    before, broken = stored(desk), {"TAMAGO_LLM_MODEL": "nonsense"}
    assert desk("replay", "--all", env=broken) == "2 runs replayed, 0 diverged\n"
    assert desk("replay", "--all", "--current", env=broken) == "2 runs replayed, 0 diverged\n"
    assert desk("replay", run) == desk("replay", "--channel", "other")
    assert stored(desk) == before
    assert list(desk.scenario.workspace.iterdir()) == []


def test_reading_an_empty_log_creates_nothing(desk, tmp_path):
    fresh = {"TAMAGO_CONFIG_BASE": str(tmp_path / "fresh"), "TAMAGO_LLM_MODEL": "nonsense"}
    assert desk("replay", "--all", "--current", env=fresh) == "0 runs replayed, 0 diverged\n"
    assert desk("runs", "--json", env=fresh) == "[]\n"
    assert not (tmp_path / "fresh").exists()


def test_a_change_in_the_prompt_logic_is_a_divergence(desk, monkeypatch):
    first, second = desk.turn("hi", "Hello."), desk.turn("bye", "Bye.")
    written = turn.system_prompt
    # The one way to stand for another release of the code.
    monkeypatch.setattr(turn, "system_prompt", lambda *a, **k: "Shout.\n" + written(*a, **k))
    output = desk("replay", "--all", status=1)
    assert f"{first} diverged at model[1]: hi" in output
    assert f"{second} diverged at model[1]: bye\nThe same change as in {first}." in output
    assert changes(output) == ["+Shout."]
    assert output.endswith("2 runs replayed, 2 diverged\n")


def test_edits_spare_a_replay_in_a_new_process_and_current_shows_exactly_them(desk, tmp_path):
    def servers(**named):
        write(desk.config / "mcp.json", json.dumps({"mcpServers": named}))

    skill(desk.config, "Brew for three minutes.")
    servers(old={"command": "old-server"})
    desk.turn("tea?", "Yes.")
    skill(desk.config, "Brew for five minutes.")
    servers(new={"command": "new-server"})
    cli = Cli(tmp_path, TZ="Asia/Tokyo", TAMAGO_TIMEZONE="Asia/Tokyo", TAMAGO_LLM_MODEL="ollama:x")
    assert cli.ok("replay", "--all") == "1 runs replayed, 0 diverged\n"
    done = cli("replay", "--all", "--current")
    assert done.returncode == 1
    assert changes(done.stdout) == ["-Brew for three minutes.", "+Brew for five minutes."]


def test_current_shows_what_an_edited_agent_changes(desk):
    project(desk.scenario.workspace)
    started, channel = task_for(desk.scenario.app, "a poem")
    desk.turn(started, "Rough.", "Smooth.", channel=channel)
    other_model = {"TAMAGO_LLM_MODEL": "ollama:x"}
    assert desk("replay", "--all", "--current", env=other_model).endswith(" 0 diverged\n")
    assert json.loads(desk("runs", "--json"))[0]["state"] == "polish"
    project(desk.scenario.workspace, draft="Write two drafts.")
    output = desk("replay", "--all", "--current", status=1)
    assert changes(output) == ["-Write a draft.", "+Write two drafts."]


def test_current_loads_no_project_that_a_recording_names(desk, tmp_path):
    project(desk.scenario.workspace)
    started, channel = task_for(desk.scenario.app, "a poem")
    desk.turn(started, "Rough.", "Smooth.", channel=channel)
    desk("export", "last", "-o", tmp_path / "theirs.jsonl")
    project(tmp_path / "mine", draft="My own words.")
    mine = {"TAMAGO_WORKSPACE": str(tmp_path / "mine")}
    output = desk("replay", tmp_path / "theirs.jsonl", "--current", status=1, env=mine)
    assert "+My own words." in output


def test_replay_wants_exactly_one_thing_that_exists(desk):
    assert "exactly one" in desk("replay", status=2)
    assert "exactly one" in desk("replay", "abc", "--all", status=2)
    assert "no recording at" in desk("replay", "missing.jsonl", status=2)
    assert "No run has an id" in desk("replay", "abc", status=1)
    assert "Nothing has run" in desk("replay", "--channel", "typo", status=1)
