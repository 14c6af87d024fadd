"""Edges as people read them."""

import json
from typing import assert_never

from tamago.domain.history.edges import Arrival, Delivered, Edge, FileRead, LookedUp, ModelExchange

NO_EDGES = "No edges are kept of this run. They last for TAMAGO_EDGE_DAYS, and 0.2.0 kept none."
_WITHHELD = "(Not kept: it held a secret, was too large, or could not be read as it was.)"


def edge_title(edge: Edge) -> str:
    match edge:
        case Arrival():
            return f"Update from {edge.address}"
        case ModelExchange():
            return f"{edge.step}: POST {edge.path} → {edge.status or 'no response'}"
        case FileRead():
            return f"{edge.step}: {edge.found} at {edge.path}"
        case LookedUp():
            return f"{edge.step}: looked up"
        case Delivered():
            return "Sent to the chat" + ", after a failed try" * edge.reworded
        case _:
            assert_never(edge)


def edge_text(edge: Edge) -> str:
    match edge:
        case Arrival():
            return readable_json(edge.text)
        case ModelExchange():
            return f"{readable_json(edge.text)}\n\n{edge.response or _WITHHELD * edge.withheld}"
        case FileRead():
            return _WITHHELD if edge.withheld else edge.text
        case LookedUp():
            return _WITHHELD if edge.withheld else readable_json(edge.text)
        case Delivered():
            lines = [edge.text, f"[formatting] {edge.styles}"]
            lines += [f"[in reply to] {edge.reply_to}"] * bool(edge.reply_to)
            return "\n".join(lines + [f"[button] {label}" for label in edge.buttons])
        case _:
            assert_never(edge)


def readable_json(text: str) -> str:
    """Lays out JSON with a line for each field, and for each line of a text."""
    try:
        return json.dumps(json.loads(text), indent=1, ensure_ascii=False).replace("\\n", "\\n\n")
    except (ValueError, RecursionError):
        return text
