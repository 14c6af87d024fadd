"""Search by meaning, against a provider on loopback."""

import asyncio
import json
import random
import sqlite3
from contextlib import closing

import pytest

from tamago.adapters.embeddings.local import LocalEmbedder
from tamago.adapters.embeddings.vector_file import VectorFile
from tamago.application.memory.embeddings import Opening
from tamago.domain.errors import Failed, UsageError
from tamago.testing import Scenario
from tamago.wiring.embeddings import vector_path
from tamago.wiring.history import forgetting_channel, forgetting_runs, record_of
from tamago.wiring.usage import budget
from tamago.world.rerun import rerun
from tests.support.memories import chatter, found, imported, said
from tests.support.model_server import ModelServer, Raw, refusal

TOPICS = (("puppy", "dog"), ("tooth", "dentist"), ("kayak", "boat"))
PUPPY, TOOTH = "Our puppy is called Rex", "My tooth hurts"


class Provider(ModelServer):
    """Gives the words of one topic the same direction, unless it has a `fault` to give."""

    fault = usage = None

    def answer(self, path, headers, raw, port):
        assert path == "/v1/embeddings"
        self.others.append(texts := json.loads(raw)["input"])
        if self.fault or not all(texts):
            return self.fault or refusal(400, "An input is empty."), "whole"
        vectors = ([float(any(w in text for w in topic)) for topic in TOPICS] for text in texts)
        data = [{"index": n, "embedding": [*each, 0.1]} for n, each in enumerate(vectors)]
        return Raw({"data": data[::-1], "usage": self.usage}), "whole"


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
async def scenario(tmp_path, provider):
    async with Scenario(tmp_path, embedding_model="openai:small", **provider.settings) as scenario:
        yield scenario


def embedded(scenario):
    with closing(sqlite3.connect(vector_path(scenario.app))) as file:
        return {record for (record,) in file.execute("SELECT record FROM vectors")}


def passages(positions):
    return [Opening(position, 0, f"r{position}", "cli", 10, "") for position in positions]


async def test_a_record_is_found_by_other_words_but_only_in_its_chat(scenario):
    await imported(scenario, PUPPY, {"input": TOOTH, "output": " "}, *chatter(20))
    await imported(scenario, "A dog of another chat", channel="other")
    assert await scenario.app.embeddings.build() == 23
    assert await found(scenario, "dentist", limit=1) == [TOOTH]
    assert await found(scenario, "number 17", limit=1) == ["filler number 17"]
    output = (await scenario.when(",search dog")).output
    assert output.startswith(f"[2030-01-07] {PUPPY}")
    assert "another" not in output
    assert vector_path(scenario.app).stat().st_mode & 0o077 == 0


async def test_a_turn_embeds_nothing_and_the_service_embeds_it_once(scenario, provider):
    run = await said(scenario, PUPPY)
    assert provider.others == []
    service = asyncio.create_task(scenario.app.embeddings.keep_building())
    while not (provider.others and embedded(scenario)):
        await asyncio.sleep(0.01)
    service.cancel()
    assert embedded(scenario) == {run}
    assert await found(scenario, "dog") == [PUPPY]
    assert provider.others == [[PUPPY, f"re: {PUPPY}"], ["dog"]]
    await scenario.when(",undo")
    assert await found(scenario, "dog") == []


@pytest.mark.parametrize(
    "fault",
    [refusal(500), Raw({"data": []}), Raw({"data": [{"embedding": "AAAA"}]})],
    ids=["down", "empty", "garbled"],
)
async def test_search_goes_on_by_words_while_the_provider_fails(scenario, provider, fault):
    await imported(scenario, PUPPY, TOOTH)
    provider.fault = fault
    output = (await scenario.when(",search Rex")).output
    assert PUPPY in output
    assert "by words only" in output
    await scenario.app.embeddings.close()
    provider.fault = None
    assert await found(scenario, "dog") == []
    scenario.clock.advance(seconds=61)
    await scenario.app.embeddings.build()
    assert await found(scenario, "dog", limit=1) == [PUPPY]


async def test_embeddings_are_billed_and_leave_half_the_budget_to_the_chat(tmp_path, provider):
    settings = {"embedding_model": "openai:text-embedding-3-small", "daily_budget_usd": 0.015}
    async with Scenario(tmp_path, **settings, **provider.settings) as scenario:
        provider.usage = {"prompt_tokens": 200_000}
        await imported(scenario, PUPPY, *chatter(60))
        with pytest.raises(Failed, match="daily budget"):
            await scenario.app.embeddings.build()
        [spent] = await budget(scenario.app).spending(1)
        assert (spent.channel, spent.spending.dollars) == ("embeddings", 0.008)
        output = (await scenario.when(",search Rex")).output
        assert (PUPPY in output, "daily budget" in output, len(provider.others)) == (True, True, 2)
        scenario.model.will("Hello.")
        assert (await scenario.when("hi")).output == "Hello."
        scenario.clock.advance(seconds=24 * 3600)
        provider.usage = None
        assert await scenario.app.embeddings.build() == 30
        assert 0 < (await budget(scenario.app).spending(1))[0].spending.input < 1000


async def test_search_goes_on_by_words_when_the_file_is_damaged(scenario):
    await imported(scenario, PUPPY)
    vector_path(scenario.app).write_bytes(b"junk" * 2000)
    output = (await scenario.when(",search Rex")).output
    assert PUPPY in output
    assert "safe to delete" in output


async def test_forget_erases_vectors_even_after_the_setting_is_gone(scenario, tmp_path):
    kept, gone = await said(scenario, TOOTH), await said(scenario, PUPPY)
    await imported(scenario, {"id": "boat", "input": "My kayak"}, channel="other")
    assert await scenario.app.embeddings.build() == 3
    async with Scenario(tmp_path) as plain:
        forgetting_runs(plain.app, [gone]).erase()
        forgetting_channel(plain.app, "other").erase()
    assert embedded(scenario) == {kept}
    assert bytes([127, 0, 0, 13]) not in vector_path(scenario.app).read_bytes()
    assert bytes([0, 127, 0, 13]) in vector_path(scenario.app).read_bytes()
    assert await found(scenario, "dog boat", channel=None) == [TOOTH]


async def test_vectors_of_a_log_that_was_replaced_are_made_again(scenario):
    stale = VectorFile(vector_path(scenario.app), "openai:small")
    stale.add(stale.progress().generation, passages([1, 900]), [[0, 1, 0, 0]] * 2)
    await imported(scenario, {"id": "new", "input": PUPPY})
    await scenario.app.embeddings.build()
    assert embedded(scenario) == {"new"}


def test_vectors_made_before_an_erasure_or_by_another_model_are_not_kept(tmp_path):
    file = VectorFile(tmp_path / "vectors", "one")
    before = file.progress().generation
    file.keep_only(set())
    file.add(before, passages([1]), [[1.0]])
    assert file.progress().position == 0
    file.add(file.progress().generation, passages([1]), [[1.0]])
    assert file.progress().position == 1
    assert VectorFile(file.path, "two").progress().position == 0


def test_the_file_keeps_the_newest_within_its_cap_and_finds_the_nearest(tmp_path):
    file, chance = VectorFile(tmp_path / "vectors", "one", most_bytes=100_000), random.Random(1)
    vectors = [[chance.gauss() for _ in range(64)] for _ in range(1500)]
    for start in range(0, 1500, 50):
        batch = passages(range(start + 1, start + 51))
        file.add(file.progress().generation, batch, vectors[start : start + 50])
    assert file.path.stat().st_size < 120_000
    near = file.near([each + chance.gauss() / 2 for each in vectors[1200]], {"cli"}, [])
    assert max(near, key=near.get) == 1201
    assert 1 not in file.near(vectors[0], {"cli"}, [])


@pytest.mark.parametrize("name", ["all-MiniLM-L6-v2", "local:", "nobody:small"])
def test_a_name_that_cannot_be_right_is_refused(tmp_path, name):
    with pytest.raises(UsageError, match=r"TAMAGO_EMBEDDING_MODEL.*local:NAME"):
        Scenario(tmp_path, embedding_model=name)


async def test_a_local_model_that_cannot_load_says_what_is_missing(tmp_path):
    with pytest.raises(Failed, match=r"tamago\[embeddings\]|has no onnx/"):
        await LocalEmbedder(str(tmp_path)).embed(["text"])


async def test_a_rerun_takes_a_search_by_meaning_from_the_record(scenario, provider):
    await said(scenario, PUPPY)
    assert PUPPY in (await scenario.when(",search dog")).output
    provider.fault = refusal(401)
    assert (await scenario.when(",search kayak")).output.startswith("Nothing")

    outcomes, _ = await rerun(record_of(scenario.app, scenario.app.runs.ids("cli")))

    assert [each.differences for each in outcomes] == [[], [], []]
    assert all("no embeddings" in each.gaps[0] for each in outcomes[1:])
