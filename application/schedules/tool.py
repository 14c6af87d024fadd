"""The model's `schedule` tool."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import AliasChoices, Field

from tamago.application.chat.own_chats import OwnChats
from tamago.application.engine.run import Run
from tamago.application.schedules.timetable import Timetable
from tamago.application.tools.tool import Parameters
from tamago.domain.errors import UsageError
from tamago.domain.schedules.jobs import ScheduledJobStarted, moved
from tamago.domain.tools import Risk, ToolReturned

DESCRIPTION = (
    "Later: remind sends text, task prompts you with it, agent runs text=NAME TASK."
    " To cancel, text=id."
)


class Order(Parameters):
    action: Literal["remind", "task", "agent", "list", "cancel"]
    text: str = Field("", validation_alias=AliasChoices("text", "id"))
    when: str = Field(
        "", description="Local YYYY-MM-DD HH:MM, in 20m, every 2h [from DATE TIME], or cron [ZONE]"
    )
    to: str = Field("", description="Another chat: its service's name, or terminal")


def risk(order: Order, run: Run) -> Risk | None:
    """A reminder that only sends its text to this chat needs no yes."""
    actions = {"task": "schedule a task", "agent": "schedule an agent"}
    actions |= {"remind": "send to another chat"} if order.to else {}
    if order.action not in actions or isinstance(run.started, ScheduledJobStarted):
        return None
    details = f"{order.when}, to {order.to}" if order.to else order.when
    return Risk(action=actions[order.action], subject=f"{order.text}\n({details})", kind="plant")


@dataclass(eq=False, repr=False)
class ScheduleTool:
    """The tool's calls. `read_agent` takes a name and a workspace, and raises if it is wrong."""

    timetable: Timetable
    read_agent: Callable[[str, str], object]
    own_chats: OwnChats

    async def use(self, order: Order, run: Run) -> str | ToolReturned:
        if isinstance(run.started, ScheduledJobStarted):
            return self._end_own(order, run.started.schedule, run)
        if order.action == "list" or order.action == "cancel":
            text = await self.timetable.command(f"{order.action} {order.text}", run)
            cancelled = text.replace("Cancelled", "Cancelled the schedule", 1)
            return ToolReturned(text=text, lasting=(cancelled,) * (order.action == "cancel"))
        if order.action == "agent":
            name, _, task = " ".join(order.text.split()).partition(" ")
            if run.started.guest or not task:
                raise UsageError("Only an owner can schedule an agent, and its text is NAME TASK.")
            # A wrong name should fail now, and not with nobody watching.
            await self.timetable.store.do(lambda: self.read_agent(name, run.started.workspace))
        to = run.channel
        if order.to.strip():
            to = await self.timetable.store.do(lambda: self.own_chats.named(order.to, run.origin))
        elsewhere = "" if to == run.channel else to
        return await self.timetable.create(order.action, order.text, order.when, run, elsewhere)

    def _end_own(self, order: Order, own: str, run: Run) -> ToolReturned:
        """A job may only cancel its own schedule, or jobs could multiply with nobody watching."""
        if order.action != "cancel" or not own.startswith(order.text.strip(" `").lower()):
            raise UsageError(f"A scheduled job can only cancel its own schedule, `{own}`.")
        run.record(moved(own, None))
        text = f"Cancelled the schedule `{own}`."
        return ToolReturned(text=f"{text} This is its last run.", lasting=(text,))
