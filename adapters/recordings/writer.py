"""Writes a recording. Content has a line of its own, once, before the first line that needs it."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from pydantic_core import from_json, to_json

from tamago.adapters.store.content_store import BYTES, LINK, TEXT, ContentWriter
from tamago.adapters.store.edge_store import fields_of
from tamago.application.history.record import RecordedRuns
from tamago.domain.engine.events import Entry
from tamago.domain.history.edges import Edge, Splice

FORMAT, VERSION = "tamago-recording", 2

JsonLine = dict[str, object]


def record_lines(record: RecordedRuns) -> Iterator[bytes]:
    """Writes runs with their past and their edges."""
    events, past = _Events(), record.past
    header: JsonLine = {"format": FORMAT, "version": VERSION}
    header |= {"past": "whole" if past.whole else "partial"} if past else {}
    earlier = (
        line
        for e in (past.entries if past else ())
        for line in events.lines(e, earlier=e.stream, channel=e.channel, version=e.version)
    )
    return _sealed(chain([header], _runs(events, record.runs), earlier, _edges(record.edges)))


def canonical(data: object) -> bytes:
    """Gives the bytes to checksum, so that an editor's spacing and key order do not matter."""
    return json.dumps(data, sort_keys=True, separators=(",", ":")).encode()


def _sealed(lines: Iterable[JsonLine]) -> Iterator[bytes]:
    checksum = hashlib.sha256()
    for data in lines:
        checksum.update(canonical(data))
        yield to_json(data) + b"\n"
    yield to_json({"sha256": checksum.hexdigest()}) + b"\n"


class _Events:
    def __init__(self) -> None:
        self._writer, self._written = ContentWriter(), set[str]()

    def lines(self, entry: Entry, **place: object) -> Iterator[JsonLine]:
        fields = self._writer.fields("", entry.event)
        for digest, body in self._writer.new.items():
            if digest not in self._written:
                self._written.add(digest)
                yield {"content": digest, **_content(body[:1], body[1:])}
        self._writer.saved()
        yield {
            **place,
            "event": entry.event.topic,
            "step": entry.address,
            "at": entry.at.isoformat(timespec="milliseconds"),
            "fields": fields,
        }


def _runs(events: _Events, runs: Iterable[Sequence[Entry]]) -> Iterator[JsonLine]:
    for entries in runs:
        yield {"run": entries[0].stream, "channel": entries[0].channel}
        for entry in entries:
            yield from events.lines(entry)


def _edges(edges: Iterable[Edge]) -> Iterator[JsonLine]:
    """Writes each edge, with its body as the difference from the last one of its series."""
    latest: dict[str, tuple[str, ...]] = {}
    for edge in edges:
        splice = Splice.between(latest.get(edge.series, ()), edge.body)
        latest[edge.series] = edge.body if edge.series else ()
        yield {"edge": fields_of(edge), "body": [splice.head, list(splice.middle), splice.tail]}


def _content(kind: bytes, body: bytes) -> dict[str, object]:
    if kind == TEXT:
        return {"text": body.decode()}
    if kind == BYTES:
        return {"base64": b64encode(body).decode()}
    if kind == LINK:
        return dict(zip(("after", "item"), from_json(body), strict=True))
    return {"value": from_json(body)}
