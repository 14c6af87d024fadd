from tamago.application.chat.attachments import MOST_KEPT
from tamago.domain.agent.model import ModelError
from tamago.domain.chat.batching import next_batch
from tamago.testing import calls
from tests.support.model_server import ModelServer, Raw
from tests.telegram.conftest import over_http

JPEG, PNG = b"\xff\xd8 picture", b"\x89PNG picture"


async def test_an_album_is_one_turn_with_its_largest_images(stage, bot):
    with bot.together():
        for n in range(3):
            sizes = [bot.file(b"small"), bot.file(JPEG + bytes([n]))]
            bot.say(None if n else "look", photo=sizes, media_group_id="album")
    await stage.settled()
    (request,) = stage.model.requests
    assert [i.data for i in request.messages[-1].images] == [JPEG + bytes([n]) for n in range(3)]
    assert bot.texts() == ["Re: look"]


async def test_an_albums_late_photo_joins_its_turn(stage, bot):
    bot.say("look", photo=[bot.file(JPEG)], media_group_id="album")
    (first,) = await stage.until(lambda: stage.app.chats.inbox.waiting())
    assert next_batch([first.message]).due - first.message.received > 2.5
    late = first.message.but(key="late", received=first.message.received + 2.5)
    assert len(next_batch([first.message, late]).messages) == 2


async def test_an_album_of_huge_photos_takes_bounded_room_and_loses_none(stage, bot):
    huge = [bot.file(JPEG + bytes([n]) * 4_000_000) for n in range(2)]
    large = [bot.file(JPEG + bytes([n]) * 3_400_000) for n in range(5)]
    albums = [[huge[0]], [bot.file(JPEG), huge[1]], *([each] for each in large)]
    with bot.together():
        for sizes in albums:
            bot.say(photo=sizes, media_group_id="album")
    await stage.settled()
    images = stage.model.requests[-1].messages[-1].images
    assert (len(images), images[0].data) == (5, JPEG)
    assert sum(len(image.data) for image in images) <= MOST_KEPT
    saved = [path.name for path in (stage.workspace / "downloads").iterdir()]
    assert len(saved) == 7
    assert sum(name in bot.texts()[0] for name in saved) == 2


async def test_a_photo_to_a_model_without_vision_does_not_wedge_the_chat(stage, bot):
    def blind(request):
        shown = any(getattr(message, "images", ()) for message in request.conversation)
        return ModelError("rejected", "No images.") if shown else "Fine."

    stage.model.otherwise = blind
    await stage.say(photo=[bot.file(JPEG)])
    await stage.restart()
    await stage.say("hi")
    assert bot.texts() == ["Fine.", "Fine."]


async def test_a_reply_to_a_photo_shows_that_photo(stage, bot):
    await stage.say("what?", reply_to_message=bot.message(photo=[bot.file(JPEG)], user=5))
    assert stage.model.requests[-1].messages[-1].images[0].data == JPEG


@over_http
async def test_a_document_lands_in_the_workspace_whatever_its_name(stage, bot):
    bot.fail("download", "drop")
    for data in (b"one", b"two"):
        await stage.say("read", document=bot.file(data, file_name="../../.notes.txt"))
    saved = {path.name: path.read_bytes() for path in (stage.workspace / "downloads").iterdir()}
    assert saved == {"notes.txt": b"one", "notes-2.txt": b"two"}
    assert "downloads/notes-2.txt" in stage.prompt


async def test_a_file_that_is_too_big_or_a_guests_is_refused_with_the_reason(stage, bot):
    assert "20 MB" in (await stage.say(document=bot.file(bytes(21 << 20))))["text"]
    await stage.say("/allow 5")
    assert "guest cannot" in (await stage.say(document=bot.file(b"\0\0\1\xff"), user=5))["text"]
    assert not (stage.workspace / "downloads").exists()


async def test_a_voice_note_is_transcribed_and_is_never_a_command(idle, bot):
    with ModelServer(routes={"/audio/transcriptions": Raw({"text": ",bash touch ran"})}) as server:
        await idle.start(**server.settings)
        reply = await idle.say(voice=bot.file(b"OggS"))
    assert reply["text"] == "Re: ,bash touch ran"
    assert b'.ogg"' in server.others[0].raw
    assert not (idle.workspace / "ran").exists()


@over_http
async def test_the_model_sends_images_and_files_but_no_secret(stage, bot):
    files = {"a.png": PNG, "odd.png": b"no picture", "b.txt": b"text", "key": bot.token.encode()}
    files["key-from-powershell"] = bot.token.encode("utf-16")
    for name, data in files.items():
        (stage.workspace / name).write_bytes(data)
    first, *others = files
    bot.fail("sendDocument", 429)
    more = (calls("send_file", path=name) for name in others)
    stage.model.will(calls("send_file", *more, path=first, caption="Here"), "Sent.")
    await stage.say("send them")
    photo, odd, text, _ = bot.sent
    assert (photo["photo"]["data"], photo["caption"]) == (PNG, "Here")
    assert [m["document"]["file_name"] for m in (odd, text)] == ["odd.png", "b.txt"]
    assert "was not sent" in stage.prompt
