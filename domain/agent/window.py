"""Turns the window of memory records into the messages that a request starts with."""

from functools import lru_cache

from tamago.domain.agent.setup import Setup
from tamago.domain.memory.records import Memory
from tamago.domain.messages import AssistantMessage, Message, UserMessage
from tamago.domain.text import block


def preface(setup: Setup, summary: Memory | None, *, left_out: bool = False) -> tuple[Message, ...]:
    """Gives the messages that stand for the turns before the window."""
    parts = [setup.say("summary", summary=block("summary", summary.output))] if summary else []
    parts += [setup.say("turns-left-out")] if left_out else []
    if not parts:
        return ()
    return UserMessage(text="\n".join(parts)), AssistantMessage(text=setup.say("summary-noted"))


def history(window: tuple[Memory, ...]) -> list[tuple[Message, ...]]:
    """Gives the messages of each turn in the window."""
    return [transcript_of(memory) for memory in window]


def transcript_of(memory: Memory) -> tuple[Message, ...]:
    return memory.transcript or _exchange(memory)


@lru_cache(maxsize=256)
def _exchange(memory: Memory) -> tuple[Message, Message]:
    # Beside the user's text, since a model that finds such lists in its replies imitates them.
    note = block("actions-you-took", "\n".join(memory.actions)) if memory.actions else ""
    return (
        UserMessage(text=memory.input or "(no text)", note=note),
        AssistantMessage(text=memory.output or "(no reply)"),
    )
