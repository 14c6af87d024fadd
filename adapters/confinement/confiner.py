"""Chooses this machine's confinement, checks that it works, and wraps commands in it."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from tamago.adapters.confinement import survey
from tamago.adapters.confinement.bubblewrap import Bubblewrap, over_original
from tamago.adapters.confinement.git_settings import known
from tamago.adapters.confinement.git_view import uses_git
from tamago.adapters.confinement.layout import layout, scratch_folder
from tamago.adapters.confinement.seatbelt import Seatbelt
from tamago.adapters.confinement.wrapping import Sandbox, Wrapper
from tamago.adapters.workspace.launcher import Launcher
from tamago.adapters.workspace.places import real
from tamago.application.confinement import CONFINEMENT, Availability
from tamago.application.lookups import looked_up
from tamago.domain.confinement import Reach
from tamago.domain.errors import Failed
from tamago.domain.text import brief
from tamago.domain.workspace_copies import is_copy

PROBE_SECONDS = 20

_PROBE = "echo > made && ! grep -qs . .env ../outside && ! (echo > AGENTS.md) 2>/dev/null"
"""Succeeds only where the workspace is writable, and secrets and protected files are guarded."""


@dataclass(frozen=True)
class Confiner:
    """Implements `Confinement`. No command sees the `private` folders of the config and the log."""

    launcher: Launcher
    private: Collection[Path]
    skills: Path

    async def availability(self, workspace: str) -> Availability:
        return await looked_up(CONFINEMENT, Availability, partial(self._availability, workspace))

    async def _availability(self, workspace: str) -> Availability:
        if problem := self._misfit(real(Path(workspace))):
            return Availability(None, problem)
        return await asyncio.to_thread(lambda: self._probed)

    def is_secret(self, path: str) -> bool:
        return survey.is_secret(Path(path))

    async def unhidden_secrets(self, workspace: str) -> list[str]:
        return await asyncio.to_thread(survey.unhidden, real(Path(workspace)))

    def is_protected(self, path: str, workspace: str) -> bool:
        return survey.is_protected(Path(path), Path(workspace))

    async def wrapper(self, reach: Reach, workspace: str, cwd: str, command: str) -> Wrapper:
        """Gives what confines a command. Raises Failed if nothing can, so it never runs bare."""
        if reach == "host":
            if (
                is_copy(workspace)
                and (await self.availability(workspace)).mechanism == "bubblewrap"
            ):
                return over_original(Path(workspace), cwd)
            return Wrapper()
        if problem := (await self.availability(workspace)).problem:
            raise Failed(f"Nothing ran, as it cannot be confined. {problem}")
        try:
            return await asyncio.to_thread(
                self._wrapper, reach, Path(workspace), Path(cwd), command
            )
        except OSError as error:
            raise Failed(f"Nothing ran, as it cannot be confined: {error}") from None

    def _wrapper(self, reach: Reach, workspace: Path, cwd: Path, command: str = "") -> Wrapper:
        workspace = real(workspace)
        if self.launcher.sandbox:
            # The container is the confinement, and lacks only a way to take the network away.
            offline = Path(self.launcher.sandbox).with_name("offline.py")
            files = survey.survey(workspace)
            settings = known(files.git_settings, mounted=False)
            return Wrapper(
                [str(offline)] if reach == "offline" else [],
                watched=survey.unguarded(workspace, files_too=True),
                repositories=(str(workspace), settings, files.plain),
            )
        seen = layout(workspace, os.environ.get("PATH", ""), self.private, real(self.skills))
        seen = replace(seen, for_git=uses_git(command))
        settings = known(seen.files.git_settings, mounted=True)
        wrapper = self._sandbox.wrapper(seen, str(real(cwd)), network=reach == "network")
        return replace(wrapper, repositories=(str(workspace), settings, seen.files.plain))

    @cached_property
    def _sandbox(self) -> Sandbox:
        return Seatbelt() if sys.platform == "darwin" else Bubblewrap()

    def _misfit(self, workspace: Path) -> str:
        if self.launcher.sandbox:
            return "The container cannot keep a command in a copy." * is_copy(str(workspace))
        if real(Path.home()).is_relative_to(workspace):
            fault = "holds the whole home folder"
        elif real(Path(tempfile.gettempdir())).is_relative_to(workspace):
            fault = "holds the system's temporary files"
        elif any(workspace.is_relative_to(real(folder)) for folder in self.private):
            fault = "lies in Tamago's config folder"
        else:
            return ""
        return f"The workspace {fault}. Set TAMAGO_WORKSPACE to a folder of its own."

    @cached_property
    def _probed(self) -> Availability:
        if self.launcher.sandbox:
            fault = self._fault("true", Path(self.launcher.sandbox).parent)
            remedy = "Build the image again, and run it under the default seccomp profile."
            working = Availability("container")
        else:
            fault, remedy = self._host_fault(), self._sandbox.remedy()
            working = Availability(self._sandbox.name)
        return Availability(None, f"{fault.rstrip('.')}. {remedy}") if fault else working

    def _host_fault(self) -> str:
        try:
            with tempfile.TemporaryDirectory() as folder:
                workspace = real(Path(folder, "workspace"))
                workspace.mkdir()
                for name in (".env", "../outside", "AGENTS.md"):
                    (workspace / name).write_text("probe")
                fault = self._fault(_PROBE, workspace)
                shutil.rmtree(scratch_folder(workspace), ignore_errors=True)
                return fault
        except (Failed, OSError) as error:
            return str(error).removeprefix("Nothing ran: ")

    def _fault(self, script: str, workspace: Path) -> str:
        """Runs a script confined and offline, and says what went wrong, if anything did."""
        wrapper = Wrapper()
        try:
            wrapper = self._wrapper("offline", workspace, workspace)
            done = subprocess.run(
                self.launcher.argv(*wrapper.argv, "/bin/sh", "-c", script),
                cwd=workspace,
                env=self.launcher.environment() | wrapper.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=PROBE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return "A confined command did not end"
        except (Failed, OSError) as error:
            return str(error).removeprefix("Nothing ran: ")
        finally:
            for descriptor in wrapper.held:
                os.close(descriptor)
        if done.returncode == 0:
            return ""
        return brief(done.stderr, 300) or "The sandbox did not confine a test command"
