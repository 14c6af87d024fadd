"""The real shell: starts a supervisor for each command, and reads what it leaves on disk."""

import asyncio
import marshal
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tamago.adapters.commands.environment import unattended
from tamago.adapters.commands.folders import CommandFolder, prune, states_to_guard
from tamago.adapters.commands.output import KeptOutput
from tamago.adapters.commands.unbegun import UNBEGUN, UnbegunMarks
from tamago.adapters.confinement.watched_files import State
from tamago.adapters.confinement.wrapping import Wrapper
from tamago.adapters.workspace.launcher import Launcher
from tamago.application.ports import Exited, OutputPage, ShellCommand
from tamago.domain.errors import Failed
from tamago.domain.redaction import MARKER
from tamago.domain.workspace_copies import aimed_at_copy, is_copy

if TYPE_CHECKING:
    from tamago.adapters.confinement.confiner import Confiner

POLL = 0.1
"""Seconds between looks at a command that another process began."""

_PYTHON = (sys.executable, "-ISc")
# Imported and not run as a script, so that Python uses its compiled form.
_SUPERVISE = (
    "import sys; sys.path.append(sys.argv[1]); import supervisor; sys.path.pop();"
    "supervisor.main(*map(int, sys.argv[2:]))"
)


class SupervisedShell:
    """Implements `Shell`. `root` holds a folder for each command, named by its id."""

    def __init__(self, launcher: Launcher, root: Path, confiner: Callable[[], "Confiner"]) -> None:
        self._confiner = confiner
        self._launcher = launcher
        self._root = root
        self._supervisors: dict[str, subprocess.Popen[bytes]] = {}
        """Those whose commands this process will wait for. Their pipes close at the end."""
        self._marks = UnbegunMarks(root)
        self._marked: set[str] = set()
        """The commands whose supervisors must take a mark before they start them."""

    def announce(self, command_id: str) -> None:
        if not self._folder(command_id).path.exists():
            with suppress(OSError):
                self._marks.make(command_id)
                self._marked.add(command_id)

    async def reclaim(self, command_id: str) -> bool:
        folder = self._folder(command_id)
        # A supervisor that is still starting either takes the mark or dies without its order.
        while folder.supervised and self._marks.holds(command_id):
            await asyncio.sleep(POLL / 5)
        if not self._marks.holds(command_id):
            return False
        folder.remove()
        self._marked.add(command_id)
        return True

    async def start(self, command: ShellCommand) -> None:
        if "\0" in command.text:
            raise Failed("Cannot run a command that holds a NUL character.")
        folder, launcher = self._folder(command.id), self._launcher
        wrapper, text = Wrapper(), command.text
        if command.reach != "host" or is_copy(command.workspace):
            wrapper = await self._confiner().wrapper(
                command.reach, command.workspace, command.cwd, text
            )
        if is_copy(command.workspace) and not wrapper.covers_original:
            text = aimed_at_copy(text, command.workspace, str(Path.home()))
        environment = launcher.environment()
        shell = "bash" if shutil.which("bash") else "sh"
        order = {
            "folder": str(folder.path),
            "mark": str(self._marks.path(command.id)) if command.id in self._marked else None,
            "argv": launcher.argv(*wrapper.argv, shell, "-c", text),
            "environment": unattended(environment, command.id) | wrapper.environment,
            "timeout": command.timeout,
            "secrets": _spellings(launcher.redactor.secrets),
            "repositories": wrapper.repositories,
            "marker": MARKER.encode(),
            "libraries": [path for path in sys.path if Path(path).is_absolute()],
        }
        self._marked.discard(command.id)
        try:
            others = map(CommandFolder, self._root.glob("*"))
            guarded = states_to_guard(wrapper.watched, others)
            supervisor = _spawn(folder, command, environment, wrapper.held, guarded)
        finally:
            for descriptor in wrapper.held:
                os.close(descriptor)
        assert supervisor.stdin and supervisor.stdout  # noqa: PT018
        with suppress(BrokenPipeError), supervisor.stdin:
            supervisor.stdin.write(marshal.dumps(order | {"guarded": guarded}))
        if command.background:
            folder.keep_for_reading()
            await _let_go(supervisor)
        else:
            self._supervisors[command.id] = supervisor

    async def wait(self, command_id: str) -> Exited:
        if supervisor := self._supervisors.pop(command_id, None):
            try:
                await _closed(supervisor)
            finally:
                await _let_go(supervisor)
        folder = self._folder(command_id)
        while folder.running:
            await asyncio.sleep(POLL)
        if not folder.ending and folder.path.exists():
            await _end_unsupervised(command_id)
        return self._exited(folder)

    def running(self, command_id: str) -> bool:
        return self._folder(command_id).running

    async def stop(self, command_id: str) -> Exited:
        folder = self._folder(command_id)
        folder.ask_to_stop()
        exited = await self.wait(command_id)
        while folder.supervised:
            await asyncio.sleep(POLL / 5)
        return exited

    def read(self, command_id: str, offset: int | None) -> OutputPage | None:
        folder = self._folder(command_id)
        if not folder.path.exists():
            return None
        output = KeptOutput.load(folder.path, self._launcher.redactor)
        output.notice(command_id)
        return output.read(offset)

    def kept(self) -> list[str]:
        return [path.name for path in self._root.glob("*") if path.name != UNBEGUN]

    def prune(self, command_ids: Collection[str]) -> None:
        prune([self._folder(each) for each in command_ids])
        self._marks.prune()

    def erase(self, command_id: str) -> None:
        # A supervisor whose folder is gone ends its command.
        self._folder(command_id).remove()

    def _exited(self, folder: CommandFolder) -> Exited:
        output = KeptOutput.load(folder.path, self._launcher.redactor)
        text, cut_at = output.overview()
        if cut_at is not None:
            folder.keep_for_reading()
        if folder.ending[2:] == ["partial"]:
            text += "\n[The rest of the output is lost: it could not be written to disk.]"
        else:
            output.notice(folder.path.name)
        exited = Exited(text, None, cut_at=cut_at, reach=folder.reach)
        match folder.ending:
            case ["exited", status, _]:
                return replace(exited, status=int(status))
            case ["timeout", _, _]:
                return replace(exited, timeout=folder.timeout)
            case ["stopped", _, _]:
                return replace(exited, interruption="stopped")
        return replace(exited, interruption="lost")

    def _folder(self, command_id: str) -> CommandFolder:
        return CommandFolder(self._root / command_id)


def _spellings(secrets: Collection[str]) -> list[bytes]:
    """Each secret in UTF-8, and in UTF-16 of either byte order."""
    narrow = [secret.encode(errors="replace") for secret in secrets]
    return narrow + [secret.encode("utf-16-le", "replace").rstrip(b"\0") for secret in secrets]


def _spawn(
    folder: CommandFolder,
    command: ShellCommand,
    environment: dict[str, str],
    held: list[int],
    guarded: dict[str, State],
) -> "subprocess.Popen[bytes]":
    try:
        lock = folder.create(command.timeout, command.reach, guarded)
    except FileExistsError:
        raise Failed("Nothing ran: this step has already run a command.") from None
    except OSError as error:
        raise Failed(f"Nothing ran: cannot write to {folder.path}: {error.strerror}.") from None
    try:
        # Not asyncio's subprocess, which kills its process when the event loop closes.
        return subprocess.Popen(
            [*_PYTHON, _SUPERVISE, Path(__file__).parent, *map(str, [lock, *held])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=command.cwd,
            env=environment,
            pass_fds=[lock, *held],
            start_new_session=True,
        )
    except OSError as error:
        folder.remove()
        raise Failed(f"Cannot run the command in {command.cwd}: {error.strerror}.") from None
    finally:
        os.close(lock)


async def _closed(supervisor: "subprocess.Popen[bytes]") -> None:
    """Waits until the supervisor closes its output, which it never writes to."""
    assert supervisor.stdout
    loop, closed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(supervisor.stdout, closed.set)
    try:
        await closed.wait()
    finally:
        loop.remove_reader(supervisor.stdout)


async def _let_go(supervisor: "subprocess.Popen[bytes]") -> None:
    """Reaps the process that was started, which exits as soon as it has forked the supervisor."""
    assert supervisor.stdout
    supervisor.stdout.close()
    while supervisor.poll() is None:
        await asyncio.sleep(0.002)


async def _end_unsupervised(command_id: str) -> None:
    """Ends a command whose supervisor was killed, since nothing else would hold it to its time."""
    from tamago.adapters.commands.processes import end_processes

    await asyncio.to_thread(end_processes, command_id)
