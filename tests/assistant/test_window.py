import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tamago.domain.memory.records import LARGEST_WINDOW, Recall, TurnRemembered, latest_count
from tamago.projections.memory.reading import Memories
from tamago.projections.memory.tables import records
from tests.support.memories import chatter, imported, said, window


def rows(scenario):
    with scenario.app.database.reading() as connection:
        return {row.input: row for row in connection.execute(records.select())}


def recollected(scenario, parent=""):
    asked = Recall(query="", parent=parent)
    return Memories(scenario.app.database).recollect("cli", asked, scenario.clock.now())


async def test_each_turn_is_a_child_of_the_one_before(scenario):
    await said(scenario, "one", "two")
    one, two = rows(scenario).values()
    assert (json.loads(one.children), json.loads(two.parents)) == ([two.id], [one.id])
    assert one.id < two.id
    assert (two.in_channel, two.output, two.timestamp) == ("cli", "re: two", "2030-01-07T09:00:00Z")


async def test_after_a_pause_the_window_is_ten_records_and_three_ancestors(scenario):
    await said(scenario, *chatter(18))
    scenario.clock.advance(hours=2)
    await said(scenario, "back again")
    assert window(scenario) == chatter(18)[-13:]


async def test_a_busy_conversation_keeps_its_prefix_until_the_window_is_cut_back(scenario):
    for text in chatter(45):
        await said(scenario, text)
        scenario.clock.advance(minutes=1)
    windows = [request.history for request in scenario.model.requests]
    cuts = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(windows))
    assert cuts == 2
    assert all(2 * 13 <= len(each) <= 2 * LARGEST_WINDOW for each in windows[13:])


@given(st.integers(0, 10**6))
def test_the_latest_records_and_their_ancestors_stay_within_the_bounds(stretch):
    assert 10 <= latest_count(stretch) <= LARGEST_WINDOW - 3


async def test_ancestors_reach_three_levels_and_no_further(scenario):
    line = [{"id": f"a{n}", "input": f"a{n}", "parents": [f"a{n - 1}"]} for n in range(6)]
    await imported(scenario, *line, *chatter(20), {"input": "leaf", "parents": ["a5"]})
    await said(scenario, "hello")
    assert window(scenario) == ["a3", "a4", "a5", *chatter(20)[-9:], "leaf"]


async def test_a_reply_to_an_old_record_branches_there_and_becomes_the_head(scenario):
    old = await said(scenario, "root", "old")
    await said(scenario, *chatter(15))
    scenario.clock.advance(hours=2)
    replying = recollected(scenario, parent=old)
    assert (replying.head, [m.input for m in replying.window[:2]]) == (old, ["root", "old"])
    branch = await scenario.given(TurnRemembered(input="branch", output="", parents=(old,)))
    assert recollected(scenario).head == branch
    assert len(json.loads(rows(scenario)["old"].children)) == 2


async def test_a_parent_in_another_channel_is_neither_shown_nor_followed(scenario):
    private = await said(scenario, "private", channel="other")
    await imported(scenario, {"id": "here", "input": "here", "parents": [private]})
    replying = recollected(scenario, parent=private)
    assert (replying.head, [m.input for m in replying.window]) == ("here", ["here"])


async def test_a_new_conversation_starts_with_an_empty_window(scenario):
    await said(scenario, "before")
    await scenario.when(",new")
    await imported(scenario, {"input": "ancient", "timestamp": "2001-01-01T00:00:00Z"})
    await said(scenario, "first", "second")
    assert window(scenario) == ["first"]


async def test_importing_old_records_does_not_displace_the_conversation(scenario):
    head = await said(scenario, "just now")
    old = [{"input": text, "timestamp": "2020-01-01T00:00:00Z"} for text in chatter(40)]
    await imported(scenario, *old)
    await said(scenario, "and now")
    assert window(scenario)[-1] == "just now"
    assert scenario.then(TurnRemembered)[0].parents == (head,)


async def test_turns_keep_their_order_when_the_clock_goes_back(scenario):
    await imported(scenario, {"input": "future", "timestamp": "2999-01-01T00:00:00Z"})
    await said(scenario, "one")
    scenario.clock.advance(days=-1)
    await said(scenario, "two", "three")
    assert window(scenario) == ["future", "one", "two"]
