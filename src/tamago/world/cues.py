"""Brings each recorded run about again, from as far outside as its record reaches."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import takewhile

from tamago.adapters.fronts.telegram.updates import Identity
from tamago.application.engine.audience import Audience
from tamago.application.engine.runner import NOBODY
from tamago.application.history.record import RecordedRuns
from tamago.application.schedules.timetable import Schedule
from tamago.domain.chat.events import (
    ChatMoved,
    MessageReceived,
    MessagesDropped,
    MessageSent,
    MessagesTaken,
    RoleChanged,
)
from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.chat.people import Role, front_name
from tamago.domain.engine.events import Entry, Event, RunForked, RunStarted
from tamago.domain.history.edges import Arrival
from tamago.domain.history.quotes import sources_of
from tamago.domain.redaction import MARKER
from tamago.domain.schedules.jobs import ScheduleCreated, ScheduledJobStarted, ScheduleMoved, moved
from tamago.domain.tools import ToolSpec
from tamago.wiring.schedules import scheduler
from tamago.world.services import Service, Services, update_number
from tamago.world.world import World

Cue = tuple[datetime, Callable[[], Awaitable[None]]]


@dataclass(frozen=True)
class _Function:
    """Stands for a tool of the program that started a run. The record answers for it."""

    spec: ToolSpec


def bot_in(record: RecordedRuns) -> Identity | None:
    """Gives the bot that the record's first raw update was for."""
    for edge in record.edges:
        with suppress(ValueError):
            if isinstance(edge, Arrival) and edge.address.startswith("telegram/"):
                _, id_, username = edge.bot.split(":")
                return Identity(abs(int(id_)), username, hears_groups=True)
    return None


class Cues:
    """Makes the cues of runs, and gives each run that starts the id and the start of its own."""

    def __init__(self, world: World, services: Services, record: RecordedRuns) -> None:
        self.recorded: dict[str, Sequence[Entry]] = {}
        """By the id of each of today's runs: the recorded run whose messages it answers."""
        self._world, self._app, self._record = world, world.app, record
        self._services = services
        events = (entry.event for run in record.runs for entry in run)
        self._schedules = {each.id: each for each in events if isinstance(each, ScheduleCreated)}
        self._beside: dict[str, list[Event]] = {}
        """By a message's key: what was stored with it, such as the branch that an edit opens."""
        for entry in record.past.entries if record.past else ():
            self._beside.setdefault(entry.stream, []).append(entry.event)
        self._by_message: dict[str, Sequence[Entry]] = {}
        self._starting: Sequence[Entry] = ()
        self._last_start: datetime | None = None
        self._mentioned: set[str] = set()
        world.app.runner.christen = self._christen

    def through_front(self, entries: Sequence[Entry]) -> MessageTurnStarted | None:
        """Gives the run's start, if its messages came through one of the world's fronts."""
        started, service = entries[0].event, self._services.of(entries[0].channel)
        if not (isinstance(started, MessageTurnStarted) and started.deliver and started.inputs):
            return None
        ours = service and started.front == service.gateway.front.name
        return started if ours and sources_of(entries) else None

    def arrivals(self, entries: Sequence[Entry]) -> list[Arrival]:
        """Gives the raw updates of all the run's messages, or none if any is missing."""
        if not (self.through_front(entries) and (service := self._services.of(entries[0].channel))):
            return []
        keys = dict.fromkeys(key for e in entries for key in vars(e.event).get("sources", ()))
        firsts = (edge for key in keys for edge in self._record.edges_of(key)[:1])
        found = [edge for edge in firsts if isinstance(edge, Arrival) and service.reads(edge)]
        # Redaction has moved the offsets of a message's mentions and links.
        found = [arrival for arrival in found if MARKER not in arrival.text]
        found.sort(key=lambda arrival: (arrival.at, update_number(arrival)))
        return found if len(found) == len(keys) else []

    def of(self, entries: Sequence[Entry]) -> Iterator[Cue]:
        first, started = entries[0], self.through_front(entries)
        service = self._services.of(first.channel)
        if not (started and service):
            yield first.at, partial(self._start, entries)
            return
        self._by_message |= dict.fromkeys(sources_of(entries), entries)
        arrivals = self.arrivals(entries)
        for arrival in arrivals:
            at = datetime.fromtimestamp(arrival.at / 1000, UTC)
            yield at, partial(self._push, service, first.channel, started, arrival)
        for message in () if arrivals else started.inputs:
            at = datetime.fromtimestamp(message.received, UTC) if message.received else first.at
            yield min(at, first.at), partial(self._post, service, first.channel, message)

    async def _start(self, entries: Sequence[Entry]) -> None:
        started, channel = entries[0].event, entries[0].channel
        assert isinstance(started, RunStarted)
        if self._last_start == entries[0].at:
            # Only under a frozen clock, where the run before had come to rest first.
            await self._world.settle()
        self._last_start = entries[0].at
        audience: Audience = NOBODY
        if started.deliver and (service := self._services.of(channel)):
            await service.open(channel, None)
            audience = service.gateway.audience()
        functions = [_Function(ToolSpec(name=name, description="")) for name in started.functions]
        self._starting = entries
        run = self._app.runner.start(started, channel, audience, functions).run
        for entry in takewhile(lambda entry: not entry.address, entries[1:]):
            if entry.event.kept and not isinstance(entry.event, MessagesTaken | RunForked):
                run.record(self._as_today(entry.event, entries[0]))

    def _as_today(self, event: Event, first: Entry) -> Event:
        """Has today's scheduler say when a job is next due, if the record has its schedule."""
        started, fires = first.event, scheduler(self._app)
        if not (isinstance(event, ScheduleMoved) and isinstance(started, ScheduledJobStarted)):
            return event
        made = self._schedules.get(event.schedule)
        # A zone without a name is the host's, which the record does not know.
        if not made or str(fires.timetable.timing(made).zone) != made.zone:
            return event
        _, following = fires.job_of(
            Schedule(first.channel, started.source, first.at, made), first.at
        )
        return moved(made.id, following)

    async def _push(
        self, service: Service, channel: str, started: MessageTurnStarted, arrival: Arrival
    ) -> None:
        """Sets up what the reception knew when the update came, and sends it."""
        gateway, first = service.gateway, started.inputs[0]
        await self._admit(arrival.sender, first.role)
        await service.open(channel, first)
        old, new = map(gateway.front.chat_of, (channel, arrival.address))
        if old != new:
            await gateway.sender.move(ChatMoved(old=old, new=new))
        if arrival.replied_run:
            sent = MessageSent(run=arrival.replied_run, id=arrival.replied_id)
            await self._app.store.publish(channel, sent)
        if arrival.corrected_id and not self._app.chats.inbox.message(arrival.corrected_id):
            await self._was_heard(channel, Incoming(key="", id=arrival.corrected_id))
        if first.since_mention is not None and channel not in self._mentioned:
            received, sent_at = first.received - first.since_mention, first.sent
            mention = Incoming(key="", id="mention", group=True, received=received, sent=sent_at)
            await self._was_heard(channel, mention)
        self._mentioned.add(channel)
        await service.push(arrival)

    async def _post(self, service: Service, channel: str, message: Incoming) -> None:
        """Puts a message in the inbox as the reception had stored it."""
        await self._admit(message.sender, message.role)
        await service.open(channel, message)
        events = MessageReceived(message=message), *self._beside.get(message.key, ())
        if await self._app.store.publish(channel, *events, stream=message.key):
            service.gateway.inbox.add(channel, message)

    async def _admit(self, user: str, role: Role) -> None:
        if await self._app.chats.people.role(user) != role and user:
            await self._app.store.publish(front_name(user), RoleChanged(user=user, role=role))

    async def _was_heard(self, channel: str, message: Incoming) -> None:
        """Records a message that some run outside the record has answered."""
        key = self._world.clock.new_id()
        events = MessageReceived(message=message.but(key=key)), MessagesDropped(keys=(key,))
        await self._app.store.publish(channel, *events, stream=key)

    def _christen(self, started: RunStarted) -> tuple[str, RunStarted]:
        entries, self._starting = self._starting, ()
        if not entries and isinstance(started, MessageTurnStarted):
            entries = self._by_message.get(started.inputs[0].key, ())
        id_ = self._world.clock.new_id()
        if not (entries and isinstance(recorded := entries[0].event, RunStarted)):
            return id_, started
        # Where today's rules cut a batch in two, the second run needs an id of its own.
        id_ = id_ if entries[0].stream in self.recorded else entries[0].stream
        self.recorded[id_] = entries
        kept = ("version", "workspace", "approval", "patient", "overtakes")
        return id_, started.but(**{name: getattr(recorded, name) for name in kept})
