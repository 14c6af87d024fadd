"""The table of comma commands."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from tamago.application.engine.run import Run
from tamago.domain.chat.commands import Command, CommandAnswered, RunCommand
from tamago.domain.errors import Failed, UsageError
from tamago.domain.text import brief

Handler = Callable[[str, Run], Awaitable[str | CommandAnswered]]
"""From the argument to the reply. UsageError is shown to the user; Failed goes to the model."""


@dataclass(frozen=True)
class ChatCommand:
    """A comma command. One without a `handler` is only listed, and the turn carries it out.

    One that is `at_once` answers while a turn is under way: `always`, or when it is `bare`.
    """

    name: str
    summary: str
    handler: Handler | None = None
    argument: str = ""
    guests: bool = False
    at_once: Literal["never", "bare", "always"] = "never"
    listed_last: bool = False


class Commands:
    def __init__(self) -> None:
        self.table: dict[str, ChatCommand] = {}

    def add(self, *commands: ChatCommand) -> None:
        self.table.update((command.name, command) for command in commands)

    def at_once(self, command: Command | None) -> bool:
        """Tells whether a command need not wait for the turn under way."""
        if not (command and (known := self.table.get(command.name))):
            return False
        return known.at_once == "always" or (known.at_once == "bare" and not command.argument)

    def is_change(self, command: Command | None) -> bool:
        """Tells whether a command changes what those that answer at once would show."""
        known = self.table.get(command.name) if command else None
        # A retry lasts as long as a turn does.
        quick = known is not None and known.handler is not None and known.name != "retry"
        return quick and not self.at_once(command)

    async def perform(self, effect: RunCommand, run: Run, address: str) -> CommandAnswered:
        command = self.table.get(effect.name)
        if command is None or command.handler is None:
            text = f"Unknown command ,{brief(effect.name)}. ,help lists the commands."
            return CommandAnswered(text=text, ok=False)
        if run.started.guest and not command.guests:
            return CommandAnswered(text=f"Only an owner can use ,{command.name}.")
        try:
            answer = await command.handler(effect.argument, run)
        except (UsageError, Failed) as error:
            return CommandAnswered(text=str(error), ok=isinstance(error, UsageError))
        return CommandAnswered(text=answer) if isinstance(answer, str) else answer

    async def help(self, argument: str, run: Run) -> str:
        return "\n".join(
            f"- `{f',{command.name} {command.argument}'.strip()}`: {command.summary}"
            for command in sorted(self.table.values(), key=lambda each: each.listed_last)
            if command.guests or not run.started.guest
        )
