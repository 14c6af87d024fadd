from itertools import pairwise

import pytest

from tamago.testing import Scenario, calls
from tests.terminal.chats import busy_chat, open_chat, say


@pytest.fixture
async def asking(tmp_path):
    async with Scenario(tmp_path, approval="ask") as scenario:
        yield scenario
        assert {verdict.result for verdict in await scenario.replayed()} == {"identical"}


async def test_replies_go_to_standard_output_and_progress_to_standard_error(scenario, capsys):
    scenario.shell.results["ls"] = "a\nb"
    scenario.model.will(calls("bash", command="ls"), "Two files.")
    await say(await open_chat(scenario), "look")
    assert capsys.readouterr() == ("Two files.\n", "● bash: ls\n  └ a (+1 lines)\n")


async def test_results_of_reads_that_run_together_name_their_calls(scenario, capsys):
    for name in "ab":
        (scenario.workspace / name).write_text(name.upper())
    scenario.model.will(calls("read_file", calls("read_file", path="b"), path="a"), "Read.")
    await say(await open_chat(scenario), "look")
    lines = capsys.readouterr().err.splitlines()
    for name in "ab":
        above, result = next(pair for pair in pairwise(lines) if pair[1].endswith(name.upper()))
        assert above == f"● read_file: {name}" or f"read_file: {name} → " in result


async def test_text_typed_during_a_run_reaches_the_models_next_step(scenario, capsys):
    chat, slow = await busy_chat(scenario, calls("bash", command="ls"), "Both done.")
    slow.go.set()
    await say(chat, "and this")
    assert scenario.model.requests[-1].messages[-1].text == "and this"
    assert capsys.readouterr().out == "Both done.\n"


async def test_lines_that_no_step_took_become_the_next_turns_in_order(scenario, capsys):
    chat, slow = await busy_chat(scenario, "One.", "Two.")
    slow.go.set()
    await say(chat, ",new", "second")
    assert capsys.readouterr().out == "One.\nStarted a new conversation.\nTwo.\n"


async def test_stop_ends_the_run_and_not_the_chat_or_what_was_typed(scenario, capsys):
    chat, _ = await busy_chat(scenario, "Never.", "Two.")
    await say(chat, "second", ",STOP")
    assert capsys.readouterr() == ("Two.\n", "Stopped.\n")


@pytest.mark.parametrize(("answer", "runs"), [("y", 1), (" Always ", 1), ("n", 0)])
async def test_an_approval_shows_the_whole_command_and_takes_only_a_choice(
    asking, capsys, answer, runs
):
    command = "echo " + "x" * 500 + "\nrm -r notes"
    asking.model.will(calls("bash", command=command), "Done.")
    chat = await open_chat(asking)
    await say(chat, "go")
    assert command in capsys.readouterr().err
    await say(chat, "yesterday's too")
    assert asking.shell.commands == []
    await say(chat, answer)
    assert asking.shell.commands == [command] * runs
    assert asking.model.requests[-1].messages[-1].text == "yesterday's too"


async def test_a_pipe_cannot_approve(asking, capsys):
    asking.model.will(calls("bash", command="ls"), "I could not.")
    await say(await open_chat(asking, piped=True), "go")
    assert asking.shell.commands == []
    assert "--yes" in capsys.readouterr().out


async def test_a_broken_skill_is_named_once(scenario, capsys):
    scenario.app.setups.stages.append(lambda setup, _: setup.but(problems=("x.md: broken",)))
    await say(await open_chat(scenario), ",new", ",new")
    assert capsys.readouterr().err == "Not loaded: x.md: broken\n"


async def asked_by_an_agent(scenario):
    agent = scenario.config / "agents" / "painter"
    agent.mkdir(parents=True)
    front = "---\nname: painter\ndescription: Paints.\npattern: human\n---\n"
    (agent / "AGENT.md").write_text(front + "Ask for a colour.")
    (agent / "resume.md").write_text("Paint it.")
    scenario.model.will("Which colour?")
    chat = await open_chat(scenario)
    await say(chat, ",run painter the shed")
    return chat


async def test_the_next_message_answers_an_agents_question(scenario, capsys):
    chat = await asked_by_an_agent(scenario)
    assert "Which colour?" in capsys.readouterr().err
    scenario.model.will("Painted.")
    await say(chat, "blue")
    assert "blue" in repr(scenario.model.requests[-1])
    assert capsys.readouterr().out == "Painted.\n"


async def test_a_question_set_aside_blocks_nothing_and_outlives_the_chat(scenario, capsys):
    chat = await asked_by_an_agent(scenario)
    scenario.model.will("Hello.", "Hello again.", "Painted.")
    await say(chat, ",later", "hi")
    await chat.leave(stop=True)
    await scenario.app.runner.close()

    chat = await open_chat(scenario)
    await say(chat, "hi again")
    await say(chat, ",answer blue")
    assert "blue" in repr(scenario.model.requests[-1])
    assert capsys.readouterr().out == "Hello.\nHello again.\nPainted.\n"


@pytest.mark.parametrize(("piped", "commands"), [(False, []), (True, ["/Facts"])])
async def test_a_typed_command_may_start_with_a_slash_but_a_path_is_none(scenario, piped, commands):
    chat, others = await open_chat(scenario, piped=piped), ["/run/user is full", "/etc is too"]
    scenario.model.will("One.", "Two.", *commands)
    for line in ("/Facts", *others):
        await say(chat, line)
    assert [each.messages[-1].text for each in scenario.model.requests] == commands + others
