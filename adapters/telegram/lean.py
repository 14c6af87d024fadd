"""Imports python-telegram-bot without two optional parts that cost a daemon 12 MiB."""

import importlib
import sys

_UNUSED = ("cryptography", "httpx._main")
"""For Telegram Passport and for httpx's command line. Both are skipped if they fail to import."""


def import_telegram() -> None:
    hidden = [name for name in _UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        importlib.import_module("telegram")
    finally:
        for name in hidden:
            del sys.modules[name]
