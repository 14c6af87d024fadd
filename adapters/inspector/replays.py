"""Replays in the background, so that a long run's page answers before its verdict does."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from cachetools import LRUCache

from tamago.adapters.inspector.outline import Outline
from tamago.application.history.replay import Swaps, Verdict, replay
from tamago.application.ports import EventLog
from tamago.domain.errors import TamagoError
from tamago.domain.history.diffs import diff

PATIENCE = 0.05
"""Seconds that a page waits for the verdict."""
KEPT = 8
BATCH = 10
"""Events read at once. Reading holds the log, which other pages need too."""


@dataclass
class Job:
    """One replay. `basis` is the run's length and the log's erasures when it began."""

    basis: tuple[int, int]
    done: threading.Event = field(default_factory=threading.Event)
    delivered: bool = False
    verdict: Verdict | None = None
    diff: list[str] = field(default_factory=list)
    error: str = ""


class Replays:
    def __init__(self, log: EventLog, current: Callable[[], Swaps]) -> None:
        self.finished = 0
        self._log = log
        self._current = current
        self._jobs: LRUCache[tuple[str, bool], Job] = LRUCache(KEPT)
        self._lock = threading.Lock()

    def of(
        self, run: str, outline: Outline, erasures: int, *, current: bool, anew: bool
    ) -> Job | None:
        """Gives a run's replay once it is done. With `anew`, one already seen is not reused."""
        basis = len(outline.stubs), erasures
        with self._lock:
            job = self._jobs.get((run, current))
            spent = job and job.delivered and (anew or job.basis != basis)
            if job is None or spent or job.basis[1] != erasures:
                job = Job(basis)
                # A daemon, so that Ctrl-C need not wait for it.
                threading.Thread(target=self._do, args=(job, outline, current), daemon=True).start()
            self._jobs[run, current] = job
        job.delivered = job.done.wait(PATIENCE)
        return job if job.delivered else None

    def _do(self, job: Job, outline: Outline, current: bool) -> None:
        positions = [stub.position for stub in outline.stubs]
        try:
            batches = (positions[n : n + BATCH] for n in range(0, len(positions), BATCH))
            entries = [entry for batch in batches for entry in self._log.at(batch)]
            job.verdict = asyncio.run(replay(entries, self._current() if current else None))
            if differs := job.verdict.divergence:
                job.diff = diff(differs.recorded, differs.today)
        except TamagoError as error:
            job.error = str(error)
        finally:
            job.done.set()
            self.finished += 1
