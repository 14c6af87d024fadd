"""The command `,skills`."""

import shlex

from tamago.application.engine.run import Run
from tamago.application.learning.library import Library
from tamago.domain.chat.commands import CommandAnswered
from tamago.domain.errors import Failed, UsageError
from tamago.domain.learning import LibraryChanged, shown

USAGE = "[add SOURCE [NAME] | undo NAME | remove NAME]"

ROOM = 12_000
"""The characters of a question, past which a skill's other files are only named."""

_ACCEPTED = "--accepted"


async def skills_command(library: Library, argument: str, run: Run) -> str | CommandAnswered:
    """Lists, or shows a change and asks.

    After a yes the turn issues the command again with the change's fingerprint, so the question
    may wait through a restart, and nothing but what was shown is installed.
    """
    try:
        words = shlex.split(argument)
    except ValueError as error:
        raise UsageError(f"{error}. Usage: ,skills {USAGE}") from None
    if words in ([], ["list"]):
        return await library.listed()
    accepted = words[-1] if words[-2:-1] == [_ACCEPTED] else ""
    try:
        change = await proposal(library, words[:-2] if accepted else words, run.started.workspace)
        if accepted == change.fingerprint:
            return await library.accept(change, run)
    except Failed as error:
        raise UsageError(str(error)) from None
    if accepted:
        raise UsageError(f"Nothing was changed: {change.title} is no longer as it was shown.")
    return CommandAnswered(
        text=f"{question(words[0], change)}\n\n{shown(change, ROOM)}",
        if_accepted=f"{argument} {_ACCEPTED} {change.fingerprint}",
    )


async def proposal(library: Library, words: list[str], workspace: str) -> LibraryChanged:
    match [word.lower() for word in words[:1]] + words[1:]:
        case ["add", source, *name] if len(name) < 2:
            return await library.to_add(source, "".join(name), workspace)
        case ["undo", *name] if name:
            return await library.to_take_back(" ".join(name))
        case ["remove", *name] if name:
            return await library.to_remove(" ".join(name))
    raise UsageError(f"Usage: ,skills {USAGE}")


def question(verb: str, change: LibraryChanged) -> str:
    action = "take back the last change to" if change.reverses else verb.lower()
    return f"May I {action} the {change.kind} {change.name}?"
