"""Turns what an MCP tool returned into text and images for the model."""

import json
from base64 import b64decode
from typing import TYPE_CHECKING

from tamago.adapters.documents.reader import Documents
from tamago.domain.errors import Failed
from tamago.domain.tools import ToolReturned

if TYPE_CHECKING:
    from mcp import types

MOST_IMAGES = 8


async def tool_result(result: "types.CallToolResult", documents: Documents) -> ToolReturned:
    parts: list[ToolReturned] = []
    for content in result.content:
        has_room = sum(len(part.images) for part in parts) < MOST_IMAGES
        parts.append(await _part(content, documents if has_room else None))
    text = "\n".join(part.text for part in parts)
    if result.structured_content is not None and not any(c.type == "text" for c in result.content):
        text = f"{text}\n{json.dumps(result.structured_content, ensure_ascii=False)}".lstrip("\n")
    images = tuple(image for part in parts for image in part.images)
    return ToolReturned(text=text, ok=not result.is_error, images=images)


async def _part(content: "types.ContentBlock", documents: Documents | None) -> ToolReturned:
    match content.type:
        case "text":
            return ToolReturned(text=content.text)
        case "resource_link":
            return ToolReturned(text=f"[{content.name}]({content.uri})")
        case "image":
            return await _file(content.data, f"the {content.mime_type} image", documents)
        case "resource" if blob := getattr(content.resource, "blob", ""):
            return await _file(blob, str(content.resource.uri), documents)
        case "resource":
            return ToolReturned(text=getattr(content.resource, "text", ""))
        case _:
            return ToolReturned(text=f"[{content.mime_type}, which cannot be shown]")


async def _file(encoded: str, name: str, documents: Documents | None) -> ToolReturned:
    """Reads a file in the result. One that cannot be read costs only itself."""
    if documents is None:
        return ToolReturned(text=f"[Not shown, after {MOST_IMAGES} images: {name}]")
    try:
        return await documents.read(b64decode(encoded), name, reads_on=False)
    except ValueError:
        return ToolReturned(text=f"[Cannot read {name}: It is not valid base64.]")
    except Failed as error:
        return ToolReturned(text=f"[{error}]")
