"""Tamago's SDK. Names load on first use, which keeps the command line quick to start."""

from importlib import import_module
from typing import TYPE_CHECKING

from tamago.application.loading import loading

if TYPE_CHECKING:
    from tamago.sdk import *  # noqa: F403

__all__ = [  # noqa: F405
    "Agent",
    "Answer",
    "AssistantMessage",
    "AsyncAgent",
    "Call",
    "MemoryRecord",
    "ModelError",
    "Provider",
    "Request",
    "Result",
    "RunFailed",
    "TamagoError",
    "ToolCall",
    "Usage",
    "UsageError",
    "builtin_tools",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tamago' has no attribute {name!r}")
        with loading():
            return getattr(import_module("tamago.sdk"), name)
