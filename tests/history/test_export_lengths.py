"""An export replays and reruns, though redaction changes what the clearing of results goes by."""

import re

import pytest

from tamago.adapters.recordings.reader import Recording
from tamago.application.history.replay import replay
from tamago.cli.history.exporting import export_runs
from tamago.domain.history.edges import ModelExchange
from tamago.testing import Rerun
from tamago.wiring.history import for_sharing, record_of
from tamago.world.mending import mended
from tamago.world.rerun import rerun
from tests.history.test_rerun import layers, same, with_edges
from tests.history.test_rerun_fronts import swap
from tests.support.chat_day import chat_day
from tests.support.model_server import call

SECRET = "x7Kq92mZp4Lw81"


def reopen_the_first(seen):
    return call("reopen", id=re.search(r"\b[0-9a-f]{10}\b", seen.results[0])[0])


@pytest.mark.parametrize(
    "first",
    [f"DB_PASSWORD={SECRET}\n{'word ' * 80}", f"DB_PASSWORD={SECRET * 200}\n"],
    ids=["the stub's id changes", "the result is no longer cleared"],
)
async def test_a_cleared_result_held_a_secret(tmp_path, first):
    async with chat_day(tmp_path, context_tokens=9000) as day:
        day.shell.results |= {"a": first} | {name: f"{name} page\n" * 900 for name in "bcde"}
        await day.say("Look", *(call("bash", command=name) for name in "abcde"), "Done.")
        await day.say("The first again", reopen_the_first, "There.")
        ids, file = list(day.app.runs.ids(day.channel)), tmp_path / "all.jsonl"
        await export_runs(day.app, ids, None, file, test=False, force=False)

    assert SECRET not in file.read_text()
    assert [(await replay(run)).result for run in Recording(file)] == ["identical"] * 2
    await same(record := Recording(file).record())
    last = Rerun.of((await rerun(record))[0][-1])
    assert (last.results[0][:22], last.replies) == ("DB_PASSWORD=[REDACTED-", ["There."])


async def test_a_difference_that_was_there_before_the_redaction_stays(tmp_path):
    async with chat_day(tmp_path) as day:
        day.shell.results["env"] = f"DB_PASSWORD={SECRET}"
        run = await day.say("Look", call("bash", command="env"), "Done.")
        record = with_edges(record_of(day.app, [run]), ModelExchange, swap("Look", "Lock"))
        shared, count = await mended(record, for_sharing(day.app, record))

    assert (await layers(shared), count) == (["wire"], 0)
