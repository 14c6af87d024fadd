#!/usr/bin/python3 -I
"""Runs its arguments without the network, which no process that they start can get back.

Docker's default profile allows no new namespaces, so a seccomp filter refuses the sockets instead.
It cannot see addresses, so loopback goes too. Unix sockets stay.
"""

import errno
import os
import signal
import socket
import sys

import seccomp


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
    os.execvp(sys.argv[1], sys.argv[1:])


if __name__ == "__main__":
    main()
