"""How the timeline words a step, and which steps it keeps quiet."""

from collections.abc import Sequence

from tamago.domain.agent.files import FileChanged
from tamago.domain.agent.questions import InboxChecked
from tamago.domain.agent.stubs import ContextCleared, ResultKept
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.background.events import BackgroundJobEnded, BackgroundJobStarted
from tamago.domain.chat.loop import LoopEnded, Remarked
from tamago.domain.chat.summarizing import SummaryMade, SummaryStarted
from tamago.domain.engine.events import Effect, Event, RunStarted, StepInterrupted
from tamago.domain.history.describing import summary
from tamago.domain.history.undo_events import WorkspaceChanged
from tamago.domain.memory.records import CacheExpired, MemoriesQuoted, TurnRemembered
from tamago.domain.text import brief, counted
from tamago.domain.tools import RiskAssessed

_BOOKKEEPING = (
    TranscriptKept,
    ResultKept,
    TurnRemembered,
    MemoriesQuoted,
    CacheExpired,
    FileChanged,
)
_ROUTINE_READS = ("setup", "recall", "inbox", "risk", "quote", "output", "project")


def step_summary(events: Sequence[Event]) -> str:
    """Words a step's events. What a read asked for is left out, since its result says more."""
    told = [each for each in events if not (isinstance(each, Effect) and each.mode == "read")]
    return " → ".join(dict.fromkeys(brief(_gist(event), 100) for event in told or events))


def is_quiet(address: str, events: Sequence[Event]) -> bool:
    """Tells whether a step is only bookkeeping: nothing was said, done or refused in it."""
    match events[-1] if events else None:
        case StepInterrupted() | None:
            return False
        case InboxChecked(messages=messages):
            return not messages
        case RiskAssessed(risk=risk):
            return risk is None
        case last:
            step = address.rpartition("/")[2].partition("[")[0]
            return isinstance(last, _BOOKKEEPING) or step in _ROUTINE_READS


def _gist(event: Event) -> str:
    match event:
        case SummaryStarted():
            return "summarize the earlier turns"
        case RunStarted():
            return event.title
        case Remarked() | LoopEnded() | SummaryMade():
            return event.text
        case TranscriptKept():
            return f"kept {counted(len(event.messages), 'message')} for later turns"
        case ContextCleared():
            return f"cleared {counted(len(event.originals), 'old result')} from the context"
        case ResultKept():
            return f"kept a long result in {counted(len(event.originals), 'part')}"
        case BackgroundJobStarted():
            return f"started a background {event.kind}: {event.title}"
        case BackgroundJobEnded():
            return f"job {event.job} ended: {event.summary}"
        case FileChanged():
            return f"changed {event.path}"
        case WorkspaceChanged(paths=paths) if paths:
            names = ", ".join(each.path for each in paths)
            return f"changed {counted(len(paths) + event.more, 'path')}: {names}"
        case _:
            return summary(event)
