"""What small models do: reason in their text, write calls as text, say nothing, refuse tools."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.application.engine.audience import Audience
from tamago.domain.agent.model import ModelAnswered, ModelError
from tamago.domain.agent.preview import Preview
from tamago.domain.agent.reasoning import split_reasoning
from tamago.domain.agent.sdk_calls import CallStarted
from tamago.domain.agent.written_calls import is_written_call
from tamago.domain.messages import ToolSpec
from tamago.testing import Scenario, ScriptedModel, calls
from tests.support.requests import assert_valid

TOOLS = (ToolSpec(name="bash", description=""),)
DRAFT = "Perhaps\n,bash rm -r notes\nNo, that's `too rash."
REPLY = "Nothing to do."
OPENED = [
    f"<think>{DRAFT}</think>{REPLY}",
    f"\n<thinking>\n{DRAFT}\n</thinking>\n\n{REPLY}",
    f"<Reasoning>{DRAFT}</Reasoning> {REPLY}",
    f"[THINK]{DRAFT}[/THINK]{REPLY}",
    f"◁think▷{DRAFT}◁/think▷{REPLY}",
    f"<|channel>thought\n{DRAFT}<channel|>{REPLY}",
    f"<|channel|>analysis<|message|>{DRAFT}<|end|><|start|>assistant"
    f"<|channel|>final<|message|>{REPLY}<|return|>",
    f"analysis{DRAFT}assistantfinal{REPLY}",
    f"<think>{DRAFT}\n```sh\nunclosed</think>Nothing <think>{DRAFT}</think>to do.",
    f"<think>{DRAFT} It ends at `</think>`.\n{DRAFT}</think>{REPLY}",
    f"{REPLY}\n<think>{DRAFT}",
    f"{REPLY} <think>{DRAFT}",
]
UNOPENED = f"{DRAFT}\n</think>\n\n{REPLY}"
QUOTED = [
    "Wrap it in `<think>` and `</think>`.",
    "Like this:\n\n```xml\n<think>\nhm\n</think>\n```\nThat is all.",
    "So:\n\n    <think>hm</think>\n\nDone.",
    "It writes <think> and then </think> around its thoughts.",
    "The <think> tag opens it, and <think>...</think> is the whole.",
    '{"sample": "<think>hm</think>"}',
    "Return a List<Thought> if a[i] < b[j], or [this](link).\n",
    "analysis shows nothing",
    "Calls look like `<tool_call>{...}</tool_call>`.",
    '{"name": "Ada", "arguments": 3}',
]
WRITTEN = [
    '<tool_call>\n{"name": "bash", "arguments": {"command": "ls"}}\n</tool_call>',
    '<tool_call>[{"name": "list", "arguments": {',
    "<tool_call>\n<function=bash>\n<parameter=command>ls</parameter></function></tool_call>",
    '<function=bash>{"command": "ls"}</function>',
    '[TOOL_CALLS]bash[ARGS]{"command": "ls"}',
    '<|python_tag|>{"name": "bash", "parameters": {"command": "ls"}}',
    '<|channel|>commentary to=functions.bash <|constrain|>json<|message|>{"command": "ls"}',
    '{"name": "bash", "parameters": {"command": "ls"}}',
    '```json\n[{"name": "bash", "arguments": {"command": "ls"}}]\n```',
    '```tool_code\nbash(command="ls")\n```',
    '[bash(command="ls")]',
    'Action: bash\nAction Input: {"command": "ls"}',
]


class Watcher(Audience):
    shown = ""

    def text(self, address, piece):
        self.shown += piece


class Trickling(ScriptedModel):
    async def complete(self, request, on_text):
        answer = await super().complete(request, len)
        for character in answer.message.text:
            on_text(character)
        return answer


def previewed(text, step):
    preview = Preview(TOOLS)
    pieces = [preview.add(text[start : start + step]) for start in range(0, len(text), step)]
    return "".join(pieces) + preview.finish(split_reasoning(text).reply)


@pytest.mark.parametrize("text", OPENED)
def test_reasoning_is_not_shown_however_the_stream_is_split(text):
    assert split_reasoning(text).reply == REPLY
    assert {previewed(text, step).strip() for step in range(1, len(text) + 1)} == {REPLY}


@pytest.mark.parametrize("text", QUOTED)
def test_tags_that_a_reply_only_quotes_stay_text(text):
    assert split_reasoning(text) == (text, "", False)
    assert {previewed(text, step) for step in range(1, len(text) + 1)} == {text}


def test_reasoning_without_an_opening_tag_may_speak_of_one():
    assert split_reasoning(f"I need no <think> tag. {UNOPENED}").reply == REPLY


@pytest.mark.parametrize("text", WRITTEN)
def test_a_call_written_as_text_is_recognised_and_not_shown(text):
    assert is_written_call(text, TOOLS)
    assert {previewed(text, step) for step in range(1, len(text) + 1)} == {""}


def test_plain_text_is_shown_as_it_comes():
    preview, pieces = Preview(TOOLS), ["Hello there", ", see ", "[this](link)", " now."]
    assert [preview.add(piece) for piece in pieces] == pieces


bits = st.sampled_from(
    ["<think>", "</think>", "[THINK]", "`", "```", "\n", " ", "a", ".", "<", "["]
)


@given(st.lists(bits, max_size=14).map("".join), st.integers(1, 9))
def test_the_whole_reply_is_always_shown_in_the_end(text, step):
    assert previewed(text, step).strip().endswith(split_reasoning(text).reply.strip())


@pytest.mark.parametrize("text", [OPENED[0], UNOPENED])
async def test_reasoning_is_never_run_shown_or_sent_back(tmp_path, text):
    model, watcher = Trickling(text, "Bye."), Watcher()
    async with Scenario(tmp_path, model=model, llm_model="openai:deepseek-r1") as scenario:
        assert (await scenario.when("tidy up", audience=watcher)).output == REPLY
        assert scenario.then(ModelAnswered)[0].reasoning == DRAFT
        await scenario.when("thanks")
        assert (watcher.shown, scenario.shell.commands) == (REPLY, [])
        assert "rash" not in repr(model.requests)


async def test_a_model_seen_to_reason_without_an_opening_tag_is_no_longer_streamed(tmp_path):
    async with Scenario(tmp_path, model=Trickling(otherwise=UNOPENED)) as scenario:
        assert (await scenario.when("one")).output == REPLY
        await scenario.when("two", audience=(watcher := Watcher()))
        assert (watcher.shown, scenario.shell.commands) == (REPLY, [])


async def test_a_reply_of_nothing_but_reasoning_is_asked_for_again(scenario):
    scenario.model.will(f"<think>{DRAFT}", "Four.")
    assert (await scenario.when(CallStarted(input="2 + 2?"))).output == "Four."


@pytest.mark.parametrize("text", [WRITTEN[0], f"I will look:\n{WRITTEN[8]}"])
async def test_a_written_call_is_corrected_and_leaves_no_trace(scenario, text):
    scenario.model.will(text, calls("bash", command="pwd"), "Done.")
    assert (await scenario.when("look")).output == "Done."
    assert scenario.shell.commands == ["pwd"]
    _, corrected, last = scenario.model.requests
    assert "as text" in corrected.messages[-1].text
    assert "as text" not in repr(last.conversation)


async def test_an_example_of_a_call_stands_once_the_model_repeats_it(scenario):
    scenario.model.otherwise = example = f"For example:\n{WRITTEN[8]}"
    assert (await scenario.when("what does a call look like?")).output == example


async def test_a_model_that_only_writes_its_calls_chats_without_tools(scenario):
    scenario.model.otherwise = lambda request: WRITTEN[0] if request.tools else "I cannot look."
    reply, notice = (await scenario.when("look")).output.split("\n\n")
    assert (reply, len(scenario.model.requests)) == ("I cannot look.", 4)
    assert "could not use tools" in notice


async def test_corrections_come_to_an_end(scenario):
    scenario.model.otherwise = WRITTEN[0]
    ended = await scenario.when("look")
    assert (ended.status, len(scenario.model.requests)) == ("failed", 4)
    assert "none of them ran" in ended.output


@pytest.mark.parametrize(("empties", "output"), [(2, "Two files."), (3, "empty reply")])
async def test_an_empty_reply_after_a_tool_is_asked_for_again_twice(scenario, empties, output):
    scenario.model.will(calls("bash", command="ls"), *[" "] * empties, "Two files.")
    assert output in (await scenario.when("look")).output
    assert scenario.shell.commands == ["ls"]


@pytest.mark.parametrize(
    "error",
    [
        ModelError("rejected", "registry.ollama.ai/library/gemma3:1b does not support tools"),
        ModelError("temporary", "tools param requires --jinja flag"),
        ModelError("rejected", '"auto" tool choice requires --enable-auto-tool-choice'),
        ModelError("unavailable", "No endpoints found that support tool use."),
    ],
)
async def test_a_model_that_refuses_tools_chats_without_them(scenario, error):
    scenario.shell.results["ls"] = "a.txt"
    scenario.model.will(calls("bash", command="ls"), error, "One file.")
    reply, notice = (await scenario.when("look")).output.split("\n\n")
    assert reply == "One file."
    assert "could not use tools" in notice
    last = scenario.model.requests[-1]
    assert_valid(last)
    assert (last.tools, last.messages[-1].role) == ((), "user")
    assert "a.txt" in last.messages[-1].content
