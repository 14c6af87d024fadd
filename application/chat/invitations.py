"""One-time codes: `,invite` admits someone, and `,link` makes two users one person."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tamago.application.chat.commands import ChatCommand
from tamago.application.chat.front import Front
from tamago.application.chat.persons import Persons
from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.domain.chat.events import RoleChanged
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.chat.people import Role, front_name
from tamago.domain.chat.persons import (
    AT_HOST,
    LIFETIMES,
    CodeIssued,
    CodeUsed,
    Purpose,
    UsersLinked,
    UserUnlinked,
    digest_of,
)
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.errors import UsageError

_INVITED_AS: dict[str, Role] = {"": "guest", "guest": "guest", "trusted": "trusted"}

_RIGHTS = {
    "guest": "They get a chat, facts and files of their own, and no shell.",
    "trusted": "They get the shell and your files, and can read every chat through them.",
}


@dataclass(eq=False, repr=False)
class Invitations:
    """Issues and redeems codes. `open_code` finds an unused one by its digest, and blocks."""

    store: Store
    persons: Persons
    open_codes: Callable[[], dict[str, CodeIssued]]

    def commands(self) -> list[ChatCommand]:
        return [
            ChatCommand("link", "Share memory with your other chat", self._link, "[CODE]", True),
            ChatCommand("unlink", "Stop sharing this chat's memory", self._unlink, guests=True),
        ]

    def invite_command(self, default: Front) -> ChatCommand:
        """Gives `,invite`, which invites to the owner's front, or else to the `default`."""
        invite = partial(self._invite, default=default)
        return ChatCommand("invite", "Make a link that admits one person", invite, "[trusted]")

    async def admit(self, user: str, code: str) -> Role | None:
        """Gives a stranger the role that their invitation names, if it still holds."""
        issued = await self._find(code, "invitation")
        if issued is None or await self._role(issued.by) != "owner":
            return None
        admitted = RoleChanged(user=user, role=issued.role)
        return issued.role if await self._use(issued, user, admitted) else None

    async def any_open(self) -> bool:
        """Tells whether a stranger could be admitted now, given the right code."""
        return bool(await self._valid("invitation"))

    async def _invite(self, argument: str, run: Run, default: Front) -> str:
        user = self._speaker(run)
        if await self._role(user) != "owner":
            raise UsageError("Only an owner can invite someone.")
        if (role := _INVITED_AS.get(argument.strip().lower())) is None:
            raise UsageError("Use `,invite` for a guest, or `,invite trusted`.")
        front = self.persons.people.fronts.get(front_name(user), default)
        code = await self._issue("invitation", user, role)
        # The code alone is a secret too, should the link be pasted or escaped in another way.
        run.redactor.learn([code])
        link = run.redactor.withhold(run.id, await front.invitation(code))
        return f"This admits one person as {role}, within 24 hours. {_RIGHTS[role]}\n\n{link}"

    async def _link(self, argument: str, run: Run) -> str:
        user = self._speaker(run)
        await self.persons.settle(run.channel)
        if not argument.strip():
            code = await self._issue("link", user)
            return (
                f"Within 10 minutes, send `,link {code}` in your other private chat. Give it to "
                "nobody else: the two chats will share their facts and all that was said in them."
            )
        if (issued := await self._find(argument, "link")) is None:
            raise UsageError("That code is wrong, used or too old. `,link` makes a new one.")
        if issued.by in (own := await self.persons.same_as(user)):
            raise UsageError("That code is this chat's own, or the two chats are linked already.")
        users = own | await self.persons.same_as(issued.by)
        if AT_HOST in users and {await self._role(each) for each in users} != {"owner"}:
            raise UsageError("Only an owner's chat can share the terminal's memory.")
        linked = UsersLinked(user=user, other=issued.by)
        if not await self._role(issued.by) or not await self._use(issued, user, linked):
            raise UsageError("That code no longer holds. `,link` makes a new one.")
        return "Linked. Your facts and your past now follow you between the two chats."

    async def _unlink(self, argument: str, run: Run) -> str:
        user = self._speaker(run)
        await self.persons.settle(run.channel)
        if await self.persons.same_as(user) == {user}:
            raise UsageError("This chat is linked to no other.")
        await self.store.publish(front_name(user), UserUnlinked(user=user))
        return "Unlinked. This chat keeps only what was said and remembered here."

    def _speaker(self, run: Run) -> str:
        """Gives the user who typed the command in a chat of their own."""
        started, persons = run.started, self.persons
        typed = isinstance(started, TurnStarted | MessageTurnStarted)
        if typed and not run.is_fork:
            sender = started.inputs[0].sender if isinstance(started, MessageTurnStarted) else ""
            if sender and persons.is_private(run.channel):
                return sender
            if not started.guest and persons.is_hosts(run.channel):
                return AT_HOST
        raise UsageError("Send this in your private chat with me, or in the terminal's `cli`.")

    async def _role(self, user: str) -> Role | None:
        return await self.persons.people.role("" if user == AT_HOST else user)

    async def _issue(self, purpose: Purpose, by: str, role: Role = "guest") -> str:
        code = secrets.token_hex(12)
        expires = (self.store.clock.now() + LIFETIMES[purpose]).timestamp()
        issued = CodeIssued(digest=digest_of(code), purpose=purpose, by=by, expires=expires)
        await self.store.publish(front_name(by), issued.but(role=role))
        return code

    async def _find(self, code: str, purpose: Purpose) -> CodeIssued | None:
        return (await self._valid(purpose)).get(digest_of(code))

    async def _valid(self, purpose: Purpose) -> dict[str, CodeIssued]:
        codes, now = await self.store.do(self.open_codes), self.store.clock.now().timestamp()
        return {d: c for d, c in codes.items() if c.purpose == purpose and now < c.expires}

    async def _use(self, issued: CodeIssued, user: str, effect: RoleChanged | UsersLinked) -> bool:
        """Spends a code and records its effect. Of two users who race for it, only one gets it."""
        used, stream = CodeUsed(digest=issued.digest), f"code:{issued.digest}"
        return await self.store.publish(front_name(user), used, effect, stream=stream)
