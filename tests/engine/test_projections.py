import asyncio
import gc
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import MetaData

from tamago.bootstrap import open_app
from tamago.domain.agent.model import ModelError
from tamago.domain.engine.events import RunEnded
from tamago.domain.errors import StoreError
from tamago.domain.memory.records import ConversationStarted
from tamago.projections.projection import Projection
from tamago.projections.runs import RUNS
from tamago.settings import Settings
from tamago.testing import Scenario, calls
from tests.support.audiences import Person

TURNS = {
    "hello there": ["Hi."],
    "list the files": [calls("bash", command="ls"), "None."],
    "write a note": [calls("write_file", path="note", content="text"), "Written."],
    "refused": [ModelError("rejected", "No.")],
    ",bash pwd": [],
    ",new": [],
    ",undo": [],
    ",remember tea at five": [],
    ",model ollama:small": [],
}


def rows(scenario):
    scenario.app.database.catch_up()
    tables = [name for each in scenario.app.database.projections for name in each.tables.tables]
    with closing(sqlite3.connect(scenario.app.log.path)) as connection:
        return {t: sorted(connection.execute(f'SELECT * FROM "{t}"'), key=repr) for t in tables}


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(list(TURNS)), st.sampled_from("ab"), st.integers(0, 90))))
def test_rebuilt_projections_equal_live_ones(turns):
    async def live_and_rebuilt(folder):
        async with Scenario(folder, approval="ask") as scenario:
            scenario.model.otherwise = "Hm."
            for text, channel, minutes in turns:
                scenario.clock.advance(minutes=minutes)
                scenario.model.will(*TURNS[text])
                await scenario.when(text, channel=channel, audience=Person("conversation"))
            live = rows(scenario)
            scenario.app.database.rebuild()
            return live, rows(scenario)

    with tempfile.TemporaryDirectory() as folder:
        live, rebuilt = asyncio.run(live_and_rebuilt(Path(folder)))
    assert live == rebuilt
    assert len(live["runs"]) == len(turns)


async def test_a_dropped_or_outdated_projection_rebuilds_itself(tmp_path, scenario):
    await scenario.when(",bash pwd")
    before = rows(scenario)
    with closing(sqlite3.connect(scenario.app.log.path)) as connection:
        connection.executescript("DROP TABLE memory_records; UPDATE runs SET title = 'old'")
    async with Scenario(tmp_path) as later:
        projections = later.app.database.projections
        projections[projections.index(RUNS)] = replace(RUNS, version=RUNS.version + 1)
        assert rows(later) == before


async def test_a_fault_in_a_projection_does_not_stop_the_recording(tmp_path):
    async with Scenario(tmp_path) as scenario:
        broken = Projection("broken", 1, MetaData(), (RunEnded,), lambda *_: 1 / 0)
        scenario.app.database.projections.append(broken)
        scenario.model.will("Hello.")
        assert [await scenario.when("hi")] == scenario.then(RunEnded) == [RunEnded(output="Hello.")]


async def test_what_a_failed_first_read_left_behind_undoes_no_later_write(tmp_path):
    async with open_app(Settings.load(config_base=tmp_path, lock_timeout=0.01)) as app:
        with closing(sqlite3.connect(app.log.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(StoreError, match="locked"):
                app.runs.latest()
        app.log.file.connection.set_trace_callback(lambda sql: "erasures" in sql and gc.collect())

        assert await app.store.publish("cli", ConversationStarted())

        assert app.log.head() == 1


async def test_an_interrupted_read_leaves_the_database_open(scenario):
    class Interrupting:
        def __conform__(self, protocol):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), scenario.app.database.reading() as connection:
        connection.exec_driver_sql("SELECT ?", (Interrupting(),))

    await scenario.when(",bash pwd")
    assert len(scenario.app.runs.latest()) == 1
