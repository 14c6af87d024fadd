"""Wires the memory DAG."""

from functools import partial

from tamago.app import App
from tamago.application.recall import recall
from tamago.domain.memory import Recall
from tamago.projections.memory import MEMORY, Memories


def install(app: App) -> None:
    app.database.projections.append(MEMORY)
    app.runner.performers[Recall] = partial(recall, app.store, Memories(app.database), app.zone)
