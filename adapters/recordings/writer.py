"""Writes a recording. Content has a line of its own, once, before the first line that needs it."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence

from pydantic_core import from_json, to_json

from tamago.adapters.store.content_store import BYTES, LINK, TEXT, ContentWriter
from tamago.domain.engine.events import Entry

FORMAT, VERSION = "tamago-recording", 1


def recording_lines(runs: Iterable[Sequence[Entry]]) -> Iterator[bytes]:
    checksum = hashlib.sha256()
    for data in _objects(runs):
        checksum.update(canonical(data))
        yield to_json(data) + b"\n"
    yield to_json({"sha256": checksum.hexdigest()}) + b"\n"


def canonical(data: object) -> bytes:
    """What the checksum is taken over, so that an editor's spacing and key order do not matter."""
    return json.dumps(data, sort_keys=True, separators=(",", ":")).encode()


def _objects(runs: Iterable[Sequence[Entry]]) -> Iterator[dict[str, object]]:
    yield {"format": FORMAT, "version": VERSION}
    content_writer, written = ContentWriter(), set[str]()
    for entries in runs:
        yield {"run": entries[0].stream, "channel": entries[0].channel}
        for entry in entries:
            fields = content_writer.fields("", entry.event)
            for digest, body in content_writer.new.items():
                if digest not in written:
                    written.add(digest)
                    yield {"content": digest, **_content(body[:1], body[1:])}
            content_writer.saved()
            yield {
                "event": entry.event.topic,
                "step": entry.address,
                "at": entry.at.isoformat(timespec="milliseconds"),
                "fields": fields,
            }


def _content(kind: bytes, body: bytes) -> dict[str, object]:
    if kind == TEXT:
        return {"text": body.decode()}
    if kind == BYTES:
        return {"base64": b64encode(body).decode()}
    if kind == LINK:
        return dict(zip(("after", "item"), from_json(body), strict=True))
    return {"value": from_json(body)}
