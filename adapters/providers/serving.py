"""Reads how a local server runs a model from what the server says of itself."""

import re
from dataclasses import dataclass
from typing import Any

from tamago.adapters.providers.wire import Json

USEFUL_WINDOW = 16_384
"""What Ollama is asked for. Its own default of 4,096 holds little more than one tool result."""


@dataclass(frozen=True)
class Serving:
    """What is known of a served model. It is taken to have whatever its server does not deny."""

    window: int | None = None
    ollama: bool = False
    tools: bool = True
    vision: bool = True
    thinking: bool = True


def on_ollama(model: str, shown: Json, running: Json, wanted: int | None) -> Serving | None:
    """Reads `/api/show` and `/api/ps`. Returns None unless they come from an Ollama."""
    architecture = _at(shown, "model_info", "general.architecture")
    longest = _count(_at(shown, "model_info", f"{architecture}.context_length"))
    if not longest:
        return None
    in_modelfile = re.search(r"(?m)^num_ctx +(\d{1,9})", str(shown.get("parameters")))
    loaded = _entry(running.get("models"), "name", model, f"{model}:latest")
    usual = max(USEFUL_WINDOW, _count(loaded.get("context_length")) or 0)
    window = wanted or (in_modelfile and int(in_modelfile[1])) or usual
    can = shown.get("capabilities")
    sees, thinks = (not isinstance(can, list) or each in can for each in ("vision", "thinking"))
    return Serving(min(window, longest), ollama=True, vision=sees, thinking=thinks)


def on_other_server(model: str, listing: Json, properties: Json, studio: Json) -> Serving:
    """Reads the list of models (vLLM), `/props` (llama-server) and `/api/v0/models` (LM Studio)."""
    listed = _entry(listing.get("data"), "id", model)
    windows = (
        _at(properties, "default_generation_settings", "n_ctx"),
        _entry(studio.get("data"), "id", model).get("loaded_context_length"),
        _at(listed, "meta", "n_ctx"),
        listed.get("max_model_len"),
    )
    template = properties.get("chat_template_caps")
    return Serving(
        window=next(filter(None, map(_count, windows)), None),
        tools=not (
            _at(template, "supports_tools") is _at(template, "supports_tool_calls") is False
        ),
    )


def _at(found: Any, *path: str) -> Any:
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    return found


def _entry(entries: object, key: str, *names: str) -> Json:
    listed = entries if isinstance(entries, list) else []
    return next((entry for entry in listed if _at(entry, key) in names), {})


def _count(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None
