"""Wires a restore. It stands above `bootstrap`, since it opens Tamago on a copy of the backup."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from tamago.adapters.clock import SystemClock
from tamago.adapters.commands.folders import folder_of_commands, stop_strays
from tamago.adapters.commands.unbegun import UnbegunMarks
from tamago.adapters.config_folder import prepare_config_folder
from tamago.adapters.locks import locks_beside
from tamago.adapters.store import backups
from tamago.adapters.store.log import SqliteLog
from tamago.app import App
from tamago.application.ports import Clock
from tamago.application.upkeep.restoring import Report, Restoring
from tamago.bootstrap import open_app
from tamago.domain.errors import StoreError, TamagoError
from tamago.projections.trust import all_trusted
from tamago.settings import Settings
from tamago.wiring.guards import grants
from tamago.wiring.history import forgetting_runs
from tamago.wiring.holds import backlog


@dataclass(frozen=True)
class Restored:
    """A restore's outcome. `kept` is the replaced database, and `rights` those now in force."""

    events: int
    kept: Path | None
    report: Report
    rights: list[str]
    stopped: list[str]
    """The ids of the jobs that were still running, and that no database tells of."""


async def restore(settings: Settings, backup: Path, clock: Clock | None = None) -> Restored:
    clock, database = clock or SystemClock(), settings.database
    prepare_config_folder(settings.config_base)
    kept = settings.config_base / f"before-restore-{clock.new_id()}.db"
    with ExitStack() as stack:
        if (lock := locks_beside(database).claim("restore")) is None:
            raise TamagoError(f"Another `tamago restore` is already replacing {database}.")
        stack.callback(lock.release)
        staged = stack.enter_context(backups.restoring(backup, database, kept))
        # The restored log may give a mark's id to another command, which did run.
        UnbegunMarks(folder_of_commands(database)).remove_all()
        replaced, doubt = _opened(staged.replaced, stack)
        on_copy = settings.model_copy(update={"config_base": staged.copy.parent})
        async with open_app(on_copy, clock=clock) as app:
            doubt = doubt if database.exists() else "is missing"
            # What lies beside the log was erased when it was forgotten, and is not restored.
            app.side_erasers.clear()
            steps = Restoring(backlog(app), lambda streams: forgetting_runs(app, streams).erase())
            report = await steps.prepare(replaced, doubt)
            rights = await rights_in(app)
            jobs = {job.id for job in app.jobs.rows.open()}
            jobs |= {work.id for work in report.held}
    stopped = stop_strays(folder_of_commands(database), jobs)
    return Restored(staged.events, kept if kept.exists() else None, report, rights, stopped)


async def rights_in(app: App) -> list[str]:
    """A line for each person who is admitted, each lasting approval and each trusted address."""
    people = await app.chats.people.everyone()
    lines = [f"{user} is admitted as {role}" for user, role in people.items()]
    lines += [f"grant {grant.described}" for grant in await grants(app).listed()]
    return lines + [f"{root} may send keys to {url}" for root, url in all_trusted(app.database)]


def _opened(path: Path | None, stack: ExitStack) -> tuple[SqliteLog | None, str]:
    """The replaced log if it opens at all, and what is wrong with it."""
    log = None
    try:
        if path is not None:
            log = stack.enter_context(closing(SqliteLog(path)))
            backups.check(path)
            return log, ""
    except StoreError:
        pass
    return log, "is damaged"
