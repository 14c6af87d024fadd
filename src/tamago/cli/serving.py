"""The daemon: keeps the services running, resumes unfinished runs, and ends cleanly."""

import asyncio
import gc
import logging
import signal

from tamago.app import App
from tamago.application.services import keep_running
from tamago.domain.engine.events import RunStarted
from tamago.domain.errors import TamagoError
from tamago.domain.redaction import Redactor
from tamago.settings import LogSettings
from tamago.wiring import holds, matrix, models, telegram

GRACE = 3
"""Seconds that runs get to end after SIGTERM. The rest are resumed at the next start."""

logger = logging.getLogger(__name__)


async def serve(app: App) -> None:
    log_to_stderr(app.redactor)
    telegram.check_settings(app)
    matrix.check_settings(app.settings)
    app.here(RunStarted(input=""))
    # Never released: it dies with the process, after the last delivery.
    if app.locks.claim("serve") is None:
        raise TamagoError(f"Another `tamago serve` is already using {app.settings.database}.")
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    chats = app.settings.telegram_token or app.settings.matrix_token
    off = "" if chats else " Telegram is off: TAMAGO_TELEGRAM_TOKEN is empty."
    logger.info("Serving, with the workspace %s.%s", app.settings.workspace, off)
    if advice := models.key_advice(app):
        logger.warning("%s", advice)
    if notice := await holds.backlog(app).notice():
        logger.warning("%s", notice)
    await app.chats.recovery.resume_unattended(app.chats.front_of)
    services = [asyncio.create_task(keep_running(service)) for service in app.services]
    # Once the services have loaded, collect at the usual pace, or a daemon piles up garbage.
    await asyncio.sleep(0)
    gc.freeze()
    gc.set_threshold(700)
    try:
        await app.fence.watch(stop)
    finally:
        logger.info("Shutting down.")
        for task in services:
            task.cancel()
        await asyncio.gather(*services, return_exceptions=True)
    await let_runs_end(app)


async def let_runs_end(app: App) -> None:
    if active := [each.ended for each in app.runner.running.values() if not each.run.parked]:
        await asyncio.wait(active, timeout=GRACE)


class _Redacting(logging.Formatter):
    def __init__(self, redactor: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._redactor = redactor

    def format(self, record: logging.LogRecord) -> str:
        return self._redactor.text(super().format(record))


def log_to_stderr(redactor: Redactor) -> None:
    """Libraries stay at warnings: below that they print URLs and strangers' messages."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting(redactor))
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("tamago").setLevel(LogSettings.load().log_level)
