import asyncio
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest

from tamago.application.ports import Exited
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.memory.records import TurnRemembered
from tamago.domain.messages import Answer, AssistantMessage, ToolCall
from tamago.domain.tools import CallTool
from tamago.testing import Scenario, calls, says
from tests.support.audiences import Person
from tests.support.requests import assert_valid


def raw_call(name, arguments):
    return Answer(
        message=AssistantMessage(calls=(ToolCall(id="1", name=name, arguments=arguments),))
    )


async def test_a_turn_is_answered_and_remembered_with_its_actions(scenario):
    scenario.model.will(calls("bash", command="ls"), "Two files.")
    assert (await scenario.when("what is here?")).output == "Two files."
    assert scenario.then(TurnRemembered) == [
        TurnRemembered(input="what is here?", output="Two files.", actions=("bash: ls",))
    ]


async def test_a_later_turn_sees_the_calls_and_results_of_the_last(scenario):
    scenario.shell.results["ls"] = "raw listing"
    scenario.model.will(calls("bash", command="ls"), "Two files.", "Yes.")
    await scenario.when("what is here?")
    await scenario.when("sure?")
    _, said, called, result, replied = scenario.model.requests[-1].history
    assert (said.text, result.text, replied.text) == ("what is here?", "raw listing", "Two files.")
    assert called.calls[0].name == "bash"


async def test_the_clock_comes_after_the_window_and_the_users_text_last(tmp_path):
    async with Scenario(tmp_path, timezone="Asia/Tokyo") as scenario:
        scenario.clock.time = datetime(2030, 3, 1, 23, 30, tzinfo=UTC)
        scenario.model.will("Morning.")
        await scenario.when("hi")
    clock, message = scenario.model.requests[0].messages
    assert clock.text == "<now>Saturday 2030-03-02 08:30 Asia/Tokyo</now>"
    assert message.content == "hi"
    assert "2030" not in scenario.model.requests[0].system


async def test_the_iteration_limit_lists_what_was_done_without_another_call(tmp_path):
    async with Scenario(tmp_path, max_loop_iterations=2) as scenario:
        scenario.model.will(calls("bash", command="one"), calls("bash", command="two"), "Done.")
        ended = await scenario.when("go")
        assert (ended.status, len(scenario.model.requests)) == ("limited", 2)
        assert "- bash: one\n- bash: two" in ended.output
        assert (await scenario.when("continue")).output == "Done."


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        (calls("teleport"), "no tool named teleport"),
        (raw_call("bash", '{"command": "ls'), "not a valid JSON object"),
        (raw_call("bash", '["ls"]'), "not a valid JSON object"),
        (raw_call("bash", "[" * 100_000), "not a valid JSON object"),
        (calls("bash", command=7), "command: Input should be a valid string"),
        (calls("bash"), "command: Field required"),
    ],
)
async def test_a_wrong_call_is_explained_to_the_model(scenario, wrong, told):
    scenario.model.will(wrong, "Sorry.")
    assert (await scenario.when("go")).output == "Sorry."
    assert told in scenario.model.requests[1].messages[-1].text
    assert_valid(scenario.model.requests[1])
    assert scenario.shell.commands == []


async def test_nothing_runs_from_a_response_that_was_cut_off(scenario):
    cut = calls("write_file", path="a.txt", content="half").but(truncated=True)
    scenario.model.will(cut, says(",bash rm -r /tmp/some").but(truncated=True))
    ended = await scenario.when("write it")
    assert scenario.then(CallTool) == []
    assert "cut off" in ended.output
    assert_valid(scenario.model.requests[1])


@pytest.mark.parametrize("reply", ["", " \n", "bad \ud800 half"])
async def test_no_reply_can_wedge_the_chat(scenario, reply):
    scenario.model.will(reply, "Fine.")
    assert (await scenario.when("one \udfff")).output.strip().encode()
    assert (await scenario.when("two")).output == "Fine."
    assert_valid(scenario.model.requests[1])


async def test_a_lone_surrogate_in_arguments_is_repaired(scenario):
    scenario.model.will(raw_call("bash", r'{"command": "echo \ud800"}'), "Fine.")
    assert (await scenario.when("go")).output == "Fine."
    assert_valid(scenario.model.requests[1])


async def test_a_message_sent_meanwhile_reaches_the_next_step_and_the_memory(scenario):
    person = Person()
    person.waiting.append("in French, please")
    scenario.model.will(calls("bash", command="ls"), "Deux fichiers.")
    await scenario.when("what is here?", audience=person)
    assert scenario.model.requests[1].messages[-1].text == "in French, please"
    assert scenario.then(TurnRemembered)[0].input == "what is here?\n\nin French, please"


async def test_stopping_amid_several_calls_leaves_a_working_chat(scenario):
    running = asyncio.Event()

    async def hang(command, *, cwd):
        scenario.shell.commands.append(command)
        running.set()
        await asyncio.Event().wait()

    scenario.shell.run = hang
    scenario.model.will(calls("bash", calls("bash", command="second"), command="first"), "Here.")
    turn = asyncio.create_task(scenario.when("go"))
    await running.wait()
    assert scenario.app.chats.stop("cli")
    assert (await turn).status == "stopped"
    assert scenario.then(TurnRemembered)[0].actions == ("bash: first (stopped)",)
    assert (await scenario.when("still there?")).output == "Here."
    assert scenario.shell.commands == ["first"]
    assert_valid(scenario.model.requests[1])


async def test_turns_of_one_channel_keep_their_order_while_others_go_on(scenario):
    release = asyncio.Event()

    async def reply(request):
        if request.messages[-1].text == "slow":
            await release.wait()
        return "ok"

    scenario.model.otherwise = reply
    app = scenario.app
    queued = [app.runner.start(app.here(TurnStarted(input=t)), "a") for t in ("slow", "2", "3")]
    await scenario.when("elsewhere", channel="b")
    assert [len(app.log.stream(each.run.id)) for each in queued[1:]] == [1, 1], "inputs are durable"
    release.set()
    await queued[2].ended
    assert [m.text for m in scenario.model.requests[-1].history] == ["slow", "ok", "2", "ok"]


async def test_a_command_that_succeeds_never_reaches_the_model(scenario):
    scenario.shell.results["echo hi"] = "hi"
    assert (await scenario.when(",bash echo hi")).output == "hi"
    assert ",bash COMMAND" in (await scenario.when(" ,HELP")).output
    assert scenario.model.requests == []


@pytest.mark.parametrize(
    ("text", "told"), [(",bash make", "no </command> rule"), (",nope", ",nope")]
)
async def test_a_command_that_fails_goes_to_the_model_in_a_block(scenario, text, told):
    scenario.shell.results["make"] = Exited("no </command> rule", 2)
    scenario.model.will("Try this instead.")
    assert (await scenario.when(text)).output == "Try this instead."
    block = ElementTree.fromstring(scenario.model.requests[0].messages[-1].note)
    assert (block.tag, block.get("status")) == ("command", "error")
    assert told in block.text


async def test_the_user_sees_a_failed_commands_output_even_without_a_model(scenario):
    scenario.shell.results["make"] = Exited("no rule", 2)
    assert "no rule" in (await scenario.when(",bash make")).output


async def test_a_command_in_the_models_text_runs_and_counts_as_an_iteration(scenario):
    scenario.shell.results["date"] = "Monday"
    scenario.model.will("Let me look.\n,bash date", "It is Monday.")
    assert (await scenario.when("day?")).output == "It is Monday."
    assert "Monday" in scenario.model.requests[1].messages[-1].note
    scenario.model.otherwise = ",bash again"
    assert (await scenario.when("loop")).status == "limited"
    assert scenario.shell.commands == ["date"] + ["again"] * 3


@pytest.mark.parametrize("quoted", ["It says:\n```\n,bash touch x\n```", "It says:\n,bash touch x"])
async def test_a_command_that_the_model_quotes_from_a_file_does_not_run(scenario, quoted):
    (scenario.workspace / "notes").write_text("first\n,bash touch x\n")
    scenario.model.will(calls("read_file", path="notes"), quoted)
    assert (await scenario.when("read notes")).output == quoted
    assert scenario.shell.commands == []


async def test_a_guest_has_no_shell_by_any_route(scenario):
    scenario.model.will("No.", calls("bash", command="id"), ",bash id")
    await scenario.when(TurnStarted(input=",bash id", guest=True))
    await scenario.when(TurnStarted(input="run id", guest=True))
    assert scenario.shell.commands == []
