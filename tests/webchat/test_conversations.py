"""The web chat through the requests that its page makes."""

import asyncio
import io

from PIL import Image

from tamago.adapters.fronts.web.api import LARGEST_REQUEST
from tamago.application.chat.commands import ChatCommand
from tamago.application.history.replay import replay
from tamago.domain.agent.model import AskModel
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunEnded
from tamago.domain.memory.records import Branched
from tamago.domain.redaction import MARKER
from tamago.projections.memory.clues import READ_APART
from tamago.testing import calls
from tamago.wiring.history import forgetting_channel, forgetting_runs, record_of
from tamago.wiring.web_pages import web_front
from tamago.world.rerun import rerun
from tests.inspector.serving import serving
from tests.support.projects import agent, write
from tests.webchat.ui import CHANNEL, CHAT, Visitor, Writing, new_key, said

OTHER = "f" * 16


def window(request):
    return [m.text for m in request.conversation if m.role == "user" and "<now>" not in m.text]


def png():
    Image.new("RGB", (8, 8), "red").save(data := io.BytesIO(), "png")
    return data.getvalue()


async def test_a_message_that_is_sent_again_is_one_turn_even_after_a_restart(ui):
    key = new_key()
    await asyncio.gather(*(ui.visitor.say(",bash pay", key=key) for _ in range(3)))
    await ui.visitor.settled()
    await ui.stop()
    await ui.start()
    assert (await ui.visitor.say(",bash pay", key=key)).status_code == 200
    assert said(await ui.visitor.settled()) == [",bash pay", "(no output)"]
    assert ui.shell.commands == ["pay"]


async def test_a_look_brings_only_what_the_page_lacks_and_a_page_of_turns(ui):
    runs = [(await ui.visitor.exchange(text))["run"] for text in ("a", "b", "c")]
    first = (await ui.visitor.post("look", count=2)).json()
    assert (first["order"], first["earlier"]) == (runs[1:], True)
    have = {turn["run"]: turn["stamp"] for turn in first["turns"]}
    more = (await ui.visitor.post("look", count=3, have=have, listed=first["listed"])).json()
    assert (said(more), more["earlier"], "conversations" in more) == (["a", "Re: a"], False, False)


async def test_conversations_keep_their_own_windows_and_share_facts_with_the_terminal(ui):
    await ui.visitor.exchange(",remember The cat is called Mochi.")
    await ui.visitor.exchange("first")
    await ui.visitor.exchange("second", OTHER)
    assert window(ui.model.requests[-1]) == ["second"]
    for channel in ("cli", "webchat/visitor"):
        await ui.app.runner.start(ui.app.here(TurnStarted(input="hi")), channel).ended
    assert ["Mochi" in each.system for each in ui.model.requests] == [True, True, True, False]


async def test_an_old_conversation_is_searched_among_many_and_no_strangers_is(ui):
    await ui.visitor.exchange("The zebra is called Ada.", OTHER)
    stranger = ui.app.here(TurnStarted(input="The zebra is called Bob."))
    await ui.app.runner.start(stranger, "webchat").ended
    for number in range(READ_APART + 1):
        await ui.visitor.exchange("hi", f"{number:016x}")
    found = said({"turns": [await ui.visitor.exchange(",search zebra")]})[1]
    assert ("Ada" in found, "Bob" in found) == (True, False)


async def test_an_edit_branches_and_neither_runs_nor_takes_back_anything(ui):
    await ui.visitor.exchange("one")
    ui.model.will(calls("bash", calls("remember", fact="Likes tea."), command="pay"))
    old = await ui.visitor.exchange("two")
    await ui.visitor.exchange("three")
    new = await ui.visitor.exchange("deux", edits=old["run"], key=(key := new_key()))
    await ui.visitor.exchange("deux", edits=old["run"], key=key)
    assert window(ui.model.requests[-1]) == ["one", "deux"]
    assert "Likes tea." in ui.model.requests[-1].system
    assert said(await ui.visitor.settled()) == ["one", "Re: one", "deux", "Re: deux"]
    assert new["versions"] == [old["run"], new["run"]]

    for version, between in (
        (old, ["two", "three"]),
        (new, ["deux"]),
        (old, ["two", "three", "on"]),
    ):
        await ui.visitor.post("changes", version=version["run"])
        await ui.visitor.exchange("on")
        assert window(ui.model.requests[-1]) == ["one", *between, "on"]
    assert ui.shell.commands == ["pay"]
    before = said(await ui.visitor.settled())
    ui.app.database.rebuild()
    assert said(await ui.visitor.settled()) == before


async def test_a_turn_that_was_undone_stays_so_when_its_branch_is_taken_again(ui):
    old = await ui.visitor.exchange("one")
    await ui.visitor.exchange("two")
    await ui.visitor.exchange(",undo")
    await ui.visitor.exchange("un", edits=old["run"])
    assert "no undone turn" in (await ui.visitor.exchange(",redo"))["parts"][-1]["text"]
    await ui.visitor.post("changes", version=old["run"])
    await ui.visitor.exchange("on")
    assert window(ui.model.requests[-1]) == ["one", "on"]
    assert [turn["undone"] for turn in (await ui.visitor.settled())["turns"][:2]] == [False, True]


async def test_an_edit_is_refused_during_a_turn_and_in_another_conversation(ui):
    old = await ui.visitor.exchange("one")
    elsewhere = await ui.visitor.say("un", edits=old["run"], chat=OTHER)
    ui.model.will(writing := Writing("So"))
    await ui.visitor.say("two")
    await writing.begun.wait()
    during = await ui.visitor.say("un", edits=old["run"])
    writing.go.set()
    assert (elsewhere.status_code, during.status_code) == (400, 400)
    assert "under way" in during.text
    assert said(await ui.visitor.settled()) == ["one", "Re: one", "two", "So"]


async def test_a_crash_after_an_edit_answers_it_once_on_its_own_branch(ui, tmp_path):
    await ui.visitor.exchange("one")
    old = await ui.visitor.exchange("two")
    await ui.visitor.exchange("deux", edits=old["run"], key=(key := new_key()))
    log = ui.app.log.at(range(1, ui.app.log.head() + 1))
    kinds = [type(entry.event) for entry in log]
    branched = kinds.index(Branched)
    for last in (Branched, AskModel, RunEnded):
        await ui.stop()
        ui.config = tmp_path / last.__name__
        await ui.start(log[: kinds.index(last, branched) + 1])
        # The page cannot know whether its edit arrived, and sends it again.
        new = await ui.visitor.exchange("deux", edits=old["run"], key=key)
        assert new["versions"] == [old["run"], new["run"]]
        await ui.visitor.post("changes", version=old["run"])
        await ui.visitor.exchange("on")
        asked = [window(request) for request in ui.model.requests[-2:]]
        assert asked[-1] == ["one", "two", "on"]
        assert (asked[0] == ["one", "deux"]) == (last is not RunEnded)


async def test_what_was_written_before_a_stop_outlasts_a_restart(ui):
    ui.app.redactor.learn(["sk-0123456789abcdef"])
    ui.model.will(writing := Writing("It is sk-0123456789abcdef, or sk-0123"))
    await ui.visitor.say("tell me")
    await writing.begun.wait()
    await ui.visitor.exchange(",stop")
    await ui.stop()
    await ui.start()
    state = await ui.visitor.settled()
    assert said(state) == ["tell me", f"It is {MARKER}, or", "Stopped."]
    record = record_of(ui.app, [state["turns"][0]["run"]]).shareable(ui.app.redactor)
    assert [each.differences for each in (await rerun(record))[0]] == [[]]


async def test_files_go_both_ways_and_none_is_served_as_a_page(ui):
    page = b"<svg xmlns='http://www.w3.org/2000/svg'><script>1</script></svg>"
    (ui.workspace / "made.html").write_bytes(page)
    ui.model.will(calls("send_file", path="made.html"), "Here.")
    turn = await ui.visitor.exchange("", files=[("a.png", png()), ('../"b\n.png', page)])
    assert len(ui.model.requests[0].messages[-1].images) == 1
    assert sorted(path.name for path in ui.workspace.glob("downloads/*")) == ['"b_.png', "a.png"]
    files = [*turn["message"]["files"], turn["parts"][1]["file"]]
    answers = [await ui.visitor.http.get(f"api/files/{file['id']}") for file in files]
    assert [each.content for each in answers] == [png(), page, page]
    ways = [(a.headers["content-type"], a.headers["content-disposition"][:6]) for a in answers]
    assert ways == [("image/png", "inline"), *[("application/octet-stream", "attach")] * 2]


async def test_a_sound_is_not_served_as_a_picture(ui):
    (ui.workspace / "a.wav").write_bytes(b"RIFF\x24\0\0\0WAVEfmt ")
    ui.model.will(calls("send_file", path="a.wav"), "Here.")
    file = (await ui.visitor.exchange("play"))["parts"][1]["file"]
    answer = await ui.visitor.http.get(f"api/files/{file['id']}")
    assert answer.headers["content-type"] == "application/octet-stream"


async def test_forget_reaches_the_words_the_titles_and_the_files(ui):
    (ui.workspace / "made.txt").write_text("sent back")
    ui.model.will(calls("send_file", path="made.txt"), "Here.")
    turn = await ui.visitor.exchange("my diary", files=[("diary.txt", b"sent in")])
    await ui.visitor.exchange("another", OTHER)
    await ui.visitor.post("changes", OTHER, title="my title")
    recorded = record_of(ui.app, [turn["run"]]).shareable(ui.app.redactor)
    assert (await replay(recorded.runs[0])).result == "identical"

    await asyncio.to_thread(forgetting_runs(ui.app, [turn["run"]]).erase)
    await asyncio.to_thread(forgetting_channel(ui.app, f"webchat/{OTHER}").erase)
    state = await ui.visitor.settled()
    assert (state["turns"], state["conversations"]) == ([], [])
    for file in (turn["message"]["files"][0], turn["parts"][1]["file"]):
        assert (await ui.visitor.http.get(f"api/files/{file['id']}")).status_code == 404
    stored = b"".join(path.read_bytes() for path in ui.config.glob("tamago.db*"))
    assert not [
        text for text in (b"diary", b"sent in", b"sent back", b"my title") if text in stored
    ]


async def test_a_schedule_and_the_end_of_a_job_reach_their_conversation(ui):
    remind = calls("schedule", action="remind", text="Stretch.", when="in 1s")
    ui.model.will(calls("bash", remind, command="make", background=True), "Begun.", "It is built.")
    await ui.visitor.exchange("go")
    assert [job["title"] for job in (await ui.visitor.settled())["jobs"]] == ["make"]
    await ui.visitor.post("changes", archived=True)
    ui.shell.finish("make")
    state = await ui.visitor.until(lambda state: len(said(state)) == 4)
    assert {turn["cause"] for turn in state["turns"][1:]} == {
        "Reminder",
        "A background job has ended",
    }
    assert (state["jobs"], state["conversations"][0]["archived"]) == ([], False)


async def test_an_agents_question_is_answered_in_words_even_before_its_receipt(ui):
    write(ui.config, agent("form", "human", resume=""))
    async with ui.app.gateways.of(web_front(ui.app)).sender.order[CHANNEL]:
        await ui.visitor.say(",run form go")
        [question] = (await ui.visitor.until(lambda state: state["questions"]))["questions"]
        await ui.visitor.say("Mochi", answers=question["key"])
        assert (await ui.visitor.post("look")).json()["questions"] == []
    [turn] = (await ui.visitor.settled())["turns"]
    assert [part["answer"] for part in turn["parts"] if "answer" in part] == ["Mochi"]


async def test_a_reply_shows_the_secret_that_the_log_withholds(ui):
    async def invite(argument, run):
        return run.redactor.withhold(run.id, "the-invitation-code")

    ui.app.commands.add(ChatCommand("invite", "Invite", invite))
    assert "the-invitation-code" in (await ui.visitor.exchange(",invite"))["parts"][0]["html"]


async def test_bad_input_is_refused_with_its_reason_and_stores_nothing(ui):
    ui.app.redactor.learn(["sk-0123456789abcdef"])
    visitor, messages = ui.visitor, f"api/chats/{CHAT}/messages"
    as_json = {"content-type": "application/json"}
    answers = {
        "empty": await visitor.say(" "),
        "key is wrong": await visitor.say("hi", key="background-end/1"),
        "not a conversation": await visitor.say("hi", chat="cli"),
        "files is wrong": await visitor.say("hi", [("a", b"")] * 11),
        "secrets": await visitor.say("hi", [(".env", b"KEY=sk-0123456789abcdef")]),
        "4,000,000 characters": await visitor.say("x" * 4_000_001),
        "must be JSON": await visitor.http.post(messages, data={"text": "hi"}),
        "body is wrong": await visitor.http.post(messages, content="[" * 9999, headers=as_json),
        "20 MB": await visitor.http.post(
            messages, content=bytes(LARGEST_REQUEST + 1), headers=as_json
        ),
    }
    for reason, answer in answers.items():
        assert answer.is_client_error
        assert reason in answer.text
    assert ui.app.runs.latest(channel=CHANNEL) == ui.app.chats.inbox.waiting() == []


async def test_a_request_from_elsewhere_is_refused_even_with_the_cookie(ui):
    body, messages = {"key": new_key(), "text": ",bash pay"}, f"api/chats/{CHAT}/messages"
    for name, value, status in (
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "null", 403),
        ("Sec-Fetch-Site", "same-site", 403),
        ("Sec-Fetch-Site", "cross-site", 403),
        ("Host", "example.com", 403),
        ("Cookie", "tamago=wrong", 401),
    ):
        posted = await ui.visitor.http.post(messages, json=body, headers={name: value})
        read = await ui.visitor.http.get("api/about", headers={name: value})
        assert (posted.status_code, read.status_code) == (status, status)
    assert ui.app.log.head() == 0


async def test_the_inspector_alone_has_no_chat(scenario):
    async with serving(scenario.app) as link, Visitor(link) as visitor:
        answers = [
            await visitor.http.post(path) for path in ("chat/", f"chat/api/chats/{CHAT}/look")
        ]
    assert [answer.status_code for answer in answers] == [404, 404]
