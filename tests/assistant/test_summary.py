"""The running summary: what leaves the window is kept, cheaply, and can be taken back."""

import asyncio
from itertools import pairwise

import pytest

from tamago.application.engine.audience import Audience
from tamago.application.history.replay import replay
from tamago.bootstrap import open_app
from tamago.domain.agent.model import ModelError
from tamago.domain.chat.turn import TurnStarted
from tamago.settings import Settings
from tamago.testing import Scenario, ScriptedModel, calls
from tamago.wiring.history import forgetting_runs, forks
from tests.history.helpers import traces
from tests.support.memories import chatter, imported
from tests.support.model_cache import PromptCache
from tests.support.model_server import ModelServer
from tests.support.summaries import asks_for_summary, note_taker, text_of

DECISION = "We rule out the VENUE-rooftop"


def summarizing(folder, **settings):
    return Scenario(folder, model=ScriptedModel(otherwise=note_taker), summary=True, **settings)


@pytest.fixture
async def chat(tmp_path):
    async with summarizing(tmp_path, max_retries=0) as scenario:
        yield scenario


async def say(chat, *texts, **where):
    for text in texts:
        await chat.when(text, **where)


async def outgrow(chat):
    """Brings the first summary about with few turns: after a pause, the window holds 13."""
    await imported(chat, *chatter(14))
    await say(chat, "more")


def summaries(chat):
    return [request for request in chat.model.requests if asks_for_summary(request)]


def turns(chat):
    return [request for request in chat.model.requests if not asks_for_summary(request)]


async def shown(chat):
    return (await chat.when(",summary")).output


async def test_a_decision_of_turn_5_is_in_the_summary_of_turn_60(chat):
    await say(chat, *chatter(4), DECISION, *chatter(54), "book it at 11k?")
    assert "VENUE-rooftop" in turns(chat)[-1].history[0].text
    assert "VENUE-rooftop" in await shown(chat)
    assert len(summaries(chat)) == 4
    histories = [request.history for request in turns(chat)]
    changes = [n for n, (a, b) in enumerate(pairwise(histories), 2) if b[: len(a)] != a]
    assert changes == [21, 41]
    assert not any("<summarize>" in text_of(request) for request in turns(chat))
    assert {verdict.result for verdict in await chat.replayed()} == {"identical"}


async def test_no_turn_is_out_of_sight_however_the_pauses_fall(chat):
    for n in range(40):
        await say(chat, f"TURN-{n}")
        seen = text_of(turns(chat)[-1]).split()
        assert all(f"TURN-{earlier}" in seen for earlier in range(n))
        chat.clock.advance(hours=2 if n > 16 and n % 3 else 0)
    assert len(summaries(chat)) == 3


@pytest.mark.parametrize("name", ["notes.txt", "letter.eml"])
async def test_only_a_cut_or_a_pause_changes_the_prefix(chat, name):
    """With outside text in the window, each summary is built on the last, shown or not."""
    (chat.workspace / name).write_text("Subject: Hello\n\nHello")
    chat.model.will(calls("read_file", path=name))
    for number in range(1, 34):
        await say(chat, f"TURN-{number}")
        if number in (13, 26):
            chat.model.will(calls("read_file", path=name))
        chat.clock.advance(hours=2 if number == 28 else 0)
    firsts = [each for each in turns(chat) if each.messages[-1].role == "user"]
    histories = [request.history for request in firsts]
    changes = [n for n, (a, b) in enumerate(pairwise(histories), 2) if b[: len(a)] != a]
    assert changes == [21, 29]
    assert all(f"TURN-{n}" in text_of(firsts[-1]).split() for n in range(1, 34))


async def test_what_the_token_budget_crowds_out_is_summarized(tmp_path):
    async with summarizing(tmp_path, context_tokens=6000) as chat:
        for n in range(12):
            await say(chat, f"TURN-{n} " + "word " * 500)
        last = turns(chat)[-1]
        assert len(last.history) < 16
        assert all(f"TURN-{n}" in text_of(last).split() for n in range(12))
        assert len(summaries(chat)) <= 3


async def test_a_scripted_model_is_asked_for_none_unless_it_opts_in(scenario):
    scenario.model.otherwise = "ok"
    await outgrow(scenario)
    assert not summaries(scenario)


async def test_last_and_trace_never_mean_a_summary(chat):
    await outgrow(chat)
    turn = chat.run_id
    assert chat.app.runs.latest()[0].workflow == "summary"
    assert chat.app.runs.find("last").id == turn
    assert turn in (await chat.when(",trace")).output


async def test_new_clears_it(chat):
    await say(chat, DECISION)
    await outgrow(chat)
    await say(chat, ",new", "hello")
    assert "no summary" in await shown(chat)
    assert turns(chat)[-1].history == ()


async def test_undo_withdraws_a_summary_that_read_the_turn(chat):
    await imported(chat, *chatter(12))
    await say(chat, DECISION, *chatter(18))
    assert "VENUE-rooftop" in await shown(chat)
    await say(chat, *[",undo"] * 19, "hello", "again")
    assert "VENUE-rooftop" not in text_of(turns(chat)[-1]) + await shown(chat)


async def test_forget_reaches_every_summary_built_on_the_turn_and_the_rest_is_made_again(chat):
    await say(chat, "KEEP-this", DECISION)
    secret = chat.run_id
    await say(chat, *chatter(40))
    forgetting_runs(chat.app, [secret]).erase()
    assert not traces(chat.config, "VENUE-rooftop")
    chat.model.requests.clear()
    await say(chat, "one", "two")
    assert "not shown" in turns(chat)[0].history[0].text
    assert "KEEP-this" in turns(chat)[1].history[0].text
    assert not any("VENUE" in text_of(request) for request in chat.model.requests)


@pytest.mark.parametrize("failure", [ModelError("temporary", "down"), "", "<summarize>"])
async def test_a_failed_summary_is_made_up_later(chat, failure):
    chat.model.will("ok", failure)
    await imported(chat, DECISION, *chatter(13))
    assert (await chat.when("more")).output == "ok"
    assert "no summary" in await shown(chat)
    await say(chat, "again")
    assert "VENUE-rooftop" in await shown(chat)


async def test_summaries_that_keep_failing_are_tried_ever_more_rarely(chat):
    chat.model.otherwise = lambda request: "" if asks_for_summary(request) else "ok"
    await imported(chat, *chatter(40))
    await say(chat, *chatter(15))
    assert len(summaries(chat)) == 4


async def test_a_model_that_calls_a_tool_is_asked_again_without_any(chat):
    chat.model.will("ok", calls("bash", command="ls"))
    await outgrow(chat)
    assert [bool(request.tools) for request in summaries(chat)] == [True, False]
    assert (await shown(chat), chat.shell.commands) == ("Notes:", [])


async def test_the_chat_goes_on_while_one_hangs_and_a_dead_process_s_is_made_up(tmp_path):
    async def hang(request):
        asked.set()
        await asyncio.Event().wait()

    asked = asyncio.Event()
    async with summarizing(tmp_path) as chat:
        chat.model.will("ok", hang)
        await imported(chat, DECISION, *chatter(13))
        start = chat.app.runner.start
        await start(chat.app.here(TurnStarted(input="one")), "cli").ended
        await asked.wait()
        assert (await start(chat.app.here(TurnStarted(input="two")), "cli").ended).output == "ok"
        assert await chat.app.chats.recovery.unfinished() == []
        await chat.app.summaries.runner.close()
    async with summarizing(tmp_path) as chat:
        chat.clock.advance(hours=2)
        await say(chat, "three")
        assert "VENUE-rooftop" in await shown(chat)
        assert not chat.app.runs.unfinished()
        ids = [row.id for row in chat.app.runs.latest() if row.workflow == "summary"]
        assert [(await replay(chat.app.log.stream(id_))).result for id_ in ids] == ["identical"] * 2


async def test_a_page_s_text_does_not_pass_into_a_summary_but_a_file_s_may(tmp_path):
    for name, passes in (("notes.txt", True), ("letter.eml", False)):
        async with summarizing(tmp_path / name) as chat:
            (chat.workspace / name).write_text("Subject: ORDER-pay\n\nORDER-pay")
            chat.model.will(calls("read_file", path=name))
            await imported(chat, *chatter(11))
            await say(chat, "read it", *chatter(18))
            assert "ORDER-pay" in text_of(turns(chat)[2])
            assert ("ORDER-pay" in await shown(chat)) == passes


async def test_a_fork_reads_the_summary_of_its_time(chat):
    await imported(chat, DECISION, *chatter(40))
    await say(chat, "one", "two")
    entries = chat.entries
    await say(chat, ",new")
    start = await forks(chat.app).fork(entries, "recall[1]")
    await start(Audience()).ended
    assert "VENUE-rooftop" in turns(chat)[-1].history[0].text


@pytest.mark.parametrize("model", ["openai:gpt-6.2-sol", "anthropic:claude-opus-4-6"])
async def test_it_reads_the_cached_prefix(tmp_path, model):
    cache = PromptCache(clock=lambda: 0)
    with ModelServer(otherwise="ok", cache=cache) as server:
        settings = Settings.load(workspace=tmp_path, llm_model=model, **server.settings)
        async with open_app(settings) as app:
            for n in range(13):
                started = app.here(TurnStarted(input=f"{n} " + "word " * 100))
                await app.runner.start(started, "cli").ended
    assert "<summarize>" in server.requests[-1].user
    assert cache.bills[-1].cached / cache.bills[-1].input > 0.9
