"""Loads the owner's Python tools: the public, typed functions in `<CONFIG_BASE>/tools/*.py`."""

import asyncio
import inspect
import os
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from tamago.adapters.library.documents import FileProblem, read_text
from tamago.application.engine.run import Origin
from tamago.application.engine.store import require_thread
from tamago.application.tools.functions import function_tool
from tamago.application.tools.tool import Tool
from tamago.application.upkeep.checks import Finding
from tamago.domain.agent.setup import Setup
from tamago.domain.errors import UsageError
from tamago.domain.text import brief

LOAD_SECONDS = 5
"""How long a turn waits for a file's top-level code. If it ends later, a later turn has it."""


@dataclass
class _Loaded:
    """What one text of a file has given so far."""

    text: str
    tools: list[Tool] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class OwnerTools:
    """Runs each tools file when a turn first needs it, and again once it has changed."""

    def __init__(self, folder: Path, workspace: Path, taken: Callable[[str], bool]) -> None:
        self.tools: dict[str, Tool] = {}
        """Those of the latest scan, by name."""
        self._folder, self._workspace, self._taken = folder, workspace, taken
        self._loaded: dict[Path, _Loaded] = {}

    def added_to(self, setup: Setup, origin: Origin) -> Setup:
        if origin.started.guest:
            return setup
        found, problems = self._scan(Path(origin.started.workspace or self._workspace))
        if not (found or problems):
            return setup
        return setup.but(
            tools=(*setup.tools, *(tool.spec for tool in found if not setup.tool(tool.spec.name))),
            problems=(*setup.problems, *problems),
        )

    def find(self, name: str) -> Tool | None:
        """Finds a tool by name. It loads the files if need be, as for a resumed run."""
        if name not in self.tools:
            self._scan(self._workspace)
        return self.tools.get(name)

    async def check(self) -> list[Finding]:
        found, problems = await asyncio.to_thread(self._scan, self._workspace)
        names = ", ".join(tool.spec.name for tool in found)
        errors = [Finding("Python tools", "error", problem) for problem in problems]
        return [Finding("Python tools", "ok", names), *errors] if found else errors

    def _scan(self, workspace: Path) -> tuple[list[Tool], list[str]]:
        """Gives the tools, and a line for each thing that could not be loaded. It blocks."""
        tools: dict[str, Tool] = {}
        problems = []
        paths = self._folder.glob("[!._]*.[pP][yY]") if os.access(self._folder, os.F_OK) else ()
        for path in sorted(paths):
            require_thread()
            try:
                loaded = self._load(path, workspace)
            except FileProblem as problem:
                problems.append(str(problem))
                continue
            problems += loaded.problems
            for tool in loaded.tools:
                if (name := tool.spec.name) in tools or self._taken(name):
                    problems.append(f"{path}: another tool is named {name}. Rename this one.")
                else:
                    tools[name] = tool
        self.tools = tools
        return list(tools.values()), problems

    def _load(self, path: Path, workspace: Path) -> _Loaded:
        target = path.resolve()
        linked = not target.is_relative_to(self._folder.parent.resolve())
        if linked and target.is_relative_to(workspace):
            raise FileProblem(path, 1, "It links into the workspace, which tools can change.")
        text = read_text(path)
        if path not in self._loaded or self._loaded[path].text != text:
            late = f"{path}: it is still loading after {LOAD_SECONDS} s. Do less at its top level."
            loaded = self._loaded[path] = _Loaded(text, problems=[late])
            thread = threading.Thread(target=_run, args=(path, loaded), daemon=True)
            thread.start()
            thread.join(LOAD_SECONDS)
        return self._loaded[path]


def _run(path: Path, loaded: _Loaded) -> None:
    module = ModuleType(f"_tamago_tools_{path.stem}")
    module.__file__ = str(path)
    # Dataclasses and pydantic look a class's module up by its name.
    sys.modules[module.__name__] = module
    # So that it can import the files beside it. They come last, and hide no installed module.
    if (folder := str(path.parent)) not in sys.path:
        sys.path.append(folder)
    try:
        exec(compile(loaded.text, path, "exec"), vars(module))
        loaded.tools, loaded.problems = _tools_in(module, path)
    except BaseException as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", 1)
        loaded.problems = [f"{path}:{line}: {type(error).__name__}: {brief(str(error), 300)}"]


def _tools_in(module: ModuleType, path: Path) -> tuple[list[Tool], list[str]]:
    tools, problems = [], []
    for name, value in vars(module).items():
        function = inspect.unwrap(value) if callable(value) else None
        if not inspect.isfunction(function) or function.__module__ != module.__name__:
            continue
        if name.startswith("_") or name != function.__name__:
            continue
        place = f"{path}:{function.__code__.co_firstlineno}"
        if any(p.annotation is p.empty for p in inspect.signature(function).parameters.values()):
            problems.append(f"{place}: give {name}'s parameters types, or begin its name with _.")
            continue
        try:
            tools.append(function_tool(value, asks=True))
        except UsageError as error:
            problems.append(f"{place}: {error}")
    return tools, problems
