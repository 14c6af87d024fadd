"""The log as coroutines see it, and the one place that gives events their versions."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import TypeVar

from tamago.application.ports import Busy, Clock, Duplicate, EventLog, Views
from tamago.domain.engine.events import Entry, Event, RunEnded
from tamago.domain.errors import StoreError

T = TypeVar("T")

BRIEF = 0.02
"""The seconds for which the event loop may be kept waiting."""

FEW_EVENTS = 50
"""A larger commit, such as an import's, always goes to the thread."""

CROWDED = 0.02
"""A commit this many seconds after another channel's lets others join it."""

logger = logging.getLogger(__name__)


class Store:
    def __init__(self, log: EventLog, clock: Clock, views: Views) -> None:
        self.log = log
        self.clock = clock
        self._views = views
        self._jobs = 0
        self._wary_until = 0.0
        self._last_save = ("", 0.0)
        self._gathered: deque[Journal] = deque()
        self._worker = ThreadPoolExecutor(1, "tamago-store")

    def do(self, work: Callable[[], T]) -> asyncio.Future[T]:
        """Runs blocking work in the order asked. It goes on if the caller is cancelled."""
        loop = asyncio.get_running_loop()
        result: asyncio.Future[T] = loop.create_future()

        def settle(job: Future[T]) -> None:
            self._jobs -= 1
            if result.cancelled():
                return
            if error := job.exception():
                result.set_exception(error)
            else:
                result.set_result(job.result())

        job = self._worker.submit(self._in_order, work)
        self._jobs += 1
        job.add_done_callback(lambda job: loop.call_soon_threadsafe(settle, job))
        return result

    async def do_inline(self, work: Callable[[], T]) -> T:
        """The same for a turn's small reads and writes, which must be safe to begin again.

        On a quick disk, waking the thread takes longer than the work. So it is done in place
        unless it might wait: for other work, for a lock, or for a disk that has just been slow.
        """
        start = perf_counter()
        if not self._jobs and start >= self._wary_until:
            try:
                return self._views.at_once(partial(self._in_order, work))
            except Busy:
                pass
            finally:
                if (took := perf_counter() - start) > BRIEF:
                    self._wary_until = start + min(3 * took, 1)
        return await self.do(work)

    async def gather(self, journal: "Journal") -> None:
        """Among busy chats it waits a turn of the event loop, so that they share an fsync."""
        now = perf_counter()
        (channel, then), self._last_save = self._last_save, (journal.channel, now)
        if channel != journal.channel and now - then < CROWDED:
            self._gathered.append(journal)
            await asyncio.sleep(0)

    def _in_order(self, work: Callable[[], T]) -> T:
        """What was gathered goes first."""
        if gathered := self._gathered.copy():
            self._save_together(dict.fromkeys(gathered))
            for _ in gathered:
                self._gathered.popleft()
        return work()

    def _save_together(self, journals: Collection["Journal"]) -> None:
        """A journal that is left unsaved meets its fault again in its own flush."""
        try:
            _save(self.log, journals)
        except Busy:
            raise
        except StoreError:
            pass
        except Exception:
            # The fault is one journal's, and the others' callers may have been cancelled.
            if len(journals) > 1:
                for journal in journals:
                    self._save_together([journal])

    async def publish(self, channel: str, *events: Event, stream: str = "") -> bool:
        """Durably records events that belong to no run. False if `stream` was recorded before."""
        journal = Journal(self, stream or self.clock.new_id(), channel)
        for event in events:
            journal.add(event)
        try:
            await journal.flush()
        except Duplicate:
            return False
        return True

    def project(self) -> None:
        """Brings the projections up to date. A fault in one must not undo what was recorded."""
        try:
            self._views.keep_up()
        except Busy:
            raise
        except StoreError as error:
            logger.error("The projections are behind the log. %s", error)
        except Exception:
            logger.exception("The projections are behind the log; try `tamago rebuild`.")

    def close(self) -> None:
        self._worker.shutdown()
        # Not in the thread, which takes no work once the interpreter is exiting.
        self._in_order(lambda: None)


class Journal:
    """One stream's writer. Events gather until `flush`, so that neighbours share an fsync."""

    def __init__(
        self, store: Store, stream: str, channel: str, entries: Sequence[Entry] = ()
    ) -> None:
        self.stream = stream
        self.channel = channel
        self.entries = list(entries)
        self._store = store
        self.saved = len(entries)

    @property
    def ended(self) -> bool:
        """Whether the run's end is durable."""
        return self.saved == len(self.entries) and isinstance(self.entries[-1].event, RunEnded)

    def add(self, event: Event, address: str = "") -> Entry:
        version = len(self.entries) + 1
        entry = Entry(self.stream, version, self.channel, self._store.clock.now(), address, event)
        self.entries.append(entry)
        return entry

    async def flush(self, *, project: bool = False) -> None:
        """Returns once everything added so far is durable."""
        pending, store = len(self.entries) - self.saved, self._store

        def save() -> None:
            _save(store.log, [self])
            if project:
                store.project()

        if pending > FEW_EVENTS:
            await store.do(save)
        elif project or pending:
            await store.gather(self)
            await store.do_inline(save)


def _save(log: EventLog, journals: Iterable[Journal]) -> None:
    # What a failed write left behind goes first in the next, so a stream never has a gap.
    pending = {journal: journal.entries[journal.saved :] for journal in journals}
    if entries := [entry for each in pending.values() for entry in each]:
        log.append(entries)
        for journal, each in pending.items():
            journal.saved += len(each)
