"""Comma commands: finding them in what users and models write."""

import re
from typing import NamedTuple

from tamago.domain.engine.events import Effect, Event, StepInterrupted
from tamago.domain.messages import UserMessage

_COMMAND = re.compile(r",(\S+)\s*(.*)", re.DOTALL)
_BASH = re.compile(r",bash[ \t]+(\S.*)")
_FENCE = re.compile(r"(\s*)(?:(?:[-*+]|\d+[.)])\s+)*(`{3,}|~{3,})(.*)")


class Command(NamedTuple):
    name: str
    argument: str = ""


class CommandAnswered(Event):
    """A command's reply. The turn answers a `resend`, as a command if `resend_obeys`."""

    topic = "command.answered/1"
    text: str
    ok: bool = True
    resend: tuple[UserMessage, ...] = ()
    resend_obeys: bool = False
    if_accepted: str = ""
    """Makes `text` a question to the owner. A yes issues the command with this argument."""


class RunCommand(Effect[CommandAnswered]):
    topic = "command.issued/1"
    step = "command"
    mode = "act"
    name: str
    argument: str = ""

    def outcome_unknown(self) -> StepInterrupted:
        detail = (
            f"Tamago was interrupted during `,{self.name}`, which may not have taken effect. "
            "It was not run again: send it once more if you still want it."
        )
        return StepInterrupted(cause="unknown", detail=detail)


def user_command(text: str) -> Command | None:
    """A message is a command if it starts with a comma and a word."""
    match = _COMMAND.match(text.strip())
    return Command(match[1].lower(), match[2]) if match else None


def model_commands(text: str) -> list[str]:
    """The shell commands in a model's text: `,bash` at a line's start, outside code and quotes."""
    commands = []
    fence, indent, quoted = "", 0, False
    for line in re.split(r"\r?\n", text):
        marks = _FENCE.match(line)
        if fence:
            closes = marks and line.strip() == marks[2] and len(marks[1]) < indent + 4
            if marks and closes and marks[2].startswith(fence):
                fence = ""
        elif marks and not (marks[2].startswith("`") and "`" in marks[3]):
            fence, indent, quoted = marks[2], marks.start(2), False
        elif line.lstrip().startswith((">", "<pre", "<code", "<blockquote")) or not line.strip():
            # A quote runs on to the next blank line, with or without its mark.
            quoted = bool(line.strip())
        elif not quoted and (match := _BASH.match(line)):
            commands.append(match[1].strip())
    return commands
