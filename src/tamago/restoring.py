"""Keeps a restored backup from doing again what was done after it was made."""

from contextlib import suppress
from pathlib import Path

from tamago.adapters.store import backups
from tamago.app import App
from tamago.application.chat.views import Waiting
from tamago.application.engine.journal import Journal
from tamago.domain.agent.questions import InboxChecked
from tamago.domain.background.events import end_stream
from tamago.domain.chat.events import MessagesDropped
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.engine.events import Forgotten, RunEnded
from tamago.domain.errors import StoreError
from tamago.domain.history.quotes import sources_of


async def end_overtaken_runs(app: App, replaced: Path) -> None:
    """What has gone on since the backup would repeat its commands if it were taken up again."""
    await app.chats.recovery.drop(*_answered_since(app, replaced))
    for job in await app.store.do(app.jobs.rows.open):
        if backups.stream_length(replaced, end_stream(job.id)):
            await app.jobs.dismiss(job, "ended after the backup was made")
    output = "This run went on after the backup was made, so it was not resumed from there."
    for row in await app.chats.recovery.ownerless():
        entries = app.log.stream(row.id)
        if backups.stream_length(replaced, row.id) > len(entries):
            journal = Journal(app.store, row.id, row.channel, entries)
            journal.add(RunEnded(status="failed", output=output, abandoned=True))
            await journal.flush(project=True)


async def drop_overtaken_lines(app: App, replaced: Path) -> list[Waiting]:
    """Drops the typed lines that the replaced database had, and so may have answered."""
    async with app.chats.recovery.adopted() as left:
        overtaken = [each for each in left if backups.stream_length(replaced, each.message.key)]
        await app.chats.recovery.drop(*overtaken)
    return overtaken


def _answered_since(app: App, replaced: Path) -> list[Waiting]:
    """The messages that wait in the backup, but have had their turn."""
    waiting = {e.message.key: e for e in app.chats.inbox.waiting() if not e.message.holder}
    if not waiting:
        return []
    with suppress(StoreError), backups.log_of(replaced) as log:
        arrivals = [entry for key in waiting for entry in log.stream(key)[:1]]
        since = min((entry.position for entry in arrivals), default=log.head())
        later = log.between(since, log.head(), (MessageTurnStarted, InboxChecked, MessagesDropped))
        taken = sources_of(later)
        # After an earlier restore, a drop is all that shows that a message had its turn.
        taken.update(*(e.event.keys for e in later if isinstance(e.event, MessagesDropped)))
        taken |= {entry.stream for entry in arrivals if isinstance(entry.event, Forgotten)}
        return [each for key, each in waiting.items() if key in taken]
    return []
