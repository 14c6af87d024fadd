"""A message that a person sent, and the same message as the model reads it."""

from collections.abc import Sequence
from typing import Literal, get_args

from tamago.domain.agent.messages import UserMessage
from tamago.domain.chat.commands import Command, user_command
from tamago.domain.text import block
from tamago.domain.values import Value

Role = Literal["guest", "trusted", "owner"]
"""A guest only talks. One who is trusted also has tools and approvals. An owner admits people."""

ROLES: tuple[Role, ...] = get_args(Role)


def demoted(before: Role | None, now: Role | None) -> bool:
    ladder = (None, *ROLES)
    return ladder.index(now) < ladder.index(before)


class Attachment(Value):
    """A `foreign` one was forwarded or quoted, so its words are not the sender's."""

    kind: Literal["photo", "voice", "document"]
    file_id: str
    name: str = ""
    mime: str = ""
    size: int = 0
    foreign: bool = False


class Passage(Value):
    """Text that the sender did not just type. `run` is the run it came from, if there is one."""

    tag: str
    text: str
    author: str = ""
    run: str = ""

    @property
    def element(self) -> str:
        return block(self.tag, self.text, **({"from": self.author} if self.author else {}))


class Incoming(Value):
    """`text` is only what the sender typed, so nothing else can pass for a command."""

    shared = True

    key: str
    """The name of the stream that holds the update."""
    bot: int
    chat: int
    number: int
    sender: int
    name: str = ""
    role: Role = "guest"
    sent: int = 0
    received: float = 0.0
    """Both are Unix times: by Telegram's clock, and by ours."""
    addressed: bool = True
    """In a private chat, a mention, a reply to the bot or one of its commands."""
    since_mention: float | None = None
    text: str = ""
    passages: tuple[Passage, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    album: str = ""
    parent: str = ""
    """The run of the message that this one replies to."""

    @property
    def command(self) -> Command | None:
        return user_command(self.text)

    @property
    def stops(self) -> bool:
        return self.command is not None and self.command.name in ("stop", "quit", "exit")


def as_one(messages: Sequence[Incoming]) -> UserMessage:
    """In a group the model is also told who speaks."""
    several = len({message.sender for message in messages}) > 1
    typed = [f"{m.name}: {m.text}" if several else m.text for m in messages if m.text]
    notes = [passage.element for message in messages for passage in message.passages]
    if messages[0].chat < 0 and not several:
        notes.append(block("sender", messages[0].name))
    return UserMessage(text="\n\n".join(typed), note="\n".join(notes))
