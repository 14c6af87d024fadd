#!/usr/bin/python3 -EsS
"""Runs its arguments as the tools' user. Every command, file operation and MCP server does."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from boundary import PLAN, UNDONE, Plan, admit, locked, settle
from mounts import covers

HOME = "/home/tools"
REFUSED = 126

ENVIRONMENT = {
    "HOME": HOME,
    "USER": "tools",
    "LOGNAME": "tools",
    "PATH": f"{HOME}/venv/bin:{HOME}/.local/bin:/usr/local/bin:/usr/bin:/bin",
    "VIRTUAL_ENV": f"{HOME}/venv",
    # The read-only .git may belong to root.
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "safe.directory",
    "GIT_CONFIG_VALUE_0": "*",
}


def main() -> int:
    if not PLAN.exists() or (plan := Plan.load()).covers != covers():
        print("Nothing ran: the container is starting. Try again in a moment.", file=sys.stderr)
        return REFUSED
    with locked():
        admit(plan)
        earlier = UNDONE.stat().st_size
        # The folder is entered again as the tools' user, who may have no right to be in it.
        tool = subprocess.Popen(
            ["/usr/bin/env", f"--chdir={Path.cwd()}", "--", *sys.argv[1:]],
            cwd="/",
            env=os.environ | ENVIRONMENT,
            user=plan.uid,
            group=plan.gid,
            extra_groups=[],
        )
        signal.signal(signal.SIGTERM, lambda *_: tool.terminate())
    status = tool.wait()
    settle(plan)
    if changed := UNDONE.read_text()[earlier:].split():
        print(f"Undone: tools may not change {', '.join(changed)}.", file=sys.stderr)
        return REFUSED
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
