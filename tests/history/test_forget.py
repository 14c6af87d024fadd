import asyncio
import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tamago.application.engine.channel_queue import Channels, ChannelTicket
from tamago.application.engine.runner import NOBODY
from tamago.domain.agent.questions import AskPerson
from tamago.domain.chat.events import MessageReceived
from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.errors import TamagoError
from tamago.domain.history.describing import request_text
from tamago.domain.messages import Usage
from tamago.testing import Scenario, calls, says
from tamago.wiring.history import forgetting_channel, forgetting_runs, forks
from tamago.wiring.memory import import_memory, search_memory
from tamago.wiring.schedules import scheduler, timetable
from tamago.wiring.usage import budget
from tests.history.helpers import traces
from tests.support.audiences import Person

SECRET = "zq7xkumquat"
SHORT, LONG = f"pin {SECRET}", f"{'Some filler to pack. ' * 30}The pin is {SECRET}."


async def said(scenario, text, *replies, channel="cli"):
    scenario.model.will(*replies)
    await scenario.when(text, channel=channel)
    return scenario.run_id


def forget(scenario, run):
    forgetting = forgetting_runs(scenario.app, [run])
    forgetting.erase(patience=0)
    return forgetting


async def forgotten(scenario):
    verdicts = await scenario.replayed()
    assert {verdict.result for verdict in verdicts} <= {"identical", "forgotten"}
    return [verdict.run for verdict in verdicts if verdict.result == "forgotten"]


@pytest.mark.parametrize("text", [SHORT, LONG], ids=["inline", "shared"])
async def test_nothing_that_a_run_brought_is_left_and_the_rest_replays(scenario, text):
    await said(scenario, "before", "Fine.")
    scenario.shell.results[f"echo {SECRET}"] = text
    run = await said(scenario, text, calls("bash", command=f"echo {SECRET}"), f"Got {text}")
    later = await said(scenario, "afterwards", "Its own words.")
    await said(scenario, "elsewhere", "Fine.", channel="other")
    head = scenario.app.log.head()
    assert traces(scenario.config, SECRET)

    assert forget(scenario, run).quoting == [later]

    assert traces(scenario.config, SECRET) == []
    assert await forgotten(scenario) == [run, later]
    assert scenario.app.log.head() == head
    assert scenario.app.runs.find(run).status == "forgotten"
    assert await search_memory(scenario.app, SECRET) == []
    await said(scenario, "and now?", "Still here.")
    history = [message.text for message in scenario.model.requests[-1].history]
    assert history == ["before", "Fine.", "afterwards", "Its own words."]


TURNS = st.tuples(st.sampled_from("ab"), st.sampled_from(["", " filler" * 40, None]))


@settings(max_examples=8)
@given(st.lists(TURNS, min_size=2, max_size=8), st.data())
async def test_only_the_named_runs_are_affected(tmp_path_factory, turns, data):
    async with Scenario(tmp_path_factory.mktemp("forget")) as scenario:
        scenario.model.otherwise, words = "Fine.", {}
        for number, (channel, padding) in enumerate(turns):
            word = f"{SECRET}{number}"
            text = f",bash echo {word}" if padding is None else word + padding
            words[await said(scenario, text, channel=channel)] = word
        run = list(words)[data.draw(st.integers(0, len(words) - 1))]
        named = [run, *forget(scenario, run).quoting]
        assert await forgotten(scenario) == named
        assert [each for each, word in words.items() if not traces(scenario.config, word)] == [run]


async def test_what_another_run_brought_itself_is_kept(scenario):
    await said(scenario, LONG, "Noted.")
    second = await said(scenario, LONG, "Noted.")
    await said(scenario, LONG, "Noted.", channel="other")
    forget(scenario, second)
    assert await forgotten(scenario) == [second]


async def test_the_same_text_can_be_said_again_afterwards(scenario):
    run = await said(scenario, LONG, "Noted.")
    forget(scenario, run)
    await said(scenario, LONG, "Noted.")
    assert await forgotten(scenario) == [run]


@pytest.mark.parametrize(
    "turn",
    [
        ("what was the pin?", "I will not say."),
        ("look it up", calls("search_memory", query="pin"), "I will not say."),
        (",search pin",),
    ],
    ids=["related", "tool", "command"],
)
async def test_a_quote_from_beyond_the_window_is_erased_and_named(scenario, turn):
    run = await said(scenario, LONG, "Noted.")
    for number in range(14):
        scenario.clock.advance(hours=2)
        await said(scenario, f"filler {number}", "Fine.")
    untouched = scenario.run_id
    quoting = await said(scenario, *turn)
    assert SECRET in str(scenario.entries)
    forgetting = forget(scenario, run)
    assert quoting in forgetting.quoting + forgetting.built_on
    assert traces(scenario.config, SECRET) == []
    assert untouched not in await forgotten(scenario)


@pytest.mark.parametrize("command", [",trace", ",undo", ",retry", ",facts"])
async def test_a_commands_copy_is_erased(scenario, command):
    scenario.model.otherwise = "Fine."
    run = await said(scenario, SHORT, calls("remember", fact=SHORT))
    await said(scenario, command)
    await said(scenario, "next")
    forget(scenario, run)
    assert traces(scenario.config, SECRET) == []


async def test_a_schedule_goes_with_its_run_and_so_do_its_firings(scenario):
    order = calls("schedule", action="remind", text=SHORT, when="every 1h")
    run = await said(scenario, "remind me", order, "Set.")
    scenario.clock.advance(hours=1)
    await scheduler(scenario.app).tick(None)
    while scenario.app.runs.unfinished() or len(scenario.app.runs.latest()) < 2:
        await asyncio.sleep(0.01)
    await said(scenario, "thanks", "Welcome.")
    assert len(forget(scenario, run).built_on) == 1
    assert await timetable(scenario.app).listed(None) == []
    assert traces(scenario.config, SECRET) == []


async def test_forks_of_it_and_of_its_quotes_are_covered(scenario):
    scenario.model.otherwise = "Fine."
    run = await said(scenario, LONG)
    await said(scenario, ",new")
    searching = await said(scenario, "look", calls("search_memory", query="pin"))
    copies = []
    for origin, at in ((run, "model[1]"), (searching, "model[2]")):
        running = (await forks(scenario.app).fork(scenario.app.log.stream(origin), at))(NOBODY)
        await running.ended
        copies.append(running.run.id)
    forgetting = forget(scenario, run)
    assert (forgetting.built_on, forgetting.quoting) == (copies[:1], [searching, copies[1]])
    assert traces(scenario.config, SECRET) == []


async def test_a_telegram_message_goes_and_so_does_its_quote_in_a_reply(scenario):
    scenario.model.otherwise, channel, runs = "Fine.", "telegram/chat/1", [""]
    for number, text in enumerate((SHORT, "a reply", "a reply to the reply")):
        place = {"id": str(number), "sender": "telegram:1"}
        message = Incoming(key=f"update/{number}", text=text, parent=runs[-1], **place)
        await scenario.app.store.publish(
            channel, MessageReceived(message=message), stream=message.key
        )
        runs.append(
            await said(scenario, MessageTurnStarted.of("telegram", [message]), channel=channel)
        )
    forking = await forks(scenario.app).fork(scenario.entries, "model[1]")
    await (running := forking(NOBODY)).ended
    forget(scenario, running.run.id)
    assert await forgotten(scenario) == [running.run.id]
    assert isinstance(scenario.app.log.stream("update/2")[0].event, MessageReceived)

    assert forget(scenario, runs[1]).quoting == runs[2:]
    assert traces(scenario.config, SECRET) == []
    assert scenario.app.chats.inbox.waiting() == []
    assert [record.id for record in await search_memory(scenario.app, "reply")] == runs[3:]


async def test_a_channel_goes_with_its_imported_records(scenario):
    record = {"in_channel": "work", "input": LONG, "output": "Imported."}
    await import_memory(scenario.app, [json.dumps(record)])
    run = await said(scenario, SHORT, "Noted.", channel="work")
    await said(scenario, "hi", "Hello.", channel="work/sub")
    forgetting_channel(scenario.app, "work").erase()
    assert traces(scenario.config, SECRET) == []
    assert await forgotten(scenario) == [run]


async def test_forgetting_a_decision_does_not_undo_it(scenario):
    await said(scenario, "old talk", "Fine.")
    forget(scenario, await said(scenario, ",new"))
    await said(scenario, "hi", "Hello.")
    assert scenario.model.requests[-1].history == ()


async def test_a_live_run_that_holds_the_text_is_waited_for(tmp_path):
    async with Scenario(tmp_path, approval="ask") as scenario:
        run, person = await said(scenario, SHORT, "Noted."), Person()
        scenario.model.will(calls("bash", command="ls"), "Done.")
        running = scenario.app.runner.start(
            scenario.app.here(TurnStarted(input="go")), "cli", person
        )
        await person.asked.wait()
        for each in (run, running.run.id):
            with pytest.raises(TamagoError, match=f"{running.run.id} in cli is under way"):
                forget(scenario, each)
        assert traces(scenario.config, SECRET)

        await scenario.app.runner.close()
        forget(scenario, run)
        scenario.run_id = running.run.id
        assert scenario.then(AskPerson)
        assert "part of it was forgotten" in (await scenario.when_resumed()).output
        assert traces(scenario.config, SECRET) == []


async def test_what_it_wrote_leaves_the_copies_that_later_runs_keep_for_undo(scenario):
    def writes(content):
        return calls("write_file", path="pin.txt", content=content), "Done."

    run = await said(scenario, "save it", *writes(f"draft {SECRET}"))
    edit = calls("edit_file", path="pin.txt", old="draft", new="final")
    await said(scenario, "edit it", edit, "Done.", channel="other")
    assert (scenario.workspace / "pin.txt").read_text() == f"final {SECRET}"
    await said(scenario, "blank it", *writes("blank"), channel="other")
    assert forget(scenario, run).quoting == []
    assert traces(scenario.config, SECRET) == []
    assert await forgotten(scenario) == [run]
    assert "was forgotten" in (await scenario.when(",undo", channel="other")).output
    assert (scenario.workspace / "pin.txt").read_text() == "blank"


async def test_forgetting_gives_no_money_back(tmp_path):
    async with Scenario(tmp_path, llm_model="openai:gpt-4o", daily_budget_usd=1) as scenario:
        run = await said(scenario, SHORT, says(SHORT).but(usage=Usage(input=1_000_000)))
        copy = await forks(scenario.app).fork(scenario.entries, "memory[1]")
        await copy(NOBODY).ended
        spent = await budget(scenario.app).spending(1)
        forget(scenario, run)
        assert await budget(scenario.app).spending(1) == spent != []
        assert traces(scenario.config, SECRET) == []
        assert (await scenario.when("more")).key == "budget"


async def test_a_turn_that_has_recorded_nothing_yet_is_waited_for(scenario):
    run = await said(scenario, SHORT, "Noted.")
    ticket = ChannelTicket(Channels(scenario.app.locks), "cli")
    await ticket.wait()
    with pytest.raises(TamagoError, match="A turn is under way in cli"):
        forget(scenario, run)
    threading.Timer(0.05, ticket.leave).start()
    forgetting_runs(scenario.app, [run]).erase()
    assert traces(scenario.config, SECRET) == []


@pytest.mark.parametrize("answered", [False, True], ids=["inbox", "outbox"])
async def test_a_message_is_not_erased_beneath_a_bot_that_owes_its_answer(scenario, answered):
    channel = "telegram/chat/1"
    message = Incoming(key="update/1", text=SHORT, sender="telegram:1")
    await scenario.app.store.publish(channel, MessageReceived(message=message), stream=message.key)
    if answered:
        await said(scenario, MessageTurnStarted.of("telegram", [message]), "Fine.", channel=channel)
    serving = scenario.app.locks.claim("serve")
    with pytest.raises(TamagoError, match="has yet to answer"):
        forgetting_channel(scenario.app, channel).erase(patience=0)
    serving.release()
    forgetting_channel(scenario.app, channel).erase(patience=0)
    assert traces(scenario.config, SECRET) == []


def test_forget_asks_first_and_a_running_chat_goes_on(desk):
    run, later = desk.turn(LONG, "Noted."), desk.turn("more", "Fine.")
    assert "--yes" in desk("forget", run, status=2)
    assert "Nothing was erased" in desk("forget", run, input="n\n", status=1)
    assert traces(desk.config, SECRET)
    assert later in desk("forget", run, input="y\n")
    assert traces(desk.config, SECRET) == []
    desk.turn("still there?", "Yes.")
    assert SECRET not in request_text(desk.scenario.model.requests[-1])
    output = desk("replay", "--all")
    assert f"{later} forgotten" in output
    assert output.endswith("1 runs replayed, 0 diverged\n")
    assert "(forgotten)" in desk("runs", "show", run)
    assert "forgotten" in desk("fork", later, "--at", 3, status=1)
    assert "0 events" in desk("forget", run, "--yes")
    assert "nothing of the channel" in desk("forget", "--channel", "typo", "--yes", status=1)


def test_forgetting_a_channel_names_those_below_it_that_stay(desk):
    for channel in ("team", "team/plans", "teammate"):
        desk.turn("Hello", "Hi.", channel=channel)
    said = desk("forget", "--channel", "team", "--yes")
    assert "team/plans lies below" in said
    assert "teammate" not in said
