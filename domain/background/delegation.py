"""A task that a chat's model hands to a run of its own, which goes on while the chat is free."""

from tamago.domain.agent.prompting import situation, system_prompt
from tamago.domain.agent.setup import ReadSetup
from tamago.domain.chat.loop import ChatLoop
from tamago.domain.engine.events import RunEnded, RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed, Stopped
from tamago.domain.memory.records import Recall
from tamago.domain.messages import UserMessage
from tamago.domain.patterns.delegation import ChatToolUse


class DelegatedTaskStarted(RunStarted):
    """Starts a task that the run `source` handed over while it answered `sender`."""

    topic = "delegated-task.started/1"
    workflow = "delegated"
    ordered = False
    source: str
    job: str
    sender: str = ""

    @property
    def started_by(self) -> str:
        return self.source

    @property
    def unprompted(self) -> bool:
        return self.in_background

    @property
    def in_background(self) -> bool:
        """A fork of it owes no chat anything, and is followed by whoever made it."""
        return self.deliver


async def delegated_task(flow: Flow, started: DelegatedTaskStarted) -> RunEnded:
    """Works on the task with the chat's facts, but without its conversation.

    It leaves no memory record. Its result reaches the chat as its job's end, so the user is sent
    only the notices, which must not depend on a model's passing them on.
    """
    setup = (await flow.perform(ReadSetup())).setup
    recalled = await flow.perform(Recall(query=""))
    tool_use = ChatToolUse(setup, started)
    task = UserMessage(text=started.input, note=setup.say("delegated"))
    loop = ChatLoop(
        tool_use,
        system=system_prompt(setup, recalled, workspace=started.workspace),
        history=(),
        messages=[situation(setup, recalled.but(related=())), task],
        may_be_silent=True,
    )
    try:
        result = await loop.run(flow)
        if result is None:
            ended = loop.unfinished()
        else:
            cut_short = loop.stalls.stalled or loop.steps == loop.limit
            ended = RunEnded(status="limited" if cut_short else "finished", output=result)
    except (Failed, Stopped) as error:
        ended = RunEnded.by(error)
        if tool_use.actions:
            done = setup.say("done-notice", actions=tool_use.done)
            ended = ended.but(output=f"{ended.output}\n\n{done}")
    return tool_use.with_notices(ended).but(said_already=len(ended.output))
