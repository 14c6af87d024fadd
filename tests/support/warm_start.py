"""Runs `tamago` in a fork of a process that has loaded it, which spares each call its imports.

The command is still a process of its own, with its own session, environment and exit.
"""

import atexit
import gc
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

PRELOADED = ("tamago.cli", "tamago.bootstrap", "tamago.cli.chatting", "tamago.cli.resuming")


def run(argv, *, input, cwd, env, timeout):
    """Gives the exit status, the standard output and the standard error."""
    reading, writing = os.pipe()
    ours, theirs = socket.socketpair()
    with ours, _scratch() as out, _scratch() as err:
        with theirs:
            socket.send_fds(
                _parent(), [b"."], [theirs.fileno(), reading, out.fileno(), err.fileno()]
            )
        os.close(reading)
        threading.Thread(target=_feed, args=(writing, input), daemon=True).start()
        ours.settimeout(timeout)
        ours.sendall(json.dumps({"argv": argv, "cwd": str(cwd), "env": env}).encode() + b"\n")
        with ours.makefile() as answers:
            pid = int(answers.readline())
            try:
                status = int(answers.readline())
            except BaseException:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                raise
        out.seek(0)
        err.seek(0)
        return status, out.read(), err.read()


def stand_in(pid_pipe):
    """Gives the start of a command line, and the descriptors that it needs.

    Its process has the command run on its own streams, writes that one's pid, and ends as it does.
    """
    descriptors = [_parent().fileno(), pid_pipe]
    return [sys.executable, "-IS", __file__, *map(str, descriptors)], descriptors


def _stand_in_for(orders, pid_pipe, argv):
    ours, theirs = socket.socketpair()
    with theirs:
        socket.send_fds(orders, [b"."], [theirs.fileno(), 0, 1, 2])
    os.closerange(0, 3)
    order = {"argv": argv, "cwd": str(Path.cwd()), "env": dict(os.environ)}
    ours.sendall(json.dumps(order).encode() + b"\n")
    with ours.makefile("rb") as answers:
        os.write(pid_pipe, answers.readline())
        status = int(answers.readline())
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def _scratch():
    return tempfile.TemporaryFile("w+", encoding="utf-8")


def _feed(descriptor, text):
    with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        pipe.write(text.encode())


@cache
def _parent():
    """Starts the process that is forked. It ends when the socket that this gives is closed."""
    ours, theirs = socket.socketpair()
    with theirs:
        argv = [sys.executable, "-P", __file__, str(theirs.fileno())]
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
    atexit.register(lambda: (ours.close(), process.wait()))
    return ours


def _await_an_order(orders):
    """Returns only in a fork, which then has the order's streams, folder and environment."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(orders, 1, 4)[1]:
        if not os.fork():
            orders.close()
            _become_the_command(*descriptors)
            return
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _become_the_command(caller, *streams):
    """Forks again, so that one process can tell the caller how the other ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with os.fdopen(caller, "rb", closefd=False) as lines:
        order = json.loads(lines.readline())
    if pid := os.fork():
        try:
            os.write(caller, b"%d\n" % pid)
            os.write(caller, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)
    os.close(caller)
    os.setsid()
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    # The old objects remember what kind of file they were opened on.
    sys.stdin = os.fdopen(0, encoding="utf-8", errors=sys.stdin.errors, closefd=False)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, "utf-8", "backslashreplace", closefd=False)
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["env"])
    sys.argv = order["argv"]


if __name__ == "__main__":
    if sys.argv[2:]:
        _stand_in_for(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), sys.argv[3:])
    gc.disable()
    cli, *_ = map(import_module, PRELOADED)
    gc.freeze()
    gc.enable()
    _await_an_order(socket.socket(fileno=int(sys.argv[1])))
    cli.main()
