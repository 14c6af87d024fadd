"""Every later release must open what an earlier one wrote."""

import json
import shutil
from pathlib import Path

import pytest

from tamago.adapters.recordings.reader import Recording
from tamago.domain.catalog import UPCASTERS
from tamago.domain.history.describing import event_text, summary
from tamago.testing import Scenario, replay_file
from tests.fixtures.shapes import shapes
from tests.fixtures.stories import DAMAGED, FORGOTTEN

FORMATS = sorted(Path(__file__).parents[1].glob("fixtures/format-*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
async def old(folder, tmp_path):
    (tmp_path / "config").mkdir()
    shutil.copy(folder / "tamago.db", tmp_path / "config")
    async with Scenario(tmp_path) as scenario:
        yield scenario


def test_there_are_fixtures():
    assert FORMATS


async def test_an_old_database_replays_rebuilds_and_goes_on(old):
    results = [verdict.result for verdict in await old.replayed()]
    runs = old.app.runs.latest()
    erased = sum(run.channel in (FORGOTTEN, DAMAGED) for run in runs)
    assert results.count("forgotten") == erased >= 2
    assert results.count("identical") == len(results) - erased > 15
    old.app.database.rebuild()
    assert old.app.runs.latest() == runs
    old.clock.advance(days=1)
    old.model.will("Again.")
    await old.when("And now?", channel="telegram/chat/1001")
    assert old.model.requests[-1].history[-1].text == "I see."


async def test_every_old_event_can_be_read_and_described(old):
    for entry in old.app.log.at(range(1, old.app.log.head() + 1)):
        assert 0 < len(summary(entry.event)) <= 100
        assert "\n" not in summary(entry.event)
        assert event_text(entry.event)


async def test_an_old_recording_holds_the_same_runs(old, folder):
    for entries in Recording(folder / "recording.jsonl"):
        stored = old.app.log.stream(entries[0].stream)
        assert [(e.at, e.address, e.event) for e in entries] == [
            (e.at, e.address, e.event) for e in stored
        ]


async def test_an_old_recording_replays(folder):
    assert len(await replay_file(folder / "recording.jsonl")) > 15


def test_a_released_topic_keeps_its_fields_and_their_defaults_or_is_upcast(folder):
    today = shapes()
    for topic, fields in json.loads((folder / "shapes.json").read_text()).items():
        assert topic in UPCASTERS or fields.items() <= today[topic].items(), topic
