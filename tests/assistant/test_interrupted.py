"""A crash while summarizing, embedding, linking or learning loses nothing and repeats nothing.

A crash is a log that ends early, opened by a new process.
"""

import asyncio
import re

import pytest

from tamago.domain.agent.model import AskModel, ModelAnswered
from tamago.domain.chat.commands import RunCommand
from tamago.domain.chat.persons import UsersLinked
from tamago.domain.chat.summarizing import SummaryStarted
from tamago.domain.learning import LibraryChanged
from tamago.domain.tools import CallTool, RiskAssessed
from tamago.testing import Scenario
from tests.assistant.test_embeddings import PUPPY, Provider, embedded
from tests.assistant.test_people import OWNER, SECOND, Household
from tests.assistant.test_summary import DECISION, outgrow, summarizing, turns
from tests.learning.test_learning import installed, proposing, say
from tests.support.audiences import Person
from tests.support.memories import chatter, found, imported
from tests.support.summaries import text_of


def log_until(app, kind):
    """The whole log, up to and with its last event of a kind."""
    entries = app.log.at(range(1, app.log.head() + 1))
    last = max(n for n, entry in enumerate(entries) if isinstance(entry.event, kind))
    return entries[: last + 1]


@pytest.mark.parametrize("last", [SummaryStarted, AskModel, ModelAnswered])
async def test_a_summary_that_was_cut_short_loses_no_turn(tmp_path, last):
    async with summarizing(tmp_path / "before") as before:
        await imported(before, DECISION)
        await outgrow(before)
        entries = log_until(before.app, last)
    async with summarizing(tmp_path / "after") as after:
        after.given_entries(entries)
        for text in ("one", "two"):
            await after.when(text)
            assert "VENUE-rooftop" in text_of(turns(after)[-1])
        assert "VENUE-rooftop" in (await after.when(",summary")).output
        assert await after.app.chats.recovery.unfinished() == []
        assert {verdict.result for verdict in await after.replayed()} == {"identical"}


async def test_embedding_goes_on_after_the_last_whole_batch(tmp_path):
    with Provider() as provider:
        settings = {"embedding_model": "openai:small", **provider.settings}
        async with Scenario(tmp_path, **settings) as before:
            await imported(before, *chatter(39), PUPPY)
            building = asyncio.create_task(before.app.embeddings.build())
            while len(provider.others) < 2:
                await asyncio.sleep(0)
            building.cancel()
            await asyncio.wait([building])
            done = len(embedded(before))
        assert 0 < done < 40
        async with Scenario(tmp_path, **settings) as after:
            assert await after.app.embeddings.build() == 40 - done
            assert await found(after, "dog", limit=1) == [PUPPY]


@pytest.mark.parametrize(("last", "linked"), [(RunCommand, False), (UsersLinked, True)])
async def test_a_code_is_used_up_only_together_with_its_link(tmp_path, last, linked):
    async with Household(tmp_path / "before") as before:
        await before.says(SECOND, ",remember FACT-second")
        code = re.search(r",link (\w+)", await before.says(SECOND, ",link"))[1]
        await before.says("cli", f",link {code}")
        entries, run = log_until(before.app, last), before.run_id
    async with Household(tmp_path / "after") as after:
        after.app.log.append(entries)
        ended = await (await after.app.runner.resume(run)).ended
        assert "interrupted during `,link`" in ended.output
        assert ("FACT-second" in await after.is_shown("cli")) == linked
        assert (await after.says("cli", f",link {code}")).startswith("Linked") != linked
        assert "FACT-second" in await after.is_shown(OWNER)


@pytest.mark.parametrize(
    ("last", "learned"), [(RiskAssessed, 1), (CallTool, 0), (LibraryChanged, 0)]
)
async def test_a_skill_is_learned_whole_or_the_owner_is_told(tmp_path, last, learned):
    async with Scenario(tmp_path / "before") as before:
        proposing(before)
        await say(before, "learn this", "once")
        entries, skill = log_until(before.app, last), installed(before)
    async with Scenario(tmp_path / "after") as after:
        after.given_entries(entries)
        after.model.will("Done.")
        output = (await after.when_resumed(Person("once"))).output
        assert ("Added the skill" if learned else "Outcome unknown") in output
        assert installed(after) == (skill if learned else {})
        assert not any(verdict.divergence for verdict in await after.replayed())
        if not learned:
            proposing(after)
            await say(after, "again", "once")
        assert "Removed" in await say(after, ",skills undo invoices", "once")
        assert not installed(after)
