"""Wires the lines that wait in the terminal's chat."""

from functools import partial
from pathlib import Path

from tamago.app import App
from tamago.application.typed_lines import Line, TypedLines
from tamago.projections.typed_lines import TYPED_LINES, waiting_lines


def install(app: App) -> None:
    app.database.projections.append(TYPED_LINES)


def typed_lines(app: App) -> TypedLines:
    """For one chat, which lasts until the app closes."""
    waiting = partial(waiting_lines, app.database, app.log)
    lines = TypedLines(app.store, app.locks, app.runner, app.redactor, waiting)
    app.closers.append(lines.release)
    return lines


async def drop_overtaken_lines(app: App, replaced: Path) -> list[Line]:
    """After a restore: the lines that the replaced database had, and so may have answered."""
    from tamago.adapters.store.backups import stream_length

    lines = typed_lines(app)
    overtaken = [line for line in await lines.adopt() if stream_length(replaced, line.id)]
    for line in overtaken:
        await lines.drop(line)
    await lines.release()
    return overtaken
