"""The SDK's own workflows: a plain call, a call on a tape, and a choice among labels."""

import re

from tamago.domain.agent.loop import Loop
from tamago.domain.agent.options import CheckOutput, StartedWithOptions, json_within
from tamago.domain.agent.prompting import situation
from tamago.domain.agent.setup import ReadSetup, Setup
from tamago.domain.agent.tool_use import ToolUse
from tamago.domain.agent.window import history
from tamago.domain.engine.events import RunEnded
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed, Stopped
from tamago.domain.memory.records import Recall, TurnRemembered
from tamago.domain.text import block, brief

ATTEMPTS = 3
"""How often a model is asked for a label, or for an answer that fits a schema."""


class CallStarted(StartedWithOptions):
    topic = "call.started/1"
    workflow = "call"
    ordered = False
    system: str = ""
    tools: tuple[str, ...] = ()
    output: str = ""
    """The JSON Schema that the answer must fit, if any."""


class TapeCallStarted(CallStarted):
    topic = "tape-call.started/1"
    workflow = "tape"
    ordered = True


class ChoiceStarted(StartedWithOptions):
    topic = "choice.started/1"
    workflow = "choice"
    ordered = False
    question: str = ""
    labels: tuple[str, ...]


async def call(flow: Flow, started: CallStarted) -> RunEnded:
    tool_use = await _tool_use(flow, started)
    loop = Loop(tool_use, system=_system(started, tool_use.setup), messages=[started.message])
    return await _answer(flow, loop, started)


async def tape_call(flow: Flow, started: TapeCallStarted) -> RunEnded:
    tool_use = await _tool_use(flow, started)
    recalled = await flow.perform(Recall(query=started.input))
    messages = [situation(tool_use.setup, recalled)] if recalled.related else []
    loop = Loop(
        tool_use,
        system=_system(started, tool_use.setup),
        history=history(recalled.window),
        messages=[*messages, started.message],
    )
    ended = await _answer(flow, loop, started)
    # A caller repeats a call that came to nothing, and the tape should then hold it once.
    if ended.succeeded or tool_use.actions:
        flow.note(
            TurnRemembered(
                input=started.input,
                output=ended.output,
                parents=recalled.parents,
                actions=tuple(tool_use.actions),
            )
        )
    return ended


async def choose(flow: Flow, started: ChoiceStarted) -> RunEnded:
    setup = (await flow.perform(ReadSetup(bare=True))).setup.but(max_iterations=1)
    labels = ", ".join(started.labels)
    question = started.question or setup.say("classify")
    loop = Loop(
        ToolUse(setup, started),
        system=setup.say("choose", labels=labels),
        messages=[started.message.but(text=f"{block('text', started.input)}\n{question}")],
    )
    reply = ""
    for _ in range(ATTEMPTS):
        loop.result = None
        reply = await loop.run(flow) or ""
        if (label := _label(reply, started.labels)) is not None:
            return RunEnded(output=label)
        loop.tell(setup.say("choose-again", labels=labels))
    raise Failed(f"The model did not answer with one of {labels}. It said: {brief(reply)}")


async def _tool_use(flow: Flow, started: CallStarted) -> ToolUse:
    return ToolUse((await flow.perform(ReadSetup(bare=True, tools=started.tools))).setup, started)


def _system(started: CallStarted, setup: Setup) -> str:
    shape = started.output and setup.say("output", schema=started.output)
    return "\n\n".join(filter(None, [started.system, shape]))


async def _fitting_reply(flow: Flow, loop: Loop) -> str | None:
    """Runs the loop until its reply is JSON that the caller accepts."""
    problem = ""
    for _ in range(ATTEMPTS):
        loop.result = None
        if (reply := await loop.run(flow)) is None:
            return None
        text = json_within(reply)
        if not (problem := (await flow.perform(CheckOutput(text=text))).problem):
            return text
        loop.tell(loop.setup.say("output-again", problem=problem))
    raise Failed(f"The model's answer did not fit the output type in {ATTEMPTS} tries. {problem}")


async def _answer(flow: Flow, loop: Loop, started: CallStarted) -> RunEnded:
    try:
        reply = await (_fitting_reply(flow, loop) if started.output else loop.run(flow))
        ended = RunEnded(output=reply) if reply is not None else loop.unfinished()
    except (Stopped, Failed) as error:
        ended = RunEnded.by(error)
    return loop.tool_use.with_notices(ended)


def _label(reply: str, labels: tuple[str, ...]) -> str | None:
    """Gives the label that is the whole reply: `not positive` holds one and means another."""
    if reply.strip() in labels:
        return reply.strip()
    spoken = _bare(reply)
    if labels == ("yes", "no"):
        spoken = re.split(r"[,.!\n]", spoken)[0].strip("*")
        spoken = {"true": "yes", "false": "no"}.get(spoken, spoken)
    matches = [label for label in labels if _bare(label) == spoken]
    return matches[0] if len(matches) == 1 else None


def _bare(text: str) -> str:
    return text.strip(" \t\r\n\"'`*.!").casefold()
