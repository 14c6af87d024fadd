import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tamago.domain.chat.turn import TurnStarted
from tamago.domain.memory.excerpts import excerpt
from tamago.domain.memory.records import MemoriesQuoted, Recalled
from tamago.domain.memory.words import indexable, words
from tamago.domain.tools import ToolReturned
from tamago.projections.memory.reading import Memories
from tamago.testing import calls
from tamago.wiring.history import forgetting_runs
from tamago.wiring.memory import search_memory
from tests.support.memories import chatter, found, imported, said, sent

DENTIST = "My dentist is Dr. Okafor on Elm Street"

TEXTS = {
    "paintings": "I painted a sunrise",
    "what did I buy?": "We bought a kayak",
    "CAFE": "Lunch at the café",
    "straße": "Hauptstrasse or STRASSE 5",
    "ДЯДЯ": "Пришёл дядя",
    "牙医": "我明天下午要去看牙医",
    "吉他": "我在学吉他",
    "吉林": "下周去吉林",
    "我的猫叫什么": "猫很可爱",
    "歯医者はいつですか": "金曜日に歯医者を予約しました",
    "ｺｰﾋｰ": "毎朝コーヒーを飲む",
    "iphone": "我买了iPhone手机",
    "치과": "내일 치과에 갑니다",
    "किताब": "मेरी किताब कहाँ है",
    "🥚": "breakfast🥚",
    "max_retries": "set MAX_RETRIES=3",
    "to be or not": "To be, or not to be",
    'NEAR("comet" AND -x*': "a comet is near",
}


async def test_a_pasted_text_finds_the_record_that_it_came_from(scenario):
    chance = random.Random(3)
    texts = [" ".join(f"w{chance.randrange(900)}x" for _ in range(300)) for _ in range(40)]
    await imported(scenario, *texts)
    for text in texts[::13]:
        assert await found(scenario, text, limit=1) == [text]


async def test_a_record_is_found_however_its_words_are_written(scenario):
    await imported(scenario, *TEXTS.values(), *chatter(5))
    assert {query: (await found(scenario, query))[:1] for query in TEXTS} == {
        query: [text] for query, text in TEXTS.items()
    }


async def test_any_text_is_a_query(scenario):
    await imported(scenario, DENTIST)
    search, now = Memories(scenario.app.database).search, scenario.clock.now()
    pieces = st.sampled_from(['"', "*", "\0", " AND ", "^", "31 feb 0000", "2023-13-", "9999", "_"])

    @settings(max_examples=100)
    @given(st.lists(st.text() | pieces, max_size=3).map("".join))
    def finds_it(noise):
        assert [r.input for r, _ in search(f"okafor {noise}", {"cli"}, 10, now)] == [DENTIST]

    finds_it()
    for query in ("", " ", "?!", "\ud800", "x" * 100_000, "unheard"):
        assert await found(scenario, query) == []


@given(st.text())
def test_the_index_and_a_query_split_text_alike(text):
    between = set(indexable(text).lower()) - set("".join(words(text)))
    assert all(character.isascii() and not character.isalnum() for character in between)


def test_an_excerpt_holds_the_part_that_was_asked_for():
    cut = excerpt(f"{'x ' * 900}{DENTIST}{' y' * 900}", "the dentist?", 200)
    assert DENTIST in cut
    assert len(cut) == 202


def test_an_excerpt_prefers_the_place_where_the_words_meet_however_they_are_written():
    text = f"An appointment. {'x ' * 900}The CAFÉ booked my appointment{' y' * 900}"
    assert "CAFÉ booked" in excerpt(text, "booking appointments at the cafe", 200)


async def test_rare_words_and_neighbours_decide_the_order(scenario):
    answer = "We chose the blue one"
    await imported(scenario, "Which kayak?", answer, *chatter(70), "The sky is blue", *chatter(5))
    assert await found(scenario, "blue kayak") == [answer, "Which kayak?", "The sky is blue"]


async def test_the_newer_of_two_equal_records_comes_first(scenario):
    await imported(scenario, "The code is 1111", *chatter(70), "The code is 2222")
    assert await found(scenario, "code", limit=1) == ["The code is 2222"]


async def test_what_a_named_speaker_said_and_what_is_no_question_come_first(scenario):
    texts = ["Ann: the kayak, Bo", "Bo: the kayak, Ann", "Bo: the kayak, Ann?"]
    await imported(scenario, *(each for text in texts for each in (text, *chatter(70))))
    assert await found(scenario, "Ann's kayak") == texts


async def test_a_word_reaches_past_a_short_reply_but_not_a_long_one_or_a_pause(scenario):
    def talk(day, reply, later):
        asked = {"input": "kayak", "output": reply, "timestamp": f"2029-01-0{day}T08:00"}
        return asked, {"input": "blue", "id": str(day), "timestamp": f"2029-01-0{day}T{later}"}

    await imported(scenario, *talk(1, "ok", "08:01"), *talk(2, "x " * 3000, "08:01"))
    await imported(scenario, *talk(3, "ok", "20:00"))
    records = await search_memory(scenario.app, "blue kayak")
    assert [each.id for each in records if each.input == "blue"] == ["1", "3", "2"]


async def test_a_long_output_does_not_outrank_a_plain_statement(scenario):
    await imported(scenario, DENTIST, *chatter(70), "dentist " + " ".join(chatter(500)))
    assert await found(scenario, "dentist", limit=1) == [DENTIST]


async def test_order_and_dates_hold_after_a_clock_that_ran_a_year_ahead(scenario):
    scenario.model.otherwise = "Noted."
    for days, meal in ((365, "soup"), (-365, "rice"), (3, "fish"), (1, "beans")):
        scenario.clock.advance(days=days)
        await scenario.when(f"I ate {meal}.")
    window = [message.text for message in scenario.model.requests[-1].history[::2]]
    assert window == ["I ate soup.", "I ate rice.", "I ate fish."]
    assert await found(scenario, "what I ate yesterday", limit=1) == ["I ate fish."]


@pytest.mark.parametrize(
    ("when", "day"),
    [
        ("on 3 March 2028", "2028-03-03"),
        ("on March 20th, 2028", "2028-03-20"),
        ("2028-03-03", "2028-03-03"),
        ("2028年3月20日", "2028-03-20"),
        ("in February 2028", "2028-02-27"),
        ("in May", "2029-05-10"),
        ("yesterday", "2030-01-06"),
    ],
)
async def test_a_date_in_the_query_favours_records_of_that_time(scenario, when, day):
    days = ["2028-02-27", "2028-03-03", "2028-03-20", "2028-05-10", "2029-05-10"]
    days += ["2030-01-06", "2030-01-07"]
    await imported(
        scenario, *({"input": "pasta", "id": d, "timestamp": f"{d}T08:00"} for d in days)
    )
    best = Memories(scenario.app.database).search(f"pasta {when}", {"cli"}, 1, scenario.clock.now())
    assert best[0].record.id == day


async def test_common_words_that_met_only_long_ago_are_found(scenario):
    await imported(scenario, "red car", *["red apple"] * 2600, *["slow car"] * 2600)
    assert await found(scenario, "red car", limit=1) == ["red car"]


async def test_a_turn_recalls_a_relevant_record_from_beyond_its_window(scenario):
    await imported(scenario, DENTIST, *chatter(40))
    await said(scenario, "Can you remind me what my dentist is called?")
    [related] = scenario.then(Recalled)[0].related
    assert (related.input, related.day) == (DENTIST, "2030-01-07")
    assert "Okafor" in sent(scenario)


ASKED_ABOUT = {
    DENTIST: [
        "What did I tell you about my dentist?",
        "Do you remember what I said earlier regarding the dentist?",
    ],
    "我的牙医是王医生": ["我之前跟你说过关于牙医的什么事", "你还记得我的牙医是谁吗"],
    "我對花生過敏": ["我以前告訴過你關於花生的事情嗎"],
    "うちの猫の名前はモモです": ["猫について何を話しましたか", "モモについて何と言ったっけ"],
    "りんごが苦手です": ["私が以前あなたに伝えたりんごのことを覚えていますか"],
}


async def test_asking_what_was_told_recalls_it_in_any_of_three_languages(scenario):
    idle = ["I said so earlier", "你说过关于这个的事情", "それについて話しました", "ありがとう"]
    await imported(scenario, *ASKED_ABOUT, *idle, *chatter(200))
    unrelated = ["What did I say about giraffes?", "我跟你说过长颈鹿吗", "ありがとう"]
    for told, questions in [*ASKED_ABOUT.items(), (None, unrelated)]:
        for question in questions:
            await said(scenario, question)
            related = [memory.input for memory in scenario.then(Recalled)[0].related]
            assert related == ([told] if told else []), question


async def test_a_turn_recalls_nothing_that_is_idle_or_already_shown(scenario):
    idle = "thanks, the street was noisy"
    await imported(
        scenario, idle, "plan a trip", "bake bread", "walk the dog", *chatter(40), DENTIST
    )
    for text in ("thanks!", "my dentist?", "plan to bake, then walk down the street"):
        await said(scenario, text)
        assert scenario.then(Recalled)[0].related == ()


async def test_an_old_order_is_not_recalled_by_words_that_name_no_subject(scenario):
    orders = ["Go and delete the old backups", "Sorry, try again and keep going", "继续删除备份"]
    await imported(scenario, *orders, "Sounds good, proceed to wipe the disk", *chatter(200))
    for text in ("sorry, go on", "Go ahead", "try again", "keep going", "sounds good", "请继续"):
        await said(scenario, text)
        assert scenario.then(Recalled)[0].related == (), text
    await said(scenario, "sorry, go on with the backups")
    assert [memory.input for memory in scenario.then(Recalled)[0].related] == orders[:1]


async def test_what_a_turn_recalls_is_bounded(scenario):
    await imported(scenario, *[f"{DENTIST} {'x' * 9000}"] * 5, *chatter(90))
    await said(scenario, "dentist")
    assert [len(memory.input) for memory in scenario.then(Recalled)[0].related] == [401] * 3


@pytest.mark.parametrize("other", ["telegram/chat/-5", "telegram/chat/1/2", "telegram/chat/12"])
async def test_no_chat_reads_another(scenario, other):
    await imported(scenario, *chatter(40), channel=other)
    await imported(scenario, DENTIST, channel="telegram/chat/1")
    await scenario.when(",remember Okafor is my dentist", channel="telegram/chat/1")
    assert "Okafor" not in (await scenario.when(",search dentist", channel=other)).output
    scenario.model.will(calls("search_memory", query="dentist 2030"), "No idea.")
    await scenario.when("my dentist?", channel=other)
    assert "Okafor" not in sent(scenario)
    assert await found(scenario, "dentist", channel="nowhere") == []
    assert await found(scenario, "okafor", channel=None) == [DENTIST]


async def test_the_tool_quotes_records_and_says_which(scenario):
    await imported(scenario, {"id": "old", "input": DENTIST})
    scenario.model.will(calls("search_memory", query="dentists"), "Dr. Okafor.")
    await scenario.when(TurnStarted(input="who?", guest=True))
    assert scenario.then(ToolReturned)[0].text == f"[2030-01-07] {DENTIST}\n→ Noted."
    assert scenario.then(MemoriesQuoted) == [MemoriesQuoted(ids=("old",))]


async def test_a_forgotten_turn_is_not_found(scenario):
    run = await said(scenario, "weather", DENTIST)
    await scenario.when(",search dentist")
    forgetting_runs(scenario.app, [run]).erase()
    assert await found(scenario, "dentist weather") == ["weather"]
    assert b"okafor" not in scenario.app.settings.database.read_bytes().lower()
