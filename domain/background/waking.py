"""Which jobs wake the model when they end, and the message that does so."""

from tamago.domain.background.delegation import DelegatedTaskStarted
from tamago.domain.background.events import BackgroundJobEnded, BackgroundJobStarted
from tamago.domain.channels import FORKS
from tamago.domain.chat.incoming import Incoming, Passage
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunStarted
from tamago.domain.text import brief, clip

REPORT_LIMIT = 4000
"""The bytes of a job's result that its message holds. The `job` tool reads the rest."""


def job_of(
    run: RunStarted, channel: str, *, job: str, kind: str, title: str
) -> BackgroundJobStarted:
    """The start of a job that this run began. Only a chat's job wakes anyone.

    A tama agent, an SDK call, a delegated task and a fork have no next turn, and wait for their
    jobs themselves.
    """
    in_chat = isinstance(run, TurnStarted | MessageTurnStarted) or run.deliver
    asker = run.inputs[0] if isinstance(run, MessageTurnStarted) else None
    delegator = run.sender if isinstance(run, DelegatedTaskStarted) else ""
    return BackgroundJobStarted(
        job=job,
        kind=kind,
        title=title,
        wakes=in_chat and not (run.in_background or channel.startswith(FORKS)),
        sender=asker.sender if asker else delegator,
        role=asker.role if asker else "guest" if run.guest else "owner",
        workspace=run.workspace,
        approval=run.approval,
    )


def end_message(started: BackgroundJobStarted, ended: BackgroundJobEnded, report: str) -> Incoming:
    """Tells the model of a job's end. Nobody typed it, so its output can pass for no command."""
    heading = f"Job {started.job} ({brief(started.title, 300)}) has ended: {ended.summary}."
    shown = clip(report, REPORT_LIMIT)
    more = "" if shown == report else "[The job tool reads more of this.]"
    text = "\n".join(filter(None, [heading, shown, more]))
    return Incoming(
        key=ended.stream,
        job=started.job,
        passages=(Passage(tag="background-job", text=text),),
        sender=started.sender,
        role=started.role,
        workspace=started.workspace,
        approval=started.approval,
    )
