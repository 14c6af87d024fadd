"""Documents and pictures that come with a message."""

import sqlite3
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

from tamago.cli.chatting import ask_once
from tamago.domain.chat.message_turn import AttachmentOpened
from tamago.domain.errors import UsageError
from tamago.testing import Scenario, calls
from tamago.wiring.history import forgetting_runs
from tests.documents.samples import pdf, picture
from tests.terminal.chats import open_chat, say

HEIC = Path(__file__).parents[1] / "documents/turned.heic"


def sizes(model):
    return [Image.open(BytesIO(each.data)).size for each in model.requests[-1].messages[-1].images]


async def test_a_document_is_read_and_pictures_sent_as_files_are_seen(home):
    home.model.otherwise = "Seen."
    files = {"a.pdf": pdf([["Rent: 900"]]), "b.heic": HEIC.read_bytes()}
    files["c.jpg"] = picture((3136, 200), "JPEG") + bytes(4_000_000)
    for name, data in files.items():
        await home.say(
            document=home.telegram.file(data, file_name=name), media_group_id="1", seconds=0
        )
    await home.wait(8)
    assert "Rent: 900" in home.prompt
    assert (len(sizes(home.model)), sizes(home.model)[1]) == (2, (1568, 100))
    assert {p.name: p.read_bytes() for p in (home.workspace / "downloads").iterdir()} == files


async def test_a_photo_is_saved_unless_it_is_a_guests_and_forget_leaves_no_copy(home):
    home.model.will(calls("bash", command="true"))
    home.model.otherwise, photo = "Seen.", picture(form="JPEG", comment="the-photo")
    await home.say(photo=[home.telegram.file(photo)])
    run = home.app.runs.latest()[0].id
    await home.say("/allow 9")
    await home.say(photo=[home.telegram.file(picture(form="JPEG"))], user=9)
    assert sizes(home.model) == [(40, 20)]
    home.model.will(calls("bash", command="ls"))
    await home.say("List them")
    [saved] = (home.workspace / "downloads").iterdir()
    assert (saved.read_bytes(), saved.name in home.prompt) == (photo, True)
    snapshots = next(home.config.rglob("snapshots.db"))
    assert stored_copies(snapshots) == 1
    forgetting_runs(home.app, [run]).erase()
    assert (saved.exists(), stored_copies(snapshots)) == (False, 0)


async def test_forget_finds_a_picture_that_was_saved_just_before_a_crash(home, tmp_path):
    home.model.otherwise, photo = "Seen.", picture(form="JPEG", comment="the-photo")
    await home.say(document=home.telegram.file(picture(form="JPEG"), file_name="scan[1].jpg"))
    await home.say(document=home.telegram.file(photo, file_name="scan[1].jpg"))
    run = home.app.runs.latest()[0]
    assert run.title == "scan[1].jpg"
    entries = home.app.log.stream(run.id)
    async with Scenario(tmp_path / "crashed") as crashed:
        crashed.given_entries(entries[: [type(e.event) for e in entries].index(AttachmentOpened)])
        forgetting_runs(crashed.app, [run.id]).erase()
    assert [path.name for path in (home.workspace / "downloads").iterdir()] == ["scan[1].jpg"]


def stored_copies(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT count(*) FROM contents").fetchone()[0]


async def test_the_terminal_attaches_files_to_the_next_message(scenario, tmp_path, capsys):
    (notes := tmp_path / "my notes.txt").write_bytes("Café\r\n,bash rm x".encode("utf-16"))
    scenario.model.otherwise = "Read."
    chat = await open_chat(scenario)
    for typed in (notes, f"'{notes}'"):
        await say(chat, ",attach missing.pdf", f",attach {typed}", ",status", "Sum up")
        assert "Café" in scenario.model.requests[-1].messages[-1].note
    await say(chat, "Thanks")
    assert scenario.model.requests[-1].messages[-1].content == "Thanks"
    assert "Cannot attach missing.pdf: No such file" in capsys.readouterr().err
    assert not (scenario.workspace / "downloads").exists()


async def test_ask_attaches_a_file_and_names_what_is_wrong_with_one(scenario, tmp_path, capsys):
    (binary := tmp_path / "a.bin").write_bytes(b"\0\0\1\xff")
    scenario.model.otherwise = "Read."
    assert await ask_once(scenario.app, "Read", "cli", yes=False, files=[str(binary)]) == 0
    assert "Cannot read a.bin" in capsys.readouterr().out
    with pytest.raises(UsageError, match="not a regular file"):
        await ask_once(scenario.app, "Read", "cli", yes=False, files=[str(tmp_path)])
