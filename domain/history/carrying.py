"""What a restore carries over from the database that it replaces.

Everything that `forget` would leave of the later events is carried: decisions, receipts and
spending. So a new kind of event needs only `kept = True` to survive a restore. Streams that are
not runs keep their names too, since a taken name is what stores an update or a job's end once.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from tamago.domain.background.events import BackgroundJobEnded, BackgroundJobStarted, start_stream
from tamago.domain.chat.events import AnswerGiven, MessageReceived, MessagesDropped
from tamago.domain.engine.events import Entry, Forgotten, Lost, RunForgotten, RunForked, RunStarted
from tamago.domain.history.quotes import remains


class LaterEvents:
    """The events of one log after the last that it shares with another."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries: list[Entry] = []
        """Its decisions, its inputs, and a tombstone for the start of each other stream."""
        self.runs: set[str] = set()
        self.taken: set[str] = set()
        """The keys of the messages that have left the inbox, and of the jobs that have ended."""
        self.whole = True
        """Whether none of its events is damaged or cut out."""
        forked_at: dict[str, int] = {}
        for entry in entries:
            if isinstance(entry.event, RunForked):
                forked_at[entry.stream] = entry.version
            self._see(entry)
        # The steps that a fork copied are its origin's, and count only there.
        self.entries = [e for e in self.entries if e.version > forked_at.get(e.stream, 0)]

    def _see(self, entry: Entry) -> None:
        event = entry.event
        self.whole = self.whole and not isinstance(event, Lost)
        self.taken.update(getattr(event, "sources", ()))
        if isinstance(event, MessagesDropped):
            self.taken.update(event.keys)
        if isinstance(event, BackgroundJobEnded):
            self.taken.add(start_stream(event.job))
        if isinstance(event, RunStarted | RunForgotten):
            self.runs.add(entry.stream)
        elif isinstance(event, MessageReceived | AnswerGiven | BackgroundJobStarted):
            self.entries.append(entry)
        elif not isinstance(left := remains(event), Forgotten):
            self.entries.append(replace(entry, event=left))
        elif entry.version == 1:
            self.entries.append(replace(entry, event=Forgotten()))


def carried(
    replaced: LaterEvents,
    backup: LaterEvents,
    *,
    in_backup: Callable[[str], bool],
    resumable: Collection[str],
    restore_id: str,
) -> Iterator[Entry]:
    """Gives the entries to add to the backup, in their order and with their own times.

    `in_backup` says whether the backup has a stream. Input that nothing has used yet is carried
    whole: a message that still waits, or an answer to one of the `resumable` runs. So is the start
    of a job that has not ended, which could otherwise be neither listed nor stopped.
    """
    known = Counter((entry.channel, entry.at, entry.event) for entry in backup.entries)
    latest: dict[tuple[str, str], datetime] = {
        (entry.channel, entry.event.topic): entry.at for entry in backup.entries
    }
    versions: Counter[str] = Counter()
    for entry in replaced.entries:
        event, stream = entry.event, entry.stream
        keeps_name = stream not in replaced.runs and not in_backup(stream)
        match event:
            case MessageReceived() | BackgroundJobStarted():
                wanted = keeps_name and stream not in replaced.taken
            case AnswerGiven():
                wanted = keeps_name and event.question.partition(".")[0] in resumable
            case Forgotten():
                wanted = False
            case _ if known[mark := (entry.channel, entry.at, event)]:
                known[mark] -= 1
                wanted = False
            case _:
                # Where the two logs have parted, an older decision must not overrule a newer one.
                wanted = entry.at >= latest.get((entry.channel, event.topic), entry.at)
        if wanted or (keeps_name and entry.version == 1):
            stream = stream if keeps_name else f"carried/{restore_id}/{stream}"
            versions[stream] += 1
            left = event if wanted else Forgotten()
            yield Entry(stream, versions[stream], entry.channel, entry.at, "", left)
