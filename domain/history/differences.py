"""How today's run differs from a recorded one, layer by layer from the outside in and out again."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from functools import cached_property
from itertools import zip_longest
from typing import Literal, get_args

from tamago.domain.agent.files import FileChanged
from tamago.domain.agent.model import AskModel, ModelAnswered, ModelFailed
from tamago.domain.agent.questions import InboxChecked, PersonAnswered
from tamago.domain.chat.message_turn import AttachmentOpened, InputsGrouped, MessageTurnStarted
from tamago.domain.engine.events import Entry, Event
from tamago.domain.engine.run_state import RunState, Step
from tamago.domain.history.diffs import CONTEXT, diff
from tamago.domain.history.edge_texts import edge_text, readable_json
from tamago.domain.history.edges import (
    COMMAND,
    Delivered,
    Edge,
    LookedUp,
    ModelExchange,
    last_attempt,
)
from tamago.domain.history.tool_edges import UPLOAD
from tamago.domain.memory.facts import FactDropped, FactKept
from tamago.domain.memory.records import (
    ConversationStarted,
    ModelChosen,
    Recalled,
    TurnRedone,
    TurnUndone,
)
from tamago.domain.redaction import MARKER, WITHHELD
from tamago.domain.schedules.jobs import ScheduleCreated, ScheduleMoved
from tamago.domain.tools import CallTool, RiskAssessed, ToolReturned
from tamago.domain.values import Comparer

Layer = Literal[
    "messages",
    "timing",
    "memory",
    "request",
    "wire",
    "answer",
    "guard",
    "tool",
    "step",
    "result",
    "reply",
]

LEEWAY = 0.3
"""The seconds by which a turn's start may move before that counts as a difference."""

_CACHE_KEY = re.compile(r'(?<="prompt_cache_key":)"\w*"')

_LAYERS: dict[type[Event], Layer] = {
    InputsGrouped: "messages",
    InboxChecked: "messages",
    AttachmentOpened: "messages",
    PersonAnswered: "messages",
    Recalled: "memory",
    AskModel: "request",
    ModelAnswered: "answer",
    ModelFailed: "answer",
    RiskAssessed: "guard",
    CallTool: "tool",
    ToolReturned: "tool",
}

_LASTING: dict[type[Event], set[str]] = {
    ScheduleCreated: {"first"},
    ScheduleMoved: set(),
    FactKept: set(),
    FactDropped: {"version"},
    ModelChosen: set(),
    ConversationStarted: set(),
    TurnUndone: set(),
    TurnRedone: set(),
}
"""The events that outlast a run, each with the fields that may vary though nothing has changed."""


@dataclass(frozen=True)
class Difference:
    """The first difference in a layer. `lines` is a unified diff from the record to today."""

    layer: Layer
    step: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Side:
    """One of the two runs, with its own edges."""

    entries: Sequence[Entry]
    edges: Sequence[Edge]

    @cached_property
    def state(self) -> RunState:
        return RunState.of(self.entries)

    @property
    def waited(self) -> float:
        """The seconds from its last message to its start."""
        first = self.entries[0]
        received = first.event.inputs[-1].received if hasattr(first.event, "inputs") else 0
        return round(first.at.timestamp() - received, 3) if received else 0

    @property
    def delivered(self) -> list[Delivered]:
        return [edge for edge in self.edges if isinstance(edge, Delivered)]

    @cached_property
    def commands(self) -> dict[str, object]:
        """By step: what the shell was given, such as a command's folder and reach."""
        return self._noted(COMMAND)

    @cached_property
    def uploads(self) -> dict[str, object]:
        """By step: the name, size and caption of a file for the chat."""
        return self._noted(UPLOAD)

    def _noted(self, name: str) -> dict[str, object]:
        noted = {e.step: e.answers or {} for e in self.edges if isinstance(e, LookedUp)}
        return {step: answers[name] for step, answers in noted.items() if name in answers}

    @cached_property
    def exchanges(self) -> dict[str, list[ModelExchange]]:
        by_step: dict[str, list[Edge]] = {}
        for edge in self.edges:
            by_step.setdefault(edge.step, []).append(edge)
        return {step: last for step, edges in by_step.items() if (last := last_attempt(edges))}


def differences(recorded: Side, today: Side, *, debounces: bool) -> list[Difference]:
    """Gives the first difference in each layer, since the later ones mostly follow from it.

    Unless its front `debounces`, no rule says when a turn starts.
    """
    first: dict[Layer, Difference] = {}
    comparer = Comparer()
    for layer, step, old, new in _pairs(recorded, today):
        if layer not in first and (debounces or layer != "timing") and not comparer.equal(old, new):
            first[layer] = Difference(layer, step, _lines(old, new))
    return [first[layer] for layer in get_args(Layer) if layer in first]


_Pair = tuple[Layer, str, object, object]


def _pairs(recorded: Side, today: Side) -> Iterator[_Pair]:
    yield "messages", "start", _messages(recorded), _messages(today)
    if _start_has_moved(recorded, today):
        waits = (
            f"The turn starts {side.waited:.1f} s after its message." for side in (recorded, today)
        )
        yield "timing", "start", next(waits), next(waits)
    old_steps, new_steps = recorded.state.steps, today.state.steps
    for address in {**old_steps, **new_steps}:
        old, new = old_steps.get(address, Step()), new_steps.get(address, Step())
        if old.inherited:
            continue
        # A stopped run records no more intents, and version 1 recorded none for reads.
        if old.intent is not None or old.result is None:
            yield _layer(old.intent or new.intent), address, old.intent, new.intent
        yield _layer(old.result or new.result), address, old.result, new.result
        sent = recorded.exchanges.get(address), today.exchanges.get(address)
        for before, after in zip_longest(sent[0], sent[1]) if sent[0] and sent[1] else ():
            if not (before and after and before.body == after.body):
                yield "wire", address, _posted(before), _posted(after)
    yield from _noted(recorded, today)
    yield "tool", "lasting changes", _lasting(recorded), _lasting(today)
    yield "tool", "files", _written(recorded), _written(today)
    yield "result", "end", recorded.state.ended, today.state.ended
    # An invitation's link is in the chat and in no record.
    if recorded.delivered and WITHHELD not in getattr(recorded.state.ended, "output", ""):
        yield "reply", "end", *_replies(recorded.delivered, today.delivered)


def _layer(event: Event | None) -> Layer:
    return _LAYERS.get(type(event), "step") if event else "step"


def _messages(side: Side) -> str:
    if not isinstance(started := side.state.started, MessageTurnStarted):
        return ""
    left_out = {"received", "since_mention"}
    fields = [each.model_dump(exclude=left_out, exclude_defaults=True) for each in started.inputs]
    return readable_json(json.dumps(fields))


def _start_has_moved(recorded: Side, today: Side) -> bool:
    """The recorded start may have been held up, or hastened by a message that is not in the record.

    So today's may lie anywhere between it and the time that the recorded rules gave.
    """
    notes = (step.intent for step in recorded.state.steps.values())
    rule = next((note.debounce for note in notes if isinstance(note, InputsGrouped)), None)
    if rule is None or not recorded.waited or _messages(recorded) != _messages(today):
        return False
    earliest, latest = sorted((rule, recorded.waited))
    return not earliest - LEEWAY <= today.waited <= latest + LEEWAY


def _posted(exchange: ModelExchange | None) -> str:
    if exchange is None:
        return ""
    # The key is a checksum of the system prompt as it was before an export redacted it.
    text = _CACHE_KEY.sub('""', exchange.text) if MARKER in exchange.text else exchange.text
    return f"POST {exchange.path}\n{readable_json(text)}"


def _noted(recorded: Side, today: Side) -> Iterator[_Pair]:
    """What a step gave the shell or the chat is in no event, and changes no recorded result."""
    then = recorded.commands | recorded.uploads
    for step, given in (today.commands | today.uploads).items():
        if (earlier := then.get(step, given)) != given:
            old, new = (readable_json(json.dumps(each)) for each in (earlier, given))
            yield "tool", step, old, new


def _lasting(side: Side) -> str:
    """Lists what a run changed for later ones, since its reply may say so though it did not."""
    return "\n".join(
        f"{event.topic} {event.model_dump_json(exclude=_LASTING[type(event)])}"
        for event in (entry.event for entry in side.entries)
        if type(event) in _LASTING
    )


def _written(side: Side) -> str:
    changes = (entry.event for entry in side.entries if isinstance(entry.event, FileChanged))
    return "\n".join(f"Wrote {c.path.rpartition('/')[2]}, SHA-256 {c.digest}" for c in changes)


def _replies(recorded: Sequence[Delivered], today: Sequence[Delivered]) -> tuple[str, str]:
    """A part that a fault of the chat's had reworded says nothing of the program."""
    skipped = {number for number, part in enumerate(recorded) if part.reworded}
    old, new = (
        "\n".join(
            f"[message {number + 1}]\n{edge_text(part)}"
            for number, part in enumerate(parts)
            if number not in skipped
        )
        for parts in (recorded, today)
    )
    return old, new


def _lines(old: object, new: object) -> tuple[str, ...]:
    if isinstance(old, Event | None) and isinstance(new, Event | None):
        return tuple(diff(old, new))
    before, after = (str(text).split("\n") if text else [] for text in (old, new))
    return tuple(unified_diff(before, after, n=CONTEXT, lineterm=""))[2:]
