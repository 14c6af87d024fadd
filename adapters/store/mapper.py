"""Maps stored topics to event classes, upcasting old ones, and entries to stored rows."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from eventsourcing.persistence import StoredEvent
from pydantic_core import to_json

from tamago.adapters.store.content_store import ContentWriter
from tamago.adapters.store.packing import SEALED, pack, seal
from tamago.domain.catalog import EVENTS, RENAMED, UPCASTERS, Upcaster
from tamago.domain.engine.events import Entry, Event, milliseconds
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
        """Gives the topics, old ones too, that are read as these classes or their subclasses."""
        wanted = set(kinds)
        known = (*self.classes, *self._upcasters)
        return {topic for topic in known if not wanted.isdisjoint(self.kind(topic).__mro__)}

    def require(self, topic: str) -> None:
        if topic not in self.classes and topic not in self._upcasters:
            raise StoreError(
                f"The log holds {topic}, written by a newer Tamago. Upgrade to read it."
            )

    def kind(self, topic: str) -> type[Event]:
        """Gives the class that a topic, old or current, is read as."""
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


def to_stored(entry: Entry, topics: Topics, content_writer: ContentWriter) -> StoredEvent:
    """Gives an entry's row. Its content is left in the writer's `new`."""
    topic = entry.event.topic
    assert topics.classes.get(topic) is type(entry.event), f"{topic} is not in the catalog"
    return row_of(entry, content_writer.fields(entry.channel, entry.event))


def row_of(entry: Entry, fields: Mapping[str, object]) -> StoredEvent:
    """Makes a row, whose state is `[channel, milliseconds, address, fields]`, sealed."""
    columns = entry.stream, entry.version, entry.event.topic
    state = to_json([entry.channel, milliseconds(entry.at), entry.address, fields])
    return StoredEvent(*columns, seal(*columns, pack(state), SEALED))
