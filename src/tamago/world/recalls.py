"""Decides how much of a turn's memory a rerun works out anew, and how much the record gives."""

from tamago.adapters.virtual_clock import VirtualClock
from tamago.application.history.recorded_steps import RecordedStep
from tamago.domain.engine.events import Event
from tamago.domain.history.past import LEFT_OUT
from tamago.domain.history.sharing import shows_memory
from tamago.domain.memory.records import Recall, Recalled
from tamago.domain.redaction import MARKER
from tamago.world.script import INSTANT, Perform, Script

OF_THE_WINDOW = ("parents", "window", "window_tokens", "summary", "left_out", "summary_due")
"""The fields of `Recalled` that a part of the past is enough for."""


async def recall(
    script: Script, step: RecordedStep | None, effect: Recall, perform: Perform, clock: VirtualClock
) -> Event | None:
    """Gives what today's code recalls, as far as the past allows. None leaves it to the record."""
    if step is None or not isinstance(recorded := step.result, Recalled):
        return await perform()
    if not script.has_window:
        script.gaps.add("memory")
        return None
    # A recording leaves out the memory of a run that asked no model.
    if script.met_summary or not shows_memory(script.side.entries):
        return None
    if not isinstance(today := await perform(), Recalled):
        return today
    result = recorded.but(**{name: getattr(today, name) for name in OF_THE_WINDOW})
    if today.window_tokens != recorded.window_tokens and MARKER in repr(recorded.window):
        # They were counted before an export redacted the turns.
        result = result.but(window_tokens=recorded.window_tokens)
    window = tuple(memory for memory in today.window if memory.input != LEFT_OUT)
    if window != today.window and recorded.window_tokens > effect.room // 4:
        # A turn that did not fit is in no request, and so its words are in no recording.
        result = recorded.but(window=window, parents=today.parents)
    if abs(clock.time - step.ended) <= INSTANT and zone_of(today) == zone_of(recorded):
        result = result.but(now=today.now)
    shown = {memory.id for memory in (*recorded.related, *recorded.facts)}
    if MARKER in effect.query:
        script.gaps.add("secrets")
        return result
    if script.memories is not None and shown.issubset(script.memories):
        return result.but(related=today.related, facts=today.facts)
    script.gaps.add("search")
    return result


def zone_of(recalled: Recalled) -> str:
    return recalled.now.rpartition(" ")[2]
