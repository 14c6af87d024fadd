#!/usr/bin/python3 -EsS
"""The container's entry point. Runs its arguments, and keeps the boundary until they end."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Event

from boundary import LENT, PLAN, STATE, UNDONE, Plan, give_back, has_tools, settle
from mounts import covers
from prepare import adopt_new_files, prepare

INTERVAL = 0.2
RESTART_DELAY = 1


def main() -> int:
    # Tool processes are known by their user, which on the host is a person's.
    if os.getuid() != 0 or not _has_own_processes():
        sys.exit("Error: start this image as root and without `pid: host`. Tools never get root.")
    STATE.mkdir(mode=0o700, exist_ok=True)
    for stale in (PLAN, LENT):
        stale.unlink(missing_ok=True)
    UNDONE.write_text("")
    plan = prepare()
    if serving := sys.argv[1:] == ["tamago", "serve"]:
        give_back(plan)
    plan.save()
    program, stopping = subprocess.Popen(sys.argv[1:]), Event()

    def stop(*_: object) -> None:
        stopping.set()
        program.terminate()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        _keep(plan, program)
        # Leaving the restart to the engine would kill the commands and jobs that are running.
        while serving and program.poll() and has_tools(plan):
            time.sleep(RESTART_DELAY)
            if stopping.is_set() or covers() != plan.covers:
                break
            print("Tamago ended while commands were running. Starting it again.", file=sys.stderr)
            program = subprocess.Popen(sys.argv[1:])
            _keep(plan, program)
    finally:
        PLAN.unlink()
        _report(settle(plan, evict=True))
    return program.wait()


def _has_own_processes() -> bool:
    with suppress(PermissionError):
        return Path("/proc/1/root").samefile("/")
    return False


def _keep(plan: Plan, program: "subprocess.Popen[bytes]") -> None:
    while program.poll() is None:
        if covers() != plan.covers:
            # Only a new start mounts again, and the restart policy brings one.
            print("A protected file was replaced on the host. Restarting.", file=sys.stderr)
            program.terminate()
            return
        _report(settle(plan))
        with suppress(OSError):
            adopt_new_files()
        time.sleep(INTERVAL)


def _report(changed: list[str]) -> None:
    for name in changed:
        print(f"{name} changed while tools ran. See {name}.blocked-*.", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
