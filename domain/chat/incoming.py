"""A message that a person sent, and the same message as the model reads it."""

from collections.abc import Sequence
from typing import Literal

from tamago.domain.chat.commands import Command, user_command
from tamago.domain.chat.people import Role
from tamago.domain.messages import UserMessage
from tamago.domain.text import block, brief
from tamago.domain.values import Value

HOST = "host"
"""Stands for the front of a file that was attached in a terminal. Its id is its path."""


class Attachment(Value):
    """A file that `front` can download. A `foreign` one was forwarded or quoted."""

    front: str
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
    """A message for Tamago. `text` is only what was typed, so nothing else passes for a command."""

    shared = True

    key: str
    """The name of the stream that holds it. One that needs no storing has none."""
    id: str = ""
    """What its front calls it, in a way that is unique across all chats."""
    sender: str = ""
    """`FRONT:ID`. It is empty for whoever is at the host, who is an owner."""
    name: str = ""
    role: Role = "guest"
    group: bool = False
    sent: int = 0
    received: float = 0.0
    """Both are Unix times: by the service's clock, and by ours."""
    addressed: bool = True
    """In a private chat, a mention, a reply to the bot or one of its commands."""
    since_mention: float | None = None
    text: str = ""
    passages: tuple[Passage, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    album: str = ""
    parent: str = ""
    """The run of the message that this one replies to."""
    workspace: str = ""
    approval: str = ""
    """What it was written under. Without them its turn has those of the process that starts it."""
    holder: str = ""
    """The chat that alone may answer it, for as long as that chat's process lives."""
    job: str = ""
    """The background job whose end it reports. Nobody wrote such a message."""

    @property
    def title(self) -> str:
        if self.job:
            return f"the end of job {self.job}"
        # A passage is not named by its words, which may be another run's and be forgotten.
        parts = (*(each.name for each in self.attachments), *(p.tag for p in self.passages))
        return brief(self.text or ", ".join(parts))

    @property
    def command(self) -> Command | None:
        return user_command(self.text)

    @property
    def expects_reply(self) -> bool:
        """Whether a person said this to Tamago. A job's end and a group's chatter need none."""
        return self.command is not None or (self.addressed and not self.job)

    @property
    def stops(self) -> bool:
        return self.command is not None and self.command.name in ("stop", "quit", "exit")


def as_one(messages: Sequence[Incoming]) -> UserMessage:
    """Joins messages into one for the model, which in a group is also told who speaks."""
    several = len({message.sender for message in messages}) > 1
    typed = [f"{m.name}: {m.text}" if several else m.text for m in messages if m.text]
    notes = [passage.element for message in messages for passage in message.passages]
    if messages[0].group and not several:
        notes.append(block("sender", messages[0].name))
    return UserMessage(text="\n\n".join(typed), note="\n".join(notes))
