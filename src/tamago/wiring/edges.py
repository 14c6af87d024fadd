"""Wires the store of edges, and the taps on model calls, file tools and lookups."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from pydantic import Field

from tamago.adapters.projects.tools import ALIASES
from tamago.adapters.store.edge_store import SqliteEdges
from tamago.app import App
from tamago.application.history.taps import FileTap, LookupTap, tap_model
from tamago.application.services import keep_pruned
from tamago.domain.agent.model import AskModel
from tamago.domain.chat.commands import RunCommand
from tamago.domain.tools import AssessRisk, CallTool
from tamago.settings import Section
from tamago.wiring.workspace import places


class EdgeSettings(Section):
    edge_days: float = Field(30, ge=0, le=36_500)


def install(app: App) -> None:
    days = app.settings.section(EdgeSettings).edge_days
    store = SqliteEdges(app.settings.beside_database("edges.db"), app.clock, days)
    edges, performers = app.chats.edges, app.runner.performers
    edges.store = store if days else None
    performers[AskModel] = partial(tap_model, edges, performers[AskModel])
    performers[CallTool] = partial(file_tap(app).call, performers[CallTool])
    for kind in (AssessRisk, RunCommand, CallTool):
        performers[kind] = partial(lookup_tap(app).step, performers[kind])
    app.log.before_append.append(store.write)
    app.side_erasers.append(partial(_forget, app, store))
    app.services.append(partial(keep_pruned, store.prune))
    app.closers.append(partial(_close, store))


def file_tap(app: App) -> FileTap:
    where = places(app)
    return FileTap(app.chats.edges, ALIASES, str(where.config), str(where.home or Path.home()))


def lookup_tap(app: App) -> LookupTap:
    files = file_tap(app)
    return LookupTap(files.edges, files.aliases, files.config, files.home)


def _forget(app: App, store: SqliteEdges, whole: Collection[str], quoting: Collection[str]) -> None:
    store.forget({*whole, *quoting}, lambda stream: bool(app.log.skim(stream)))


async def _close(store: SqliteEdges) -> None:
    store.close()
