"""The fold of a run's events into what is known of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tamago.domain.engine.events import (
    Effect,
    Entry,
    Event,
    Forgotten,
    Note,
    RunEnded,
    RunForked,
    RunResumed,
    RunStarted,
    StepInterrupted,
)


@dataclass(slots=True)
class Step:
    """What stands at one address. A plain read has no intent, and a note is only an intent."""

    intent: Event | None = None
    result: Event | None = None
    inherited: bool = False


@dataclass
class RunState:
    started: RunStarted | None = None
    steps: dict[str, Step] = field(default_factory=dict)
    ended: RunEnded | None = None
    resumes: int = 0
    """How often it was resumed since a slow step last gave a result, which shows a crash loop."""
    stopped: bool = False
    forgotten: bool = False

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "RunState":
        record = cls()
        for entry in entries:
            record._apply(entry.address, entry.event)
        return record

    @property
    def parked(self) -> bool:
        """Whether it has open steps and all of them wait for a person."""
        modes = {
            step.intent.mode
            for step in self.steps.values()
            if isinstance(step.intent, Effect) and step.result is None
        }
        return modes == {"wait"}

    def _apply(self, address: str, event: Event) -> None:
        match event:
            case Forgotten():
                self.forgotten = True
            case Effect() | Note() if address:
                self.steps.setdefault(address, Step()).intent = event
            case _ if address:
                step = self.steps.setdefault(address, Step())
                step.result = event
                slow = isinstance(step.intent, Effect) and step.intent.mode != "read"
                if slow and not isinstance(event, StepInterrupted):
                    self.resumes = 0
                self.stopped |= isinstance(event, StepInterrupted) and event.cause == "stopped"
            case RunStarted():
                self.started = event
            case RunEnded():
                self.ended = event
            case RunResumed():
                self.resumes += event.counted
            case RunForked():
                for step in self.steps.values():
                    step.inherited = True
