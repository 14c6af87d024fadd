"""Wires the work that a restore holds, and the notice of it that `doctor` and `serve` give."""

from functools import partial

from tamago.app import App, Finding
from tamago.application.upkeep.backlog import HOW_TO_SETTLE, Backlog
from tamago.projections.holds import held_ids
from tamago.projections.inbox import StoredInbox
from tamago.projections.outbox import StoredOutbox
from tamago.wiring.conversation import unfinished_runs
from tamago.wiring.schedules import timetable

LISTED = 10


def install(app: App) -> None:
    app.checks.append(partial(_check, app))


def backlog(app: App) -> Backlog:
    return Backlog(
        app.store,
        app.jobs,
        timetable(app),
        runs=partial(unfinished_runs, app.database, app.store),
        messages=partial(StoredInbox(app.database, app.log).waiting, held_too=True),
        unsent=StoredOutbox(app.database, app.log).unsent,
        held_ids=partial(held_ids, app.database),
    )


async def notice(app: App) -> str:
    """Says what is held and how to settle it. It is empty if nothing is."""
    held = await backlog(app).held()
    listed = "".join(f"\n{work.line}" for work in held[:LISTED])
    return f"A restore holds work ({len(held)}). {HOW_TO_SETTLE}{listed}" if held else ""


async def _check(app: App) -> list[Finding]:
    return [Finding("Held work", "warning", text)] if (text := await notice(app)) else []
