"""Works out from the log what a live run's requests hold, earlier turns included."""

from threading import Lock
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.domain.engine.events import RunEnded
from tamago.domain.guards.exposure import Exposure
from tamago.domain.guards.intake import Intake, IntakeFold

MOST_FOLLOWED = 300
"""Runs that are read for one answer. Past that, the rest is taken to hold outside text."""

MOST_KEPT = 200


class Exposures:
    """Gives a live run's exposure, and caches what the runs before it took in."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._live = WeakKeyDictionary[Run, IntakeFold]()
        self._ended: LRUCache[str, Intake] = LRUCache(MOST_KEPT)
        """The intakes of the ended runs that were last needed."""
        self._keeping = Lock()

    async def of(self, run: Run) -> Exposure:
        own = self._own(run)
        return await self._store.do(lambda: self._gathered(own, guest=run.started.guest))

    def after(self, run: Run) -> None:
        """Is told of each run that has ended, which spares reading it back from the log."""
        self._keep(run.id, self._own(run))

    def _own(self, run: Run) -> Intake:
        return self._live.setdefault(run, IntakeFold()).of(run.entries)

    def _gathered(self, own: Intake, *, guest: bool) -> Exposure:
        """Adds up a run and all that it was shown.

        A window's turn does not bring its own window, or outside text would never leave a chat.
        A run that started another does, since it wrote the other's input with that in view.
        """
        total = Exposure()
        # Each comes with whether its results, and whether its window, were shown too.
        pending, seen = [(own, True, True)], set[tuple[str, bool, bool]]()
        while pending:
            intake, results, window = pending.pop()
            total.add(intake.said.as_a_guests() if intake.guest and not guest else intake.said)
            onward = [(intake.started_by, True, True)] if intake.started_by else []
            onward += [(run, False, False) for run in intake.heard]
            if results:
                total.add(intake.results)
                onward += [(run, True, False) for run in intake.quoted]
            if window:
                onward += [(run, shown, False) for run, shown in intake.window]
            for link in onward:
                if link in seen:
                    continue
                seen.add(link)
                if len(seen) <= MOST_FOLLOWED and (found := self._intake(link[0])):
                    pending.append((found, *link[1:]))
                elif link[1]:
                    total.came_from("text whose origin is not recorded here")
        return total

    def _intake(self, run: str) -> Intake | None:
        with self._keeping:
            if known := self._ended.get(run):
                return known
        if not (entries := self._store.log.stream(run)):
            return None
        intake = IntakeFold().of(entries)
        ended = any(isinstance(entry.event, RunEnded) for entry in entries)
        return self._keep(run, intake) if ended else intake

    def _keep(self, run: str, intake: Intake) -> Intake:
        with self._keeping:
            self._ended[run] = intake
        return intake
