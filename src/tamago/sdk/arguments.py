"""Checks what a program passes to a call, and puts it in the form that a run records."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from tamago.adapters.file_kinds import LARGEST_DOCUMENT, kind_of
from tamago.adapters.providers.presets import split_model
from tamago.app import App
from tamago.application.tools.functions import function_tool
from tamago.application.tools.tool import Tool
from tamago.domain.agent.options import ModelOptions
from tamago.domain.errors import Failed, UsageError, faults_in
from tamago.domain.messages import Image
from tamago.wiring.workspace import documents

MOST_IMAGES = 100

Picture = str | PathLike[str] | bytes


class ModelSettings(TypedDict, total=False):
    """How one call's model is asked. What it leaves out stays as the agent has it."""

    model: str | None
    temperature: float | None
    max_tokens: int | None
    effort: str | None


class Options(ModelSettings, total=False):
    """What a call may set that has a message of its own, as a project's run has not."""

    images: Iterable[Picture]


@dataclass(frozen=True)
class BuiltinTool:
    name: str


Tools = Iterable[BuiltinTool | Callable[..., object]]


def builtin_tools() -> list[BuiltinTool | Callable[..., object]]:
    """The shell and file tools. They work in the workspace, and ask only an agent's `approve`."""
    return [BuiltinTool(name) for name in ("bash", "read_file", "write_file")]


class ToolReader:
    """Turns a list of tools into built-in names and functions, and describes each function once."""

    def __init__(self) -> None:
        self._function_tool = lru_cache(maxsize=256)(function_tool)

    def split(self, tools: Tools) -> tuple[tuple[str, ...], list[Tool]]:
        given = list(tools) if isinstance(tools, Iterable) else [None]
        functions = [self._function_tool(tool) for tool in given if callable(tool)]
        builtin = tuple(tool.name for tool in given if isinstance(tool, BuiltinTool))
        names = [*builtin, *(tool.spec.name for tool in functions)]
        if len(names) < len(given):
            raise UsageError(
                "Give the tools as one list of functions, such as [weather, *builtin_tools()]."
            )
        if twice := {name for name in names if names.count(name) > 1}:
            raise UsageError(f"Two tools are named {twice.pop()}.")
        return builtin, functions


def checked_text(text: object, name: str = "The text") -> str:
    """Refuses what is not a string, such as the list of messages that other libraries take."""
    if not isinstance(text, str):
        raise UsageError(f"{name} must be a string, not {type(text).__name__}.")
    return text


def model_options(options: ModelSettings, known: type = Options) -> ModelOptions | None:
    """Checks a call's keyword arguments, which the TypedDict `known` names."""
    if unknown := sorted(options.keys() - known.__annotations__.keys()):
        raise TypeError(f"Unexpected keyword argument {unknown[0]!r}.")
    given = {n: value for n, value in options.items() if n != "images" and value is not None}
    try:
        checked = ModelOptions.model_validate(given) if given else None
    except ValidationError as error:
        raise UsageError(f"{faults_in(error)}.") from None
    if checked and checked.model is not None:
        split_model(checked.model)
    return checked


def output_type(output: type[Any] | None) -> TypeAdapter[Any] | None:
    try:
        adapter = None if output is None else TypeAdapter(output)
        _ = adapter and adapter.json_schema()
    except PydanticUserError as error:
        raise UsageError(f"output cannot be described as JSON: {error.message}") from None
    return adapter


async def images_of(app: App, pictures: Iterable[Picture] | None) -> tuple[Image, ...]:
    """Gives each picture upright, and of a type and size that every provider takes."""
    given = [pictures] if isinstance(pictures, str | bytes | PathLike) else list(pictures or ())
    if len(given) > MOST_IMAGES:
        raise UsageError(f"A call may have {MOST_IMAGES} images at most.")
    images: list[Image] = []
    for number, picture in enumerate(given, 1):
        name = f"Image {number}" if isinstance(picture, bytes) else str(picture)
        try:
            data = (
                picture if isinstance(picture, bytes) else await asyncio.to_thread(_read, picture)
            )
            if kind_of(data) != "picture":
                raise UsageError(f"{name} is not a picture.")
            images += (await documents(app).read(data, name, reads_on=False)).images
        except OSError as error:
            raise UsageError(f"Cannot read the image {name}: {error.strerror}.") from None
        except Failed as error:
            raise UsageError(str(error)) from None
    return tuple(images)


def _read(path: str | PathLike[str]) -> bytes:
    with Path(path).expanduser().open("rb") as file:
        return file.read(LARGEST_DOCUMENT + 1)
