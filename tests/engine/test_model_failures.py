import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.domain.agent.model import ModelError, ModelFailed
from tamago.domain.agent.shrinking import fit, fit_tokens, size, tokens
from tamago.domain.messages import (
    AssistantMessage,
    Image,
    ModelChoice,
    Request,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from tamago.testing import calls
from tests.support.requests import assert_valid

BUSY = ModelError("temporary", "The provider is busy.")


def small_model(*replies, room):
    left = list(replies)

    def reply(request):
        assert_valid(request)
        return ModelError("overflow", "Too long.") if size(request) > room else left.pop(0)

    return reply


async def test_temporary_faults_are_retried_with_backoff_and_recorded(scenario):
    scenario.model.will(BUSY, ModelError("temporary", "Slow down.", retry_after=7), "Hello.")
    assert (await scenario.when("hi")).output == "Hello."
    assert scenario.clock.slept == [0.5, 7]
    assert len(scenario.then(ModelFailed)) == 2


async def test_retries_end_at_the_limit(scenario):
    scenario.model.otherwise = BUSY
    ended = await scenario.when("hi")
    assert (ended.status, ended.output) == ("failed", "The provider is busy.")
    assert len(scenario.model.requests) == 3


@pytest.mark.parametrize(
    "error",
    [
        ModelError("denied", "Wrong key."),
        ModelError("unavailable", "No credit."),
        ModelError("rejected", "No."),
        ModelError("temporary", "Come back in an hour.", retry_after=3600),
    ],
)
async def test_lasting_faults_are_not_retried(scenario, error):
    scenario.model.otherwise = error
    assert (await scenario.when("hi")).output == str(error)
    assert len(scenario.model.requests) == 1


async def test_a_message_that_the_provider_refuses_stays_out_of_later_requests(scenario):
    def picky(request):
        return ModelError("rejected", "No.") if "taboo" in repr(request) else "Hello."

    scenario.model.otherwise = picky
    assert (await scenario.when("taboo")).status == "failed"
    assert (await scenario.when("hi")).output == "Hello."


async def test_a_turn_that_was_refused_midway_stays_out_of_later_requests(scenario):
    def picky(request):
        return ModelError("rejected", "No.") if "taboo" in repr(request) else "Hello."

    scenario.model.will(calls("bash", command="echo taboo"))
    scenario.model.otherwise = picky
    assert "bash: echo taboo" in (await scenario.when("go")).output
    assert (await scenario.when("hi")).output == "Hello."


async def test_ten_large_results_fit_a_small_context_and_the_chat_goes_on(scenario):
    scenario.shell.results["dump"] = "word " * 3200
    scenario.shell.results["more"] = "more " * 3200
    ten, more = (
        calls("bash", *[calls("bash", command=c)] * 9, command=c) for c in ("dump", "more")
    )
    scenario.model.otherwise = small_model(ten, more, "Read them.", "Still here.", room=24_000)
    reply, notice = (await scenario.when("read everything")).output.split("\n\n")
    assert reply == "Read them."
    assert "were cut to fit" in notice
    assert (await scenario.when("and now?")).output.startswith("Still here.")


async def test_a_message_too_long_for_the_model_fails_alone(scenario):
    scenario.model.otherwise = small_model("Short is fine.", room=5000)
    assert (await scenario.when("long " * 2000)).status == "failed"
    assert (await scenario.when("hi")).output == "Short is fine."


sizes = st.integers(1, 20_000)


@given(st.lists(sizes, max_size=8), st.lists(sizes, max_size=6), st.integers(0, 50_000))
def test_a_shrunk_request_is_valid_and_keeps_the_users_text(past, results, room):
    history = [m for n in past for m in (UserMessage(text="é" * n), AssistantMessage(text="a" * n))]
    messages = [UserMessage(text="mine " * 200)]
    for n in results:
        call = ToolCall(id="1", name="t", arguments='{"a":"%s"}' % ("x" * n))
        messages += [AssistantMessage(calls=(call,)), ToolMessage(call_id="1", text="🙂" * n)]
    request = Request(model=ModelChoice(name="m"), history=history, messages=messages)
    smaller = fit(request, room)
    assert_valid(smaller)
    assert smaller.messages[0] == messages[0]
    assert size(smaller) <= max(room, 1000 + 450 * len(results))


def tool_turn(size, images):
    call = ToolCall(id="1", name="t")
    result = ToolMessage(call_id="1", text="7" * size, images=images)
    return [UserMessage(text="mine", images=images), AssistantMessage(calls=(call,)), result]


turns = st.builds(tool_turn, sizes, st.sampled_from([(), (Image(mime="image/png", data=b"x"),)]))


@given(st.lists(turns, max_size=4), turns, st.integers(600, 30_000))
def test_whole_turns_with_images_are_fitted_to_a_window_and_every_cut_is_marked(past, now, most):
    history = [message for turn in past for message in (*turn, AssistantMessage(text="Done."))]
    request = Request(model=ModelChoice(name="m"), system="Hi.", history=history, messages=now)
    fitted = fit_tokens(request, most, image_note="(image cut)", history_note="(turns cut)")
    assert_valid(fitted)
    assert tokens(fitted) <= most
    assert fitted.messages[0].text == "mine"
    assert ("(turns cut)" in fitted.system) == (len(fitted.history) < len(history))
    for before, after in zip(request.conversation[::-1], fitted.conversation[::-1], strict=False):
        assert before == after or " cut" in repr(after)
