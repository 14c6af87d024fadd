import asyncio
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tamago.application.memory.importer import RECORDS_PER_COMMIT
from tamago.domain.engine.events import Entry
from tamago.domain.errors import TamagoError
from tamago.domain.memory.records import (
    ConversationStarted,
    MemoryRecord,
    RecordImported,
    TurnRemembered,
    TurnUndone,
)
from tamago.domain.redaction import MARKER
from tamago.testing import Scenario
from tamago.wiring.memory import import_memory, search_memory
from tests.support.cli import Cli
from tests.support.memories import chatter, found, imported

WHOLE = {
    "id": "AAAB",
    "in_channel": "work/notes",
    "out_channel": "cli",
    "parents": ["AAAA"],
    "children": [],
    "input": "Book the ferry",
    "output": "Booked, for 二人",
    "input_intents": "travel",
    "compacted_actions": ["bash: book"],
    "timestamp": "2026-02-28T14:00:00Z",
}
GOOD = '{"in_channel": "cli", "input": "good", "output": ""}'


def test_a_file_saved_on_windows_is_imported_once_and_found_whole(tmp_path):
    cli, file = Cli(tmp_path), tmp_path / "records.jsonl"
    file.write_bytes(f"\ufeff{json.dumps(WHOLE)}\r\n\r\n{GOOD}".encode())
    assert cli.ok("memory", "import", file) == "2 records imported\n"
    assert cli.ok("memory", "import", file) == "0 records imported, 2 already there\n"
    assert cli.json("memory", "search", "-ferries") == [
        WHOLE | {"excerpt": "Book the ferry", "source": ""}
    ]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_file_in_another_encoding_reads_right(tmp_path, encoding):
    cli, file = Cli(tmp_path), tmp_path / "records.jsonl"
    file.write_text(GOOD.replace("good", "José paid 5 € at the café"), encoding)
    cli.ok("memory", "import", file)
    assert "José paid 5 € at the café" in cli.ok("memory", "search", "paid")


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("{broken", "one JSON object"),
        ("[1]", "one JSON object"),
        pytest.param("[" * 100_000, "recursion", id="nested"),
        ('{"in_channel": "cli", "input": "x"}', "output: Field required"),
        ('{"in_channel": "../x", "input": "", "output": ""}', "not a channel"),
        ('{"in_channel": "c", "input": "", "output": "", "parents": "a"}', "parents"),
        ('{"in_channel": "c", "input": "", "output": "", "timestamp": "1/2/24"}', "timestamp"),
        ('{"in_channel": "c", "input": "", "output": "", "timestamp": 20240131}', "timestamp"),
        ('{"in_channel": "c", "input": "", "output": "", "id": "taken"}', "already has the id"),
    ],
)
async def test_one_wrong_line_is_named_and_nothing_is_imported(scenario, line, fault):
    await imported(scenario, {"id": "taken", "input": "first"})
    with pytest.raises(TamagoError, match=f"line 3: .*{fault}"):
        await import_memory(scenario.app, [GOOD, "", line])
    assert await found(scenario, "good") == []


async def test_records_without_ids_are_known_by_what_they_say_and_when(scenario):
    dated = {"input": "hi", "timestamp": "2020-01-01T00:00:00Z"}
    assert await imported(scenario, "yo", "yo", dated) == (3, 0)
    scenario.clock.advance(days=1)
    later = dated | {"timestamp": "2021-01-01T00:00:00Z"}
    assert await imported(scenario, "yo", "yo", "yo", dated, later) == (2, 3)


async def test_a_child_is_linked_even_if_it_comes_before_its_parent(scenario):
    children = [{"id": id_, "input": "child", "parents": ["p"]} for id_ in "ab"]
    await imported(scenario, children[0], {"id": "p", "input": "parent"}, children[1])
    assert (await search_memory(scenario.app, "parent"))[0].children == ("a", "b")


@pytest.mark.parametrize("scenario_settings", [{"real_store": True}])
async def test_an_interrupted_import_finishes_when_run_again(scenario):
    child, parent = {"input": "child", "parents": ["p"]}, {"id": "p", "input": "parent"}
    records = [child, *chatter(RECORDS_PER_COMMIT), parent]
    importing = asyncio.create_task(imported(scenario, *records))
    while not await scenario.app.store.do(scenario.app.log.head):
        assert not importing.done()
    importing.cancel()
    await asyncio.wait([importing])
    assert await imported(scenario, *records) == (2, RECORDS_PER_COMMIT)
    [child], [parent] = [await search_memory(scenario.app, word) for word in ("child", "parent")]
    assert parent.children == (child.id,)


async def test_text_is_cleaned_and_times_become_utc(tmp_path):
    key = "sk-0123456789abcdef"
    async with Scenario(tmp_path, llm_api_key=key, timezone="Asia/Tokyo") as scenario:
        record = {
            "id": 7,
            "in_channel": " cli ",
            "input": f"key {key} \ud800",
            "timestamp": "2024-01-01 09:00",
        }
        await imported(scenario, record | {"compacted_actions": [key], "parents": None})
        [kept] = await search_memory(scenario.app, "key", "cli")
    assert (kept.input, kept.compacted_actions) == (f"key {MARKER} \ufffd", (MARKER,))
    assert (kept.id, kept.timestamp) == ("7", "2024-01-01T00:00:00Z")


def _event(number, kind, other, word):
    parents = (f"r{other}",)
    time = f"20{20 + other}-01-01T00:00:00Z"
    record = MemoryRecord(
        id=f"r{number}", in_channel="ab"[other % 2], input=word, output="", timestamp=time
    )
    return [
        TurnRemembered(input=word, output="pear", parents=parents),
        TurnRemembered(input=word, output="", hidden=True),
        RecordImported(record=record.but(parents=parents)),
        TurnUndone(record=f"r{other}", retried=word == "fig"),
        ConversationStarted(),
    ][kind]


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 11), st.sampled_from(["fig", "fig plum"])),
        min_size=6,
        max_size=14,
    )
)
def test_memory_is_the_same_after_a_rebuild(steps):
    def state():
        queries = [f"SELECT * FROM {table}" for table in ("memory_records", "channels")]
        queries.append("SELECT rowid FROM memory_index('plum OR pear')")
        with app.database.reading() as connection:
            return [connection.exec_driver_sql(query).all() for query in queries]

    with tempfile.TemporaryDirectory() as folder:
        app = Scenario(Path(folder)).app
        for number, (kind, other, word) in enumerate(steps):
            event = _event(number, kind, other, word)
            app.log.append([Entry(f"r{number}", 1, "ab"[other % 2], app.clock.now(), "", event)])
            app.database.catch_up()
        live = state()
        app.database.rebuild()
        assert state() == live
        app.database.close()
        app.log.close()
