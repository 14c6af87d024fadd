"""Which messages the bot answers, which of them make one turn, and when that turn starts."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.people import Role
from tamago.domain.engine.events import RunStarted

MENTION_DEBOUNCE = 1.0
FOLLOW_UP_DEBOUNCE = 3.0
ACTIVE_WINDOW = 60.0

ALBUM_DEBOUNCE = 4.0
"""Nothing marks the end of an album, and on a slow line its parts come seconds apart."""

LONGEST_BATCH = 100
LONGEST_GATHERING = 15.0
"""With these a chat that never falls silent is still answered."""


class Batch(NamedTuple):
    messages: tuple[Incoming, ...]
    due: float


def gap(earlier: Incoming, later: Incoming) -> float:
    """Seconds between two messages. A backlog arrives at once, so the service's dates count."""
    # The dates are whole seconds, and may overstate a gap by up to one.
    return max(later.received - earlier.received, later.sent - earlier.sent - 1.0)


def since_mention(mention: Incoming | None, message: Incoming) -> float | None:
    """Gives the seconds since the bot was last addressed, or None if that was a `,quit`."""
    quits = mention and mention.command and mention.command.name in ("quit", "exit")
    return None if mention is None or quits else gap(mention, message)


def triggers(message: Incoming) -> bool:
    """Tells whether the bot hears a message: it is addressed, or soon follows one that was."""
    since = message.since_mention
    return message.addressed or (since is not None and since <= ACTIVE_WINDOW)


def next_batch(waiting: Sequence[Incoming], album: float = ALBUM_DEBOUNCE) -> Batch:
    """The first of the waiting messages, with those that belong to its turn."""
    first = waiting[0]
    if first.command:
        return Batch((first,), first.received)
    batch = [first]
    for message in waiting[1:]:
        if not _joins(batch, message):
            return Batch(tuple(batch), batch[-1].received)
        batch.append(message)
    last = batch[-1]
    return Batch(tuple(batch), last.received + max(_debounce(batch), album if last.album else 0))


def overheard(waiting: Sequence[Incoming], role: Role, run: RunStarted) -> list[Incoming]:
    """The messages that a turn under way takes in. The rest wait for turns of their own."""

    def fits(message: Incoming) -> bool:
        # A message must not be acted on in another folder, or with rights that it was not given.
        alike = message.workspace in ("", run.workspace) and message.approval in ("", run.approval)
        return alike and not (message.command or message.attachments or message.parent)

    return list(takewhile(fits, (message for message in waiting if message.role == role)))


def _debounce(batch: Sequence[Incoming]) -> float:
    return MENTION_DEBOUNCE if batch[-1].addressed else FOLLOW_UP_DEBOUNCE


def _joins(batch: Sequence[Incoming], message: Incoming) -> bool:
    first, last = batch[0], batch[-1]
    if message.command or message.role != first.role:
        return False
    if message.album and message.album == last.album:
        return True
    return (
        message.parent in ("", first.parent)
        and gap(last, message) <= _debounce(batch)
        and gap(first, message) <= LONGEST_GATHERING
        and len(batch) < LONGEST_BATCH
    )
