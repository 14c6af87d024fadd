"""The values that the agents of one run share: a fold of the run's own events."""

import json
from collections.abc import Iterable
from typing import Literal

from pydantic import JsonValue
from pydantic_core import from_json

from tamago.domain.engine.events import Effect, Entry, Event
from tamago.domain.patterns.debugging import AgentReviewed
from tamago.domain.patterns.tree import place_of
from tamago.domain.text import clip

Verb = Literal["get", "set", "append"]

ECHO_LIMIT = 2000
"""The most bytes of the array that an append shows, or the log would grow with its square."""


class MemoryShared(Event):
    """The result of using shared memory.

    `text` is what was set or appended. `held` is the key's value, for a `get` or an `append`.
    """

    topic = "memory.shared/1"
    verb: Verb
    key: str
    text: str = ""
    held: str | None = None


class ShareMemory(Effect[MemoryShared]):
    """Reads or writes shared memory.

    A write has the mode `read` too: its result is the write, so no crash can fall in between.
    """

    topic = "shared-memory.asked/1"
    step = "share"
    mode = "read"
    verb: Verb
    key: str
    text: str = ""


def share(effect: ShareMemory, entries: Iterable[Entry]) -> MemoryShared:
    shared = MemoryShared(verb=effect.verb, key=effect.key, text=effect.text)
    if effect.verb == "set":
        return shared
    text, appended = _state(effect.key, entries)
    if effect.verb == "append":
        appended.append(effect.text)
    if not appended:
        return shared.but(held=text)
    array = json.dumps([*_array(text), *map(_parsed, appended)], ensure_ascii=False)
    return shared.but(held=array if effect.verb == "get" else clip(array, ECHO_LIMIT))


def _state(key: str, entries: Iterable[Entry]) -> tuple[str | None, list[str]]:
    """Gives what the key was last set to, and what has been appended since."""
    writes: list[tuple[str, MemoryShared]] = []
    for entry in entries:
        event = entry.event
        if type(event) is MemoryShared and event.key == key:
            writes.append((entry.address, event))
        elif type(event) is AgentReviewed and event.retry:
            # An agent that the debugger runs again starts from what it found the first time.
            undone = place_of(entry.address) + "/"
            writes = [write for write in writes if not write[0].startswith(undone)]
    text: str | None = None
    appended: list[str] = []
    for _, write in writes:
        if write.verb == "set":
            text, appended = write.text, []
        elif write.verb == "append":
            appended.append(write.text)
    return text, appended


def _array(text: str | None) -> list[JsonValue]:
    """Reads a value as an array.

    One that is no array becomes the first item, so that appending loses nothing.
    """
    value = _parsed(text) if text else []
    return value if isinstance(value, list) else [value]


def _parsed(text: str) -> JsonValue:
    try:
        value: JsonValue = from_json(text, allow_inf_nan=False)
    except ValueError:
        return text
    return value
