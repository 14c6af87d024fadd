"""Wires what answers the web chat's page. Only a process that is asked for it imports this."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from hashlib import sha256

from tamago.adapters.fronts.web.api import MOST_FILES, Api
from tamago.adapters.fronts.web.front import LARGEST_UPLOAD, WebFront
from tamago.adapters.fronts.web.live import Live
from tamago.adapters.fronts.web.looks import Looks
from tamago.adapters.fronts.web.turns import Json
from tamago.app import App
from tamago.application.background.waking import every_second
from tamago.application.chat.conversations import Conversations
from tamago.application.services import keep_running
from tamago.projections.background_jobs import BackgroundJobRows
from tamago.projections.conversations import StoredConversations
from tamago.wiring.delegation import tasks
from tamago.wiring.models import key_advice
from tamago.wiring.schedules import scheduler

_NOT_FOR_A_PAGE = ("quit", "exit", "start")


def chat_api(app: App, front: WebFront) -> Api:
    def unfinished() -> list[tuple[str, str]]:
        return [(row.channel, row.status) for row in app.runs.unfinished()]

    app.chats.readiness.expect_turn()
    live = Live(app.chats.questions)
    front.follow, front.wake = live.follow, live.news.give
    view, jobs = StoredConversations(app.database), BackgroundJobRows(app.database)
    looks = Looks(app.chats, app.log, view, jobs, live, unfinished)
    conversations = Conversations(app.gateways.of(front), view)
    return Api(front, conversations, looks, live, partial(_about, app))


@asynccontextmanager
async def own_chat(app: App) -> AsyncIterator[Api]:
    """Does for the web chat what `serve` does for a bot, whether or not a `serve` runs too."""
    front = web_front(app)
    api, work_on_tasks = chat_api(app, front), partial(tasks(app).unattended, front.serves)
    services = (
        app.gateways.of(front).serve,
        replace(scheduler(app), fires_in=front.serves).run,
        partial(every_second, app.jobs.notice_endings, work_on_tasks),
    )
    running = [asyncio.create_task(keep_running(service)) for service in services]
    try:
        yield api
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


def web_front(app: App) -> WebFront:
    front = app.chats.fronts[WebFront.name]
    assert isinstance(front, WebFront)
    return front


def _about(app: App) -> Json:
    """`home` tells this log from another that was served at the same port."""
    commands = (c for c in app.commands.table.values() if c.name not in _NOT_FOR_A_PAGE)
    return {
        "home": sha256(bytes(app.settings.database.resolve())).hexdigest()[:16],
        "model": app.settings.llm_model,
        "workspace": str(app.settings.workspace),
        "advice": key_advice(app),
        "commands": [[each.name, each.argument, each.summary] for each in commands],
        "mostFiles": MOST_FILES,
        "mostBytes": LARGEST_UPLOAD,
    }
