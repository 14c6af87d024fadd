"""Between entries and stored rows, upcasting old topics on the way in."""

import zlib
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from eventsourcing.persistence import StoredEvent
from pydantic_core import from_json, to_json

from tamago.adapters.store.content_store import ContentReader, ContentWriter, Erased
from tamago.adapters.store.packing import pack, unpack
from tamago.domain.catalog import EVENTS, RENAMED, UPCASTERS, Upcaster
from tamago.domain.engine.events import Entry, Event, Forgotten, milliseconds
from tamago.domain.errors import StoreError


class Stub(NamedTuple):
    """An entry without its content. `fields` are as stored, so references are unresolved."""

    position: int
    kind: type[Event]
    milliseconds: int
    address: str
    fields: dict[str, Any]


class Topics:
    """The event class behind each stored topic."""

    def __init__(
        self,
        events: Iterable[type[Event]] = EVENTS,
        upcasters: Mapping[str, Upcaster] = UPCASTERS,
        renamed: Mapping[str, str] = RENAMED,
    ) -> None:
        self.classes = {kind.topic: kind for kind in events}
        self._upcasters = upcasters
        self._renamed = renamed

    def of(self, kinds: Iterable[type[Event]]) -> set[str]:
        """The topics, old ones too, that are read as these classes or their subclasses."""
        wanted = tuple(kinds)
        known = (*self.classes, *self._upcasters)
        return {topic for topic in known if issubclass(self.kind(topic), wanted)}

    def require(self, topic: str) -> None:
        if topic not in self.classes and topic not in self._upcasters:
            raise StoreError(
                f"The log holds {topic}, written by a newer Tamago. Upgrade to read it."
            )

    def kind(self, topic: str) -> type[Event]:
        """The class that a topic, old or current, is read as."""
        while topic not in self.classes:
            self.require(topic)
            topic = self._successor(topic)
        return self.classes[topic]

    def event(self, topic: str, fields: dict[str, object]) -> Event:
        while topic not in self.classes:
            self.require(topic)
            fields = self._upcasters[topic](fields)
            topic = self._successor(topic)
        return self.classes[topic].model_validate(fields)

    def _successor(self, topic: str) -> str:
        name, _, number = topic.rpartition("/")
        return self._renamed.get(topic) or f"{name}/{int(number) + 1}"


class EntryMapper:
    """A row's state is `[channel, milliseconds, address, fields]`."""

    def __init__(
        self, topics: Topics, content_writer: ContentWriter, content_reader: ContentReader
    ) -> None:
        self._topics = topics
        self._content_writer = content_writer
        self._content_reader = content_reader

    def to_stored(self, entry: Entry) -> StoredEvent:
        topic = entry.event.topic
        assert self._topics.classes.get(topic) is type(entry.event), (
            f"{topic} is not in the catalog"
        )
        fields = self._content_writer.fields(entry.channel, entry.event)
        state = [entry.channel, milliseconds(entry.at), entry.address, fields]
        return StoredEvent(entry.stream, entry.version, topic, pack(to_json(state)))

    def to_entry(self, row: Any) -> Entry:
        position, stream, version, topic, state = row
        event: Event
        try:
            channel, stamp, address, fields = from_json(unpack(state))
            try:
                event = self._topics.event(topic, self._content_reader.resolve(fields))
            except Erased:
                event = Forgotten()
        except _DAMAGE as error:
            raise _damaged(row, error) from None
        at = datetime.fromtimestamp(stamp / 1000, UTC)
        return Entry(stream, version, channel, at, address, event, position)

    def to_stub(self, row: Any) -> Stub:
        position, _, _, topic, state = row
        try:
            _, stamp, address, fields = from_json(unpack(state))
        except _DAMAGE as error:
            raise _damaged(row, error) from None
        return Stub(position, self._topics.kind(topic), stamp, address, fields)


_DAMAGE = (ValueError, zlib.error)


def _damaged(row: Any, error: Exception) -> StoreError:
    _, stream, version, topic, _ = row
    return StoreError(f"Event {version} of {stream} ({topic}) is damaged: {error}")
