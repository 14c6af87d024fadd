"""Many runs and processes at one database: shared commits, locks and trailing projections."""

import asyncio
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tamago.domain.chat.events import SendAbandoned
from tamago.domain.errors import StoreError
from tamago.domain.memory.records import ConversationStarted
from tamago.projections.database import LAG
from tamago.testing import Scenario


def outside(scenario, query):
    with closing(sqlite3.connect(scenario.app.log.path)) as connection:
        return connection.execute(query).fetchone()[0]


def statements(scenario):
    heard = []
    scenario.app.log.file.connection.set_trace_callback(heard.append)
    return heard


async def test_chats_that_record_together_share_commits(scenario):
    store, heard = scenario.app.store, statements(scenario)

    saved = await asyncio.gather(
        *(store.publish(f"c{n}", ConversationStarted()) for n in range(40))
    )

    assert all(saved)
    assert outside(scenario, "SELECT count(*) FROM stored_events") == 40
    assert heard.count("COMMIT") < 20


async def test_one_refused_write_does_not_spoil_those_beside_it(scenario):
    store, streams = scenario.app.store, ["a", "b", "c", "b", "a", "d"]

    saved = await asyncio.gather(
        *(store.publish(f"c{n}", ConversationStarted(), stream=s) for n, s in enumerate(streams))
    )

    assert saved == [True, True, True, False, False, True]
    assert outside(scenario, "SELECT count(*) FROM stored_events") == 4


async def test_an_event_that_cannot_be_stored_fails_only_its_own_write(scenario):
    store, sound = scenario.app.store, SendAbandoned(item="a", reason="")
    events = [sound, sound.but(reason="\ud800"), sound]

    writes = (store.publish(f"c{n}", event) for n, event in enumerate(events))
    first, spoilt, last = await asyncio.gather(*writes, return_exceptions=True)

    assert isinstance(spoilt, ValueError)
    assert (first, last, await store.publish("later", sound)) == (True, True, True)


@pytest.mark.parametrize("streams", ["abcde", "abacde"])
async def test_a_write_whose_caller_is_cancelled_is_still_made(tmp_path, streams):
    async with Scenario(tmp_path, real_store=True) as scenario:
        publish = scenario.app.store.publish
        writes = (publish(f"c{n}", ConversationStarted(), stream=s) for n, s in enumerate(streams))
        tasks = [asyncio.create_task(write) for write in writes]
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
    assert outside(scenario, "SELECT count(*) FROM stored_events") == 5


def test_an_agent_can_be_closed_as_the_interpreter_exits(tmp_path):
    program = "import atexit, tamago; atexit.register(tamago.Agent().close)"
    env = os.environ | {"TAMAGO_CONFIG_BASE": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, check=True)
    assert done.stderr == b""


async def test_a_transaction_that_was_undone_meanwhile_is_not_confirmed(scenario):
    file = scenario.app.log.file
    with pytest.raises(StoreError, match="ended"), file, file.transaction(durable=True):
        file.connection.rollback()


async def test_every_event_is_written_at_full_durability(scenario):
    heard, level, levels = statements(scenario), "FULL", set()
    for text in (",bash pwd", ",new", ",bash pwd"):
        await scenario.when(text)
    scenario.app.database.rebuild()
    await scenario.when(",bash pwd")

    for statement in heard:
        if statement.startswith("PRAGMA synchronous"):
            level = statement.split()[-1]
        elif statement.startswith(("INSERT INTO stored_events", "INSERT INTO contents")):
            levels.add(level)
    assert levels == {"FULL"}
    assert "PRAGMA synchronous = NORMAL" in heard


async def test_the_event_loop_goes_on_while_another_process_holds_the_lock(scenario):
    await scenario.when(",bash pwd")
    with closing(sqlite3.connect(scenario.app.log.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        writing = asyncio.create_task(scenario.app.store.publish("cli", ConversationStarted()))
        await asyncio.sleep(0.01)
        assert not writing.done()
    assert await writing


async def test_memory_records_never_trail_a_turn_and_the_rest_only_a_little(scenario):
    trail = "SELECT (SELECT max(rowid) FROM stored_events) - min(position) FROM projections"
    for number in range(1, 40):
        await scenario.when(",bash pwd")
        assert outside(scenario, "SELECT count(*) FROM memory_records") == number
        assert outside(scenario, trail) <= LAG
    assert len(scenario.app.runs.latest()) == 39


async def test_a_reader_sees_what_another_process_recorded_or_rebuilt(tmp_path):
    async with (
        Scenario(tmp_path, real_store=True) as one,
        Scenario(tmp_path, real_store=True) as other,
    ):
        other.clock.advance(seconds=1)
        await one.when(",bash pwd")
        await other.when(",model ollama:small")
        assert "ollama:small" in (await one.when(",model")).output
        other.app.database.rebuild()
        await one.when(",model default")
        assert "ollama:small" not in (await one.when(",model")).output
        assert len(one.app.runs.latest()) == len(other.app.runs.latest()) == 5
