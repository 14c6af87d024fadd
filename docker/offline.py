#!/usr/bin/python3 -I
"""Runs its arguments without the network, which no process that they start can get back.

Docker's default profile allows no new namespaces, so a seccomp filter refuses the sockets instead.
It cannot see addresses, so loopback goes too. Unix sockets stay, and socket_wrapper makes of them
a loopback that offline commands share. A program that gets round that library meets the filter.
"""

import errno
import os
import signal
import socket
import sys
from pathlib import Path

import seccomp

LOOPBACK = Path("/tmp/.loopback")


def main() -> None:
    # A call of another architecture, which these rules would not match, kills its process.
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    unreachable = seccomp.ERRNO(errno.ENETUNREACH)
    rules.add_rule(unreachable, "socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    # io_uring can open a socket without that call.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "io_uring_setup")
    # Another of the tools' processes may have the network, and must not be made to use it.
    for call in ("ptrace", "process_vm_writev", "pidfd_getfd"):
        rules.add_rule(seccomp.ERRNO(errno.EPERM), call)
    rules.load()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    LOOPBACK.mkdir(exist_ok=True)
    wrapped = {"LD_PRELOAD": "libsocket_wrapper.so", "SOCKET_WRAPPER_DIR": str(LOOPBACK)}
    os.execvpe(sys.argv[1], sys.argv[1:], os.environ | wrapped)


if __name__ == "__main__":
    main()
