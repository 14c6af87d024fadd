"""`fork` and `runs retry`: running a recorded run again, here and now."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar, cast

from tamago.app import App
from tamago.application.audience import Audience
from tamago.application.forks import FORKS, past_of
from tamago.application.run import Origin
from tamago.application.runner import Running
from tamago.current import current_swaps
from tamago.domain.catalog import WORKFLOWS
from tamago.domain.channels import LONGEST_CHANNEL
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.events import Effect, Entry, Event, RunForked, RunStarted, StepInterrupted
from tamago.domain.messages import ModelChoice
from tamago.domain.model import AskModel
from tamago.domain.patterns.project import ProjectRead
from tamago.domain.record import Record
from tamago.domain.setup import SetupRead
from tamago.domain.timetravel.steps import find_step, steps_of
from tamago.domain.values import Value

T = TypeVar("T")

Start = Callable[[Audience], Running]


async def fork(
    app: App,
    entries: Sequence[Entry],
    at: str,
    *,
    model: str | None = None,
    current: bool = False,
    text: str | None = None,
    yes: bool = False,
) -> Start:
    """A fork from before the skills or agents were read has today's, as with `current`."""
    if Record.of(entries).forgotten:
        raise TamagoError(f"Run {entries[0].stream} cannot be forked: it holds forgotten text.")
    steps, started = steps_of(entries), _restarted(app, entries, yes=yes)
    step = find_step(steps, at)
    current |= not any(
        isinstance(s.result, SetupRead | ProjectRead) for s in steps[: step.number - 1]
    )
    swaps, origin = (
        current_swaps(app, live=True) if current else {},
        Origin(entries[0].channel, started),
    )

    def revise(effect: Effect[Event], result: Event) -> Event:
        if swap := swaps.get(type(effect)):
            result = swap(effect, result, origin)
            if isinstance(result, StepInterrupted):
                raise TamagoError(result.detail)
        return _with_model(result, model) if model else result

    past = await past_of(entries, step, started, revise, app.setups.base)
    if text is not None and text != started.input:
        if not text.strip():
            raise UsageError("The input is empty.")
        usual = past.ahead
        past = await past_of(entries, step, started.but(input=text), revise, app.setups.base)
        if past.ahead == usual and all(isinstance(effect, AskModel) for effect in usual):
            raise UsageError(
                f"No request at {step.address} holds the run's input. Fork at an earlier step."
            )
    marker = RunForked(origin=entries[0].stream, at=step.address)
    channel = (FORKS + origin.channel.removeprefix(FORKS))[:LONGEST_CHANNEL].rstrip("/.")
    return partial(app.runner.fork, past.entries, marker, channel)


async def retry(app: App, entries: Sequence[Entry], *, yes: bool = False) -> Start:
    """A run that answered a remote chat is forked, or the chat would remember what it never saw."""
    started, channel = _restarted(app, entries, yes=yes), entries[0].channel
    recorded = Record.of(entries).started
    if (recorded and recorded.deliver) or channel.startswith(FORKS):
        agents = any(isinstance(entry.event, ProjectRead) for entry in entries)
        model = None if agents else app.setups.for_chat(Origin(channel, started)).model.name
        return await fork(app, entries, "1", model=model, current=True, yes=yes)
    return partial(app.runner.start, started, channel)


def _restarted(app: App, entries: Sequence[Entry], *, yes: bool) -> RunStarted:
    started = Record.of(entries).started
    if started is None:
        raise TamagoError(f"Run {entries[0].stream} was forgotten.")
    if started.functions:
        names = ", ".join(started.functions)
        raise TamagoError(f"Only the program that started this run has its tools: {names}.")
    version = WORKFLOWS[type(started)].version
    return app.here(started.but(deliver=False, version=version), yes=yes)


def _with_model(item: T, name: str) -> T:
    """With that model in the place of every other. A role's key and URL were for the old one."""
    if isinstance(item, ModelChoice):
        choice = ModelChoice(name=name, temperature=item.temperature, max_tokens=item.max_tokens)
        return cast(T, choice)
    if isinstance(item, Value):
        return item.but(**{key: _with_model(field, name) for key, field in vars(item).items()})
    if isinstance(item, tuple):
        return cast(T, tuple(_with_model(each, name) for each in item))
    return item
