"""Keeps this process's keys from other processes. Only a program's own entry point may ask."""

import os
import sys
from contextlib import suppress
from pathlib import Path

_ENV_START, _ENV_END = 47, 48
"""Among the fields of /proc/PID/stat that follow the program's name."""

_PR_SET_DUMPABLE = 4


def conceal() -> None:
    """Hides the environment and the memory, where the system allows. Call it before any thread."""
    if sys.platform == "linux":
        # In this order, since a process that has closed its memory cannot open it either.
        with suppress(OSError, IndexError):
            _blank_environment()
        with suppress(ImportError, OSError):
            _close_memory()


def _blank_environment() -> None:
    """Zeroes the block that /proc/PID/environ shows, which unsetting leaves as it was."""
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    start, end = int(fields[_ENV_START]), int(fields[_ENV_END])
    # Setting a variable again makes the C library keep a copy outside the block.
    for name in filter(None, os.environ):
        os.putenv(name, os.environ[name])
    with Path("/proc/self/mem").open("r+b", buffering=0) as memory:
        memory.seek(start)
        memory.write(bytes(end - start))


def _close_memory() -> None:
    """Closes the memory to debuggers, core dumps and /proc/PID/mem. Root can still read it."""
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0))
