#!/usr/bin/python3 -EsS
"""The container's entry point. Runs its arguments, and keeps the boundary until they end."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from boundary import LENT, PLAN, STATE, UNDONE, Plan, give_back, settle
from mounts import covers
from prepare import adopt_new_files, prepare

INTERVAL = 0.2


def main() -> int:
    # Tool processes are known by their user, which on the host is a person's.
    if os.getuid() != 0 or not _has_own_processes():
        sys.exit("Error: start this image as root and without `pid: host`. Tools never get root.")
    STATE.mkdir(mode=0o700, exist_ok=True)
    for stale in (PLAN, LENT):
        stale.unlink(missing_ok=True)
    UNDONE.write_text("")
    plan = prepare()
    if sys.argv[1:] == ["tamago", "serve"]:
        give_back(plan)
    plan.save()
    program = subprocess.Popen(sys.argv[1:])
    signal.signal(signal.SIGTERM, lambda *_: program.terminate())
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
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
