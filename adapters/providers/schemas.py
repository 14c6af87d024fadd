"""Rewrites a tool's JSON Schema into the part of the language that providers accept.

What cannot be said there is left out, and the tool itself still checks its arguments. An object
without `properties` is given none, which llama.cpp would take to mean that it must be empty.
"""

import json
import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

Json = dict[str, Any]

PLAIN_SCHEMAS = "plain_schemas"
"""The provider takes only the few keywords of `_PLAIN`, and one type for each value."""

MOST_REFERENCES = 200
DEEPEST = 24
"""Past these limits, and where a schema refers to itself, a value is left undescribed."""

_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_ALIASES = {"int": "integer", "float": "number", "bool": "boolean", "str": "string"}
_ALIASES |= {"list": "array", "dict": "object"}
_LIMITS = ("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")
_NUMBERS = (*_LIMITS, "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_TEXTS = ("description", "title", "format", "pattern")
_PLAIN = ("type", "description", "properties", "required", "items", "anyOf", "enum", *_LIMITS)
_UNPORTABLE_PATTERN = r"\\[pPAZzk1-9]|\(\?[^:]"


@lru_cache(maxsize=512)
def acceptable(parameters: str, plain: bool = False) -> Json:
    """Gives the schema as one object with no references. It is shared, so do not change it."""
    root = json.loads(parameters)
    schema = _Rewriter(root, plain).rewritten(root, ("#",), 0)
    return _as_one_object(schema)


class _Rewriter:
    def __init__(self, root: object, plain: bool) -> None:
        self._root, self._plain, self._references = root, plain, 0

    def rewritten(self, node: object, within: tuple[str, ...], depth: int) -> Json:
        """Rewrites one schema. `within` holds the references that were followed to get here."""
        if not isinstance(node, dict) or depth > DEEPEST:
            return {}

        def inner(child: object) -> Json:
            return self.rewritten(child, within, depth + 1)

        schema = _scalars(node)
        if isinstance(properties := node.get("properties"), dict):
            kept = {name: each for name, each in properties.items() if each is not False}
            schema["properties"] = {name: inner(each) for name, each in kept.items()}
        if isinstance(extra := node.get("additionalProperties"), bool | dict):
            schema["additionalProperties"] = extra if isinstance(extra, bool) else inner(extra)
        items = node.get("prefixItems") or node.get("items")
        if items:
            listed = items if isinstance(items, list) else [items]
            schema["items"] = _any_of([inner(each) for each in listed])
        if choices := _list(node.get("anyOf")) or _list(node.get("oneOf")):
            # A choice that only says what is required, say, is no schema to a provider.
            typed = [each for each in map(inner, choices) if each]
            if len(typed) == len(choices) or depth == 0:
                schema["anyOf"] = typed
        for part in _list(node.get("allOf")):
            schema = _both(schema, inner(part))
        if isinstance(reference := node.get("$ref"), str):
            schema = _both(schema, self._followed(reference, within, depth))
        schema = _completed(schema, _list(node.get("required")))
        return _plainly(schema) if self._plain else schema

    def _followed(self, reference: str, within: tuple[str, ...], depth: int) -> Json:
        target: Any = self._root if reference.startswith("#") else None
        for step in unquote(reference).split("/")[1:]:
            if isinstance(target, list):
                target = {str(number): each for number, each in enumerate(target)}
            name = step.replace("~1", "/").replace("~0", "~")
            target = target.get(name) if isinstance(target, dict) else None
        self._references += 1
        if reference in within or self._references > MOST_REFERENCES:
            return _scalars(target) if isinstance(target, dict) else {}
        return self.rewritten(target, (*within, reference), depth + 1)


def _scalars(node: Json) -> Json:
    """Gives the keywords that hold no schema, where their values are of the right kind."""
    schema: Json = {}
    given = (str(name).lower() for name in _list(node.get("type")) or [node.get("type")])
    names = dict.fromkeys(_ALIASES.get(name, name) for name in given)
    if types := [name for name in names if name in _TYPES]:
        schema["type"] = types if len(types) > 1 else types[0]
    schema |= {key: node[key] for key in _TEXTS if isinstance(node.get(key), str)}
    schema |= {key: node[key] for key in _NUMBERS if type(node.get(key)) in (int, float)}
    if re.search(_UNPORTABLE_PATTERN, schema.get("pattern", "")):
        del schema["pattern"]
    if values := [node["const"]] if "const" in node else _list(node.get("enum")):
        schema["enum"] = values
    if "default" in node:
        schema["default"] = node["default"]
    return schema


def _completed(schema: Json, required: list[Any]) -> Json:
    """Adds what providers demand: an array's items, and the type that a keyword implies."""
    if "type" not in schema and ("properties" in schema or "items" in schema):
        schema["type"] = "object" if "properties" in schema else "array"
    types = _list(schema.get("type")) or [schema.get("type")]
    if "array" in types:
        schema.setdefault("items", {})
    names = (name for name in schema.pop("required", []) + required if isinstance(name, str))
    if known := [name for name in dict.fromkeys(names) if name in schema.get("properties", ())]:
        schema["required"] = known
    return schema


def _plainly(schema: Json) -> Json:
    schema = {key: value for key, value in schema.items() if key in _PLAIN}
    if not all(isinstance(value, str) and value for value in schema.get("enum", ())):
        values = json.dumps(schema.pop("enum"), ensure_ascii=False)
        schema["description"] = f"{schema.get('description', '')} One of {values}.".strip()
    elif "enum" in schema:
        schema["type"] = "string"
    if isinstance(schema.get("type"), list):
        schema["type"] = next(name for name in schema["type"] if name != "null")
    if choices := [each for each in schema.pop("anyOf", ()) if each.get("type") != "null"]:
        schema = _both(schema, _any_of(choices))
    if schema.get("type") != "array":
        schema.pop("items", None)
    elif not schema["items"]:
        schema["items"] = {"type": "string"}
    return schema


def _as_one_object(schema: Json) -> Json:
    """Merges a choice at the top, which no provider takes, into one object."""
    choices = [_as_one_object(each) for each in schema.get("anyOf", ())]
    offered: dict[str, list[Json]] = {}
    for choice in choices:
        for name, each in choice["properties"].items():
            offered.setdefault(name, []).append(each)
    needs = [choice.get("required", []) for choice in choices] or [[]]
    shared = [name for name in needs[0] if all(name in each for each in needs)]
    merged = {"properties": {name: _any_of(each) for name, each in offered.items()}}
    rest = {key: value for key, value in schema.items() if key not in ("anyOf", "enum", "items")}
    return _completed(_both(rest, merged) | {"type": "object"}, shared)


def _any_of(choices: list[Json]) -> Json:
    distinct = list({json.dumps(each): each for each in choices}.values())
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _both(first: Json, second: Json) -> Json:
    """Joins the properties of two schemas. Where they differ otherwise, the first holds."""
    schema = second | first
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        names = ours | theirs
        schema["properties"] = {n: _both(ours.get(n, {}), theirs.get(n, {})) for n in names}
    if "required" in schema:
        schema["required"] = first.get("required", []) + second.get("required", [])
    return schema


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
