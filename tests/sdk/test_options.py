"""Streams, images, typed output, approvals, answers and the settings of one call."""

import asyncio
import io

import pytest
from PIL import Image
from pydantic import BaseModel, Field

from tamago import Agent, AsyncAgent, Call, ModelError, RunFailed, Usage, UsageError, builtin_tools
from tamago.application.engine.runner import NOBODY
from tamago.domain.errors import TamagoError
from tamago.testing import Scenario, ScriptedModel, calls, says
from tamago.wiring.history import forks
from tests.support.projects import agent, finish, write


class City(BaseModel):
    name: str
    people: int = Field(gt=0)


def add(a: int, b: int) -> int:
    return a + b


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def llm(model, tmp_path):
    with Agent(provider=model, workspace=tmp_path) as opened:
        yield opened


async def verdicts(folder):
    async with Scenario(folder) as scenario:
        return {verdict.result for verdict in await scenario.replayed()}


def test_an_answer_that_does_not_fit_is_asked_for_again_and_replays(llm, model, tmp_path):
    right = 'Here:\n```json\n{"name": "Oslo", "people": 7}\n```'
    model.will("Oslo is nice.", '{"name": "Oslo", "people": 0}', right)
    assert llm.chat("Oslo", output=City) == City(name="Oslo", people=7)
    assert '"people"' in model.requests[0].system
    assert "people: Input should be greater than 0" in model.requests[2].messages[-1].text
    model.will("[]", "{}", "no")
    with pytest.raises(RunFailed, match="did not fit"):
        llm.tape("t").chat("Oslo", output=City)
    assert asyncio.run(verdicts(tmp_path)) == {"identical"}


def test_a_result_has_the_calls_the_usage_and_the_output(llm, model):
    spent = {"usage": Usage(input=10, output=2)}
    model.will(calls("add", a=1, b=2).but(**spent), says("[3]").but(**spent))
    result = llm.run_tools("1+2", [add], output=list[int])
    assert result.calls == (Call("add", {"a": 1, "b": 2}, "3", ok=True),)
    assert (result.usage, result.output, result.question) == (Usage(input=20, output=4), [3], None)


def test_a_call_that_failed_has_the_reason_as_its_result(llm, model):
    model.will(calls("schedule", action="remind", text="Call", when="in 2h Mars/Base"), "Sorry.")
    [call] = llm.ask("Remind me.").calls
    assert not call.ok
    assert call.result.startswith("There is no time zone Mars/Base.")
    assert call.result in model.requests[-1].messages[-1].text


def test_what_is_not_a_string_is_a_usage_error(llm, model):
    messages = [{"role": "user", "content": "hi"}]
    for wrong in (
        *(llm.chat, llm.ask, llm.run),
        lambda given: llm.chat("hi", system_prompt=given),
        lambda given: llm.if_("hi", given),
        lambda given: llm.classify("hi", [given]),
    ):
        with pytest.raises(UsageError, match="must be a string, not list"):
            wrong(messages)
    assert not model.requests


def test_model_settings_hold_for_one_call(llm, model):
    model.will("a", "yes", "b", "c")
    llm.chat("x", model="ollama:small", temperature=0, max_tokens=5)
    llm.if_("x", "y?", effort="low")
    llm.ask("x", model="ollama:other")
    llm.chat("x")
    first, second, third, usual = (request.model for request in model.requests)
    assert first == usual.but(name="ollama:small", temperature=0, max_tokens=5)
    assert (second, third) == (usual.but(effort="low"), usual.but(name="ollama:other"))
    for wrong in ({"model": "small"}, {"temperature": -1}, {"effort": "hard"}):
        with pytest.raises(UsageError):
            llm.chat("x", **wrong)
    with pytest.raises(TypeError, match="temprature"):
        llm.chat("x", temprature=0)


def test_an_image_is_sent_at_a_size_that_providers_take(llm, model, tmp_path):
    Image.new("RGB", (3136, 10)).save(tmp_path / "a.bmp")
    model.will("Black.")
    llm.chat("What is this?", images=[tmp_path / "a.bmp"])
    (image,) = model.requests[0].messages[0].images
    assert (image.mime, Image.open(io.BytesIO(image.data)).width) == ("image/png", 1568)
    for wrong, reason in ((b"text", "not a picture"), (tmp_path / "b.png", "No such file")):
        with pytest.raises(UsageError, match=reason):
            llm.chat("x", images=[wrong])


class Dripping:
    """Writes each list's pieces in turn. An error is raised, and None waits for ever."""

    def __init__(self, *replies):
        self.replies = list(replies)

    async def complete(self, request, on_text):
        pieces = self.replies.pop(0)
        for piece in pieces:
            if isinstance(piece, Exception):
                raise piece
            await (asyncio.Event().wait() if piece is None else asyncio.sleep(0))
            on_text(piece)
        return says("".join(pieces))


def test_a_stream_gives_text_before_the_end_and_leaving_it_stops_the_run(tmp_path):
    with Agent(provider=Dripping(["Hello ", None])) as llm:
        for piece in llm.stream("hi"):
            assert piece.strip() == "Hello"
            break

    async def status():
        async with Scenario(tmp_path) as scenario:
            return scenario.app.runs.latest()[0].status

    assert asyncio.run(status()) == "stopped"


async def test_a_stream_repeats_nothing_after_a_retry_and_raises_a_failure():
    dropped = ModelError("temporary", "Dropped.", retry_after=0.001)
    replies = ["One ", "two ", dropped], ["One two", " three"], [ModelError("denied", "No.")]
    async with AsyncAgent(provider=Dripping(*replies)) as llm:
        assert "".join([piece async for piece in llm.stream("count")]) == "One two three"
        with pytest.raises(RunFailed, match="No"):
            await anext(llm.stream("count"))


def test_a_stream_with_tools_keeps_its_messages_apart(llm, model):
    first = calls("add", a=1, b=2)
    model.will(first.but(message=first.message.but(text="Adding.")), "It is 3.")
    assert "".join(llm.tape("t").stream("1+2", [add])) == "Adding.\n\nIt is 3."


@pytest.mark.parametrize(("said", "runs"), [(True, True), (False, False), ("no", False)])
def test_a_callback_decides_on_approvals(model, tmp_path, said, runs):
    asked = []

    async def approve(question):
        asked.append(question)
        return said

    model.will(calls("bash", command="touch made"), "Done.")
    with Agent(provider=model, workspace=tmp_path, approval="ask", approve=approve) as llm:
        llm.run_tools("go", builtin_tools())
    assert ["touch made" in question for question in asked] == [True]
    assert (tmp_path / "made").exists() == runs


@pytest.mark.parametrize("error", [KeyError("policy"), StopIteration(), SystemExit(1)])
def test_a_callback_that_raises_stops_the_run_and_fails_the_call(model, tmp_path, caplog, error):
    def approve(question):
        raise error

    model.otherwise = calls("bash", command="touch made")
    with Agent(provider=model, workspace=tmp_path, approval="ask", approve=approve) as llm:
        for call in (llm.run_tools, lambda *given: list(llm.stream(*given))):
            with pytest.raises(RunFailed, match=f"approve.*{type(error).__name__}") as raised:
                call("go", builtin_tools())
            assert raised.value.__cause__ is error
            with pytest.raises(TamagoError, match="has ended"):
                llm.resume(raised.value.run_id)
    assert (len(model.requests), (tmp_path / "made").exists(), caplog.text) == (2, False, "")
    assert asyncio.run(verdicts(tmp_path)) == {"identical"}


def test_model_settings_reach_every_agent_of_one_run(llm, model, tmp_path):
    write(tmp_path, agent("main", "critic", draft="", critique="", refine=""))
    own = '[models]\ndefault = { name = "openai:own", base_url = "http://127.0.0.1:1/v1" }'
    (tmp_path / "tama.toml").write_text(f'[project]\nname = "p"\n{own}')
    model.otherwise = "Fine."
    llm.run("x", agent="main", model="ollama:small", max_tokens=5)
    llm.run("x", agent="main", effort="low")
    asked = [request.model for request in model.requests]
    assert [(each.name, bool(each.base_url), each.max_tokens, each.effort) for each in asked] == [
        *[("ollama:small", False, 5, "")] * 3,
        *[("openai:own", True, None, "low")] * 3,
    ]
    with pytest.raises(TypeError, match="images"):
        llm.run("x", agent="main", images=[])
    assert asyncio.run(verdicts(tmp_path)) == {"identical"}


def test_a_parked_run_is_answered_by_another_agent(llm, model, tmp_path):
    write(tmp_path / "p", agent("main", "human", resume=""))
    model.will("Red or blue?", finish("done", "Blue, then."))
    parked = llm.run("pick", project=tmp_path / "p", agent="main")
    assert (parked.status, parked.question) == ("parked", "Red or blue?")
    with Agent(provider=model) as later:
        assert later.resume(parked.run_id).question == "Red or blue?"
        assert later.resume(parked.run_id, answer="blue please").value == "Blue, then."
    assert "blue please" in str(model.requests[1].conversation)


def test_a_run_with_functions_is_forked_with_them_or_after_their_calls(llm, model, tmp_path):
    model.will(calls("add", a=1, b=2), "3", calls("add", a=2, b=2), "4")
    run = llm.run_tools("sum", [add]).run_id
    forked = llm.fork(run, "model[1]", [add], model="ollama:other")
    assert (forked.value, forked.calls[0].result) == ("4", "4")
    assert model.requests[-1].model.name == "ollama:other"

    async def elsewhere():
        async with Scenario(tmp_path, model=ScriptedModel("Three.")) as scenario:
            entries = scenario.app.log.stream(run)
            with pytest.raises(TamagoError, match="has its tools: add"):
                await forks(scenario.app).fork(entries, "model[1]/call[1]/tool[1]")
            start = await forks(scenario.app).fork(entries, "model[2]")
            return (await start(NOBODY).ended).output

    assert asyncio.run(elsewhere()) == "Three."
    assert asyncio.run(verdicts(tmp_path)) == {"identical"}
