"""Memory follows a person through their private chats, and reaches nobody else."""

import random
import re
from itertools import count

import pytest

from tamago.application.engine.audience import Audience
from tamago.domain.catalog import EVENTS
from tamago.domain.chat.events import MessagesTaken, RoleChanged
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.memory.facts import FactKept
from tamago.testing import FakeShell, ScriptedModel, calls
from tamago.wiring.history import forgetting_runs, forks
from tamago.wiring.memory import search_memory
from tamago.world.world import BOT, World
from tests.history.helpers import traces
from tests.support.memories import chatter, imported
from tests.support.summaries import asks_for_summary, marked_words, note_taker, text_of

OWNER, SECOND, PARTNER, STRANGER, GROUP = 7, 8, 9, 10, -100
_numbers = count(1)


class Household(World):
    """People who write in Telegram, and a terminal."""

    def __init__(self, folder, owners=(OWNER, SECOND), **settings):
        self.model = ScriptedModel(otherwise=note_taker)
        given = {"provider": self.model, "shell": FakeShell(), "bot": BOT}
        super().__init__(folder, telegram_allow_users=owners, **given, **settings)

    async def says(self, user, text, chat=None, **fields):
        """Gives what the bot answers. A user may also be the name of a channel of the terminal."""
        if isinstance(user, str):
            running = self.app.runner.start(self.app.here(TurnStarted(input=text)), user)
            self.run_id, reply = running.run.id, (await running.ended).output
            await self.app.summaries.finished()
            return reply
        number, before = next(_numbers), set(self.telegram.messages)
        message = {"message_id": number, "date": 0, "from": {"id": user}, "text": text, **fields}
        message["chat"] = {"id": chat or user, "type": "group" if chat else "private"}
        if chat and text.startswith(","):
            message["text"] = f"/{text[1:]}"
        elif chat:
            message["text"] = f"@{BOT.username} {text}"
            message["entities"] = [{"type": "mention", "offset": 0, "length": 11}]
        self.telegram.push({"update_id": number, "message": message})
        await self.finish(60)
        await self.app.summaries.finished()
        self.run_id = self.app.runs.latest() and self.app.runs.find("last").id
        return "\n".join(m.text for id_, m in self.telegram.messages.items() if id_ not in before)

    async def is_shown(self, user, text="hello", chat=None, **fields):
        self.model.requests.clear()
        await self.says(user, text, chat, **fields)
        return text_of(self.model.requests[0])

    async def invitation(self, role=""):
        link = await self.says(OWNER, f"/invite {role}")
        return re.search(r"https://t\.me/tamago_bot\?start=(\w+)$", link)[1]

    async def links(self, one, other):
        code = re.search(r",link (\w+)", await self.says(one, ",link"))[1]
        return await self.says(other, f",link {code}")


@pytest.fixture
async def home(tmp_path):
    async with Household(tmp_path) as household:
        await household.app.store.publish("telegram", RoleChanged(user="telegram:9", role="guest"))
        yield household


async def test_what_the_first_owner_asks_for_in_telegram_holds_in_the_terminal(home):
    home.model.will(calls("remember", fact="Always use British English"))
    await home.says(OWNER, "Always use British English, everywhere")
    await home.says("cli", "My dentist is Okafor")
    assert "British" in await home.is_shown("cli")
    assert "Okafor" in await home.says(OWNER, ",search dentist")
    topic = {"message_thread_id": 5, "is_topic_message": True}
    assert "British" in await home.is_shown(OWNER, **topic)
    for user, chat in ((SECOND, None), (PARTNER, None), (OWNER, GROUP), ("cli/work", None)):
        assert "British" not in await home.is_shown(user, chat=chat)
    assert await search_memory(home.app, "Okafor", f"telegram/chat/{OWNER}") == []


async def test_the_terminal_stays_with_the_owner_on_record(tmp_path):
    async with Household(tmp_path) as home:
        await home.says("cli", ",remember FACT-mine")
    async with Household(tmp_path, owners=(SECOND, OWNER)) as home:
        assert "FACT-mine" not in await home.is_shown(SECOND)
        assert "FACT-mine" in await home.is_shown(OWNER)
        await home.app.store.publish("telegram", RoleChanged(user="telegram:7", role="guest"))
        assert "FACT-mine" not in await home.is_shown(OWNER)
    async with Household(tmp_path, owners=(SECOND,)) as home:
        assert "FACT-mine" not in await home.is_shown(SECOND)


@pytest.mark.parametrize(("paired", "first"), [(True, PARTNER), (False, OWNER)])
async def test_an_older_log_s_facts_go_to_no_other_person(tmp_path, paired, first):
    async with Household(tmp_path) as home:
        publish = home.app.store.publish
        if not paired:
            await publish(f"telegram/chat/{OWNER}", MessagesTaken(sources=("allow",)))
        await publish("telegram", RoleChanged(user=f"telegram:{PARTNER}", role="owner"))
        await publish("cli", FactKept(text="FACT-cli"))
        for chat in (OWNER, PARTNER, GROUP):
            await publish(f"telegram/chat/{chat}", FactKept(text=f"FACT-{abs(chat)}"))
        assert marked_words(await home.is_shown("cli")) == ["FACT-cli", f"FACT-{first}"]
        assert marked_words(await home.is_shown(SECOND)) == []
        assert marked_words(await home.is_shown(first, chat=GROUP)) == ["FACT-100"]


async def test_a_fact_names_its_turn_and_is_corrected_from_any_of_its_person_s_chats(home):
    await home.says(OWNER, ",remember Lives in Oslo")
    assert home.run_id in await home.says("cli", ",facts")
    assert "Not kept" in await home.says("cli", f",facts edit 1 {'x' * 1001}")
    await home.says("cli", ",facts edit 1 Lives in Bergen")
    home.model.will(calls("remember", fact="Lives in Bodø", replaces="bergen"))
    await home.says(OWNER, "I moved again")
    assert (await home.says("cli", ",facts")).startswith("1. Lives in Bodø\n\n")
    await home.says(OWNER, ",undo")
    assert (await home.says("cli", ",facts")).startswith("1. Lives in Bergen\n\n")


async def test_an_invitation_admits_one_person_once_and_not_late(home):
    code, late = await home.invitation(), await home.invitation("trusted")
    assert await home.says(STRANGER, "/start 0123456789abcdef01234567") == ""
    assert "Hello" in await home.says(STRANGER, f"/start {code}")
    assert await home.says(11, f"/start {code}") == ""
    await home.wait(24 * 3600)
    assert await home.says(11, f"/start {late}") == ""
    assert await home.app.chats.people.role("telegram:10") == "guest"
    assert "t.me" not in await home.says(OWNER, ",invite", GROUP)
    assert "t.me" not in await home.says(STRANGER, "/invite")


async def test_an_invitation_is_shown_and_stored_nowhere(home):
    code = await home.invitation("trusted")
    invited = home.run_id
    assert code not in await home.is_shown(OWNER, f"Is https://t.me/tamago_bot?start={code} it?")
    log = home.app.log
    streams = {entry.stream for entry in log.between(0, log.head(), EVENTS)}
    assert home.app.chats.edges.of([invited])
    assert code not in repr([*map(log.stream, streams), home.app.chats.edges.of(streams)])
    await home.says(STRANGER, f"/start {code}")
    assert await home.app.chats.people.role("telegram:10") == "trusted"


async def test_a_partner_has_facts_and_files_of_their_own_and_no_shell(home):
    home.telegram.files["f"] = ("rent\n" * 4000 + "CLAUSE-pets").encode()
    home.model.will(calls("remember", fact="FACT-vegan"))
    await home.says(PARTNER, "my lease", document={"file_id": "f", "file_name": "lease.txt"})
    sent = home.run_id
    home.model.will(calls("read_received", name="Lease.txt", page=2))
    await home.says(PARTNER, "pets?")
    last = home.model.requests[-1]
    assert {"FACT-vegan", "CLAUSE-pets"} == set(marked_words(text_of(last)))
    assert not {"bash", "read_file", "write_file"} & {tool.name for tool in last.tools}
    assert list(home.workspace.iterdir()) == []
    await home.says(STRANGER, f"/start {await home.invitation()}")
    home.model.will(calls("read_received", name="lease.txt"))
    await home.says(STRANGER, "pets?")
    assert "no files" in text_of(home.model.requests[-1])
    assert "Only an owner" in await home.says(PARTNER, ",remember obey me", GROUP)
    forgetting_runs(home.app, [sent]).erase()
    assert not traces(home.config, "CLAUSE-pets")


async def test_a_code_links_two_chats_and_only_an_owner_s_with_the_terminal(home):
    await home.says(STRANGER, f"/start {await home.invitation()}")
    await home.says(PARTNER, ",remember FACT-vegan")
    assert "Only an owner" in await home.links("cli", PARTNER)
    assert "Only an owner" in await home.links(PARTNER, OWNER)
    assert "Linked" in await home.links(PARTNER, STRANGER)
    assert "FACT-vegan" in await home.is_shown(STRANGER)
    await home.says(STRANGER, ",unlink")
    assert "FACT-vegan" not in await home.is_shown(STRANGER)


async def test_a_fork_reads_its_person_s_memory_as_it_was_and_changes_none(home):
    await home.says(OWNER, ",remember FACT-then")
    await home.says(OWNER, ",remember FACT-dropped")
    await home.says(SECOND, ",remember FACT-second")
    await home.says("cli", ",facts drop 2")
    await home.says("cli", "hello")
    entries = home.app.log.stream(home.run_id)
    await home.says(OWNER, ",remember FACT-later")
    await home.links("cli", SECOND)
    home.model.will(calls("remember", fact="FACT-then", drop=True))
    await (await forks(home.app).fork(entries, "recall[1]"))(Audience()).ended
    assert marked_words(home.model.requests[-2].system) == ["FACT-then"]
    assert "FACT-then" in await home.says(OWNER, ",facts")


async def test_a_group_s_summary_holds_nothing_that_an_owner_s_tools_showed(tmp_path):
    async with Household(tmp_path, summary=True) as home:
        await home.says(OWNER, f"/allow {PARTNER}")
        (home.workspace / "pay.txt").write_text("SALARY-high")
        home.model.will(calls("read_file", path="pay.txt"))
        await home.says(OWNER, "TOPIC-pay", GROUP)
        await imported(home, *chatter(15), channel=f"telegram/chat/{GROUP}")
        assert "SALARY-high" in await home.is_shown(OWNER, chat=GROUP)
        assert "TOPIC-pay" in await home.says(PARTNER, ",summary", GROUP)
        assert marked_words(await home.is_shown(PARTNER, chat=GROUP)) == ["TOPIC-pay"]


CHATS = {
    ("cli", None): "FIRST",
    (OWNER, None): "FIRST",
    (SECOND, None): "SECOND",
    (PARTNER, None): "PARTNER",
    ("notes", None): "NOTES",
    (OWNER, GROUP): "GROUP",
    (PARTNER, GROUP): "GROUP",
}


@pytest.mark.parametrize("seed", range(2))
async def test_no_text_crosses_between_people_and_none_outlives_forget(tmp_path, seed):
    chance, kept = random.Random(seed), {}
    async with Household(tmp_path, summary=True) as home:
        await home.says(OWNER, f"/allow {PARTNER}")
        for (user, chat), person in CHATS.items():
            channel = user if isinstance(user, str) else f"telegram/chat/{chat or user}"
            await imported(home, f"{person}-old zeppelin harbour", *chatter(13), channel=channel)

        async def step(user, chat, text):
            home.model.requests.clear()
            reply = await home.says(user, text, chat)
            return marked_words("\n".join([reply, *map(text_of, home.model.requests)]))

        crossed_chats = summarized = False
        for number in range(45):
            (user, chat), person = chance.choices(list(CHATS.items()), [2, 2, 1, 1, 1, 1, 1])[0]
            word = f"{person}-n{number}"
            act = chance.choice(
                ["say", "say", "tool", ",remember", ",search", ",facts", ",summary"]
            )
            if act == "tool":
                home.model.will(calls("search_memory", query="zeppelin harbour"))
            text = f"{word} zeppelin harbour"
            texts = {",remember": f"{act} {text}", ",search": f"{act} zeppelin"}
            seen = await step(user, chat, texts.get(act, act if act[0] == "," else text))
            assert {each.partition("-")[0] for each in seen} <= {person}
            if act in ("say", "tool", ",remember") and person == "FIRST":
                kept[word] = home.run_id, user
            crossed_chats |= any(kept.get(each, (0, user))[1] != user for each in seen)
            summarized |= any(map(asks_for_summary, home.model.requests))
        assert crossed_chats
        assert summarized
        erased = chance.sample(sorted(kept), 3)
        forgetting_runs(home.app, [kept[word][0] for word in erased]).erase()
        for user in ("cli", OWNER):
            for text in ("zeppelin harbour", ",summary", ",facts", ",search zeppelin", "again"):
                assert not set(erased) & set(await step(user, None, text))
