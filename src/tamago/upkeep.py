"""What `doctor` and `restore` need to know about an installation."""

import asyncio
import stat
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tamago.adapters.store import backups
from tamago.app import App, Finding
from tamago.application.store import Journal
from tamago.bootstrap import open_app
from tamago.domain.errors import StoreError, TamagoError
from tamago.domain.events import Forgotten, RunEnded
from tamago.domain.people import InboxChecked
from tamago.domain.telegram.events import MessageDropped
from tamago.domain.telegram.turn import TelegramTurnStarted
from tamago.domain.timetravel.quotes import sources_of
from tamago.projections.telegram import Chats
from tamago.settings import Settings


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
        taken = sources_of(log.between(since, log.head(), (TelegramTurnStarted, InboxChecked)))
        taken |= {entry.stream for entry in arrivals if isinstance(entry.event, Forgotten)}
        return [(channel, key) for key, channel in waiting.items() if key in taken]
    return []


async def diagnose() -> list[Finding]:
    settings = Settings.load()
    try:
        app = open_app(settings)
    except StoreError as error:
        return [_unusable(str(error))]
    async with app:
        own = [_folder(settings.config_base), await asyncio.to_thread(_database, settings.database)]
        reports = await asyncio.gather(*map(_report, [lambda: _runs(app), *app.checks]))
    findings = own + [finding for report in reports for finding in report]
    return [Finding(each.subject, each.level, app.redactor.text(each.text)) for each in findings]


async def _report(check: Callable[[], Awaitable[Sequence[Finding]]]) -> Sequence[Finding]:
    try:
        return await check()
    except TamagoError as error:
        return [Finding("Check", "error", str(error))]


def _folder(folder: Path) -> Finding:
    if folder.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        fix = f"Other users can look into {folder}. Make it private with: chmod 700 {folder}"
        return Finding("Config folder", "warning", fix)
    return Finding("Config folder", "ok", str(folder))


def _database(path: Path) -> Finding:
    try:
        events = backups.check(path)
    except StoreError as error:
        return _unusable(f"Cannot use the database {path}: {error}.")
    return Finding("Database", "ok", f"{events:,} events, {path.stat().st_size / 1e6:.1f} MB")


def _unusable(cause: str) -> Finding:
    return Finding(
        "Database", "error", f"{cause}\n`tamago restore FILE` puts a backup in its place."
    )


async def _runs(app: App) -> list[Finding]:
    if rows := await app.ownerless():
        listed = "".join(f"\n{row.id}  {row.channel}  {row.title}" for row in rows[:10])
        text = f"{len(rows)} unfinished. `tamago resume` finishes them.{listed}"
        return [Finding("Runs", "warning", text)]
    return [Finding("Runs", "ok", "none left unfinished")]
