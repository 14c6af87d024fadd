"""Serves one value from inside an event: a whole text, a request or an image."""

from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response

from tamago.domain.engine.events import Event
from tamago.domain.history.describing import request_text
from tamago.domain.messages import Image, Request
from tamago.domain.values import Value

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
"""The sender chose the type, and SVG or HTML could carry a script."""


def value_at(event: Event, path: str) -> Response:
    """Serves what is at a `path` of names and indexes, such as `request/messages/1/images/0`."""
    value: object = event
    for part in filter(None, path.split("/")):
        value = _parts(value).get(part)
    match value:
        case None:
            raise HTTPException(404, "The event has no such part.")
        case str():
            return PlainTextResponse(value)
        case Request():
            return PlainTextResponse(request_text(value))
        case Image():
            kind = value.mime if value.mime in _PICTURES else "application/octet-stream"
            return Response(value.data, media_type=kind)
        case _:
            plain = TypeAdapter(Any).dump_python(value)
            return Response(
                to_json(plain, indent=2, bytes_mode="base64"), media_type="application/json"
            )


def _parts(value: object) -> dict[str, object]:
    if isinstance(value, tuple):
        return {str(index): item for index, item in enumerate(value)}
    return vars(value) if isinstance(value, Value) else {}
