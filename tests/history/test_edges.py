"""Edges are private, bounded, linear, redacted and erasable."""

import json
import random
import stat

import pytest

from tamago.adapters.store.edge_store import SqliteEdges
from tamago.cli.runs.steps import show_run
from tamago.domain.engine.events import milliseconds
from tamago.domain.history.edges import FileRead, ModelExchange, Splice
from tamago.domain.redaction import Redactor
from tamago.testing import FakeClock
from tamago.wiring.history import forgetting_runs, record_of
from tamago.world.world import BOT
from tests.support.chat_day import chat_day
from tests.support.model_server import KEY, call


def everything(day):
    """All that the store holds, as it reads and as it lies on the disk."""
    streams = {entry.stream for entry in day.app.log.at(range(1, day.app.log.head() + 1))}
    stored = b"".join(path.read_bytes() for path in day.world.config.glob("edges.db*"))
    return f"{day.app.chats.edges.of(streams)!r} {stored!r}"


def request(clock, run, pieces):
    return ModelExchange(path="/p", stream=run, at=milliseconds(clock.now()), body=tuple(pieces))


async def test_runs_show_has_the_wire_and_what_was_sent(tmp_path, capsys):
    async with chat_day(tmp_path) as day:
        row = day.app.runs.find(await day.say("Hi", "**Hello**"))
        show_run(day.app, row, llm=False, wire=False, step=None, json=False)
        assert capsys.readouterr().out.endswith("Output: **Hello**\n\nSent: Hello\n")
        show_run(day.app, row, llm=False, wire=True, step=None, json=True)
        update, exchange, part = json.loads(capsys.readouterr().out)["edges"]

        assert json.loads(update["body"])["message"]["text"] == "Hi"
        assert exchange["body"].encode() == day.server.requests[0].raw
        assert "response.completed" in exchange["response"]
        assert json.loads(part["styles"]) == [{"type": "bold", "offset": 0, "length": 5}]
        assert stat.S_IMODE((day.world.config / "edges.db").stat().st_mode) == 0o600


async def test_strangers_chatter_and_secrets_are_never_kept(tmp_path):
    async with chat_day(tmp_path) as day:
        day.chat = -5
        (day.world.workspace / "notes").write_text(f"key {KEY}")
        (day.world.workspace / ".env").write_text("A=" + "\n" * 20_000 + "B=unknown-to-tamago")
        stranger = day.send(f"@{BOT.username} from-a-stranger", user=99)
        day.send("not-for-the-bot")
        await day.say("/allow", reply_to_message=stranger)
        reads = call("read_file", call("read_file", path=".env"), path="notes")
        await day.say(f"@{BOT.username} use {KEY}", reads, f"It is {KEY}.")

        kept = everything(day)
        assert "/allow" in kept
        for words in ("from-a-stranger", "not-for-the-bot", KEY[:14], KEY[-14:], "unknown-to"):
            assert words not in kept


@pytest.mark.parametrize("secret", ["sk-0123456789abcdef", 'pass"word\\with/ønes'])
def test_a_secret_is_found_wherever_a_stream_cuts_it(secret):
    for cut in range(len(secret) + 1):
        for ascii_only in (True, False):
            events = ({"id": "a", "anything": piece} for piece in (secret[:cut], secret[cut:]))
            chunks = [
                f"data: {json.dumps(e, ensure_ascii=ascii_only)}\n\n".encode() for e in events
            ]
            body = json.dumps({"text": secret}, ensure_ascii=False).encode()
            edge = ModelExchange.of("/p", body, chunks, 200).redacted(Redactor([secret]))
            assert (edge.response, edge.withheld) == ("", True)
            assert json.loads(edge.text) == {"text": "[REDACTED-BY-TAMAGO]"}
    assert FileRead.of("/a", secret.encode("utf-16")).redacted(Redactor([secret])).body == ()


async def test_forget_reaches_the_edges_of_later_runs_and_spares_the_rest(tmp_path):
    async with chat_day(tmp_path) as day:
        before = await day.say("Good morning", "Morning.")
        told = await day.say(
            "My pin is zq4711", call("write_file", path="a", content="zq4711"), "Ok"
        )
        await day.say("Thanks", "Welcome.")
        await day.say("/new")
        after = await day.say("Clear it", call("write_file", path="a", content=""), "Cleared.")
        assert "zq4711" in everything(day)

        forgetting_runs(day.app, [told]).erase()

        assert "zq4711" not in everything(day)
        for run, sent in ((before, day.server.requests[0]), (after, day.server.requests[-1])):
            exchanges = [e for e in record_of(day.app, [run]).edges if e.kind == "exchange"]
            assert exchanges[-1].text.encode() == sent.raw


def test_a_splice_gives_back_its_body():
    chance = random.Random(1)
    for _ in range(500):
        earlier, body = (tuple(chance.choices("ab", k=chance.randrange(6))) for _ in range(2))
        assert Splice.between(earlier, body).onto(earlier) == body


def test_growing_requests_take_linear_space_and_outlast_their_expired_bases(tmp_path):
    clock, chance = FakeClock(), random.Random(1)
    store = SqliteEdges(tmp_path / "edges.db", clock, days=30)
    pieces = [chance.randbytes(500).hex() for _ in range(400)]
    for n in range(1, 401):
        clock.advance(hours=2)
        store.add("cli", [request(clock, f"r{n}", [*pieces[:n], "tools"])])
    store.prune()

    assert store.of(["r1"]) == []
    assert store.of(["r400"])[0].body == (*pieces, "tools")
    store.close()
    assert store.path.stat().st_size < 2 * sum(map(len, pieces))


def test_pieces_that_only_move_take_no_space_again(tmp_path):
    clock, chance = FakeClock(), random.Random(1)
    store = SqliteEdges(tmp_path / "edges.db", clock, days=30)
    pieces = [chance.randbytes(1000).hex() for _ in range(40)]
    bodies = [tuple(chance.sample(pieces, len(pieces))) for _ in range(50)]
    store.add("cli", [request(clock, "r", body) for body in bodies])

    assert [edge.body for edge in store.of(["r"])] == bodies
    store.close()
    assert store.path.stat().st_size < 2 * sum(map(len, pieces))


async def test_the_edges_of_every_step_in_the_log_are_in_their_file(tmp_path):
    async with chat_day(tmp_path) as day:
        app, seen = day.app, []
        other = SqliteEdges(tmp_path / "config/edges.db", app.clock, days=30)

        def look():
            seen.append([e.kind for run in app.runner.running for e in other.of([run])])

        app.log.before_append.append(look)
        await day.say("Hi", "Hello.")
        other.close()

    assert ["exchange"] in seen


def test_the_oldest_edges_give_way_to_the_size_limit(tmp_path):
    clock, chance = FakeClock(), random.Random(1)
    store = SqliteEdges(tmp_path / "edges.db", clock, days=30, most_bytes=200_000)
    for n in range(300):
        store.add("cli", [request(clock, f"r{n}", [chance.randbytes(1500).hex()])])
        store.write()

    assert [edge.stream for edge in store.of(["r0", "r299"])] == ["r299"]
    store.close()
    assert store.path.stat().st_size < 230_000


async def test_a_damaged_store_costs_no_turn_and_is_still_erased(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/edges.db").write_bytes(b"zq4711" * 1000)
    async with chat_day(tmp_path) as day:
        run = await day.say("Hi", "Hello.")
        assert day.texts == ["Hello."]
        forgetting_runs(day.app, [run]).erase()
        assert "zq4711" not in everything(day)


def test_edges_go_to_the_new_file_once_another_process_has_replaced_a_deleted_one(tmp_path):
    clock = FakeClock()
    serving, asking = (SqliteEdges(tmp_path / "edges.db", clock, days=30) for _ in range(2))
    serving.add("cli", [request(clock, "before", ["a"])])
    serving.write()
    for path in tmp_path.glob("edges.db*"):
        path.unlink()
    for store, run in ((asking, "asked"), (serving, "after")):
        store.add("cli", [request(clock, run, ["a", "b"])])
        store.write()

    assert [edge.body for edge in asking.of(["asked", "after"])] == [("a", "b")] * 2
    serving.close()
    asking.close()
