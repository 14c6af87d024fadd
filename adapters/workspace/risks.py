"""Which reads and changes of files need the owner's yes, in each approval mode."""

import os
from dataclasses import dataclass
from pathlib import Path

from tamago.adapters.workspace.places import CONFIG_CHANGE, DOTFILE_CHANGE, Places, real
from tamago.application.confinement import Confining
from tamago.application.engine.run import Run
from tamago.domain.tools import Risk

INERT_DOTFILES = {
    *(".gitignore", ".gitkeep", ".keep", ".dockerignore", ".editorconfig", ".env.example"),
    *(".prettierignore", ".eslintignore", ".npmignore", ".nojekyll"),
}
"""Nothing runs these, so `auto` lets the file tools write them."""


@dataclass(frozen=True)
class FileRisks:
    """Under `auto`, the file tools ask wherever a confined command would be kept out."""

    places: Places
    confining: Confining

    def of_reading(self, text: str, run: Run) -> Risk | None:
        workspace = run.started.workspace
        if run.started.approval == "auto":
            path = self.places.locate(text, workspace)
            if self.is_secret(path, workspace):
                return Risk(action="read a secret file", subject=str(real(path)))
        return self.places.read_risk(text, workspace)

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

    def is_secret(self, path: Path, workspace: str) -> bool:
        """Besides files of credentials, Tamago's own folder and the home's dotfiles count."""
        target, config = real(path), real(self.places.config)
        if self.confining().is_secret(str(path)):
            return True
        if target.is_relative_to(real(config / "skills")):
            return False
        if target.is_relative_to(config) and not Path(workspace).is_relative_to(config / "agents"):
            return not target.is_relative_to(config / "preferences")
        home = real(self.places.home or Path.home())
        return (
            home.is_relative_to(workspace)
            and target.is_relative_to(home)
            and os.path.relpath(target, home).startswith((".", "Library/"))
            and target != home
        )


def _is_inert(target: Path, workspace: str) -> bool:
    *folders, name = target.relative_to(workspace).parts
    return name in INERT_DOTFILES and not any(each.startswith(".") for each in folders)
