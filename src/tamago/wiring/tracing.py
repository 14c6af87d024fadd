"""Wires `,trace`, which shows what a run did."""

from functools import partial

from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.engine.run import Run
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.trace import trace
from tamago.projections.runs import Filter, RunRow


def install(app: App) -> None:
    summary = "Show the id and steps of the last run"
    app.commands.add(ChatCommand("trace", summary, partial(_trace, app), "[RUN]"))


async def _trace(app: App, argument: str, run: Run) -> str:
    def read() -> str:
        return trace(app.log.stream(_traced(app, argument.strip(), run).id))

    return await app.store.do(read)


def _traced(app: App, name: str, run: Run) -> RunRow:
    """Only ever a run of this chat, since others may be reading it."""
    if not name or name.lower() == "last":
        for row in app.runs.matching(Filter(channel=run.channel), app.log):
            if row.id < run.id and not row.title.lower().startswith((",trace", "/trace")):
                return row
        raise UsageError("Nothing has run in this chat yet.")
    try:
        row = app.runs.find(name)
    except TamagoError as error:
        raise UsageError(str(error)) from None
    if row.channel != run.channel:
        raise UsageError(f"That run is of another chat. `tamago runs show {row.id}` shows it.")
    return row
