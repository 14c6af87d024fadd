"""Wires the lines that wait in the terminal's chat."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from tamago.app import App, Finding
from tamago.application.chat.typed_lines import Line, TypedLines
from tamago.domain.text import brief
from tamago.projections.typed_lines import TYPED_LINES, waiting_lines


def install(app: App) -> None:
    app.database.projections.append(TYPED_LINES)
    app.checks.append(partial(_check, app))


def typed_lines(app: App) -> TypedLines:
    """For one chat, which lasts until the app closes."""
    lines = _typed_lines(app)
    app.closers.append(lines.release)
    return lines


async def ownerless_lines(app: App, channel: str | None = None) -> list[Line]:
    """What waits with no chat to answer it, oldest first."""
    async with _borrowed(app) as lines:
        return await lines.adopt(channel)


async def drop_ownerless_lines(app: App, channel: str) -> list[Line]:
    async with _borrowed(app) as lines:
        left = await lines.adopt(channel)
        for line in left:
            await lines.drop(line)
    return left


async def drop_overtaken_lines(app: App, replaced: Path) -> list[Line]:
    """After a restore: the lines that the replaced database had, and so may have answered."""
    from tamago.adapters.store.backups import stream_length

    async with _borrowed(app) as lines:
        overtaken = [line for line in await lines.adopt() if stream_length(replaced, line.id)]
        for line in overtaken:
            await lines.drop(line)
    return overtaken


async def _check(app: App) -> list[Finding]:
    left = await ownerless_lines(app)
    listed = "".join(f"\n{line.channel}  {brief(line.text)}" for line in left[:10])
    text = f"{len(left)} waiting. `tamago resume` answers them.{listed}"
    return [Finding("Typed lines", "warning", text)] if left else []


def _typed_lines(app: App) -> TypedLines:
    waiting = partial(waiting_lines, app.database, app.log)
    return TypedLines(app.store, app.locks, app.runner, app.redactor, waiting)


@asynccontextmanager
async def _borrowed(app: App) -> AsyncIterator[TypedLines]:
    lines = _typed_lines(app)
    try:
        yield lines
    finally:
        await lines.release()
