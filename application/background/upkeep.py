"""Prunes and erases the output of commands, which is kept beside the log."""

from collections.abc import Callable, Collection
from time import monotonic

from tamago.application.background.jobs import BackgroundJobs
from tamago.application.ports import Shell
from tamago.domain.background.events import run_of

INTERVAL = 60
"""The least seconds between prunings, in a process that stays up."""


class OutputUpkeep:
    def __init__(
        self, shell: Shell, jobs: BackgroundJobs, unfinished_runs: Callable[[], Collection[str]]
    ) -> None:
        self._shell, self._jobs, self._unfinished_runs = shell, jobs, unfinished_runs
        self._due = monotonic() + INTERVAL
        self._used = False

    async def after_use(self) -> None:
        self._used = True
        await self.when_due()

    async def when_due(self) -> None:
        if monotonic() >= self._due:
            self._due = monotonic() + INTERVAL
            await self._jobs.store.do(self._prune)

    async def close(self) -> None:
        if self._used:
            await self._jobs.store.do(self._prune)

    def forget(self, forgotten: Collection[str], quoting: Collection[str]) -> None:
        """Erases the output of these runs' commands. A forgotten run's jobs are ended too."""
        for command in self._shell.kept():
            run = run_of(command)
            if run in forgotten or (run in quoting and not self._shell.running(command)):
                self._shell.erase(command)

    def _prune(self) -> None:
        # In this order: a command is in its run before it is kept, and a job before its run ends.
        if kept := self._shell.kept():
            runs = set(self._unfinished_runs())
            jobs = {job.id for job in self._jobs.rows.open()}
            self._shell.prune([id_ for id_ in kept if run_of(id_) not in runs and id_ not in jobs])
