"""The log as coroutines see it: blocking work runs in order, and busy chats share commits."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from time import perf_counter
from typing import TypeVar

from tamago.application.engine.journal import Journal
from tamago.application.ports import Busy, Clock, Duplicate, EventLog, Views
from tamago.domain.engine.events import Event
from tamago.domain.errors import StoreError

T = TypeVar("T")

BRIEF = 0.02
"""The seconds for which the event loop may be kept waiting."""

FEW_EVENTS = 50
"""A larger commit, such as an import's, always goes to the thread."""

CROWDED = 0.02
"""A commit this many seconds after another channel's lets others join it."""

logger = logging.getLogger(__name__)

_inline = ContextVar("inline", default=False)


def require_thread() -> None:
    """Comes before slow work, such as scanning a folder. `do_inline` begins again in the thread."""
    if _inline.get():
        raise Busy


class Store:
    def __init__(self, log: EventLog, clock: Clock, views: Views) -> None:
        self.log = log
        self.clock = clock
        self.threadless = False
        """Whether all work is done in place, which makes its order the same every time."""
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
        if self.threadless:
            try:
                result.set_result(self._in_order(work))
            except Exception as error:
                result.set_exception(error)
            return result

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
        """Runs a turn's small read or write, which must be safe to begin again.

        On a quick disk, waking the thread takes longer than the work. So it is done in place
        unless it might wait: for other work, for a lock, or for a disk that has just been slow.
        """
        start = perf_counter()
        if not self._jobs and start >= self._wary_until:
            token = _inline.set(True)
            try:
                return self._views.at_once(partial(self._in_order, work))
            except Busy:
                pass
            finally:
                _inline.reset(token)
                if (took := perf_counter() - start) > BRIEF:
                    self._wary_until = start + min(3 * took, 1)
        return await self.do(work)

    async def save(self, journal: Journal, *, project: bool) -> None:
        """Commits what a journal has gathered. `Journal.flush` is the way to call it."""
        pending = len(journal.entries) - journal.saved

        def save() -> None:
            _save(self.log, [journal])
            if project:
                self.project()

        if pending > FEW_EVENTS:
            await self.do(save)
        elif project or pending:
            await self._gather(journal)
            await self.do_inline(save)

    async def _gather(self, journal: Journal) -> None:
        """Waits a turn of the event loop when chats are busy, so that they share an fsync."""
        now = perf_counter()
        (channel, then), self._last_save = self._last_save, (journal.channel, now)
        if channel != journal.channel and now - then < CROWDED:
            self._gathered.append(journal)
            await asyncio.sleep(0)

    def _in_order(self, work: Callable[[], T]) -> T:
        """Runs the work after saving the journals that were gathered before it."""
        if gathered := self._gathered.copy():
            self._save_together(dict.fromkeys(gathered))
            for _ in gathered:
                self._gathered.popleft()
        return work()

    def _save_together(self, journals: Collection[Journal]) -> None:
        """Saves journals in one commit. One left unsaved meets its fault in its own flush."""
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


def _save(log: EventLog, journals: Iterable[Journal]) -> None:
    # What a failed write left behind goes first in the next, so a stream never has a gap.
    pending = {journal: journal.entries[journal.saved :] for journal in journals}
    if entries := [entry for each in pending.values() for entry in each]:
        log.append(entries)
        for journal, each in pending.items():
            journal.saved += len(each)
