"""Every later release must open the stores that an earlier one kept beside its log."""

import json
import shutil
from pathlib import Path

import pytest

from tamago.adapters.recordings.reader import Recording
from tamago.testing import FakeClock, Scenario, replay_file, rerun_file
from tamago.wiring.history import record_of
from tests.fixtures.make_stores import AFTER, BEFORE, REPLY, USER

RELEASES = sorted(Path(__file__).parents[1].glob("fixtures/stores-*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def folder(request):
    return request.param


def test_there_are_fixtures():
    assert RELEASES


async def test_old_edges_and_snapshots_open(folder, tmp_path):
    recorded = Recording(folder / "recording.jsonl").record()
    [run] = recorded.runs
    shutil.copytree(folder, tmp_path / "config")
    # The clock stands at the run's end, since both stores drop what is old.
    async with Scenario(tmp_path, clock=FakeClock(run[-1].at)) as old:
        edges = record_of(old.app, [run[0].stream]).edges
        assert [edge.text for edge in edges] == [edge.text for edge in recorded.edges] != []
        diff = (await old.when(",diff", channel=f"telegram/chat/{USER}")).output
        assert f"-{BEFORE}+{AFTER}" in diff


async def test_an_old_recording_with_edges_replays_and_reruns(folder):
    [replayed] = await replay_file(folder / "recording.jsonl")
    [today] = await rerun_file(folder / "recording.jsonl")
    assert [replayed.output] == today.replies == [REPLY]
    assert today.files == {"plan.txt": AFTER.encode()}
    assert BEFORE.strip() in json.dumps(today.wire[-1])
