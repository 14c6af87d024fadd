"""How providers fail, and what comes of it."""

import asyncio
import json
from dataclasses import replace

import pytest

from tamago.application.chat.commands import ChatCommand
from tamago.domain.agent.model import ModelAnswered, ModelError, ModelFailed
from tamago.domain.chat.commands import CommandAnswered
from tamago.domain.messages import AssistantMessage, Image, UserMessage
from tests.providers.helpers import HELLO, answer, answers, request, with_results
from tests.support.model_server import KEY, ModelServer, Raw, Reply, call, refusal

TOUCH = call("bash", command="touch x")
SERVER_ERROR = {"code": "server_error", "message": "Oops"}


async def test_nothing_runs_from_a_response_that_was_cut_off(online, server, model):
    scenario = await online(model)
    cut = (*TOUCH.calls, ("write_file", '{"path": "a", "content": "hal'))
    server.will(Reply(calls=cut, reasoning="r", truncated=True), "Smaller, then.")

    assert (await scenario.when("write it")).output == "Smaller, then."
    assert (scenario.shell.commands, list(scenario.workspace.iterdir())) == ([], [])


@pytest.mark.parametrize("ending", ["early", "dropped"])
async def test_nothing_runs_from_a_stream_without_its_last_event(online, server, model, ending):
    scenario = await online(model)
    server.will(replace(TOUCH, ending=ending), "Hello.")

    assert (await scenario.when("hi")).output == "Hello."
    assert scenario.shell.commands == []
    assert server.requests[0].body == server.requests[1].body


async def test_a_stalled_stream_times_out(online, server, model):
    scenario = await online(model, timeout=0.3, max_retries=0)
    server.will(Reply("Hel", ending="stalled"))

    ended = await scenario.when("hi")

    assert [failed.fault for failed in scenario.then(ModelFailed)] == ["temporary"]
    assert "TAMAGO_LLM_TIMEOUT" in ended.output


async def test_a_rate_limit_is_waited_out_for_as_long_as_it_asks(online, server, model):
    scenario = await online(model)
    server.will(refusal(429, headers={"retry-after": "7"}), refusal(500), "Hello.")

    assert (await scenario.when("hi")).output == "Hello."
    assert scenario.clock.slept == [7, 1]


@pytest.mark.parametrize(
    ("response", "fault", "setting"),
    [
        (refusal(429, "Slow down", code="rate_limit_exceeded"), "temporary", "MAX_RETRIES"),
        (refusal(429, "Pay up", type="insufficient_quota"), "unavailable", "LLM_API_KEY"),
        (refusal(429, "Cap", code="project_spend_limit_exceeded"), "unavailable", "LLM_API_KEY"),
        (refusal(402, "Insufficient Balance"), "unavailable", "LLM_API_KEY"),
        (refusal(400, "Your credit balance is too low"), "unavailable", "LLM_API_KEY"),
        (refusal(401, f"Incorrect API key provided: {KEY}"), "denied", "LLM_API_KEY"),
        (Raw('[{"error": {"message": "API key not valid"}}]', 400), "denied", "LLM_API_KEY"),
        (refusal(403, "Not in your region"), "denied", "LLM_API_KEY"),
        (refusal(404, "Gone", code="model_not_found"), "unavailable", "LLM_MODEL"),
        (refusal(400, "The model `gpt-5.3-codex` has been deprecated"), "unavailable", "LLM_MODEL"),
        (refusal(400, "Too much", code="context_length_exceeded"), "overflow", ""),
        (refusal(400, "prompt is too long: 210000 tokens > 200000"), "overflow", ""),
        (refusal(400, "request exceeds the available context size"), "overflow", ""),
        (Raw("<h1>413 Request Entity Too Large</h1>", 413), "overflow", ""),
        (refusal(400, "Something else"), "rejected", ""),
        (refusal(400, "Flagged", code="content_filter"), "rejected", ""),
        (refusal(400, "For this model, `seed` is deprecated"), "rejected", ""),
        (refusal(404, "models/g-1.5 is not found for API version v1"), "unavailable", "LLM_MODEL"),
        (refusal(404, 'model "qwen3:8b" not found, try pulling it'), "unavailable", "LLM_MODEL"),
        (refusal(529, "Overloaded"), "temporary", "LLM_FALLBACK"),
        (Raw("<h1>Bad Gateway</h1>", 502), "temporary", "LLM_FALLBACK"),
        (Raw("<h1>Welcome</h1>"), "temporary", "LLM_API_BASE"),
        (Raw(["{broken"]), "temporary", "LLM_API_BASE"),
        (Raw({"error": {"code": 402, "message": "No credit"}}), "unavailable", "LLM_API_KEY"),
        (Raw([{"type": "error", "code": "context_length_exceeded"}]), "overflow", ""),
        (
            Raw([{"type": "response.failed", "response": {"error": SERVER_ERROR}}]),
            "temporary",
            "MAX_RETRIES",
        ),
    ],
)
async def test_an_error_has_its_fault_and_names_the_setting(server, response, fault, setting):
    server.will(response)

    with pytest.raises(ModelError) as raised:
        await answer(server, "openai:gpt-5.3-codex")

    assert (raised.value.fault, len(server.requests)) == (fault, 1)
    assert f"TAMAGO_{setting}" in str(raised.value) or not setting
    assert ("TAMAGO_LLM_MODEL" in str(raised.value)) == (setting == "LLM_MODEL")
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("model", "name", "message", "then"),
    [
        ("openai:m", "temperature", "Unsupported parameter: 'temperature'", {}),
        ("openai:m", "prompt_cache_key", "Unknown parameter: prompt_cache_key", {}),
        ("openai:m", "include", "Unknown parameter: 'include'", {}),
        ("openai:m", "stream", "You must be verified to use 'stream'", {}),
        ("ollama:m", "stream_options", "Unrecognized request argument: stream_options", {}),
        ("ollama:m", "max_tokens", "max_tokens is not supported", {}),
        (
            "ollama:m",
            "max_tokens",
            "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            {"max_completion_tokens": 9000},
        ),
        ("ollama:m", "temperature", "`temperature` is deprecated for this model.", {}),
    ],
)
async def test_a_refused_parameter_is_refused_only_once(server, model, name, message, then):
    server.otherwise = lambda seen: refusal(400, message) if name in seen.body else "Hi."
    asked = request(model, temperature=0.0, max_tokens=9000)

    await answers(server.url, asked, asked)

    first, *later = (seen.body for seen in server.requests)
    del first[name]
    assert later == [first | then] * 2


async def test_anthropic_is_asked_again_within_the_limit_that_it_names(server):
    server.will(refusal(400, "max_tokens: 32000 > 8192, which is the maximum allowed"), "Hi.")

    await answer(server, "anthropic:m")

    assert server.requests[1].body["max_tokens"] == 8192


async def test_a_parameter_that_an_error_only_mentions_is_not_given_up(online, server):
    provider = (await online()).model
    server.will(*[refusal(400, "Invalid body: {'max_tokens': 5, ...}")] * 2, "Hi.")

    with pytest.raises(ModelError):
        await provider.complete(request("ollama:m", max_tokens=5), len)
    await provider.complete(request("ollama:m", max_tokens=5), len)

    assert [seen.body.get("max_tokens") for seen in server.requests] == [5, None, 5]


async def test_a_reasoning_model_is_never_sent_a_temperature(server):
    server.will("Hi.")

    await answer(server, "openai:gpt-5.3-codex", temperature=0.0)

    assert "temperature" not in server.requests[0].body


async def test_a_server_that_demands_a_reasoning_field_gets_one(server):
    server.will(refusal(400, "The reasoning_content must be passed back to the API."), "Hi.")

    await answer(server, "ollama:m", history=(HELLO, AssistantMessage(text="Earlier.")))

    assert server.requests[1].body["messages"][2]["reasoning_content"] == ""


async def test_reasoning_that_is_no_longer_valid_is_left_out(server):
    server.will(replace(call("look"), reasoning="sealed"))
    server.will(refusal(400, "Cannot be verified.", code="invalid_encrypted_content"), "Hi.")
    message = (await answer(server, "openai:m")).message

    await answer(server, "openai:m", *with_results(message))

    assert [b"sealed" in seen.raw for seen in server.requests[1:]] == [True, False]


async def test_reasoning_goes_back_after_a_restart(online, server, model):
    before, asked = await online(model), asyncio.Event()
    loop = asyncio.get_running_loop()

    def hang(seen):
        loop.call_soon_threadsafe(asked.set)
        return Reply(ending="stalled")

    server.will(replace(TOUCH, reasoning="sealed"), hang, "Done.")
    turn = asyncio.create_task(before.when("hi"))
    await asked.wait()
    await before.app.runner.close()
    await asyncio.wait([turn])

    after = await online(model)
    after.run_id = before.run_id
    assert (await after.when_resumed()).output == "Done."
    assert b"sealed" in server.requests[-1].raw


async def test_large_results_shrink_to_fit_a_small_context(online, server, model):
    scenario = await online(model, max_loop_iterations=12)
    scenario.shell.results.update({f"big {n}": "word " * 3200 for n in range(10)})
    script = iter(
        [
            *(call("bash", command=name) for name in scenario.shell.results),
            "Read them all.",
            "Hello.",
        ]
    )
    overflow = refusal(400, "This model's maximum context length is 8192 tokens.")
    server.otherwise = lambda seen: overflow if len(seen.raw) > 32_000 else next(script)

    assert (await scenario.when("read ten")).output.startswith("Read them all.")
    assert (await scenario.when("hi")).output.startswith("Hello.")


@pytest.mark.parametrize(
    "blind",
    [
        refusal(400, "image_url is only supported by certain models."),
        refusal(404, "No endpoints found that support image input"),
        refusal(500, "image input is not supported - hint: you may need to provide the mmproj"),
    ],
)
async def test_a_photo_to_a_model_without_vision_wedges_nothing(online, server, blind):
    async def send_photo(argument, run):
        images = (Image(mime="image/jpeg", data=b"x"),)
        return CommandAnswered(text="", resend=(UserMessage(text="look", images=images),))

    server.otherwise = lambda seen: blind if seen.images else seen.user
    scenario = await online()
    scenario.app.commands.add(ChatCommand("photo", "", send_photo))

    assert "cannot view" in (await scenario.when(",photo")).output
    assert (await (await online()).when("hi")).output == "hi"
    assert [seen.images for seen in server.requests] == [1, 0, 1, 0]


async def test_a_fallback_takes_over_in_mid_turn_with_its_own_key(online, server, monkeypatch):
    with ModelServer(call("bash", command="second"), "Both done.") as other:
        monkeypatch.setenv("TAMA_PROVIDER_ANTHROPIC_BASE_URL", other.root)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-own-0123456789")
        scenario = await online(llm_fallback="anthropic:c")
        server.will(replace(call("bash", command="first"), reasoning="sealed"))
        server.otherwise = refusal(503)

        assert (await scenario.when("do both")).output == "Both done."

    models = [answered.model for answered in scenario.then(ModelAnswered)]
    assert models == ["openai:gpt-6.2-sol", "anthropic:c", "anthropic:c"]
    assert scenario.shell.commands == ["first", "second"]
    assert {seen.key for seen in other.requests} == {"sk-ant-own-0123456789"}
    assert b"sealed" not in other.requests[0].raw


async def test_a_server_that_is_down_is_named_without_its_password():
    with ModelServer() as gone:
        pass

    with pytest.raises(ModelError, match="TAMAGO_LLM_API_BASE") as raised:
        await answers(gone.url.replace("//", "//me:hunter2@"), request("openai:m"))

    assert raised.value.fault == "temporary"
    assert gone.url in str(raised.value)
    assert "hunter2" not in str(raised.value)


CHUNK = json.dumps({"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]})
WHOLE = json.dumps({"choices": [{"message": {"content": "Hi."}}]})


@pytest.mark.parametrize("kind", ["", "text/plain", "application/json", "text/event-stream"])
@pytest.mark.parametrize("body", [f"\n{WHOLE}", f"data: {CHUNK}\n\n", f"data: {CHUNK}\n"])
async def test_an_answer_is_read_whatever_it_is_labelled(server, kind, body):
    server.will(Raw(body, headers={"content-type": kind}))

    assert (await answer(server, "ollama:m")).message.text == "Hi."


@pytest.mark.parametrize("first", [Raw(WHOLE), Raw([CHUNK]), refusal(500, "not implemented")])
async def test_a_server_that_lacks_responses_need_not_say_404(server, first):
    server.will(first, "Hello.")

    assert (await answer(server, "openai:m")).message.text == "Hello."
    assert [seen.format for seen in server.requests] == ["responses", "chat"]


async def test_an_error_page_is_quoted_without_its_markup(server):
    server.will(Raw("<!DOCTYPE html>\n<h1>Bad Gateway</h1>", 502))

    with pytest.raises(ModelError, match=r"\(HTTP 502: Bad Gateway\)"):
        await answer(server, "ollama:m")
