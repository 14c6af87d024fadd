"""Memory records from elsewhere: reading JSON Lines, and telling the new from the known."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, tzinfo

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tamago.domain.channels import checked_channel
from tamago.domain.errors import TamagoError, UsageError, faults_in
from tamago.domain.memory.records import MemoryRecord
from tamago.domain.redaction import Redactor

MOST_LINES = 500_000
LONGEST_LINE = 4_000_000

Lines = Mapping[int, MemoryRecord]
"""By line number. A record's id and timestamp are empty where its line gave none."""


class _Line(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    id: str = Field("", max_length=200)
    in_channel: str
    out_channel: str = ""
    parents: tuple[str, ...] = Field((), max_length=100)
    input: str
    output: str
    input_intents: str = ""
    compacted_actions: tuple[str, ...] = ()
    timestamp: datetime | None = None


def read_lines(lines: Iterable[str], zone: tzinfo, redactor: Redactor) -> Lines:
    """Parses the lines of an import. A time without an offset is read in `zone`."""
    records: dict[int, MemoryRecord] = {}
    for number, line in enumerate(lines, 1):
        try:
            if len(records) >= MOST_LINES:
                raise ValueError(f"one file holds at most {MOST_LINES:,} records; split it")
            if line.strip():
                records[number] = _record(line, zone, redactor)
        except ValidationError as error:
            raise _refusal(number, faults_in(error)) from None
        except json.JSONDecodeError as error:
            fault = f"{error.msg} (column {error.colno}). Each line must be one JSON object"
            raise _refusal(number, fault) from None
        except (ValueError, OverflowError, RecursionError, UsageError) as error:
            raise _refusal(number, str(error)) from None
    return records


def unknown(lines: Lines, known: Iterable[MemoryRecord]) -> list[MemoryRecord]:
    """Gives the records not imported before.

    One without an id is known by what it says, and when.
    """
    by_id = {record.id: record for record in known}
    unclaimed = Counter(
        (*_content(record), time) for record in by_id.values() for time in (record.timestamp, "")
    )
    fresh = []
    for number, record in lines.items():
        if not record.id and unclaimed[key := (*_content(record), record.timestamp)]:
            unclaimed[key] -= 1
        elif not record.id or (first := by_id.setdefault(record.id, record)) is record:
            fresh.append(record)
        elif _content(first) != _content(record):
            raise _refusal(number, f"another record already has the id {record.id!r}")
    return fresh


def completed(
    records: Sequence[MemoryRecord], known: Iterable[MemoryRecord], batch: str, now: datetime
) -> Iterator[MemoryRecord]:
    """Gives the records in order of time, each with an id and a timestamp."""
    stamp = _utc(now.replace(microsecond=0))
    ordered = sorted(records, key=lambda record: datetime.fromisoformat(record.timestamp or stamp))
    # A record that comes before its parent cannot be linked when it arrives, so the parent does it.
    early = defaultdict[str, list[str]](list)
    for record in known:
        for parent in record.parents:
            early[parent].append(record.id)
    for number, record in enumerate(ordered):
        id_ = record.id or f"{batch}{number:06}"
        children = tuple(early.get(id_, ()))
        filled = {"id": id_, "timestamp": record.timestamp or stamp, "children": children}
        yield MemoryRecord.model_validate(vars(record) | filled)
        for parent in record.parents:
            early[parent].append(id_)


def _record(line: str, zone: tzinfo, redactor: Redactor) -> MemoryRecord:
    if len(line) > LONGEST_LINE:
        raise ValueError(f"a line has at most {LONGEST_LINE:,} characters")
    fields = json.loads(line)
    if not isinstance(fields, dict):
        raise ValueError("each line must be one JSON object")
    given = _Line.model_validate(
        {
            name: redactor.value(tuple(value) if isinstance(value, list) else value)
            for name, value in fields.items()
            if value is not None and (name, value) != ("timestamp", "")
        }
    )
    channel = checked_channel(given.in_channel.strip())
    time = given.timestamp
    # A number such as 20240131 would be read as seconds into 1970.
    if time and not 1970 < time.year < 3000:
        raise ValueError("timestamp: write a time after 1970 as in 2026-02-28T14:00:00Z")
    stamp = _utc(time.replace(tzinfo=time.tzinfo or zone)) if time else ""
    return MemoryRecord.model_validate(vars(given) | {"in_channel": channel, "timestamp": stamp})


def _content(record: MemoryRecord) -> tuple[str, str, str]:
    return record.in_channel, record.input, record.output


def _utc(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _refusal(number: int, fault: str) -> TamagoError:
    return TamagoError(f"line {number}: {fault.rstrip('.')}. Nothing was imported.")
