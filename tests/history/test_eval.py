"""`tamago eval`, with real files and commands, and a model on loopback."""

import json
import re

import pytest

from tamago.adapters.library.documents import FileProblem
from tamago.adapters.library.expectations import read_expectations
from tamago.domain.history.evaluations import Attempt, Call
from tamago.domain.history.expectations import Expectation
from tamago.domain.history.judging import judged
from tamago.testing import calls
from tests.history.helpers import project, skill, traces, write
from tests.support.command_line import command_line, contents, require_bubblewrap
from tests.support.model_server import ModelServer, call


def evaluated(server, *options, status=0, **env):
    chosen = options if str(options[:1]).count(".jsonl") else ("--channel", "cli", *options)
    done = command_line("eval", *chosen, "--json", env=server.env | env, status=status)
    return json.loads(done.stdout), done.stderr


def conversation():
    commands = (("runs", "--json"), ("tape", "--json"), ("schedules",))
    return [command_line(*command).output for command in commands]


def test_writes_commands_facts_and_schedules_reach_nothing_real(tmp_path, monkeypatch):
    work = tmp_path / "work"
    monkeypatch.chdir(write(work / ".env", "PIN=zq4711").parent)
    require_bubblewrap(work)
    made = call("bash", command=f"echo made > {work}/made; echo once >> {tmp_path}/count")
    with ModelServer(made, call("write_file", path="made", content="later"), "Done.") as server:
        command_line("ask", "--yes", "work", env=server.env)
    before = contents(work), conversation()
    replies = (
        made,
        call("write_file", path=f"{work}/absolute", content="A"),
        call("write_file", path="relative", content="R"),
        call("write_file", path=f"{tmp_path}/count", content="outside"),
        call("bash", command=f"cat made {work}/absolute relative; pwd; rm {work}/*", host=True),
        call("bash", command=f"cat .env {work}/.env; echo x >> {tmp_path}/count"),
        call("read_file", path=".env"),
        made,
        call("fetch", url="http://127.0.0.1:9/"),
        call("remember", fact="Likes tea."),
        call("schedule", action="remind", text="Tea", when="in 3h"),
    )
    with ModelServer(*replies, "Changed.") as server:
        [row], _ = evaluated(server)
    results = server.requests[-1].results
    assert results[4].split() == ["made", f"AR{work}"]
    assert "zq4711" not in str(results)
    assert [each["name"] for each in row["today"]["unrecorded"]] == ["read_file", "fetch"]
    assert "Likes tea." in row["today"]["replies"][0]
    assert "got its recorded result" in row["notices"][0]
    assert (row["changed"], len(row["recorded"]["calls"])) == (True, 2)
    assert (contents(work), conversation()) == before
    assert (tmp_path / "count").read_text() == "once\n"
    assert "tea" not in command_line("ask", ",facts").output
    assert list((tmp_path / "copies").iterdir()) == []


def test_the_same_call_gets_its_recorded_result_in_the_same_request(desk):
    desk.scenario.shell.results["date"] = "Monday"
    desk.turn("My cat is Miso.", "Noted.")
    desk.turn(",help")
    desk.turn("What day?", calls("bash", timeout=5, command="date"), "Monday.")
    with ModelServer("Noted.", call("bash", command="date", timeout=5), "Monday.") as server:
        rows, told = evaluated(server, "--model", "openai:gpt-6.2-sol")
    assert [row["changed"] for row in rows] == [False, False]
    assert server.requests[-1].results == ["Monday"]
    assert server.requests[-1].system == desk.scenario.model.requests[-1].system
    assert re.search(r"1 run that asked no model.*Likely cost: about \$.*\[2/2\]", told, re.S)
    assert rows[1]["today"]["cost"] == pytest.approx(2 * rows[0]["today"]["cost"])
    assert "eval" in desk("usage")


def test_a_new_search_finds_the_past_and_not_the_future(desk):
    for text in ("My cat is Miso.", "Who is my cat?", "My cat is now Tofu."):
        desk.turn(text, "Well.")
    with ModelServer("Well.", call("search_memory", query="cat"), otherwise="Well.") as server:
        evaluated(server)
    [found] = server.requests[2].results
    assert ("Miso" in found, "Tofu" in found) == (True, False)


def test_repeats_a_judge_and_expectations_on_a_recording(desk, tmp_path):
    desk.turn("How hot is the oven?", "425.")
    desk("export", "last", "-o", file := tmp_path / "oven.jsonl")
    skill(desk.config, "Use Celsius.")
    expect = write(tmp_path / "expect.yaml", "OVEN:\n  says: celsius\n  never says: [425]\n")
    replies = ("220 Celsius.", "Clearer.\n**Verdict: B**", "425.", "Hot.", "Vague.\nVerdict: B")
    options = ("--current", "--repeat", 3, "--judge", "openai:judge", "--expect", expect)
    with ModelServer(*replies) as server:
        [row], _ = evaluated(server, file, *options, status=1)
    assert "Use Celsius." in server.requests[0].system
    assert [each["verdict"] for each in row["repeats"]] == ["better", None, "worse"]
    assert "<reply>\n220 Celsius.\n</reply>" in server.requests[1].user
    assert [len(each["unmet"]) for each in row["repeats"]] == [0, 2, 1]
    assert (row["noisy"], row["differences"]) == (True, ["replies"])


def test_it_stops_at_the_daily_budget_and_keeps_what_it_has(desk):
    desk.turn("one", "1")
    desk.turn("two", "2")
    with ModelServer("uno") as server:
        rows, told = evaluated(server, status=1, TAMAGO_DAILY_BUDGET_USD="0.000001")
    assert [row["today"]["replies"] for row in rows] == [["uno"]]
    assert "Stopped after 1 of 2 turns. The daily budget" in told


def test_forget_reaches_every_result_that_was_shown_the_text(desk):
    first = desk.turn("My pin is zq4711.", "Noted.")
    desk.turn("Repeat it.", "No.")
    with ModelServer(otherwise="It is zq4711.") as server:
        report = command_line("eval", "--since", "2020-01-01", env=server.env).stdout
    assert "-No.\n+It is zq4711.\n" in report
    assert "2 turns evaluated, 2 changed" in report
    spent = desk("usage")
    desk("forget", first, "--yes")
    assert (traces(desk.config, "zq4711"), desk("usage")) == ([], spent)


def test_a_project_is_evaluated_with_its_agents_of_today(desk):
    project(desk.scenario.workspace)
    with ModelServer(otherwise="Fine.") as server:
        desk("run", "a poem", env=server.env)
        project(desk.scenario.workspace, draft="Rhyme.")
        rows = json.loads(desk("eval", "--since", "1h", "--current", "--json", env=server.env))
    assert [row["changed"] for row in rows] == [False]
    assert "Rhyme." in server.requests[2].system


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "exactly one"),
        (("--since", "soon"), "is not a time"),
        (("--channel", "cli", "--model", "nope:x"), "provider"),
        (("missing.jsonl",), "no recording"),
    ],
)
def test_wrong_usage_names_its_cause(desk, options, message):
    assert message in desk("eval", *options, status=2)


def test_expectations_read_alike_however_they_were_saved(tmp_path):
    text = "\ufeff*:\r\n  Never-Calls: job, Bash.\r\n\r\noven:\r\n  says:\r\n  - 007\r\n  - yes\r\n"
    every, oven = read_expectations(write(tmp_path / "file", text))
    assert oven == Expectation(about="oven", says=("007", "yes"))
    assert list(every.unmet_by(Attempt(calls=(Call.of("bash", "{}"),)))) == ["calls Bash"]
    with pytest.raises(FileProblem, match="file:2: `sais` is not one of"):
        read_expectations(write(tmp_path / "file", "oven:\n  sais: hot\n"))


def test_an_answer_without_a_verdict_is_unclear():
    assert judged(Attempt(), "A is fine, and so is B.", shown_first=True).verdict == "unclear"
