"""A recording holds no more of a file than the model asked for, and still reruns the same."""

import random

from tests.history.test_rerun import exported, same
from tests.support.chat_day import chat_day
from tests.support.model_server import call


def copies(record):
    return [edge.text for edge in record.edges if edge.kind == "file"]


async def test_what_was_not_asked_for_is_masked(tmp_path):
    files = {
        "diary": "\ufefftitle: é\r\nunseen\r\nlast".encode(),
        "list": b"unseen\nsecond\nunseen\n",
        "fences": b"unseen\n~~~\n",
        "base": b"\0unseen",
        "old": "é unseen, a".encode("cp1252"),
    }
    async with chat_day(tmp_path) as day:
        for name, data in files.items():
            (day.world.workspace / name).write_bytes(data)
        run = await day.say(
            "Work",
            call("edit_file", path="diary", old="é\n", new="a\nb\n"),
            call("edit_file", path="diary", old="missing", new=""),
            call("read_file", path="list", line=2, lines=1),
            call("edit_file", path="fences", old="~~~", new="```"),
            call("read_file", path="base"),
            call("edit_file", path="old", old=", a", new=""),
            "Done",
        )
        record = exported(day, [run], tmp_path / "run.jsonl")

    assert "unseen" not in (tmp_path / "run.jsonl").read_text()
    assert copies(record)[0] == "\ufeff~~~~~~~é\r\n~~~~~~\r\n~~~~"
    assert copies(record)[2:] == ["~~~~~~\nsecond\n~~~~~~\n", "", "", ""]
    [gap] = await same(record)
    assert "no copy of a file" in gap


async def test_any_page_of_a_masked_file_reads_the_same(tmp_path):
    chance = random.Random(1)
    text = "".join(chance.choices(["é", "語", "🥚", "ab ", "\r\n", "\n", "\x1b[1m"], k=20_000))
    pages = [{}, {"line": 900}, {"line": 7, "lines": 3}, {"offset": 10**6}]
    pages += [{"offset": chance.randrange(30_000), "lines": n % 3} for n in range(12)]
    first, *others = (call("read_file", path="a", **each) for each in pages[1:])
    async with chat_day(tmp_path) as day:
        (day.world.workspace / "a").write_bytes(f"{text}unseen".encode())
        run = await day.say("Read", call("read_file", first, *others, path="a"), "Done")
        record = exported(day, [run], tmp_path / "run.jsonl")

    assert len(copies(record)) == len(pages)
    assert not any("unseen" in copy for copy in copies(record))
    assert await same(record) == set()


async def test_a_credential_file_is_in_no_recording(tmp_path):
    async with chat_day(tmp_path) as day:
        (day.world.workspace / ".env").write_text("DATABASE=zq4711-and-more\nA=zq4711\n")
        copy = call("write_file", path="b", content="DATABASE=zq4711-and-more")
        ids = [await day.say("Read", call("read_file", path=".env"), copy, "Done")]
        ids += [await day.say("Thanks", "Welcome")]

        for runs in (ids, ids[1:]):
            await same(exported(day, runs, tmp_path / "run.jsonl"))
            assert "zq4711" not in (tmp_path / "run.jsonl").read_text()
