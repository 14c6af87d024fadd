"""Schedules, and the job that each firing runs."""

from datetime import datetime
from typing import Literal

from tamago.domain.chat.turn import converse
from tamago.domain.engine.events import ApprovalMode, Event, Note, RunEnded, RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.memory.records import Recall, TurnRemembered
from tamago.domain.messages import UserMessage

MOST_SCHEDULES = 100
LONGEST_TEXT = 4000
LONGEST_WHEN = 200

Kind = Literal["remind", "task", "agent"]
"""A reminder needs no model, a task is a chat turn, and an agent's text is `NAME TASK`."""


class ScheduleCreated(Event):
    """A new schedule.

    Its jobs have the rights of the run that made it. `first` is in UTC, as ISO 8601.
    """

    topic = "schedule.created/1"
    id: str
    job: Kind
    text: str
    when: str
    zone: str
    first: str
    workspace: str
    approval: ApprovalMode
    guest: bool
    to: str = ""
    """The channel that its jobs run in, if that is another than the one it was made in."""

    @property
    def first_due(self) -> datetime:
        return datetime.fromisoformat(self.first)


class ScheduleMoved(Event):
    """The schedule is next due at `due`. Without one it has fired its last, or was cancelled."""

    topic = "schedule.moved/1"
    kept = True
    schedule: str
    due: str = ""


def moved(id_: str, due: datetime | None) -> ScheduleMoved:
    return ScheduleMoved(schedule=id_, due=due.isoformat() if due else "")


class ScheduleRestored(Event):
    """An undo or a redo brings back a schedule of the run `source`. With no `due` it is paused."""

    topic = "schedule.restored/1"
    source: str
    made: ScheduleCreated
    due: str = ""


class SchedulePaused(Note):
    topic = "schedule.paused/1"
    step = "pause-schedule"
    kept = True
    schedule: str


class MessagePassedOn(Event):
    """The run has sent this to another of its owner's chats."""

    topic = "message.passed-on/1"
    to: str
    text: str


class ScheduledJobStarted(RunStarted):
    """The start of a schedule's job.

    `source` is the run that made the schedule. The rest is wording, recorded for replay.

    `note` tells the model where the input came from, `late` tells the user of a delay, and
    `pause` is what a schedule that would fire again says when the budget stops it.
    """

    topic = "job.started/1"
    workflow = "job"
    schedule: str
    source: str
    job: Kind
    note: str
    late: str = ""
    pause: str = ""

    @property
    def started_by(self) -> str:
        return self.source

    @property
    def unprompted(self) -> bool:
        return True


async def job(flow: Flow, started: ScheduledJobStarted) -> RunEnded:
    if started.job == "remind":
        output = f"{started.input}\n\n{started.late}".strip()
        recalled = await flow.perform(Recall(query=""))
        record = TurnRemembered(input=started.note, output=output, parents=recalled.parents)
        flow.note(record.but(schedule=started.schedule) if flow.since(2) else record)
        return RunEnded(output=output)
    message = UserMessage(text=started.input, note=f"{started.note} {started.late}".strip())
    # A model wrote the text, so it may start the agent that it names and obeys nothing else.
    obeys = started.job == "agent"
    ended = await converse(flow, started, message, commands=obeys, schedule=started.schedule)
    if ended.unsent is None:
        return ended
    pause = started.pause if ended.key == "budget" else ""
    if pause:
        flow.note(SchedulePaused(schedule=started.schedule))
    return ended.but(output="\n\n".join(filter(None, [ended.output, started.late, pause])))
