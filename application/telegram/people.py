"""The commands with which an owner admits and removes people."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.application.telegram.ports import Chats
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.errors import UsageError
from tamago.domain.telegram.events import RoleChanged
from tamago.domain.telegram.incoming import ROLES, Role, demoted
from tamago.domain.telegram.places import ROOT
from tamago.domain.telegram.turn import TelegramTurnStarted

_ROLES: dict[str, Role] = {role: role for role in ROLES}
_USAGE = (
    "Use `/allow ID [guest|trusted|owner]` or `/remove ID`, with a numeric user id, "
    "or send either as a reply to that person's message."
)


@dataclass(frozen=True)
class People:
    """`owners` are those that the settings name. `cut_off` ends a user's runs and schedules."""

    store: Store
    chats: Chats
    owners: Collection[int]
    cut_off: Callable[[int], Awaitable[None]]

    async def everyone(self) -> dict[int, Role]:
        return await self.store.do_inline(self.chats.people) | dict.fromkeys(self.owners, "owner")

    async def role(self, user: int) -> Role | None:
        return "owner" if user in self.owners else (await self.everyone()).get(user)

    async def has_owner(self) -> bool:
        return "owner" in (await self.everyone()).values()

    async def allow(self, argument: str, run: Run) -> str:
        user, _, word = argument.strip().lower().partition(" ")
        if (role := _ROLES.get(word.strip() or "guest")) is None:
            raise UsageError(_USAGE)
        await self._change(run, user, role)
        rights = "can talk to me, without shell or files" if role == "guest" else "can use my tools"
        return f"User {user} is now admitted as {role}, and {rights}."

    async def remove(self, argument: str, run: Run) -> str:
        await self._change(run, argument.strip(), None)
        return f"User {argument.strip()} can no longer talk to me."

    async def listed(self, argument: str, run: Run) -> str:
        _asking_owner(run)
        lines = [f"- `{user}`: {role}" for user, role in (await self.everyone()).items()]
        return "\n".join(lines) or "Nobody is admitted yet."

    async def _change(self, run: Run, number: str, role: Role | None) -> None:
        asker = _asking_owner(run)
        if not (number.isascii() and number.isdigit() and len(number) < 19):
            raise UsageError(_USAGE)
        user = int(number)
        if user in self.owners:
            raise UsageError(f"User {user} is an owner through TAMAGO_TELEGRAM_ALLOW_USERS.")
        if user == asker:
            raise UsageError("Only another owner can change your own role.")
        before = await self.role(user)
        if role is None and before is None:
            raise UsageError(f"User {user} was not admitted. `/users` lists those who are.")
        # Outside the run, since forgetting the run must not bring back someone who was removed.
        await self.store.publish(ROOT, RoleChanged(user=user, role=role))
        if demoted(before, role) and role != "trusted":
            await self.cut_off(user)


def _asking_owner(run: Run) -> int | None:
    """The owner's id, or None for the person at the host's terminal."""
    started = run.started
    if isinstance(started, TurnStarted):
        return None
    if isinstance(started, TelegramTurnStarted) and started.deliver:
        asker = started.inputs[0]
        if asker.role == "owner":
            return asker.sender
    raise UsageError("Only an owner can see or change who is admitted.")
