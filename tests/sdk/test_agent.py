import asyncio
import json
import signal
import sys
import threading
from typing import Annotated, Literal

import pytest
from freezegun import freeze_time
from pydantic import BaseModel, Field

from tamago import Agent, AsyncAgent, ModelError, RunFailed, UsageError, builtin_tools
from tamago.domain.agent.sdk_calls import CallStarted
from tamago.domain.messages import Answer, AssistantMessage
from tamago.testing import ScriptedModel, calls


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def llm(model, tmp_path):
    with Agent(provider=model, workspace=tmp_path) as agent:
        yield agent


def test_a_label_that_is_stored_redacted_is_returned_as_it_was_given():
    key = "sk-0123456789abcdefgh"
    with Agent(provider=ScriptedModel(key), api_key=key) as llm:
        assert llm.classify("x", ["other", key]) == key


async def test_a_closed_agent_says_so_before_it_reads_a_project(model):
    async with AsyncAgent(provider=model) as llm:
        pass
    with pytest.raises(UsageError, match="closed"):
        await llm.run("x")


def test_chat_sends_only_what_it_is_given(llm, model):
    model.will("One.", "Two.")
    llm.chat("earlier")
    assert llm.chat(",help", system_prompt="Be brief.") == "Two."
    request = model.requests[1]
    assert (request.system, request.tools) == ("Be brief.", ())
    assert [message.text for message in request.conversation] == [",help"]


async def test_every_call_is_a_run_that_replays(llm, model, scenario):
    model.will("a", "b", "yes", "x", "c")
    (
        llm.chat("1"),
        llm.tape("t").chat("2"),
        llm.if_("3", "?"),
        llm.classify("4", ["x"]),
        llm.ask("5"),
    )
    assert [verdict.result for verdict in await scenario.replayed()] == ["identical"] * 5


def test_builtin_tools_run_without_asking(llm, model, tmp_path):
    model.will(calls("bash", command="echo made > file"), "Done.")
    result = llm.run_tools("make it", tools=builtin_tools())
    assert (result.text, (tmp_path / "file").read_text()) == ("Done.", "made\n")


class Place(BaseModel):
    city: str


def test_a_typed_function_is_a_tool(llm, model):
    def weather(
        place: Place,
        /,
        schema: Annotated[int, Field(description="Days ahead")],
        *,
        unit: Literal["C", "F"] = "C",
    ) -> dict:
        """The forecast."""
        return {place.city: f"{schema} {unit}"}

    async def broken():
        raise KeyError("gone")

    model.will(calls("weather", calls("broken"), place={"city": "Oslo"}, schema="2"), "Cold.")
    assert llm.run_tools("weather?", [weather, broken]).text == "Cold."
    spec = model.requests[0].tools[0]
    assert spec.description == "The forecast."
    assert json.loads(spec.parameters)["required"] == ["place", "schema"]
    assert "Days ahead" in spec.parameters
    assert [m.text for m in model.requests[1].messages[-2:]] == [
        '{"Oslo":"2 C"}',
        "KeyError: 'gone'",
    ]


def test_a_tape_outlives_its_agent_and_keeps_to_itself(model):
    model.otherwise = "Noted."
    for name, text in [("mine", "first"), ("other", "unrelated"), ("mine", "second")]:
        with Agent(provider=model) as llm:
            llm.tape(name).chat(text)
    assert [m.text for m in model.requests[2].conversation] == ["first", "Noted.", "second"]


@pytest.mark.parametrize(
    ("reply", "truth"),
    [("Yes.", True), ("**No**, it is not.", False), ("true", True), ('"NO"', False)],
)
def test_if_reads_a_yes_or_a_no(llm, model, reply, truth):
    model.will(reply)
    assert llm.if_("The sky is blue", "Is this true?") is truth


def test_classify_asks_again_rather_than_guess(llm, model):
    model.will("not positive", "Negative.")
    assert llm.classify("Awful", {"positive", "negative"}) == "negative"


def test_a_choice_that_never_comes_raises(llm, model):
    model.otherwise = "No idea"
    with pytest.raises(RunFailed, match="No idea"):
        llm.if_("The sky", "Blue?")


def test_a_project_runs_in_its_own_folder(llm, model, tmp_path):
    agent = tmp_path / "poems" / "agents" / "poet"
    agent.mkdir(parents=True)
    (agent / "AGENT.md").write_text("---\nname: poet\npattern: react\n---\nWrite verse.")
    (tmp_path / "poems" / "tama.toml").write_text('[project]\nname = "p"\nentrypoint = "poet"')
    model.will(calls("finish", key="written", value="A haiku."))
    result = llm.run("about eggs", project=tmp_path / "poems")
    assert (result.key, result.value) == ("written", "A haiku.")

    model.will(Answer(message=AssistantMessage(text="A hai"), truncated=True))
    result = llm.run("about hens", project=tmp_path / "poems")
    assert result.value == "A hai"
    assert "cut off" in result.text


def test_memory_is_searched_by_channel(llm, model):
    model.otherwise = "Noted."
    run_id = llm.ask("The dentist is on Friday").run_id
    llm.ask("Buy eggs")
    llm.ask("Another dentist", channel="other")
    found = llm.memory.search("the dentist", channel="cli", limit=1)
    assert [(record.id, record.input) for record in found] == [(run_id, "The dentist is on Friday")]


def test_a_failure_names_its_run(llm, model):
    model.will(ModelError("denied", "Wrong key."))
    with pytest.raises(RunFailed, match="Wrong key") as failure:
        llm.chat("hi")
    assert failure.value.run_id


@pytest.mark.parametrize(
    "misuse",
    [
        lambda llm: llm.chat(" "),
        lambda llm: llm.classify("x", []),
        lambda llm: llm.classify("x", "label"),
        lambda llm: llm.tape("../up"),
        lambda llm: llm.ask("x", channel=""),
        lambda llm: llm.run_tools("x", [lambda: 1]),
        lambda llm: llm.run_tools("x", builtin_tools() * 2),
        lambda llm: (llm.close(), llm.chat("x")),
        lambda llm: (llm.close(), llm.memory.search("x")),
        lambda llm: Agent(max_retries=-1),
        lambda llm: llm.run_tools("x", builtin_tools),
        lambda llm: llm.run_tools("x", [builtin_tools()]),
    ],
)
def test_misuse_is_refused_before_any_call(llm, model, misuse):
    with pytest.raises(UsageError):
        misuse(llm)
    assert model.requests == []


def test_ids_keep_their_order_while_time_is_frozen(llm, model):
    model.otherwise = "Hi."
    with freeze_time("2031-05-06 07:08", real_asyncio=True):
        ids = [llm.ask(f"turn {n}").run_id for n in range(5)]
    assert ids == sorted(set(ids))
    assert "2031-05-0" in model.requests[0].messages[0].text


def test_a_retry_is_made_though_the_caller_has_frozen_time(llm, model):
    model.will(ModelError("temporary", "Busy.", retry_after=0.01), "Hi.")
    with freeze_time("2031-05-06 07:08"):
        assert llm.chat("hi") == "Hi."


def test_a_tape_remembers_a_failed_call_only_if_it_did_something(llm, model):
    down, tape = ModelError("denied", "Down."), llm.tape("t")
    model.will(down, calls("bash", command="true"), down, "Yes.")
    for text in ("nothing done", "something done"):
        with pytest.raises(RunFailed):
            tape.run_tools(text, builtin_tools())
    tape.chat("did it run?", system_prompt=None)
    asked, _ = model.requests[-1].history
    assert asked.text == "something done"
    assert "bash: true" in asked.note


def test_no_tool_can_hang_its_agent(llm, model):
    def leaves():
        sys.exit(2)

    async def blocks():
        return llm.chat("hi")

    model.will(calls("leaves", calls("blocks")), "Both failed.")
    llm.run_tools("go", [leaves, blocks])
    first, second = model.requests[1].messages[-2:]
    assert first.text == "SystemExit: 2"
    assert "Use AsyncAgent" in second.text


async def test_control_c_has_stopped_the_run_by_the_time_the_caller_sees_it(llm, model, scenario):
    async def interrupted(request):
        await asyncio.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        await asyncio.Event().wait()

    model.will(interrupted)
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        llm.chat("hi")
    signal.signal(signal.SIGUSR1, before)
    assert [run.status for run in scenario.app.runs.latest()] == ["stopped"]


async def test_a_resume_without_its_functions_is_refused_and_can_be_made_again(model, scenario):
    def lookup():
        return "found"

    run_id = await scenario.given(CallStarted(input="go", functions=("lookup",)), channel="sdk")
    model.will("Done.")
    async with AsyncAgent(provider=model) as llm:
        with pytest.raises(UsageError, match="lookup"):
            await llm.resume(run_id)
        assert (await llm.resume(run_id, [lookup])).text == "Done."


async def test_plain_calls_overlap():
    together = asyncio.Barrier(3)

    async def reply(request):
        await together.wait()
        return request.messages[0].text

    async with AsyncAgent(provider=ScriptedModel(otherwise=reply)) as llm:
        assert await asyncio.gather(*map(llm.chat, "abc")) == ["a", "b", "c"]


async def test_cancelling_a_call_stops_its_run(scenario):
    asked = asyncio.Event()

    async def hang(request):
        asked.set()
        await asyncio.Event().wait()

    async with AsyncAgent(provider=ScriptedModel(hang)) as llm:
        call = asyncio.create_task(llm.chat("hi"))
        await asked.wait()
        call.cancel()
        await asyncio.wait([call])
    assert [run.status for run in scenario.app.runs.latest()] == ["stopped"]
