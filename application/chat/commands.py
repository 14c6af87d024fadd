"""The table of comma commands."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tamago.application.engine.run import Run
from tamago.domain.chat.commands import CommandAnswered, RunCommand
from tamago.domain.errors import Failed, UsageError
from tamago.domain.text import brief

Handler = Callable[[str, Run], Awaitable[str | CommandAnswered]]
"""From the argument to the reply. UsageError is shown to the user; Failed goes to the model."""


@dataclass(frozen=True)
class ChatCommand:
    """Without a handler it is only listed: the turn itself carries it out."""

    name: str
    summary: str
    handler: Handler | None = None
    argument: str = ""
    guests: bool = False


class Commands:
    def __init__(self) -> None:
        self.table: dict[str, ChatCommand] = {}

    def add(self, *commands: ChatCommand) -> None:
        self.table.update((command.name, command) for command in commands)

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
            for command in self.table.values()
            if command.guests or not run.started.guest
        )
