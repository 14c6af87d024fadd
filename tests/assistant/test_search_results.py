"""Search finds what tools and documents showed."""

import pytest

from tamago.domain.chat.turn import TurnStarted
from tamago.domain.tools import ToolReturned
from tamago.testing import calls
from tamago.wiring.history import forgetting_runs
from tamago.wiring.memory import search_memory
from tests.support.memories import found

CLAUSE = "The guarantor is Ottoline Vasquez."
LEASE = f"{'The tenant pays rent. ' * 200}{CLAUSE}{' Notice is a month.' * 200}"


async def read(scenario, text=LEASE, channel="cli"):
    (scenario.workspace / "lease.txt").write_text(text)
    scenario.model.will(calls("read_file", path="lease.txt"), "It is a lease.")
    await scenario.when("What is this?", channel=channel)
    return scenario.run_id


async def searched(scenario, *, guest=False, channel="cli"):
    scenario.model.will(calls("search_memory", query="guarantor"), "Done.")
    await scenario.when(TurnStarted(input="Look it up", guest=guest), channel=channel)
    return scenario.then(ToolReturned)[0].text


@pytest.mark.parametrize("text", [LEASE, CLAUSE], ids=["long", "short"])
async def test_a_name_that_only_a_document_held_is_found_with_an_excerpt(scenario, text):
    await read(scenario, text)
    [record] = await search_memory(scenario.app, "who is vasquez?", "cli")
    assert (record.input, record.output) == ("What is this?", "It is a lease.")
    assert record.source == "read_file: lease.txt"
    assert CLAUSE in record.excerpt
    assert len(record.excerpt) <= 402
    assert CLAUSE in (await scenario.when(",search Vasquez")).output


async def test_a_record_found_by_its_own_words_has_an_excerpt_of_them(scenario):
    await read(scenario, "A lease.")
    [record] = await search_memory(scenario.app, "lease")
    assert (record.excerpt, record.source) == ("It is a lease.", "")


async def test_a_result_that_was_cleared_during_its_turn_is_found(tmp_path, scenario):
    async with type(scenario)(tmp_path / "small", context_tokens=2000) as small:
        for number in range(8):
            (small.workspace / f"{number}.txt").write_text(f"{'rent ' * 500} name{number}x")
        small.model.will(*(calls("read_file", path=f"{n}.txt") for n in range(8)), "Read.")
        await small.when("Read them")
        [record] = await search_memory(small.app, "name0x")
        assert "name0x" in record.excerpt
        assert await found(small, "cleared") == []


async def test_neither_a_guest_nor_another_chat_finds_what_an_owners_tools_showed(scenario):
    await read(scenario)
    assert "Nothing" in await searched(scenario, guest=True)
    assert "Nothing" in await searched(scenario, channel="other")
    assert CLAUSE in await searched(scenario)
    assert CLAUSE not in await searched(scenario, guest=True)


async def test_what_a_search_quoted_is_not_indexed_again_so_undo_reaches_it(scenario):
    await read(scenario)
    await searched(scenario)
    assert await found(scenario, "vasquez") == ["What is this?"]
    await scenario.when(",undo")
    await scenario.when(",undo")
    assert await found(scenario, "vasquez") == []


async def test_forget_leaves_no_word_of_a_result_in_the_file(scenario):
    run = await read(scenario)
    await scenario.when(",new")
    assert CLAUSE in await searched(scenario)
    forgetting_runs(scenario.app, [run]).erase()
    assert await found(scenario, "vasquez") == []
    assert b"vasquez" not in scenario.app.settings.database.read_bytes().lower()
