import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.fronts.telegram.addresses import Address, parsed
from tamago.adapters.fronts.telegram.updates import Identity, UpdateReader
from tamago.application.history.replay import replay
from tamago.domain.chat.batching import next_batch, overheard, since_mention, triggers
from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.message_turn import InputsGrouped, MessageTurnStarted
from tamago.domain.chat.people import GUESSES, LOCKOUT, Pairing
from tamago.domain.engine.events import RunStarted


def at(seconds, text="hi", **fields):
    known = {"key": f"k{seconds}", "group": True, "sender": "telegram:7"}
    return Incoming(**known | {"received": seconds, "text": text, "role": "owner"} | fields)


def follow_up(seconds, **fields):
    return at(seconds, addressed=False, since_mention=seconds, **fields)


def test_a_mention_waits_one_second_and_a_follow_up_three():
    assert next_batch([at(10)]).due == 11
    assert next_batch([follow_up(10)]).due == 13


@pytest.mark.parametrize(("author", "addressed"), [(42, True), (8, False)])
def test_a_reply_calls_on_the_bot_that_the_server_named(author, addressed):
    message = {"message_id": 2, "date": 0, "chat": {"id": -5}, "from": {"id": 7}, "text": "hi"}
    message["reply_to_message"] = {"message_id": 1, "from": {"id": author}}
    update = UpdateReader(1, Identity(42, "egg_bot", True), ()).update(
        {"update_id": 1, "message": message}
    )
    assert update.content.message.addressed == addressed


def test_each_message_within_the_debounce_extends_it():
    waiting = [at(0), at(0.9), follow_up(1.8), follow_up(4.7)]
    assert next_batch(waiting) == (tuple(waiting), 7.7)


@pytest.mark.parametrize(
    "later",
    [at(1.1), at(0.1, ",new"), at(0.1, role="guest"), at(0.1, parent="run"), at(0, sent=600)],
    ids=["late", "command", "other rights", "other branch", "sent much later"],
)
def test_what_cannot_join_a_batch_closes_it_at_once(later):
    assert next_batch([at(0), later]) == ((at(0),), 0)


def test_a_command_stands_alone_and_does_not_wait():
    assert next_batch([at(0, ",help"), at(0.1)]) == ((at(0, ",help"),), 0)


def test_an_album_stays_together_however_slowly_it_arrives():
    assert len(next_batch([at(0, album="a"), at(9, album="a")]).messages) == 2


def test_a_chat_that_never_falls_silent_is_still_answered():
    assert next_batch([at(n / 2) for n in range(100)]).due == 15


@pytest.mark.parametrize(
    ("mention", "message", "heard"),
    [
        (at(0), at(60), True),
        (at(0), at(60.1), False),
        (None, at(1), False),
        (at(0, ",quit"), at(1), False),
        (at(0, sent=1000), at(0, sent=2000), False),
    ],
)
def test_the_window_lasts_sixty_seconds_from_a_mention(mention, message, heard):
    since = since_mention(mention, message)
    assert triggers(message.but(addressed=False, since_mention=since)) is heard


def test_a_turn_under_way_hears_only_plain_text_of_its_own_rights():
    waiting = [at(0, role="guest"), at(1), at(2, ",new"), at(3)]
    assert overheard(waiting, "owner", RunStarted(input="")) == [at(1)]


messages = st.builds(
    at,
    st.floats(0, 30),
    st.sampled_from(["hi", ",bash ls"]),
    addressed=st.booleans(),
    role=st.sampled_from(["owner", "guest"]),
    album=st.sampled_from(["", "a"]),
)


@given(st.lists(messages, min_size=1))
def test_a_batch_is_a_prefix_that_groups_the_same_way_alone(waiting):
    batch = next_batch(waiting).messages
    assert batch
    assert list(batch) == waiting[: len(batch)]
    assert next_batch(batch).messages == batch
    assert len({message.role for message in batch}) == 1
    assert len(batch) == 1 or not any(message.command for message in batch)


async def test_replay_notices_inputs_that_the_rules_would_group_differently(scenario):
    scenario.model.will("Both.")
    await scenario.when(
        MessageTurnStarted.of("telegram", [at(0), at(0.5)]), channel="telegram/chat/-5"
    )
    assert scenario.then(InputsGrouped) == [InputsGrouped(count=2, debounce=1)]
    first, *rest = scenario.entries
    apart = first.event.but(inputs=(at(0), at(0.5, received=9)))
    changed = type(first)(first.stream, 1, first.channel, first.at, "", apart)
    assert (await replay([changed, *rest])).divergence.address == "batch[1]"


def test_guessing_locks_out_the_guesser_for_a_while_and_nobody_else():
    pairing = Pairing("right")
    assert not any(pairing.admits(1, "wröng", now=1000) for _ in range(GUESSES))
    assert not pairing.admits(1, "right", now=1001)
    assert pairing.admits(2, "right", now=1001)
    assert pairing.admits(1, "right", now=1001 + LOCKOUT)


@given(st.integers(-(10**15), 10**15), st.integers(0, 10**9))
def test_a_channel_names_its_chat_and_topic(chat, topic):
    assert parsed(str(Address(chat, topic))) == (chat, topic)
