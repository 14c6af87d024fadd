import sqlite3
import stat
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.store.log import SqliteLog
from tamago.adapters.store.mapper import Topics
from tamago.application.ports import Duplicate
from tamago.domain.agent.model import AskModel
from tamago.domain.catalog import EVENTS
from tamago.domain.engine.events import Entry, Event
from tamago.domain.errors import StoreError
from tamago.domain.messages import AssistantMessage, Image, ModelChoice, Request, UserMessage
from tamago.testing import Scenario, calls

NOW = datetime(2030, 1, 1, 0, 0, 0, 123000, tzinfo=UTC)


class Greeted(Event):
    topic = "greeted/1"
    name: str


class GreetedAgain(Event):
    topic = "greeted/2"
    names: tuple[str, ...]


def entry(event, stream="s", channel="c"):
    return Entry(stream, 1, channel, NOW, "", event)


def query(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


texts = st.text(max_size=200) | st.sampled_from(['{"#": "x"}', "same " * 40])
images = st.lists(st.builds(Image, mime=texts, data=st.binary()), max_size=2).map(tuple)
messages = st.lists(
    st.builds(UserMessage, text=texts, images=images) | st.builds(AssistantMessage, text=texts)
).map(tuple)


@given(st.lists(st.tuples(messages, st.sampled_from([None, 0.0, 1.0])), max_size=3))
def test_what_is_stored_is_read_back_by_another_process(requests):
    events, history = [], ()
    for new, temperature in requests:
        model = ModelChoice(name="m", temperature=temperature)
        events.append(AskModel(request=Request(model=model, history=history, messages=new)))
        history += new
    with tempfile.TemporaryDirectory() as folder:
        with closing(SqliteLog(Path(folder, "db"))) as writer:
            for number, event in enumerate(events):
                writer.append([entry(event, str(number))])
        with closing(SqliteLog(Path(folder, "db"))) as reader:
            read = reader.between(0, reader.head(), [Event])
    assert [(each.event, each.at) for each in read] == [(event, NOW) for event in events]


def test_every_event_has_a_versioned_topic_of_its_own():
    assert len({kind.topic for kind in EVENTS}) == len(EVENTS)
    assert all(kind.topic.rpartition("/")[2].isdigit() for kind in EVENTS)


def test_an_old_topic_is_upcast_and_a_newer_one_refused(tmp_path):
    old = SqliteLog(tmp_path / "db", Topics([Greeted], {}))
    upcasters = {"greeted/1": lambda fields: {"names": [fields["name"]]}}
    new = SqliteLog(tmp_path / "db", Topics([GreetedAgain], upcasters))
    with closing(old), closing(new):
        old.append([entry(Greeted(name="world"))])
        assert new.between(0, 1, [GreetedAgain])[0].event == GreetedAgain(names=("world",))
        new.append([entry(GreetedAgain(names=()), "t")])
        with pytest.raises(StoreError, match="greeted/2, written by a newer Tamago"):
            old.between(0, 2, [Greeted])


def test_a_file_from_a_newer_release_or_of_another_kind_is_refused(tmp_path):
    query(tmp_path / "newer", "PRAGMA user_version = 99")
    (tmp_path / "text").write_text("not a database, " * 20)
    with pytest.raises(StoreError, match="newer Tamago"):
        SqliteLog(tmp_path / "newer")
    with pytest.raises(StoreError, match="not a database"):
        SqliteLog(tmp_path / "text")


def test_the_file_is_private_and_takes_no_version_twice(tmp_path):
    with closing(SqliteLog(tmp_path / "db", Topics([Greeted], {}))) as log:
        log.append([entry(Greeted(name="first"))])
        with pytest.raises(Duplicate):
            log.append([entry(Greeted(name="long " * 50))])
        log.append([entry(Greeted(name="long " * 50), "t")])
    assert stat.S_IMODE((tmp_path / "db").stat().st_mode) == 0o600
    assert len(query(tmp_path / "db", "SELECT * FROM contents")) == 1


async def test_no_command_runs_when_its_intent_cannot_be_recorded(scenario):
    path = scenario.app.log.path

    def fill_the_disk(request):
        failure = "SELECT RAISE(FAIL, 'database or disk is full')"
        query(path, f"CREATE TRIGGER full BEFORE INSERT ON stored_events BEGIN {failure}; END")
        return calls("bash", command="deploy")

    scenario.model.will(fill_the_disk, calls("bash", command="deploy"), "Deployed.")
    with pytest.raises(StoreError, match="disk is full"):
        await scenario.when("deploy")
    assert scenario.shell.commands == []
    query(path, "DROP TRIGGER full")
    assert (await scenario.when_resumed()).output == "Deployed."
    assert scenario.shell.commands == ["deploy"]


async def test_no_command_runs_while_the_database_is_locked(tmp_path):
    async with Scenario(tmp_path, lock_timeout=0.05, real_store=True) as scenario:
        await scenario.when(",help")
        with closing(sqlite3.connect(scenario.app.log.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(StoreError, match="locked"):
                await scenario.when(",bash deploy")
    assert scenario.shell.commands == []
