"""Who may chat and in which role, and the commands with which an owner changes that."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from tamago.application.chat.commands import ChatCommand
from tamago.application.chat.front import Front
from tamago.application.engine.run import Run
from tamago.application.engine.runner import Runner
from tamago.application.engine.store import Store
from tamago.application.lookups import look_up, looked_up
from tamago.domain.chat.events import RoleChanged
from tamago.domain.chat.message_turn import MessageTurnStarted, sent_by
from tamago.domain.chat.people import ROLES, Role, demoted, front_name
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.errors import UsageError

_USAGE = (
    "Use `,allow ID [guest|trusted|owner]` or `,remove ID`, with a user's id, "
    "or send either as a reply to that person's message."
)


@dataclass(eq=False, repr=False)
class People:
    """Keeps each user's role. A user is `FRONT:ID`, and `admitted` reads the log's roles."""

    store: Store
    runner: Runner
    fronts: Mapping[str, Front]
    admitted: Callable[[], dict[str, Role]]
    on_cut_off: list[Callable[[str, str | None], Awaitable[None]]] = field(default_factory=list)
    """Each ends what a user who lost their rights had begun. It gets their private chat too."""

    def commands(self) -> list[ChatCommand]:
        return [
            ChatCommand("start", "Say hello", _greet, guests=True),
            ChatCommand("allow", "Admit someone", self._allow, "ID [guest|trusted|owner]"),
            ChatCommand("remove", "Remove someone", self._remove, "ID"),
            ChatCommand("users", "List who is admitted", self._list, at_once="always"),
        ]

    def named_owners(self) -> list[str]:
        """Gives the owners that the settings name, in their order."""
        return [user for front in self.fronts.values() for user in front.owners]

    def roles(self) -> dict[str, Role]:
        """Gives the role of everyone who is admitted. It blocks."""
        return self.admitted() | dict.fromkeys(self.named_owners(), "owner")

    async def everyone(self) -> dict[str, Role]:
        return await self.store.do_inline(self.roles)

    def private_chat(self, user: str) -> str | None:
        return next(iter(self.private_chats(user)), None)

    def private_chats(self, user: str) -> Sequence[str]:
        front = self.fronts.get(front_name(user))
        return front.private_chats(user) if front else ()

    async def role(self, user: str) -> Role | None:
        """Gives a user's role, or None for a stranger. The host's user, who has no id, is owner."""
        return (await self.everyone()).get(user) if user else "owner"

    async def has_owner(self, front: Front) -> bool:
        roles = (await self.everyone()).items()
        return any(role == "owner" and front_name(user) == front.name for user, role in roles)

    def shown(self, user: str) -> str:
        """A user's id as `,allow` takes it: without the front's name, where that is not needed."""
        short = user.partition(":")[2]
        return short if self._meant(short) == user else user

    async def _allow(self, argument: str, run: Run) -> str:
        typed, _, word = argument.strip().partition(" ")
        if (role := word.strip().lower() or "guest") not in ROLES:
            raise UsageError(_USAGE)
        user = await self._change(run, typed, role)
        rights = "can talk to me, without shell or files" if role == "guest" else "can use my tools"
        return f"User {user} is now admitted as {role}, and {rights}."

    async def _remove(self, argument: str, run: Run) -> str:
        return f"User {await self._change(run, argument.strip(), None)} can no longer talk to me."

    async def _list(self, argument: str, run: Run) -> str:
        _asking_owner(run)
        everyone = await looked_up("everyone", dict[str, Role], self.everyone)
        lines = [f"- `{self.shown(user)}`: {role}" for user, role in everyone.items()]
        return "\n".join(lines) or "Nobody is admitted yet."

    def _meant(self, typed: str) -> str | None:
        name, _, rest = typed.partition(":")
        if name in self.fronts:
            return self.fronts[name].user_id(rest)
        return next(filter(None, (front.user_id(typed) for front in self.fronts.values())), None)

    async def _change(self, run: Run, typed: str, role: Role | None) -> str:
        asker = _asking_owner(run)
        if (user := self._meant(typed)) is None:
            raise UsageError(_USAGE)
        front, shown = self.fronts[front_name(user)], self.shown(user)
        if look_up(f"a setting names {user}", lambda: user in front.owners, False):
            raise UsageError(f"User {shown} is an owner through {front.owners_setting}.")
        if user == asker:
            raise UsageError("Only another owner can change your own role.")
        before = (await looked_up("role", dict[str, Role], partial(self._only, user))).get(user)
        if role is None and before is None:
            raise UsageError(f"User {shown} was not admitted. `,users` lists those who are.")
        # Outside the run, since forgetting the run must not bring back someone who was removed.
        await self.store.publish(front.name, RoleChanged(user=user, role=role))
        if demoted(before, role) and role != "trusted":
            chats: Sequence[str | None] = front.private_chats(user)
            for private in chats or [None]:
                await self._cut_off(user, private)
        return shown

    async def _only(self, user: str) -> dict[str, Role]:
        """Gives the user's role, and nothing of the others, for an edge to keep."""
        return {each: role for each, role in (await self.everyone()).items() if each == user}

    async def _cut_off(self, user: str, private: str | None) -> None:
        """Ends all that goes on in the user's private chat, and what they began in groups."""
        for each in self.runner.running.values():
            if each.run.channel == private or sent_by(each.run.started, user):
                each.run.stop()
        for end in self.on_cut_off:
            await end(user, private)


async def _greet(argument: str, run: Run) -> str:
    return "Hello! I am listening to you. Write, send a file or a voice note, or see `,help`."


def _asking_owner(run: Run) -> str:
    """The id of the owner who gave the command. It is empty for whoever is at the host."""
    started = run.started
    if isinstance(started, TurnStarted):
        return ""
    if isinstance(started, MessageTurnStarted) and started.deliver:
        asker = started.inputs[0]
        if asker.role == "owner":
            return asker.sender
    raise UsageError("Only an owner can see or change who is admitted.")
