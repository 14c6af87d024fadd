"""`forget`: finds what holds a run's or a channel's text, and erases it."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Protocol

from tamago.application.chat.chats import Chats
from tamago.application.engine.channel_queue import Channels, ChannelTicket
from tamago.application.engine.scanning import oldest_first
from tamago.application.ports import EventLog, Locks, SideEraser
from tamago.domain.catalog import EVENTS
from tamago.domain.engine.events import Damaged, Entry, Event, RunForgotten, RunStarted
from tamago.domain.errors import StoreError, TamagoError
from tamago.domain.history.file_copies import FileCopies
from tamago.domain.history.quotes import NEVER_FIRST, Quotes, sources_of
from tamago.domain.memory.records import RecordImported

POLL_SECONDS = 0.1
PATIENCE = 10
"""Seconds to wait for what is under way."""


class Eraser(Protocol):
    def mend(self) -> int:
        """Mends the damaged rows that their checksums can, and says how many there were."""

    def erase(self, tombstones: Mapping[int, Event]) -> None:
        """Puts each at its position, and drops all that was made of what stood there."""

    def scrub(self) -> None:
        """Leaves no old copy in any file."""


@dataclass(frozen=True)
class Activity:
    """What other processes are in the middle of. `unfinished` gives each open run's channel."""

    chats: Chats
    unfinished: Callable[[], Mapping[str, str]]

    def owed(self) -> set[str]:
        """Gives the streams of the messages that a live bot has yet to answer, or to send."""
        chats = self.chats
        waiting = [(channel, m.key) for channel, m in chats.inbox.waiting() if not m.holder]
        fronts = ((chats.front_of(at), name) for at, name in (*waiting, *chats.outbox.due()))
        # Nothing is owed to a page that reads the log: it has shown what the log holds.
        owed = {name for front, name in fronts if front and not front.limits.reads_log}
        return owed if chats.recovery.locks.is_held("serve") else set()


class Forgetting:
    """One `forget`. Making it finds the runs concerned, and nothing changes until `erase`."""

    def __init__(
        self,
        streams: Sequence[str],
        log: EventLog,
        eraser: Eraser,
        locks: Locks,
        live: Activity,
        side_erasers: Sequence[SideEraser] = (),
    ) -> None:
        self.chosen: list[str] = []
        self.built_on: list[str] = []
        """Forks, and runs that hold little but its text. They are erased too."""
        self.quoting: list[str] = []
        """They lose their quotes and their requests, and keep their own words."""
        self._log, self._eraser, self._locks, self._live = log, eraser, locks, live
        self._side_erasers = side_erasers
        self._asked = set(streams)
        self._seen = log.head()
        self._tombstones: dict[int, Event] = {}
        self._channels: set[str] = set()
        self._homes: set[str] = set()
        """The channels of the streams that were asked for."""
        self._quotes = self._quotes_of(streams)
        self._copies = FileCopies()
        self._survey()

    def erase(self, patience: float = PATIENCE) -> int:
        """Says how many events it erased. Doing it again finishes one that was cut short."""
        erased = 0
        # A row with a damaged key has strayed from its stream, and would keep its text.
        self._eraser.mend()
        while True:
            with self._quiet(time.monotonic() + patience):
                # First, since a second try could no longer tell from the log what had quoted it.
                self._erase_beside()
                if self._tombstones:
                    self._eraser.erase(self._tombstones)
                    erased += len(self._tombstones)
                    self._copies.tombstones.clear()
                    # And again, for what work in the background has made of it meanwhile.
                    self._erase_beside()
            self._scrub()
            # A fork in another process may have read the text just before it went.
            self._survey()
            if not self._tombstones:
                return erased

    def _erase_beside(self) -> None:
        for erase in self._side_erasers:
            erase(self._quotes.whole, self._quotes.partly)

    def _quotes_of(self, streams: Sequence[str]) -> Quotes:
        """Reads the chosen streams, and notes their channels and where they begin."""
        sources, records = set[str](), set[str]()
        for entries in filter(None, map(self._log.stream, streams)):
            self._homes.add(entries[0].channel)
            self._seen = min(self._seen, entries[0].position)
            sources |= sources_of(entries)
            records |= {e.event.record.id for e in entries if isinstance(e.event, RecordImported)}
            entries.clear()  # Or two long runs would be in memory at once.
        return Quotes({*streams, *sources}, records)

    def _quiet(self, deadline: float) -> ExitStack:
        """Waits until nothing is using the text, and gives the locks that keep it so."""
        while True:
            with ExitStack() as held:
                channels = self._channels
                # A turn reads memory before it records anything, so only its channel shows it.
                for channel in sorted(channels):
                    ticket = ChannelTicket(Channels(self._locks), channel)
                    held.callback(ticket.leave)
                    ticket.join()
                    while not ticket.take():
                        _pause(deadline, f"A turn is under way in {channel}.")
                obstacle = self._hold_runs(held)
                if not obstacle and self._channels <= channels:
                    return held.pop_all()
            _pause(deadline, obstacle or "New runs keep quoting it.")

    def _hold_runs(self, held: ExitStack) -> str:
        """Locks the unfinished runs that hold the text, or says what is in the way."""
        # A message moves from the inbox to a run to the outbox, and must not slip past unseen.
        owed, unfinished = self._live.owed(), self._live.unfinished()
        self._survey()
        for run in filter(self._quotes.touches, unfinished):
            if lock := self._locks.claim(f"run {run}"):
                held.callback(lock.release)
            else:
                return f"Run {run} in {unfinished[run]} is under way and holds this text."
        if not self._quotes.whole.isdisjoint(owed | self._live.owed()):
            return "The bot has yet to answer a message that would be erased."
        return ""

    def _scrub(self) -> None:
        try:
            self._eraser.scrub()
        except StoreError as error:
            raise StoreError(
                f"{error} The text has left the log, but old copies may remain in the file. "
                "Give the same command again."
            ) from error

    def _survey(self) -> None:
        log, quotes = self._log, self._quotes
        kinds = [kind for kind in EVENTS if not issubclass(kind, NEVER_FIRST)]
        head = log.head()
        for entry in oldest_first(log, [*kinds, Damaged], after=self._seen, upto=head):
            if entry.channel in self._homes or not isinstance(entry.event, Damaged):
                quotes.see(entry)
            self._copies.see(entry, quotes.whole)
        self._seen = head
        self._tombstones, self._channels = dict(self._copies.tombstones), set()
        self.chosen, self.built_on, self.quoting = [], [], []
        pending = sorted({*quotes.whole, *quotes.partly}, reverse=True)
        while pending:
            pending += self._examine(log.stream(pending.pop()))

    def _examine(self, entries: Sequence[Entry]) -> set[str]:
        """Notes what must go of one stream, and gives the further streams that go with it."""
        if not entries:
            return set()
        quotes = self._quotes
        sources = sources_of(entries) - quotes.whole if entries[0].stream in quotes.whole else set()
        quotes.whole |= sources
        self._list(entries[0])
        self._channels.add(entries[0].channel)
        self._tombstones |= quotes.tombstones(entries)
        return sources

    def _list(self, first: Entry) -> None:
        if not isinstance(first.event, RunStarted | RunForgotten):
            return
        if first.stream in self._asked:
            self.chosen.append(first.stream)
        elif first.stream in self._quotes.whole:
            self.built_on.append(first.stream)
        else:
            self.quoting.append(first.stream)


def _pause(deadline: float, obstacle: str) -> None:
    if time.monotonic() >= deadline:
        raise TamagoError(f"{obstacle} Let it end, or send ,stop there; then try again.")
    time.sleep(POLL_SECONDS)
