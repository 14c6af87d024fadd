"""What `tape` prints."""

from collections.abc import Iterable, Iterator
from itertools import islice

import typer

from tamago.app import App
from tamago.cli.showing import json_array, local, say
from tamago.cli.sources import require_channel
from tamago.domain.agent.model import ModelAnswered
from tamago.domain.agent.questions import AskPerson, InboxChecked, PersonAnswered
from tamago.domain.chat.commands import CommandAnswered, RunCommand
from tamago.domain.engine.events import Entry, Event, RunEnded, RunStarted
from tamago.domain.history.describing import said
from tamago.domain.tools import CallTool


def show_tape(
    tamago: App, channel: str, search: str | None, limit: int | None, *, json: bool
) -> None:
    require_channel(tamago, channel)
    entries = _spoken(tamago.tapes.scan(channel, backwards=limit is not None))
    found: Iterable[Entry] = (
        entry for entry in entries if (search or "").casefold() in said(entry.event).casefold()
    )
    if limit is not None:
        found = reversed(list(islice(found, limit)))
    if json:
        json_array(
            {"run": e.stream, "at": e.at, "step": e.address, "who": _who(e.event)}
            | {"text": said(e.event)}
            for e in found
        )
        return
    run = ""
    for entry in found:
        if entry.stream != run:
            say("\n" * bool(run) + f"{entry.stream}  {local(entry.at, tamago.zone)}", "cyan")
            run = entry.stream
        say(f"{_who(entry.event):>6}: " + said(entry.event).rstrip().replace("\n", "\n        "))
    if not run:
        typer.echo("Nothing on this tape matches." if search else "This tape is empty.", err=True)


def _spoken(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Leaves out the entries that the start or the end of their run says again."""
    for entry in entries:
        match entry.event:
            case RunCommand() | CommandAnswered():
                pass
            case ModelAnswered(answer=answer) if not answer.message.text.strip() or (
                not answer.message.calls and "/" not in entry.address
            ):
                pass
            case _:
                yield entry


def _who(event: Event) -> str:
    match event:
        case RunStarted() | InboxChecked() | PersonAnswered():
            return "user"
        case ModelAnswered() | AskPerson() | RunEnded():
            return "tamago"
        case CallTool():
            return "call"
        case _:
            return "result"
