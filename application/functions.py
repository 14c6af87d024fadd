"""Turns a program's own typed function into a tool."""

import asyncio
import inspect
import re
from collections.abc import Callable
from typing import Any, get_type_hints

from pydantic import BaseModel, Field, PydanticUserError, create_model
from pydantic_core import to_json

from tamago.application.run import Run
from tamago.application.tools import Tool, TypedTool
from tamago.domain.errors import Failed, UsageError

TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
"""What every provider accepts."""


def function_tool(function: Callable[..., object]) -> Tool:
    """Its name, docstring and annotations describe it. It is never repeated after a crash."""
    name = getattr(function, "__name__", "")
    if not TOOL_NAME.fullmatch(name):
        raise UsageError(f"{function!r} needs a name of up to 64 letters, digits, _ or -.")
    signature = inspect.signature(function)
    names = [
        p.name
        for p in signature.parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]

    async def use(parsed: BaseModel, run: Run) -> str:
        bound = signature.bind_partial()
        given = {names[int(key[1:])]: getattr(parsed, key) for key in parsed.model_fields_set}
        bound.arguments.update(given)
        bound.apply_defaults()
        try:
            result = await asyncio.to_thread(function, *bound.args, **bound.kwargs)
            result = await result if inspect.isawaitable(result) else result
        except (Exception, SystemExit) as error:
            raise Failed(f"{type(error).__name__}: {error}") from error
        return result if isinstance(result, str) else to_json(result, fallback=str).decode()

    try:
        parameters = _parameters(function, signature, names)
        tool = TypedTool(name, inspect.getdoc(function) or name, parameters, use)
        _ = tool.spec
    except (NameError, PydanticUserError) as error:
        raise UsageError(f"The parameters of {name} cannot be described as JSON: {error}") from None
    return tool


def _parameters(
    function: Callable[..., object], signature: inspect.Signature, names: list[str]
) -> type[BaseModel]:
    # Aliased, since a parameter may have a name that pydantic keeps for itself, such as `schema`.
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for index, name in enumerate(names):
        default = signature.parameters[name].default
        default = ... if default is inspect.Parameter.empty else default
        fields[f"p{index}"] = (hints.get(name, Any), Field(default, alias=name))
    return create_model("Parameters", **fields)
