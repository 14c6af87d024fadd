"""Local servers: finding the window, fitting requests to it, and Ollama's own API."""

import json
from contextlib import asynccontextmanager

import pytest

from tamago.adapters.providers.endpoints import Endpoints
from tamago.adapters.providers.local import LocalProvider
from tamago.adapters.providers.serving import on_ollama
from tamago.application.history.replay import replay
from tamago.bootstrap import open_app
from tamago.domain.agent.model import ModelAnswered, ModelError
from tamago.domain.agent.setup import SetupRead
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.messages import Image, Usage, UserMessage
from tamago.settings import Settings
from tests.providers.helpers import request
from tests.support.model_server import ModelServer, Raw, call

QUESTION = "What is the last number in big.txt?"
NUMBERS = "\n".join(" ".join(str(10_000 + row + n) for n in range(20)) for row in range(70))
READ = {"function": {"name": "read_file", "arguments": {"path": "big.txt"}}}


def shown(longest, **more):
    return {"model_info": {"general.architecture": "x", "x.context_length": longest}, **more}


class Ollama(ModelServer):
    """Answers `/api/chat` with its messages in turn, a line of JSON at a time."""

    def __init__(self, longest, *messages):
        facts = shown(longest, capabilities=["completion", "tools", "thinking"])
        super().__init__(routes={"/api/show": Raw(facts), "/api/ps": Raw({"models": []})})
        self.messages, self.chats = list(messages), []

    def answer(self, path, headers, raw, port):
        if path != "/api/chat":
            return super().answer(path, headers, raw, port)
        self.chats.append(json.loads(raw))
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 2}
        lines = [{"message": self.messages.pop(0), "done": False}, end]
        return Raw("".join(f"{json.dumps(line)}\n" for line in lines)), "whole"


@asynccontextmanager
async def chat(folder, server, model, **settings):
    """Yields a function that runs a turn, checks that it replays, and gives its end and events."""
    (folder / "big.txt").write_text(NUMBERS)
    own = {"config_base": folder / "config", "workspace": folder, "approval": "off"}
    loaded = Settings.load(llm_model=model, llm_api_base=server.url, **own, **settings)
    async with open_app(loaded) as app:

        async def say(text):
            running = app.runner.start(app.here(TurnStarted(input=text)), "cli")
            ended, entries = await running.ended, app.log.stream(running.run.id)
            assert (await replay(entries)).result == "identical"
            return ended, [entry.event for entry in entries]

        yield say


@pytest.mark.parametrize("model", ["ollama:m", "openai:m"])
async def test_ollama_is_asked_for_a_useful_window_and_to_cut_nothing(tmp_path, model):
    with Ollama(131_072, {"thinking": "Hm.", "tool_calls": [READ]}, {"content": "10088"}) as server:
        async with chat(tmp_path, server, model, llm_effort="max") as say:
            assert (await say(QUESTION))[0].output == "10088"
    last = server.chats[-1]
    assert (last["options"], last["truncate"], last["shift"]) == ({"num_ctx": 16384}, False, False)
    assert last["think"] == "high"
    made, result = last["messages"][-2:]
    assert (made["thinking"], made["tool_calls"][0]["function"]) == ("Hm.", READ["function"])
    assert result["tool_name"] == "read_file"
    assert NUMBERS in result["content"]
    assert server.targets.count("/api/show") == 1


async def test_ollamas_own_counts_are_recorded_and_cost_nothing(tmp_path):
    with Ollama(8192, {"content": "Hi."}) as server:
        async with chat(tmp_path, server, "ollama:smol") as say:
            _, events = await say("hi")
    [answered] = [event for event in events if isinstance(event, ModelAnswered)]
    assert (answered.answer.usage, answered.cost) == (Usage(input=9, output=2), 0)


async def test_a_result_too_long_for_the_window_is_cut_aloud_and_the_question_stays(tmp_path):
    with Ollama(4096, {"tool_calls": [READ]}, {"content": "10088"}) as server:
        async with chat(tmp_path, server, "ollama:m") as say:
            ended, _ = await say(QUESTION)
    asked, _, result = server.chats[-1]["messages"][-3:]
    assert QUESTION in asked["content"]
    assert "bytes cut" in result["content"]
    assert 400 < len(result["content"]) < 2500  # Each digit is a token.
    assert "were cut to fit" in ended.output


async def test_a_message_too_long_for_the_window_is_never_sent(tmp_path, monkeypatch):
    monkeypatch.setenv("TAMAGO_OLLAMA_CONTEXT", "4000")
    with Ollama(131_072, {"content": "Hello."}) as server:
        async with chat(tmp_path, server, "ollama:m") as say:
            assert "holds 4,000" in (await say(NUMBERS))[0].output
            assert (await say("hi"))[0].output == "Hello."
    assert [each["options"]["num_ctx"] for each in server.chats] == [4000]


async def test_a_local_fallback_is_fitted_to_its_own_window(tmp_path):
    with Ollama(4096, {"content": "10088"}) as server:
        server.will(call("read_file", path="big.txt"), Raw({"error": "insufficient_quota"}, 402))
        async with chat(tmp_path, server, "openai:gpt-5", llm_fallback="ollama:m") as say:
            assert (await say(QUESTION))[0].output.startswith("10088")
    assert "bytes cut" in server.chats[0]["messages"][-1]["content"]


async def test_an_image_is_not_given_to_an_ollama_model_that_would_ignore_it():
    photo = UserMessage(text="See?", images=(Image(mime="image/png", data=b"png"),))
    with Ollama(4096) as server:
        provider = LocalProvider(Endpoints({}, "ollama:m", base=server.url), 30)
        with pytest.raises(ModelError) as raised:
            await provider.complete(request("ollama:m", photo), len)
        await provider.close()
    assert (raised.value.fault, server.chats) == ("rejected", [])


@pytest.mark.parametrize(
    ("facts", "loaded", "wanted", "window"),
    [
        (shown(99_000, parameters='stop "x"\nnum_ctx     6000'), 0, None, 6000),
        (shown(99_000), 65_536, None, 65_536),
        (shown(99_000), 4096, None, 16_384),
        (shown(99_000, parameters="num_ctx 6000"), 0, 200_000, 99_000),
    ],
)
def test_a_window_that_the_user_chose_for_ollama_is_kept(facts, loaded, wanted, window):
    running = {"models": [{"name": "m:latest", "context_length": loaded}]}
    assert on_ollama("m", facts, running, wanted).window == window


@pytest.mark.parametrize(
    ("model", "routes", "window"),
    [
        ("openai:m", {"/props": {"default_generation_settings": {"n_ctx": 5000}}}, 5000),
        ("openai:m", {"/v1/models": {"data": [{"id": "m", "max_model_len": 6000}]}}, 6000),
        ("openai:m", {"v0/models": {"data": [{"id": "m", "loaded_context_length": 7000}]}}, 7000),
        ("openai:m", {"/props": "<html>", "/v1/models": {"data": [7, {"id": "m"}]}}, None),
        ("ollama:m", {}, None),
    ],
)
async def test_other_servers_windows_are_recorded(tmp_path, model, routes, window):
    with ModelServer("Hi.", routes={path: Raw(body) for path, body in routes.items()}) as server:
        async with chat(tmp_path, server, model) as say:
            ended, events = await say("hello")
    (found,) = (event.setup.window for event in events if isinstance(event, SetupRead))
    assert (ended.output, found and found.tokens) == ("Hi.", window)


async def test_the_user_hears_of_a_template_that_would_ignore_tools(tmp_path):
    properties = {"chat_template_caps": {"supports_tools": False, "supports_tool_calls": False}}
    with ModelServer("Hi.", routes={"/props": Raw(properties)}) as server:
        async with chat(tmp_path, server, "openai:m") as say:
            assert "could not use tools" in (await say("hello"))[0].output
    assert [seen.tools for seen in server.requests] == [[]]


async def test_a_hosted_model_is_asked_nothing_more(tmp_path):
    with ModelServer("Hi.") as server:
        async with chat(tmp_path, server, "openai:gpt-5") as say:
            await say("hello")
    assert server.targets == ["/v1/responses"]
