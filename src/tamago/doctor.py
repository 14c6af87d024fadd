"""What `doctor` finds out about an installation."""

import asyncio
import sqlite3
import stat
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from tamago.adapters.store import backups
from tamago.adapters.store.damage import DamageError
from tamago.adapters.store.sqlite_versions import has_wal_reset_race
from tamago.application.upkeep.checks import Finding, check_runs
from tamago.bootstrap import open_app
from tamago.domain.errors import StoreError, TamagoError
from tamago.domain.text import counted
from tamago.settings import Settings

_REMEDIES = (
    "`tamago repair` mends what it can and cuts out the rest. "
    "Or `tamago restore FILE` puts a backup in its place."
)


async def diagnose() -> list[Finding]:
    settings = Settings.load()
    try:
        app = open_app(settings)
    except StoreError as error:
        return [_unusable(str(error))]
    async with app:
        own = [_folder(settings.config_base), await asyncio.to_thread(_database, settings.database)]
        own.append(sqlite_finding(sqlite3.sqlite_version_info))
        reports = await asyncio.gather(
            *map(_report, [lambda: check_runs(app.chats.recovery), *app.checks])
        )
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


def sqlite_finding(version: tuple[int, int, int]) -> Finding:
    name = ".".join(map(str, version))
    if has_wal_reset_race(version):
        advice = (
            f"{name} has a rare race that can damage a database which several processes write "
            "at once. Use a Python that has SQLite 3.51.3 or later, and keep backups."
        )
        return Finding("SQLite", "warning", advice)
    return Finding("SQLite", "ok", name)


def _database(path: Path) -> Finding:
    try:
        events = backups.check(path)
    except DamageError as error:
        return _unusable(f"{path}: {error}.")
    except StoreError as error:
        return _unusable(f"Cannot use the database {path}: {error}.")
    return Finding(
        "Database", "ok", f"{counted(events, 'event')}, {path.stat().st_size / 1e6:.1f} MB"
    )


def _unusable(cause: str) -> Finding:
    return Finding("Database", "error", f"{cause}\n{_REMEDIES}")
