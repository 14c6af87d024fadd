"""Makes large imports quicker."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_FROZEN_BY_PYTHON = 1000
"""Some versions of Python freeze a few hundred objects. More than this are a program's doing."""


@contextmanager
def loading() -> Iterator[None]:
    """Keeps the cycle collector from searching each new class again and again in vain.

    It pauses the collector, and then moves what was made straight to the oldest generation.
    Garbage would pile up there, so a block that loaded no module moves nothing.
    """
    collecting, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            if len(sys.modules) > modules and gc.get_freeze_count() < _FROZEN_BY_PYTHON:
                gc.freeze()
                gc.unfreeze()
            gc.enable()
