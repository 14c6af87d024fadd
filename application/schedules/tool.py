"""The model's `schedule` tool."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import AliasChoices, Field

from tamago.application.engine.run import Origin, Run
from tamago.application.schedules.timetable import Timetable
from tamago.application.tools.tool import Parameters
from tamago.domain.errors import UsageError
from tamago.domain.schedules.jobs import JobStarted

DESCRIPTION = (
    "Later: remind sends text, task prompts you with it, agent runs text=NAME TASK."
    " To cancel, text=id."
)


class Order(Parameters):
    action: Literal["remind", "task", "agent", "list", "cancel"]
    text: str = Field("", validation_alias=AliasChoices("text", "id"))
    when: str = Field(
        "", description="Local YYYY-MM-DD HH:MM, in 20m, every 2h [from DATE TIME], or cron"
    )


def offered(origin: Origin) -> bool:
    """Jobs do not get the tool, or they could multiply with nobody watching."""
    return not isinstance(origin.started, JobStarted)


@dataclass(frozen=True)
class ScheduleTool:
    """`read_agent` takes a name and a workspace, and raises if there is no such agent."""

    timetable: Timetable
    read_agent: Callable[[str, str], object]

    async def use(self, order: Order, run: Run) -> str:
        if order.action == "list" or order.action == "cancel":
            return await self.timetable.command(f"{order.action} {order.text}", run)
        if order.action == "agent":
            name, _, task = " ".join(order.text.split()).partition(" ")
            if run.started.guest or not task:
                raise UsageError("Only an owner can schedule an agent, and its text is NAME TASK.")
            # A wrong name should fail now, and not with nobody watching.
            await self.timetable.store.do(lambda: self.read_agent(name, run.started.workspace))
        return await self.timetable.create(order.action, order.text, order.when, run)
