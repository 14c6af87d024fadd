"""Recognises a tool call that a model wrote as text. It is never run: the model is asked again."""

import re
from collections.abc import Sequence

from tamago.domain.agent.quoting import without_code
from tamago.domain.messages import ToolSpec

_MARKUP = (
    r"<(?:\w+:)?(?:tool_calls?|toolcall|function_?calls?|tool_use|tools)>\s*(?:[{\[<]|\w+\s*[<({])"
    r"|<function[= ]|<invoke name=|\[TOOL_(?:CALLS|REQUEST)\]\s*[\w\[{]|functools\[\{"
    r"|<\|(?:python_tag|tool_call\w*)\|?>|<.tool▁calls?▁begin|to=functions\.\w"
)
_CALL_MARKUP = re.compile(_MARKUP, re.IGNORECASE)
_OPENING = r"\s*+(?:```\w*+\s*+)?"
_COULD_OPEN_CALL = re.compile(rf"{_OPENING}(?:\[?\s*+(?:\{{|[\w.]*(?:\(|\Z))|`*\Z)|\s*Action:")
_COULD_BE_MARKUP = re.compile(r"<[|\w:]{0,12}(?:tool|func|invoke|python|channel)|\[TOOL_|<.tool▁")
_NAME_KEY = r"""["'](?:name|tool|tool_name|function|action)["']\s*:\s*["'](?:functions\.)?"""


def is_written_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    """Tells whether a reply holds a template's call markup, or is nothing but a call to a tool."""
    if not tools:
        return False
    if _CALL_MARKUP.search(text) and _CALL_MARKUP.search(without_code(text)):
        return True
    bare = text.strip().removesuffix("```").rstrip()
    closed = bare.endswith(("}", "]", ")"))
    if not (closed or "Action Input:" in text):
        return False
    names = _names(tools)
    as_json = re.match(rf"{_OPENING}\[?\s*+\{{", bare) and re.search(rf"{_NAME_KEY}{names}\b", bare)
    as_python = re.match(rf"{_OPENING}\[?(?:print\()?(?:\w+\.)?{names}\(", bare)
    as_steps = re.search(rf"(?m)^Action: *{names}\s*\nAction Input:", without_code(text))
    return bool(((as_json or as_python) and closed) or as_steps)


def ends_in_written_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    """Tells whether a reply's words lead up to a call in JSON, which may be only an example."""
    if not tools or not text.rstrip().removesuffix("```").rstrip().endswith(("}", "]")):
        return False
    arguments = r"""["']\s*,\s*["'](?:arguments|parameters|args|input)["']\s*:"""
    return bool(re.search(f"{_NAME_KEY}{_names(tools)}{arguments}", text))


def before_any_call(text: str) -> str:
    """Returns the start of an unfinished reply that cannot turn out to be a written call."""
    if _COULD_OPEN_CALL.match(text):
        return ""
    markup = _COULD_BE_MARKUP.search(text)
    return text[: markup.start()] if markup else text


def _names(tools: Sequence[ToolSpec]) -> str:
    return f"(?:{'|'.join(re.escape(tool.name) for tool in tools)})"
