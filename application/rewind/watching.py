"""Takes a snapshot before and after every action that can touch files."""

import asyncio
import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from tamago.application.engine.run import Performer, Run
from tamago.application.rewind.ports import Snapshots
from tamago.domain.agent.files import FileChanged
from tamago.domain.background.events import step_id
from tamago.domain.engine.collecting import CollectResult
from tamago.domain.engine.events import Event
from tamago.domain.errors import Failed, NeverBegan
from tamago.domain.guards.exposure import FILE_WRITERS
from tamago.domain.history.changes import with_folders
from tamago.domain.history.undo import summary, touches_files
from tamago.domain.history.undo_events import WorkspaceChanged
from tamago.domain.tools import CallTool

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Watching:
    """Stands around the performers of tool calls. A store that fails never stops an action.

    `command_ended` gives the time at which the command with an id ended, if that is known.
    """

    snapshots: Callable[[], Snapshots]
    command_ended: Callable[[str], float | None]

    async def call(
        self, perform: Performer[CallTool], effect: CallTool, run: Run, address: str
    ) -> Event:
        # A run with a program's own functions can be neither undone nor forked.
        if effect.name in run.functions or not (touches_files(effect) and run.started.workspace):
            return await perform(effect, run, address)
        earlier, shutting_down = len(run.entries), False
        begin = partial(self.snapshots().begin, run.id, address, run.started.workspace)
        try:
            await _seen(begin, run)
            return await perform(effect, run, address)
        except asyncio.CancelledError:
            # The command goes on, and whoever resumes the run sees what it did.
            shutting_down = not run.stopped
            raise
        finally:
            if not shutting_down:
                events = (entry.event for entry in run.entries[earlier:])
                written = with_folders(e.path for e in events if isinstance(e, FileChanged))
                await self._finish(run, address, written if effect.name in FILE_WRITERS else None)

    async def collect(
        self, perform: Performer[CollectResult], effect: CollectResult, run: Run, address: str
    ) -> Event:
        if not (isinstance(effect.action, CallTool) and touches_files(effect.action)):
            return await perform(effect, run, address)
        left_open = False
        try:
            return await perform(effect, run, address)
        except (asyncio.CancelledError, NeverBegan):
            # A stopped run asks once more, to end the command. One that never began is made anew.
            left_open = True
            raise
        finally:
            if not left_open:
                intent = next(
                    e for e in run.entries if (e.address, e.event) == (address, effect.action)
                )
                ended = self.command_ended(step_id(run.id, intent.version))
                await self._finish(run, address, None, ended)

    async def _finish(
        self, run: Run, address: str, paths: Collection[str] | None, ended: float | None = None
    ) -> None:
        def finish() -> Event | None:
            seen = self.snapshots().finish(run.id, address, paths, ended)
            return summary(seen.changes, seen.uncovered, run.started.workspace)

        await _seen(finish, run)


async def _seen(work: Callable[[], Event | None], run: Run) -> None:
    """Does the store's work to its end even if the run is stopped, and records what it gives."""
    task = asyncio.ensure_future(asyncio.to_thread(_or_problem, work))
    try:
        await asyncio.shield(task)
    finally:
        if event := await task:
            run.record(event)


def _or_problem(work: Callable[[], Event | None]) -> Event | None:
    try:
        return work()
    except Failed as error:
        logger.warning("%s", error)
        return WorkspaceChanged(problem=str(error))
    except Exception as error:
        # The action's real result matters more than its snapshot.
        logger.exception("Could not take a snapshot")
        return WorkspaceChanged(problem=f"Tamago has a bug: {error!r}")
