"""Imports libraries without the large parts that Tamago never uses.

This leans on how `openai` and `python-telegram-bot` lay out their modules, so pyproject.toml holds
each to one minor version, and tests/providers/test_imports.py fails if the saving is lost.
"""

import ast
import importlib
import sys
import threading
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

_OPTIONAL = ("cryptography", "httpx._main")
"""For Telegram Passport and for httpx's command line. Both are skipped if they fail to import."""

_INDEXES = (
    "openai.types",
    "openai.types.chat",
    "openai.types.responses",
    "openai.types.shared",
    "openai.types.shared_params",
)
"""These packages only gather the names of their modules, which are some five hundred."""

_fillers: set[tuple[str, int]] = set()


def import_telegram() -> None:
    """Imports `telegram` in 11 MiB less than `import telegram` takes."""
    hidden = [name for name in _OPTIONAL if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        importlib.import_module("telegram")
    finally:
        for name in hidden:
            del sys.modules[name]


def import_openai() -> None:
    """Imports `openai` without most of its types. A program that uses them still finds them."""
    if "openai" in sys.modules:
        return
    specs, unfilled = {"openai": find_spec("openai")}, {}
    for name in _INDEXES:
        parent = specs[name.rpartition(".")[0]]
        specs[name] = parent and PathFinder.find_spec(name, parent.submodule_search_locations)
        if spec := specs[name]:
            module = module_from_spec(spec)
            module.__class__ = _Unfilled
            unfilled[name] = sys.modules.setdefault(name, module)
    importlib.import_module("openai")
    for name, module in unfilled.items():
        outer, _, inner = name.rpartition(".")
        setattr(sys.modules[outer], inner, module)


class _Unfilled(ModuleType):
    """A package that loads only the module of a wanted name. Its `__init__` runs for any other.

    The standard LazyLoader would run it as soon as one of its modules was imported.
    """

    def __getattr__(self, name: str) -> object:
        homes = _homes(self.__file__)
        if name in homes:
            return getattr(importlib.import_module(homes[name], self.__name__), name)
        if f".{name}" in homes.values():
            return importlib.import_module(f".{name}", self.__name__)
        # Two threads may both run it, which is harmless. A lock could deadlock with the import's.
        filler = (self.__name__, threading.get_ident())
        if filler not in _fillers and self.__spec__ and self.__spec__.loader:
            _fillers.add(filler)
            self.__spec__.loader.exec_module(self)
            self.__class__ = ModuleType  # type: ignore[assignment]
        return object.__getattribute__(self, name)


@cache
def _homes(index: str) -> dict[str, str]:
    """The module from which a package's `__init__` imports each name."""
    return {
        alias.name: "." * line.level + line.module
        for line in ast.parse(Path(index).read_bytes()).body
        if isinstance(line, ast.ImportFrom) and line.module
        for alias in line.names
    }
