"""Memory records, and the window of them that a turn sees."""

from datetime import timedelta

from tamago.domain.engine.events import Effect, Event, Note
from tamago.domain.messages import Message, ToolSpec
from tamago.domain.values import Value

LATEST = 10
ANCESTOR_LEVELS = 3
LARGEST_WINDOW = 32

LATEST_JOBS = 5
"""How many of the scheduled jobs that said something a window holds, beside people's turns."""

OWN_FIRINGS = 2
"""How many of its schedule's latest firings a job sees, beside the last that said something."""

BUSY_GAP = timedelta(hours=1)
"""The longest silence that a provider's cache is taken to outlast, unless it is known to be less.

A stretch is a row of turns with no longer silence. Each begins with a small window.
"""


def turns_since_cut(stretch: int) -> int:
    """Says how many turns have joined the window since it was last cut back."""
    return stretch % (LARGEST_WINDOW - ANCESTOR_LEVELS - LATEST + 1)


def latest_count(stretch: int) -> int:
    """Says how many latest records to load after `stretch` turns of busy conversation.

    The window grows and is then cut back, since one that slid would defeat prefix caching.
    """
    return LATEST + turns_since_cut(stretch)


class Memory(Value):
    """A memory record, as a later turn sees it. One from beyond the window has its local `day`."""

    id: str
    input: str
    output: str
    actions: tuple[str, ...] = ()
    day: str = ""
    transcript: tuple[Message, ...] = ()
    """The turn's own messages, where it had calls or images. They stand in for the words above."""
    unlocked: tuple[ToolSpec, ...] = ()


class MemoryRecord(Value):
    """A whole memory record, as it is imported and found. `timestamp` is ISO 8601 in UTC."""

    id: str
    in_channel: str
    out_channel: str = ""
    parents: tuple[str, ...] = ()
    children: tuple[str, ...] = ()
    input: str
    output: str
    input_intents: str = ""
    compacted_actions: tuple[str, ...] = ()
    timestamp: str


class FoundRecord(MemoryRecord):
    """A record that a search found, with an `excerpt` of the part that matched best.

    If that part is a tool's result, `source` names the call, such as `read_file: lease.pdf`.
    """

    excerpt: str
    source: str = ""


class Recalled(Event):
    """The memory and the clock that a turn sees.

    `now` is the user's local time in words. `related` and `facts` reach past the window.
    """

    topic = "memory.recalled/1"
    now: str
    parents: tuple[str, ...] = ()
    window: tuple[Memory, ...] = ()
    window_tokens: int = 0
    """An estimate for the window's messages, if it was made."""
    related: tuple[Memory, ...] = ()
    facts: tuple[Memory, ...] = ()
    summary: Memory | None = None
    """What has left the window, as the `output` of the run that summarized it."""
    left_out: bool = False
    """Whether some turns of the conversation are neither in the window nor in the summary."""
    summary_due: bool = False


class Recall(Effect[Recalled]):
    """Reads a turn's memory.

    `parent` is the record to branch from; without one the turn follows the channel's head.
    """

    topic = "memory.asked/1"
    step = "recall"
    mode = "read"
    query: str
    parent: str = ""
    summary: bool = False
    """Whether to read the conversation's summary."""
    room: int = 0
    """The tokens that the window may take with its transcripts. With 0 it has none."""
    schedule: str = ""
    """The schedule whose job is asking."""


class TurnRemembered(Note):
    """A memory record, whose id is its run's. A `hidden` one never enters a window.

    One with a `schedule` stands beside the line of people's turns, and takes no place from them.
    If it is `silent` too, only that schedule's later jobs see it.
    """

    topic = "turn.remembered/1"
    step = "memory"
    input: str
    output: str
    parents: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    out_channel: str = ""
    hidden: bool = False
    schedule: str = ""
    silent: bool = False


class RecordImported(Event):
    topic = "record.imported/1"
    record: MemoryRecord


class TurnUndone(Event):
    """The record leaves the window and the search. With `retried`, the next takes its place."""

    topic = "turn.undone/1"
    kept = True
    record: str
    retried: bool = False


class TurnRedone(Event):
    """An undone record is back. It is `hidden` if it was so before."""

    topic = "turn.redone/1"
    kept = True
    record: str
    hidden: bool = False


class Branched(Event):
    """The conversation goes on without the turns that it has `left`, and with those `taken`.

    Unlike an undo, this leaves their files, facts and schedules as they are.
    """

    topic = "conversation.branched/1"
    kept = True
    left: tuple[str, ...]
    taken: tuple[str, ...] = ()


class MemoriesQuoted(Event):
    """The run's next result holds text from these records or runs, which `forget` must know."""

    topic = "memories.quoted/1"
    ids: tuple[str, ...]
    by_meaning: bool = False
    """Whether an embedding model was asked, so that the log alone cannot find them again."""


class ConversationStarted(Event):
    """Earlier records leave the channel's window."""

    topic = "conversation.started/1"
    kept = True


class CacheExpired(Event):
    """A turn began after a silence that its provider's cache does not outlast. A stretch begins.

    The times of the records cannot tell this, since they are those at which turns ended.
    """

    topic = "cache.expired/1"
    kept = True


class ModelChosen(Event):
    """The channel's model from now on. An empty one returns to the settings."""

    topic = "model.chosen/1"
    kept = True
    model: str
