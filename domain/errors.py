"""The errors that people and workflows are meant to see."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class TamagoError(Exception):
    """The job failed. The message names the cause and is fit to show."""


class UsageError(TamagoError):
    """The arguments or settings are wrong."""


class StoreError(TamagoError):
    """The log cannot be read or written, so nothing more may happen."""


class Failed(TamagoError):
    """A step or a branch failed. Uncaught, it fails the run."""


class NeverBegan(Exception):
    """An action whose intent is recorded is proven not to have begun, so it may still be done."""


class OutcomeUnknown(Failed):
    """The process died during a step that cannot be repeated."""


class Stopped(Exception):
    """The user stopped the run."""


def faults_in(error: "ValidationError") -> str:
    """Names each field that pydantic refused and why, on one line."""
    faults = (f"{'.'.join(map(str, e['loc'])) or 'JSON'}: {e['msg']}" for e in error.errors())
    return "; ".join(faults)
