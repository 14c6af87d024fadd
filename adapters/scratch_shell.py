"""Runs the commands of a scratch world: confined to its copy of the workspace, and offline."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tamago.adapters.commands.shell import SupervisedShell
from tamago.adapters.confinement.confiner import Confiner
from tamago.adapters.workspace.launcher import Launcher
from tamago.adapters.workspace.places import Places
from tamago.application.ports import ShellCommand


class ScratchShell(SupervisedShell):
    """Runs every command offline and in the copy, whatever reach it was given."""

    def __init__(
        self, launcher: Launcher, root: Path, confiner: Callable[[], Confiner], copy: Path
    ) -> None:
        super().__init__(launcher, root, confiner)
        self._copy = str(copy)

    async def start(self, command: ShellCommand) -> None:
        cwd = str(Places(self._root).locate(command.cwd, self._copy))
        await super().start(replace(command, cwd=cwd, workspace=self._copy, reach="offline"))
