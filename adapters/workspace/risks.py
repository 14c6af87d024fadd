"""Which reads and changes of files need the owner's yes, in each approval mode."""

import os
from dataclasses import dataclass
from pathlib import Path

from tamago.adapters.workspace.places import (
    CONFIG_CHANGE,
    DOTFILE_CHANGE,
    Pinned,
    Places,
    is_within,
    real,
)
from tamago.application.confinement import Confining
from tamago.application.engine.run import Run
from tamago.domain.agent.approval import assessment_of
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.errors import Failed
from tamago.domain.tools import CallTool, Risk

INERT_DOTFILES = {
    *(".gitignore", ".gitkeep", ".keep", ".dockerignore", ".editorconfig", ".env.example"),
    *(".prettierignore", ".eslintignore", ".npmignore", ".nojekyll"),
}
"""Nothing runs these, so `auto` lets the file tools write them."""


@dataclass(eq=False, repr=False)
class FileRisks:
    """Gives file tools their risks. Under `auto` they ask where a command would be kept out."""

    places: Places
    confining: Confining

    def of_reading(self, text: str, run: Run) -> Risk | None:
        workspace = run.started.workspace
        path = self.places.locate(text, workspace)
        target = real(path)
        if run.started.approval == "auto" and self._is_secret(path, target, workspace):
            return Risk(action="read a secret file", subject=str(target))
        return self.places.read_risk(target, workspace)

    def of_changing(self, text: str, run: Run) -> Risk | None:
        workspace = run.started.workspace
        risk = self.places.write_risk(text, workspace)
        if run.started.approval != "auto":
            return risk
        path = self.places.locate(text, workspace)
        subject = str(real(path))
        if risk and risk.action == CONFIG_CHANGE:
            return risk.but(kind="instructions")
        if self.confining().is_protected(str(path), workspace):
            action = "change a file that you or I later obey"
            return Risk(action=action, subject=subject, kind="instructions")
        if self.is_secret(path, workspace):
            return Risk(action="change a secret file", subject=subject)
        if risk and risk.action == DOTFILE_CHANGE and _is_inert(real(path), workspace):
            return None
        return risk

    def pinned(self, text: str, run: Run, *, changing: bool = False) -> Path:
        """Gives the path for an allowed call. Raises Failed if it no longer leads where it did.

        A confined command may go on beside the call, and swap a link in after the check.
        """
        path = self.places.locate(text, run.started.workspace)
        if run.started.approval != "auto":
            return path
        if self.places.resolve is not real:
            return self.places.resolve(path)
        target = Pinned(real(path))
        risk = (self.of_changing if changing else self.of_reading)(str(target), run)
        if risk and str(target) != _allowed_target(text, run):
            raise Failed(f"Nothing was done: {text} has become a link to {target}.")
        return target

    def is_secret(self, path: Path, workspace: str) -> bool:
        """Tells whether a path is a credential, in Tamago's folder, or a dotfile of the home."""
        return self._is_secret(path, real(path), workspace)

    def _is_secret(self, path: Path, target: Path, workspace: str) -> bool:
        return self.confining().is_secret(str(path)) or (
            self._is_private(target, workspace)
            and not is_within(target, real(self.places.config / "skills"))
        )

    def _is_private(self, target: Path, workspace: str) -> bool:
        config, home = self.places.real_config, self.places.real_home
        if is_within(target, config) and not is_within(workspace, config / "agents"):
            return not is_within(target, config / "preferences")
        return (
            is_within(home, workspace)
            and is_within(target, home)
            and os.path.relpath(target, home).startswith((".", "Library/"))
            and target != home
        )


def _allowed_target(text: str, run: Run) -> str:
    """Gives the file that a yes or a grant covered in the run's latest call with this path."""
    for entry in reversed(run.entries):
        call = entry.event
        if isinstance(call, CallTool) and arguments_in(call.arguments).get("path") == text:
            return assessment_of(run.entries, entry.address).target
    return ""


def _is_inert(target: Path, workspace: str) -> bool:
    *folders, name = target.relative_to(workspace).parts
    return name in INERT_DOTFILES and not any(each.startswith(".") for each in folders)
