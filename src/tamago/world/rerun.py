"""Rerun: today's whole program in a world that is rebuilt from a record."""

import gc
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast
from zoneinfo import ZoneInfo

from tamago.adapters.store.scratch_log import ScratchLog
from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.application.edges import EdgesInMemory
from tamago.application.engine.run import Performer, Run
from tamago.application.history.record import RecordedRuns, edges_around
from tamago.application.history.recorded_steps import RecordedSteps
from tamago.application.history.replay import Swaps
from tamago.application.ports import Duplicate, Shell
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.chat.events import UpdateIgnored
from tamago.domain.chat.summarizing import SummaryMade, SummaryStarted
from tamago.domain.engine.events import Effect, Entry, Event, Forgotten, RunForked
from tamago.domain.engine.run_state import RunState
from tamago.domain.errors import Failed, TamagoError
from tamago.domain.history.damage import damage_in
from tamago.domain.history.differences import Difference, Side, differences
from tamago.domain.history.edges import Delivered, FileRead, LookedUp
from tamago.domain.history.past import recalled_in
from tamago.domain.history.quotes import sources_of
from tamago.domain.memory.facts import FactKept
from tamago.domain.memory.records import Recall, Recalled, RecordImported, TurnRemembered
from tamago.projections.memory import scratch
from tamago.world.answers import Answers
from tamago.world.commands import Commands
from tamago.world.cues import Cue, Cues, bot_in
from tamago.world.outputs import Nothing, RecordedShell
from tamago.world.recalls import zone_of
from tamago.world.script import Script
from tamago.world.services import NOBODY, Services
from tamago.world.verdicts import Verdicts
from tamago.world.world import BOT, World

MEMORY_KINDS: tuple[type[Event], ...] = (*scratch.KINDS, TranscriptKept)

LONGEST_PADDING = 5000

GAPS = {
    "updates": "no raw update: it starts at the inbox",
    "memory": "no past: the window is as recorded",
    "search": "only part of the past: recalled records and facts are as recorded",
    "meaning": "no embeddings: a search by meaning is as recorded",
    "wire": "no raw response: the model's answer is as recorded",
    "files": "no copy of a file: what was made of it is as recorded",
    "lookups": "no lookups: a verdict, or what a tool found outside, is as recorded",
    "secrets": "a redacted secret: what a guard, a tool or a command made of it is as recorded",
    "delivery": "no delivered parts to compare the replies with",
}

_NEIGHBOUR = TurnRemembered(input="(a turn of another chat)", output="(its reply)")
"""A real log holds other chats, which no recording may. This one stands for them."""


@dataclass(frozen=True)
class Outcome:
    """What became of one run. A side that is None has no such run; `skipped` says why not."""

    recorded: Side | None = field(repr=False)
    today: Side | None = field(repr=False)
    differences: Sequence[Difference] = ()
    gaps: Sequence[str] = ()
    """Where the record made it start further in."""
    skipped: str = ""
    written: dict[str, bytes] = field(default_factory=dict)

    @property
    def first(self) -> Entry:
        side = self.recorded or self.today
        assert side
        return side.entries[0]

    @property
    def is_summary(self) -> bool:
        """Whether it only kept the summary of a conversation, of which nobody is told."""
        return isinstance(self.first.event, SummaryStarted)


async def rerun(
    record: RecordedRuns, swaps: Swaps | None = None
) -> tuple[list[Outcome], RecordedRuns]:
    """Gives an outcome for each run, and the record that today's program would have made."""
    with TemporaryDirectory(prefix="tamago-rerun-") as folder, _collecting_seldom():
        try:
            async with _world(record, Path(folder)) as world:
                return await _Rerun(world, record, swaps or {}).outcomes()
        except (Duplicate, OverflowError) as error:
            raise TamagoError(f"The record is not one that a run leaves: {error!r}.") from None


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Spares the garbage collector its walks over both records, of which nothing is garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _world(record: RecordedRuns, folder: Path) -> World:
    placed = (e for e in record.edges if isinstance(e, FileRead | LookedUp) and e.config)
    folders = next(placed, LookedUp())
    zone = ZoneInfo("UTC")
    for recalled in recalled_in(record.runs)[-1:]:
        with suppress(KeyError, ValueError, OSError):
            zone = ZoneInfo(zone_of(recalled))
    chats = any(run[0].channel.startswith("telegram/") for run in record.runs)
    nothing: Any = Nothing()
    return World(
        folder,
        provider=nothing,
        shell=cast(Shell, RecordedShell()),
        bot=(bot_in(record) or BOT) if chats else None,
        disk=ScratchDisk(folder / "disk", Path("/", folders.config), Path("/", folders.home)),
        open_log=ScratchLog,
        timezone=zone,
        edge_days=0,
        telegram_allow_users=(NOBODY,),  # A bot without an owner would ask to be paired.
    )


class _Rerun:
    def __init__(self, world: World, record: RecordedRuns, swaps: Swaps) -> None:
        self._world, self._record, self._edges = world, record, world.app.chats.edges
        self._skipped = {run[0].stream: why for run in record.runs if (why := _obstacle(run))}
        taken = {run[0].stream: run for run in record.runs if run[0].stream not in self._skipped}
        self._today: dict[str, tuple[Run, Script]] = {}
        self._versions = Counter[str]()
        left = [entry for run in record.runs if run[0].stream in self._skipped for entry in run]
        past = [*(record.past.entries if record.past else ()), *left]
        assert world.app.disk
        verdicts, known = Verdicts(taken, past, world.app.disk), world.app.commands.table
        self._services = services = Services(world, {run[0].channel for run in taken.values()})
        self._answers = Answers(world, services, swaps, verdicts, Commands(taken, known))
        self._cues = Cues(world, services, record)
        # What was stored with a message comes with its cue.
        cued = {key for run in taken.values() for key in sources_of(run)}
        self._past = [e for e in past if isinstance(e.event, MEMORY_KINDS) and e.stream not in cued]
        self._erasures = [e.at for e in past if isinstance(e.event, Forgotten) and e.version == 1]
        every = chain(past, *record.runs)
        self._summaries = [entry.at for entry in every if isinstance(entry.event, SummaryMade)]
        whole = record.past and record.past.whole and not self._erasures
        self._memories = _ids([*self._past, *(run[0] for run in record.runs)]) if whole else None
        self._has_results = not any(getattr(entry.event, "actions", ()) for entry in self._past)
        world.app.online = False
        world.app.database.lag = math.inf  # A projection that nothing reads is never worked out.
        world.app.runner.announcers.clear()  # No command begins, and no run is resumed.
        world.app.chats.people.on_cut_off.clear()  # No job is running that could be ended.
        self._edges.store, world.rule = EdgesInMemory(), self._step

    async def outcomes(self) -> tuple[list[Outcome], RecordedRuns]:
        await self._play()
        by_recorded: dict[str, list[Outcome]] = {}
        for id_, (run, script) in self._today.items():
            outcome = self._outcome(run, script)
            by_recorded.setdefault(self._cues.recorded[id_][0].stream, []).append(outcome)
        outcomes = [
            outcome
            for entries in self._record.runs
            for outcome in by_recorded.get(entries[0].stream) or [self._absent(entries)]
        ]
        sides = [each.recorded if each.skipped else each.today for each in outcomes]
        runs = [side.entries for side in sides if side]
        return outcomes, RecordedRuns(runs, edges_around(self._edges, runs), self._record.past)

    async def _play(self) -> None:
        clock, runs = self._world.clock, self._record.runs
        cues = [c for run in runs if run[0].stream not in self._skipped for c in self._cues.of(run)]
        if not cues:
            return
        clock.time = start = min(at for at, _ in cues)
        neighbour = Entry("neighbour", 1, "elsewhere", start, "", _NEIGHBOUR)
        early = [entry for entry in self._past if entry.at <= start]
        late = [entry for entry in self._past if entry.at > start]
        await self._remember([*early, neighbour])
        times = accumulate((entry.at for entry in late), max)
        pasts: list[Cue] = [
            (at, partial(self._remember, [e])) for at, e in zip(times, late, strict=True)
        ]
        for at, cue in sorted([*pasts, *cues], key=lambda each: each[0]):
            if at > clock.time:
                await clock.run_until(at)
            await cue()
        last = max(run[-1].at for run in runs)
        await self._world.finish((last - clock.time).total_seconds() + 3600)

    async def _remember(self, entries: Sequence[Entry]) -> None:
        """Appends entries of the past. The log takes a gap in a stream for damage."""
        placed = []
        for entry in entries:
            # A fact is named by its version, so it alone must keep that.
            keeps = isinstance(entry.event, FactKept) and entry.version < LONGEST_PADDING
            gap = entry.version - self._versions[entry.stream] - 1 if keeps else 0
            for event in (*[UpdateIgnored()] * gap, entry.event):
                self._versions[entry.stream] += 1
                placed.append(replace(entry, version=self._versions[entry.stream], event=event))
        self._world.app.log.append(placed)

    async def _step(
        self, performer: Performer[Any], effect: Effect[Event], run: Run, address: str
    ) -> Event:
        if run.id not in self._today:
            if run.id not in self._cues.recorded:
                raise Failed("The record holds no such run.")
            self._today[run.id] = run, self._script(self._cues.recorded[run.id])
        return await self._answers.step(self._today[run.id][1], performer, effect, run, address)

    def _script(self, entries: Sequence[Entry]) -> Script:
        edges = self._record.edges_of(entries[0].stream)
        if not self._services.of(entries[0].channel):
            # The terminal is not rerun, so what it was sent has nothing to be compared with.
            edges = [edge for edge in edges if not isinstance(edge, Delivered)]
        side, start = Side(entries, edges), entries[0].at
        # A window's extent goes by how many turns came before, which an erasure has changed.
        erased = any(timedelta() <= start - at <= timedelta(days=1) for at in self._erasures)
        forked = any(isinstance(entry.event, RunForked) for entry in entries)
        recent = side.state.started and side.state.started.version >= 2
        has_window = bool(self._record.past and recent and not (erased or forked))
        has_updates = bool(self._cues.arrivals(entries))
        memories = self._memories if has_window else None
        steps = RecordedSteps(entries)
        script = Script(side, forked, has_updates, has_window, self._has_results, memories, steps)
        if reading := [e.at for e in entries if isinstance(e.event, Recall | Recalled)]:
            script.met_summary = any(reading[0] <= at <= reading[-1] for at in self._summaries)
        started = self._cues.through_front(entries)
        if started and not (has_updates or all(message.job for message in started.inputs)):
            script.gaps.add("updates")
        return script

    def _outcome(self, run: Run, script: Script) -> Outcome:
        recorded, today = script.side, Side(run.entries, self._edges.of([run.id]))
        if today.delivered and not recorded.delivered:
            script.gaps.add("delivery")
        gaps = [text for name, text in GAPS.items() if name in script.gaps]
        if run.id == recorded.entries[0].stream:
            service = self._services.of(run.channel)
            debounces = not service or service.gateway.front.limits.gathers
            found = differences(recorded, today, debounces=debounces)
            return Outcome(recorded, today, found, gaps, "", script.written)
        line = f"+This is a turn of its own today. It was part of {recorded.entries[0].stream}."
        return Outcome(
            None, today, [Difference("messages", "start", (line,))], gaps, "", script.written
        )

    def _absent(self, entries: Sequence[Entry]) -> Outcome:
        recorded = Side(entries, self._record.edges_of(entries[0].stream))
        if why := self._skipped.get(entries[0].stream):
            return Outcome(recorded, None, skipped=why)
        line = "-Its messages start no turn today: they join another, or are not heard."
        return Outcome(recorded, None, [Difference("messages", "start", (line,))])


def _obstacle(entries: Sequence[Entry]) -> str:
    state = RunState.of(entries)
    if damage_in(entries):
        return "damaged"
    if state.forgotten or state.started is None:
        return "forgotten"
    if state.ended is None or state.ended.abandoned:
        return "unfinished"
    return "" if any(step.result for step in state.steps.values()) else "it took no step"


def _ids(entries: Iterable[Entry]) -> set[str]:
    return {e.event.record.id if isinstance(e.event, RecordImported) else e.stream for e in entries}
