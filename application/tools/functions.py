"""Turns a program's own typed function into a tool."""

import asyncio
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, Field, PydanticUserError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_json

from tamago.application.engine.run import Run
from tamago.application.tools.tool import Tool, TypedTool
from tamago.domain.errors import Failed, UsageError
from tamago.domain.tools import Risk

TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
"""What every provider accepts."""


def function_tool(function: Callable[..., object], *, asks: bool = False) -> Tool:
    """Makes a tool of a function, which its name, docstring and annotations describe.

    A call is never repeated after a crash. One that `asks` is approved as an MCP call is.
    """
    name = getattr(function, "__name__", "")
    if not TOOL_NAME.fullmatch(name):
        raise UsageError(f"{function!r} needs a name of up to 64 letters, digits, _ or -.")
    signature = inspect.signature(function)
    # Numbered, since a parameter may have a name that pydantic keeps for itself, such as `schema`.
    named = {
        f"p{index}": p
        for index, p in enumerate(signature.parameters.values())
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }

    async def use(parsed: BaseModel, run: Run) -> str:
        bound = signature.bind_partial()
        for key, p in named.items():
            plain_default = p.default is not p.empty and not isinstance(p.default, FieldInfo)
            if key in parsed.model_fields_set or not plain_default:
                bound.arguments[p.name] = getattr(parsed, key)
        bound.apply_defaults()
        result = await asyncio.to_thread(_called, function, bound)
        with _failing():
            result = await result if inspect.isawaitable(result) else result
        return result if isinstance(result, str) else to_json(result, fallback=str).decode()

    def assess(parsed: BaseModel, run: Run) -> Risk:
        subject = parsed.model_dump_json(by_alias=True, exclude_unset=True, fallback=str)
        return Risk(action=f"call your tool {name}", subject=subject, kind="remote")

    try:
        description, parameters = inspect.getdoc(function) or name, _model(function, named)
        tool = TypedTool(name, description, parameters, use, assess if asks else None)
        _ = tool.spec
    except (NameError, PydanticUserError) as error:
        raise UsageError(f"The parameters of {name} cannot be described as JSON: {error}") from None
    return tool


def _model(function: Callable[..., object], named: dict[str, inspect.Parameter]) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for key, p in named.items():
        hint: Any = Annotated[hints.get(p.name, Any), Field(alias=p.name)]
        fields[key] = hint if p.default is p.empty else (hint, p.default)
    return create_model("Parameters", **fields)


def _called(function: Callable[..., object], bound: inspect.BoundArguments) -> object:
    # Caught within the thread: a future cannot carry StopIteration, and would never end.
    with _failing():
        return function(*bound.args, **bound.kwargs)


@contextmanager
def _failing() -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise Failed(f"{type(error).__name__}: {error}") from error
