"""`forget`: finds what holds a run's or a channel's text, and erases it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Self

from tamago.adapters.store.erasure import Erasure, connected, scrub, streams_in
from tamago.app import App
from tamago.domain.catalog import EVENTS
from tamago.domain.channels import checked_channel
from tamago.domain.errors import StoreError, TamagoError
from tamago.domain.events import Entry, Forgotten, RunForgotten, RunStarted
from tamago.domain.memory import RecordImported
from tamago.domain.timetravel.quotes import NEVER_FIRST, Quotes, sources_of
from tamago.projections.database import BATCH

PATIENCE = 30
"""Seconds to wait for other processes to leave the file alone."""


class Forgetting:
    """Nothing changes until `erase`. The lists name runs, and leave out other streams."""

    def __init__(self, app: App, streams: Sequence[str]) -> None:
        self.chosen: list[str] = []
        self.built_on: list[str] = []
        """Forks, and runs that hold little but its text. They are erased too."""
        self.quoting: list[str] = []
        """They lose their quotes and their requests, and keep their own words."""
        self._app = app
        self._asked = set(streams)
        self._seen = app.log.head()
        self._tombstones: dict[int, type[Forgotten]] = {}
        sources, records = set[str](), set[str]()
        for entries in map(app.log.stream, streams):
            self._seen = min(self._seen, entries[0].position)
            sources |= sources_of(entries)
            records |= {e.event.record.id for e in entries if isinstance(e.event, RecordImported)}
        self._quotes = Quotes({*streams, *sources}, records)
        self._survey()

    @classmethod
    def of_channel(cls, app: App, channel: str) -> Self:
        with connected(app.log.path, PATIENCE) as connection:
            streams = streams_in(connection, checked_channel(channel))
        if not streams:
            raise TamagoError(f"The log holds nothing of the channel {channel}.")
        return cls(app, streams)

    def erase(self) -> int:
        """Says how many events it erased. Doing it again finishes one that was cut short."""
        erased = 0
        while True:
            with ExitStack() as held, connected(self._app.log.path, PATIENCE) as connection:
                self._hold_unfinished(held)
                if self._tombstones:
                    self._app.database.rebuild(Erasure(connection, self._tombstones).apply)
                    erased += len(self._tombstones)
            self._scrub()
            # A turn in another process may have read the text just before it went.
            self._survey()
            if not self._tombstones:
                return erased

    def _hold_unfinished(self, held: ExitStack) -> None:
        """Their locks keep them from being resumed meanwhile."""
        unfinished = self._app.runs.unfinished()
        self._survey()
        for row in unfinished:
            if row.id in self._quotes.whole or row.id in self._quotes.partly:
                lock = self._app.locks.claim(f"run {row.id}")
                if lock is None:
                    raise TamagoError(
                        f"Run {row.id} in {row.channel} is under way and holds this text. "
                        "Let it end, or send ,stop there; then try again."
                    )
                held.callback(lock.release)

    def _scrub(self) -> None:
        try:
            with connected(self._app.log.path, PATIENCE) as connection:
                scrub(connection)
        except StoreError as error:
            raise StoreError(
                f"{error} The text has left the log, but old copies may remain in the file. "
                "Give the same command again."
            ) from error

    def _survey(self) -> None:
        log, quotes = self._app.log, self._quotes
        kinds = [kind for kind in EVENTS if not issubclass(kind, NEVER_FIRST)]
        head = log.head()
        for after in range(self._seen, head, BATCH):
            for entry in log.between(after, min(after + BATCH, head), kinds):
                quotes.see(entry)
        self._seen = head
        self._tombstones = {}
        self.chosen, self.built_on, self.quoting = [], [], []
        for entries in self._touched():
            self._list(entries[0])
            for entry in quotes.doomed(entries):
                starts = isinstance(entry.event, RunStarted)
                self._tombstones[entry.position] = RunForgotten if starts else Forgotten

    def _touched(self) -> Iterator[list[Entry]]:
        quotes = self._quotes
        pending = sorted({*quotes.whole, *quotes.partly}, reverse=True)
        while pending:
            if entries := self._app.log.stream(pending.pop()):
                if entries[0].stream in quotes.whole:
                    pending += (sources := sources_of(entries) - quotes.whole)
                    quotes.whole |= sources
                yield entries

    def _list(self, first: Entry) -> None:
        if not isinstance(first.event, RunStarted | RunForgotten):
            return
        if first.stream in self._asked:
            self.chosen.append(first.stream)
        elif first.stream in self._quotes.whole:
            self.built_on.append(first.stream)
        else:
            self.quoting.append(first.stream)
