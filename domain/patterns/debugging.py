"""The debugger's pauses. They are effects, so a debugged run resumes and replays like any other."""

from tamago.domain.engine.events import Effect, Event, RunStarted
from tamago.domain.messages import Request
from tamago.domain.patterns.events import TaskStarted


class CallInspected(Event):
    """The user has looked at a model call.

    `system` replaces the system prompt, unless it is empty.
    """

    topic = "call.inspected/1"
    system: str = ""


class InspectCall(Effect[CallInspected]):
    topic = "call.held/1"
    step = "inspect"
    mode = "wait"
    request: Request


class AgentReviewed(Event):
    topic = "agent.reviewed/1"
    retry: bool = False


class ReviewAgent(Effect[AgentReviewed]):
    topic = "agent.held/1"
    step = "review"
    mode = "wait"
    name: str
    key: str
    value: str


def is_debugged(started: RunStarted, agent: str) -> bool:
    if not isinstance(started, TaskStarted) or not started.debug:
        return False
    return not started.breaks or agent in started.breaks
