"""Wires what forks and evaluations leave behind: copies of the workspace, and results."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tamago.app import App
from tamago.application.services import keep_pruned
from tamago.projections.evaluations import EVALUATED_TURNS
from tamago.settings import Section
from tamago.wiring.workspace import SandboxSettings

if TYPE_CHECKING:
    from tamago.adapters.workspace_copies import ForkCopies

INDEX = "forks"
"""The folder beside the database that links to each fork's copy."""


class CopySettings(Section):
    copy_folder: Path | None = None


def install(app: App) -> None:
    def prune() -> None:
        if app.settings.beside_database(INDEX).exists():
            fork_copies(app).prune()

    app.database.projections.append(EVALUATED_TURNS)
    app.side_erasers.append(lambda whole, quoting: fork_copies(app).forget(whole, quoting))
    app.services.append(partial(keep_pruned, prune))


def copy_folder(app: App) -> Path | None:
    folder = app.settings.section(CopySettings).copy_folder
    return folder and folder.expanduser()


def fork_copies(app: App) -> "ForkCopies":
    from tamago.adapters.workspace_copies import ForkCopies

    apart = app.settings.section(SandboxSettings).sandbox
    return ForkCopies(
        app.settings.beside_database(INDEX),
        copy_folder(app),
        unfinished=lambda: {row.id for row in app.runs.unfinished()},
        tools_own=app.settings.workspace if apart else None,
    )
