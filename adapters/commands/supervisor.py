"""The program that runs one command, and keeps its output and its ending in a folder.

It is a process of its own, so the command and its timeout outlive Tamago. It starts once for
every command, and so imports only what Python loads quickly, until it needs more.

It reads a marshalled order from standard input, and closes standard output once the ending is
written. It inherits a lock on the folder, by which others know that it is alive.
"""

# ruff: noqa: PTH104, PTH110, PTH123

import marshal
import os
import select
import signal
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tamago.adapters.commands.pieces import Pieces, Redacting
    from tamago.adapters.confinement.git_settings import Known, Plain
    from tamago.adapters.confinement.watched_files import State

    Guarded = dict[str, State]
    Repositories = tuple[str, Known, Plain] | None

ENDING = "ending"
"""The file that says how the command ended: a word, and the exit status."""

MAY_RUN = "may-run"
"""Whoever removes this file asks for the command to be ended. That works on a full disk too."""

ACCEPTED = "accepted"
"""The file that holds the guarded files which have been changed with the owner's yes."""

POLL = 0.1
"""Seconds between looks at whether the command may still run."""

LINGER = 0.1
"""Seconds to wait for more output once the command has ended and a child still has the pipe."""

SEARCH_PAUSE = 2
"""The least seconds between searches for new git settings, while a command goes on."""

CANNOT_RUN = 126

_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36


class Supervisor:
    def __init__(
        self,
        folder: str,
        redacting: "Redacting",
        pieces: "Pieces",
        guarded: "Guarded",
        repositories: "Repositories",
    ) -> None:
        """`guarded` holds the files that the command may not change, as they were before it.

        `repositories` are a confined command's workspace, and the git settings that it had.
        """
        self._repositories, self._next_search = repositories, time.monotonic() + SEARCH_PAUSE
        self._folder, self._redacting, self._guarded = folder, redacting, guarded
        self._pieces = pieces
        self._command = 0
        self._status: int | None = None
        self._terminated = self._ended = self._left_children = False
        self._output, self._command_output = os.pipe()
        self._signals, wakeup = os.pipe()
        self._watched = [self._output, self._signals]
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_terminated", True))

    def start(self, argv: list[str], environment: dict[str, str], mask: int) -> None:
        try:
            os.umask(mask)
            self._command = os.posix_spawnp(
                argv[0],
                argv,
                environment,
                file_actions=[
                    (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                    (os.POSIX_SPAWN_DUP2, self._command_output, 1),
                    (os.POSIX_SPAWN_DUP2, self._command_output, 2),
                ],
                # A session of its own has no terminal, so a password prompt fails at once.
                setsid=True,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT),
            )
        except OSError as error:
            os.write(self._command_output, f"Cannot run the command: {error.strerror}.".encode())
            self._status = CANNOT_RUN
        os.umask(0o077)
        os.close(self._command_output)

    def watch(self, timeout: float | None) -> str:
        """Keeps the output until the command ends or must be ended, and says which it was."""
        deadline = time.monotonic() + (timeout or float("inf"))
        while self._status is None:
            if self._terminated:
                return "lost"
            if self._stop_is_wanted():
                return "stopped"
            if time.monotonic() >= deadline:
                return "timeout"
            self._pump(POLL)
            self._guard_files(at_once=False)
        return "exited"

    def finish(self, how: str) -> None:
        """Ends the command unless it ended by itself, and writes the ending."""
        if how != "exited":
            self._end_processes()
        deadline = time.monotonic() + LINGER
        while self._output in self._watched and (left := deadline - time.monotonic()) > 0:
            self._pump(left)
        self._left_children = self._reap()
        self._guard_files(at_once=True)
        self._pieces.write(self._redacting.rest())
        self._ended = True
        path, kept = f"{self._folder}/{ENDING}", "whole" if self._pieces.complete else "partial"
        try:
            with open(f"{path}.new", "w") as draft:
                draft.write(f"{how} {self._status or 0} {kept}")
            os.rename(f"{path}.new", path)
        except OSError:
            pass  # With no ending on disk, the outcome counts as unknown.

    def outlast_children(self) -> None:
        """Reads on while processes that the command left are alive, as a closed pipe kills them."""
        while (self._reap() or self._output in self._watched) and not self._terminated:
            if self._stop_is_wanted():
                self._end_processes()
                break
            self._pump(5 * POLL)
            self._guard_files(at_once=False)
        if self._left_children:
            self._guard_files(at_once=True)

    def _guard_files(self, *, at_once: bool) -> None:
        """Takes back forbidden changes. Git settings are searched when due, or `at_once`."""
        self._undo_forbidden_changes()
        self._disarm_repositories(at_once=at_once)

    def _disarm_repositories(self, *, at_once: bool) -> None:
        """Sets aside new hooks, and new settings with which git would run a program."""
        began = time.monotonic()
        if not self._repositories or (began < self._next_search and not at_once):
            return
        from tamago.adapters.confinement.git_settings import disarm

        for path in disarm(*self._repositories):
            notice = (
                f"\n[{path} could make git run a program, so it is set aside as a .blocked file. "
                "Setting that needs the owner's yes: use write_file, or set host to true.]"
            )
            self._pieces.write(self._redacting.add(os.fsencode(notice)))
        # A large workspace is searched less often.
        self._next_search = began + max(SEARCH_PAUSE, 100 * (time.monotonic() - began))

    def _undo_forbidden_changes(self) -> None:
        """If a guarded file has changed, ends the command, puts the file back and says so."""
        if not self._guarded:
            return
        from tamago.adapters.confinement.watched_files import changed, put_back

        if not changed(self._guarded) or not self._changed_unasked():
            return
        self._end_processes()
        self._status = CANNOT_RUN
        guarded, self._guarded = self._guarded, {}
        for path in changed(guarded):
            try:
                put_back(path, guarded[path])
                outcome = "The change is set aside as a .blocked file"
            except OSError as error:
                outcome = f"The change could not be undone: {error.strerror}"
            notice = (
                f"\n[Ended: {path} changed while this confined command ran. {outcome}. "
                "Changing that file needs the owner's yes: use write_file, or set host to true.]"
            )
            self._pieces.write(self._redacting.add(os.fsencode(notice)))

    def _changed_unasked(self) -> bool:
        """Waits for a file tool that is writing, and takes over what that was allowed to change."""
        import fcntl

        from tamago.adapters.confinement.watched_files import changed

        try:
            lock = os.open(f"{self._folder}/..", os.O_RDONLY)
        except OSError:
            return True
        try:
            fcntl.flock(lock, fcntl.LOCK_SH)
            with open(f"{self._folder}/{ACCEPTED}", "rb") as accepted:
                self._guarded |= marshal.load(accepted)
            return bool(changed(self._guarded))
        except (OSError, EOFError, ValueError):
            return True
        finally:
            os.close(lock)

    def _stop_is_wanted(self) -> bool:
        return not os.path.exists(f"{self._folder}/{MAY_RUN}")

    def _pump(self, seconds: float) -> None:
        for ready in select.select(self._watched, [], [], seconds)[0]:
            data = os.read(ready, 65536)
            if ready == self._signals:
                self._reap()
            elif not data:
                self._watched.remove(ready)
            elif not self._ended:
                self._pieces.write(self._redacting.add(data))

    def _reap(self) -> bool:
        """Collects the children that have ended, and tells whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._command:
                    status = os.waitstatus_to_exitcode(ended[1])
                    self._status = status if status >= 0 else 128 - status
        except ChildProcessError:
            return False
        return True

    def _end_processes(self) -> None:
        from tamago.adapters.commands.processes import end_processes

        session = self._command if self._status is None else None
        name = os.path.basename(self._folder)  # noqa: PTH119
        end_processes(name, ancestor=os.getpid(), session=session, pause=self._pump)


def _skip_package_start() -> None:
    """Lets Tamago's modules be imported without its `__init__`, which is slow to load."""
    package = sys.modules["tamago"] = type(sys)("tamago")
    package.__path__ = [__file__.rsplit("/", 3)[0]]


def main(*locks: int) -> None:
    # The child belongs to no process that Tamago would have to wait for.
    if os.fork():
        os._exit(0)
    for lock in locks:
        os.set_inheritable(lock, False)
    if sys.platform == "linux":
        import ctypes

        prctl = ctypes.CDLL(None).prctl
        # The order holds secrets, so commands must not read this process's memory.
        prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0))
        # Orphans become this process's children, so that even a daemon can be found and ended.
        prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    order = marshal.loads(sys.stdin.buffer.read())
    if order["mark"]:
        # Only one process can remove it. Any other fails here, and starts nothing.
        os.unlink(order["mark"])  # noqa: PTH108
    sys.path += order["libraries"]
    _skip_package_start()
    from tamago.adapters.commands.pieces import Pieces, Redacting

    folder, redacting = order["folder"], Redacting(order["secrets"], order["marker"])
    supervisor = Supervisor(
        folder, redacting, Pieces(folder), order["guarded"], order["repositories"]
    )
    supervisor.start(order["argv"], order["environment"], os.umask(0o077))
    os.chdir("/")
    supervisor.finish(supervisor.watch(order["timeout"]))
    os.close(1)
    supervisor.outlast_children()
    os._exit(0)
