import json

import pytest

from tamago.domain.agent.model import ModelError
from tamago.testing import calls


def ids(desk, *filters):
    return [row["id"] for row in json.loads(desk("runs", "--json", *filters))]


def test_an_empty_log_lists_nothing(desk):
    assert json.loads(desk("runs", "--json")) == []
    assert "Nothing has run" in desk("runs", "show", "last", status=1)


def test_the_table_has_the_latest_twenty_and_json_has_all(desk):
    made = [desk.turn(",help") for _ in range(22)][::-1]
    assert [line.split()[0] for line in desk("runs").splitlines()[1:]] == made[:20]
    assert ids(desk) == made
    assert ids(desk, "--limit", 3) == made[:3]


def test_runs_are_found_by_channel_status_time_and_text(desk):
    first = desk.turn("filler " * 30 + "Straße", "Noted.", channel="work")
    desk.scenario.clock.advance(days=2)
    failed = desk.turn("two", ModelError("denied", "No key."))
    last = desk.turn("three", "It is 100% ready.")
    assert ids(desk, "--channel", "work") == [first]
    assert ids(desk, "--status", "FAILED") == [failed]
    assert ids(desk, "--status", "finished") == [last, first]
    assert ids(desk, "--since", "2030-01-08") == [last, failed]
    assert ids(desk, "--until", "2030-01-07T10:30+01:00") == [first]
    assert ids(desk, "--search", "STRASSE") == [first]
    assert ids(desk, "--search", "%") == [last]


@pytest.mark.parametrize("time", ["soon", "99999999999999d", "0001-01-01T00:00+05:00"])
def test_a_time_that_is_none_is_wrong_usage(desk, time):
    assert "is not a time" in desk("runs", "--since", time, status=2)


def test_show_lists_the_steps_and_llm_prints_each_whole_request(desk):
    desk.scenario.shell.results["ls"] = "a.txt"
    run = desk.turn("what is here?", calls("bash", command="ls"), "One file.")
    assert "bash: ls → a.txt" in desk("runs", "show", run[:12].upper())
    shown = desk("runs", "show", run, "--llm")
    request = desk.scenario.model.requests[-1]
    for text in (request.system, *(tool.parameters for tool in request.tools), "One file."):
        assert text in shown
    [step] = json.loads(desk("runs", "show", run, "--step", "model[2]", "--json"))["steps"]
    assert step["intent"]["request"] == request.model_dump(mode="json")
    assert "has no step" in desk("runs", "show", run, "--step", "99", status=2)


def test_recorded_text_cannot_act_on_the_terminal(desk):
    run = desk.turn("\x1b]0;title\x07 [bold]hi", "\x1b[2J\x9b gone")
    other = desk.turn("other", "fine")
    for arguments in (["runs"], ["runs", "show", run], ["runs", "diff", run, other], ["tape"]):
        shown = desk(*arguments, color=True, env={"NO_COLOR": "1"})
        assert "[bold]hi" in shown
        assert not set(shown) & set("\x1b\x07\x9b")


def test_diff_aligns_two_runs_by_address(desk):
    one = desk.turn("hi", "Hello.", channel="a")
    two = desk.turn("hi", calls("bash", command="date"), "Hello.", channel="b")
    lines = desk("runs", "diff", one, two).splitlines()
    assert {"= start", "≠ model[1]", "= end"} <= set(lines)
    assert "+ model[1]/call[1]/tool[1]  bash: date → (no output)" in lines
    assert desk("runs", "diff", one, one).endswith("The runs are the same\n")


def test_a_tape_reads_as_one_conversation_and_can_be_searched(desk):
    desk.scenario.shell.results["ls"] = "Plan.txt"
    run = desk.turn("look", calls("bash", command="ls"), "One file.")
    desk.turn("thanks", "Welcome.")
    desk.turn("plan", "Elsewhere.", channel="other")

    def read(*options):
        return [(e["who"], e["text"]) for e in json.loads(desk("tape", "--json", *options))]

    assert read() == [
        ("user", "look"),
        ("call", 'bash {"command": "ls"}'),
        ("result", "Plan.txt"),
        ("tamago", "One file."),
        ("user", "thanks"),
        ("tamago", "Welcome."),
    ]
    assert read("-n", 2) == read()[-2:]
    assert desk("tape", "cli", "--search", "PLAN").split()[::3] == [run, "result:"]
    assert "Nothing has run" in desk("tape", "nowhere", status=1)


async def test_trace_shows_the_last_run_of_its_own_chat_only(scenario):
    assert (await scenario.when(",trace")).output == "Nothing has run in this chat yet."
    scenario.model.will(calls("bash", command="ls"), "Done.")
    await scenario.when("look")
    run = scenario.run_id
    for command in (",trace", ",trace", f",trace {run}"):
        traced = (await scenario.when(command)).output
        assert f"Run `{run}`: finished" in traced
        assert "4 model[1]/call[1]/tool[1] bash: ls" in traced
    assert "look" not in (await scenario.when(f",trace {run}", channel="group")).output
