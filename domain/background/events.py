"""The events of a background job. Each has a stream of its own, so it is recorded only once."""

import re
from typing import Literal

from tamago.domain.chat.people import Role
from tamago.domain.engine.events import Event

Outcome = Literal["succeeded", "failed", "stopped", "lost"]

STEP_ID = re.compile(r"[0-9a-z]+-[0-9]+")


def step_id(run: str, version: int) -> str:
    """Names a command or a job by its run and the version of the intent that started it.

    Whatever mentions it thereby names the run, which is how `forget` finds quotes.
    """
    return f"{run}-{version}"


def run_of(step: str) -> str:
    return step.rpartition("-")[0]


def start_stream(job: str) -> str:
    return f"background-start/{job}"


def end_stream(job: str) -> str:
    return f"background-end/{job}"


class BackgroundJobStarted(Event):
    """A job of a `kind`, such as `command`, has begun. `title` is its command or task.

    If it `wakes` its chat, that turn has the rights of the person and the run that started it.
    """

    topic = "background-job.started/1"
    job: str
    kind: str
    title: str
    wakes: bool = False
    sender: str = ""
    role: Role = "owner"
    workspace: str = ""
    approval: str = ""
    run: str = ""
    """The run that does the work, if one does."""

    @property
    def stream(self) -> str:
        return start_stream(self.job)


class BackgroundJobEnded(Event):
    """A job has ended. `summary` says how in a few words, such as `exit status 2`."""

    topic = "background-job.ended/1"
    kept = True
    job: str
    outcome: Outcome
    summary: str

    @property
    def stream(self) -> str:
        return end_stream(self.job)
