"""The model's `send_message` tool, which reaches another of an owner's own chats."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import Field

from tamago.application.chat.own_chats import OwnChats
from tamago.application.engine.audience import Audience
from tamago.application.engine.run import Run
from tamago.application.tools.tool import Parameters
from tamago.domain.agent.setup import Setup
from tamago.domain.errors import Failed, UsageError
from tamago.domain.schedules.jobs import MessagePassedOn, ScheduledJobStarted
from tamago.domain.tools import Risk, ToolReturned

NAME = "send_message"
DESCRIPTION = "Send text now to another of the user's own chats."

LONGEST_MESSAGE = 40_000


class Message(Parameters):
    to: str = Field(description="A chat service's name, or terminal")
    text: str = Field(pattern=r"\S")


@dataclass(eq=False, repr=False)
class MessageTool:
    """Sends a message as a reminder that is due at once, so that the other chat remembers it."""

    own: OwnChats
    audience: Callable[[str], Audience]
    wording: Setup

    def risk(self, message: Message, run: Run) -> Risk:
        subject = f"{message.text}\n(to {message.to})"
        return Risk(action="send to another chat", subject=subject, kind="plant")

    async def use(self, message: Message, run: Run) -> str | ToolReturned:
        chats = self.own.chats
        channel = await chats.store.do(lambda: self.own.named(message.to, run.origin))
        if channel == run.channel:
            raise UsageError("That is this chat. Say it in your reply.")
        if len(message.text) > LONGEST_MESSAGE:
            raise UsageError(f"A message has at most {LONGEST_MESSAGE:,} characters.")
        sent = MessagePassedOn(to=channel, text=message.text)
        if any(entry.event == sent for entry in run.entries):
            return "That was sent already, and is not sent again."
        started = ScheduledJobStarted(
            input=message.text,
            workspace=run.started.workspace,
            deliver=True,
            overtakes=True,
            schedule=NAME,
            source=run.id,
            job="remind",
            note=self.wording.say("message-note"),
        )
        running = chats.runner.start(started, channel, self.audience(channel))
        run.record(sent)
        # Shielded, since a `,stop` here must not leave the other chat's run half done.
        if not (ended := await asyncio.shield(running.ended)).succeeded:
            raise Failed(ended.output)
        when = "while `tamago serve` runs" if chats.front_of(channel) else "when that chat is open"
        line = f"Sent a message to {channel}."
        return ToolReturned(text=f"{line} It arrives {when}.", lasting=(line,))
