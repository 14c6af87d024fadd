"""Which chats are an owner's own, so that nothing is ever sent to someone else's."""

from dataclasses import dataclass

from tamago.application.chat.chats import Chats
from tamago.application.engine.run import Origin
from tamago.domain.channels import FORKS
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.chat.people import front_name
from tamago.domain.chat.persons import AT_HOST, HOST_CHANNEL
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.errors import UsageError
from tamago.domain.text import brief

TERMINAL = {"terminal": HOST_CHANNEL}


@dataclass(eq=False, repr=False)
class OwnChats:
    """Finds an owner's own chats, which are those that share their memory. Its methods block."""

    chats: Chats

    def of(self, origin: Origin) -> dict[str, str]:
        """Gives, by name, the channel of each private chat of the owner who began a run."""
        if (asker := _asker(origin)) is None:
            return {}
        users = self.chats.persons.one_with(asker or AT_HOST)
        if users == {AT_HOST}:
            return dict(TERMINAL)
        owners = sorted(users & self.chats.persons.owners(), key=lambda user: user == asker)
        private = {front_name(user): self.chats.people.private_chat(user) for user in owners}
        return {n: at for n, at in private.items() if at} | (TERMINAL if AT_HOST in users else {})

    def has_other(self, origin: Origin) -> bool:
        """Tells whether there is another chat to send to. Terminals do not send to each other."""
        here = origin.channel if self.chats.front_of(origin.channel) else HOST_CHANNEL
        return any(channel != here for channel in self.of(origin).values())

    def named(self, name: str, origin: Origin) -> str:
        """Gives the channel of the chat with this name. Raises UsageError for any other."""
        own, wanted = self.of(origin), name.strip().lower()
        if wanted in own or wanted in own.values():
            return own.get(wanted, wanted)
        known = f"They are: {', '.join(own)}." if own else "Only an owner has any."
        raise UsageError(f"“{brief(name)}” is not one of this user's own chats. {known}")


def _asker(origin: Origin) -> str | None:
    """Gives the one owner whose words began a run, if there is one. At the host that is ""."""
    started = origin.started
    if started.guest or origin.channel.startswith(FORKS):
        return None
    if isinstance(started, MessageTurnStarted):
        (sender, role), *others = {(each.sender, each.role) for each in started.inputs}
        return sender if role == "owner" and not others else None
    return "" if isinstance(started, TurnStarted) else None
