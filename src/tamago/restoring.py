"""Keeps a restored backup from doing again what was done after it was made."""

from contextlib import suppress
from pathlib import Path

from tamago.adapters.store import backups
from tamago.app import App
from tamago.application.engine.journal import Journal
from tamago.domain.agent.questions import InboxChecked
from tamago.domain.engine.events import Forgotten, RunEnded
from tamago.domain.errors import StoreError
from tamago.domain.history.quotes import sources_of
from tamago.domain.telegram.events import MessageDropped, StopObeyed
from tamago.domain.telegram.turn import TelegramTurnStarted
from tamago.projections.telegram import Chats

_SETTLED = (MessageDropped, StopObeyed)
"""These take a message without a turn. After an earlier restore, they are all that shows one."""


async def end_overtaken_runs(app: App, replaced: Path) -> None:
    """What has gone on since the backup would repeat its commands if it were taken up again."""
    for channel, key in _answered_since(app, replaced):
        await app.store.publish(channel, MessageDropped(message=key))
    output = "This run went on after the backup was made, so it was not resumed from there."
    for row in await app.ownerless():
        entries = app.log.stream(row.id)
        if backups.stream_length(replaced, row.id) > len(entries):
            journal = Journal(app.store, row.id, row.channel, entries)
            journal.add(RunEnded(status="failed", output=output, abandoned=True))
            await journal.flush(project=True)


def _answered_since(app: App, replaced: Path) -> list[tuple[str, str]]:
    """The channel and key of each message that waits in the backup, but has had its turn."""
    waiting = {message.key: channel for channel, message in Chats(app.database, app.log).waiting()}
    if not waiting:
        return []
    with suppress(StoreError), backups.log_of(replaced) as log:
        arrivals = [entry for key in waiting for entry in log.stream(key)[:1]]
        since = min((entry.position for entry in arrivals), default=log.head())
        later = log.between(since, log.head(), (TelegramTurnStarted, InboxChecked, *_SETTLED))
        taken = sources_of(later)
        taken |= {entry.event.message for entry in later if isinstance(entry.event, _SETTLED)}
        taken |= {entry.stream for entry in arrivals if isinstance(entry.event, Forgotten)}
        return [(channel, key) for key, channel in waiting.items() if key in taken]
    return []
