"""Lists and revokes the yeses that outlast one call."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from hashlib import blake2b
from typing import Protocol

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.application.lookups import looked_up
from tamago.domain.channels import FORKS
from tamago.domain.errors import UsageError
from tamago.domain.memory.records import MemoriesQuoted
from tamago.domain.schedules.jobs import ScheduledJobStarted
from tamago.domain.text import brief, fenced
from tamago.domain.tools import GrantRevoked, Risk

USAGE = "[revoke ID|all]"

_SCHEDULE, _RUN = "schedule ", "run "


@dataclass(frozen=True)
class Grantee:
    """Who wants to use a grant. `holder` is empty for a turn of a conversation."""

    channel: str
    workspace: str
    holder: str

    @classmethod
    def of(cls, run: Run) -> "Grantee":
        started, holder = run.started, ""
        if run.channel.startswith(FORKS):
            holder = _RUN + run.id
        elif isinstance(started, ScheduledJobStarted):
            holder = _SCHEDULE + started.schedule
        elif started.started_by:
            holder = _RUN + run.id
        return cls(run.channel, started.workspace, holder)


@dataclass(frozen=True)
class Grant:
    """A yes that still holds. `run` and `version` are the place of the event that gave it."""

    run: str
    version: int
    channel: str
    workspace: str
    extent: str
    holder: str
    action: str
    subject: str
    """It is empty if the grant covers any."""

    @property
    def id(self) -> str:
        return blake2b(f"{self.run}/{self.version}".encode(), digest_size=3).hexdigest()

    @property
    def described(self) -> str:
        holder = f"for {self.holder}" if self.holder else "in this conversation"
        extent = "always" if self.extent == "always" else f"{holder} ({self.channel})"
        what = f"{self.action}: {brief(self.subject, 200)}" if self.subject else self.action
        return f"{self.id}  {what}; {extent}; in {self.workspace}"


class GrantView(Protocol):
    """The queries on grants. They block."""

    def giver(self, risk: Risk, grantee: Grantee) -> str:
        """The run in which a yes that covers this was given, or else nothing."""

    def listed(self, now: datetime) -> list[Grant]: ...


@dataclass(eq=False, repr=False)
class Grants:
    """Lists and revokes grants. `in_group` tells whether others than the owner read a channel."""

    store: Store
    view: GrantView
    in_group: Callable[[str], bool]

    async def listed(self) -> list[Grant]:
        return await self.store.do(lambda: self.view.listed(self.store.clock.now()))

    async def revoke(self, name: str, among: list[Grant]) -> str:
        """Revokes the grant with this id, or `all`, and says what it did."""
        name = name.strip(" `").lower()
        found = [grant for grant in among if name in ("all", grant.id)]
        if not found and name != "all":
            raise UsageError(f"No grant has the id “{brief(name)}”. List them to see their ids.")
        for grant in found:
            revoked = GrantRevoked(run=grant.run, version=grant.version)
            await self.store.publish(grant.channel, revoked)
        return f"Revoked {', '.join(g.id for g in found)}." if found else "There are no grants."

    async def command(self, argument: str, run: Run) -> str:
        """Carries out `,grants`. A group is shown only those that were given in it."""
        await run.save()
        words = argument.lower().split()
        shown = partial(self._shown, run.channel, in_full=words in ([], ["list"]))
        grants = await looked_up("grants", list[Grant], shown)
        match words:
            case [] | ["list"] if grants:
                run.record(MemoriesQuoted(ids=tuple(dict.fromkeys(each.run for each in grants))))
                lines = fenced("\n".join(each.described for each in grants))
                return f"{lines}\n\n`,grants revoke ID` ends one."
            case [] | ["list"]:
                return "There are no grants."
            case ["revoke", name]:
                return await self.revoke(name, grants)
        raise UsageError(f"Usage: ,grants {USAGE}")

    async def _shown(self, channel: str, *, in_full: bool) -> list[Grant]:
        """Gives a chat's grants with no more of their text than it sees, as an edge keeps them."""
        private = not self.in_group(channel)
        return [
            replace(each, subject=brief(each.subject, 200))
            if in_full
            else replace(each, subject="", action="", workspace="")
            for each in await self.listed()
            if private or each.channel == channel
        ]
