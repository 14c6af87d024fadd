"""Encrypted rooms, with a second real client at the other end."""

import asyncio
import io
import re

import pytest
from PIL import Image

from tamago.testing import calls
from tests.support.homeserver import device_of, token_of
from tests.support.matrix_person import Person
from tests.support.matrix_stage import BOT, OWNER


class Owner(Person):
    async def hears(self, stage, count):
        """Waits until the bot has sent this many messages, and gives their contents."""
        self.homeserver = stage.server.url

        def sent():
            ours = (e for e in stage.server.events if e["room_id"] == self.room)
            return sum(e["sender"] == BOT and "state_key" not in e for e in ours)

        await stage.until(lambda: sent() >= count)
        await stage.settled()
        await self.catch_up()
        return [event["content"] for event in self.shown(self.room, BOT)]


@pytest.fixture
async def owner(stage):
    owner = Owner(stage.server.url, OWNER, device_of(OWNER), token_of(OWNER))
    owner.room = stage.joined(OWNER, encrypted=True)
    await stage.synced()
    await owner.catch_up()
    yield owner
    await owner.close()


def bodies(contents):
    return [content["body"] for content in contents]


async def test_text_and_files_go_both_ways_and_the_server_reads_none(stage, owner):
    Image.new("RGB", (8, 8), "red").save(picture := io.BytesIO(), "PNG")
    stage.model.will(calls("send_file", path="downloads/red.png", caption="Yours."), "Sent back.")
    await owner.send_file(owner.room, "red.png", picture.getvalue(), "m.image")
    stage.server.fail("/sendToDevice/", 502, "drop")
    file, reply = await owner.hears(stage, 2)
    assert stage.model.requests[0].messages[-1].images
    assert (file["msgtype"], file["body"], reply["body"]) == ("m.image", "Yours.", "Sent back.")
    assert await owner.file_in(file) == picture.getvalue()
    assert picture.getvalue() not in stage.server.media.values()
    assert "red.png" not in repr(stage.server.events)
    assert "A256CTR" not in repr(stage.log())


async def test_a_message_waits_in_order_for_its_key_and_is_never_lost_in_silence(stage, owner):
    stage.server.held_back = []
    await owner.say(owner.room, "first")
    # The clock stands still for now, so the bot's patience does not run out.
    await stage.stop()
    await stage.say("elsewhere")
    await stage.start()
    while not any("elsewhere" in repr(entry) for entry in stage.log()):
        await asyncio.sleep(0.01)
    owner.homeserver = stage.server.url
    stage.server.release_keys()
    await owner.say(owner.room, "two")
    assert bodies(await owner.hears(stage, 1))[-1].endswith("two")
    asked = " ".join(each.text for each in stage.model.requests[-1].messages)
    assert re.findall(r"(?<!Re: )\b(first|two)\b", asked)[-2:] == ["first", "two"]
    earlier = len(owner.shown(owner.room, BOT))

    owner.invalidate_outbound_session(owner.room)
    stage.server.held_back = []
    await owner.say(owner.room, "three")
    stage.server.held_back = None
    assert "could not decrypt" in bodies(await owner.hears(stage, earlier + 1))[-1]
    assert stage.texts() == ["Re: elsewhere"]


async def test_broken_ciphertext_and_half_a_character_stop_nothing(stage, owner):
    own_key = stage.server.device_keys[BOT]["keys"][f"curve25519:{device_of(BOT)}"]
    content = {"algorithm": "m.olm.v1.curve25519-aes-sha2", "sender_key": own_key}
    content["ciphertext"] = {own_key: {"type": 0, "body": "not base64"}}
    stage.server.to_device.append(
        (BOT, {"sender": OWNER, "type": "m.room.encrypted", "content": content})
    )
    await owner.say(owner.room, "half \ud83d")
    assert bodies(await owner.hears(stage, 1)) == ["Re: half \ufffd"]


async def test_the_keys_are_closed_to_tools_and_another_clients_are_left_alone(stage, caplog):
    await stage.until(lambda: stage.server.device_keys)
    [store] = (stage.config / "matrix").glob("*.db")
    assert store.parent.stat().st_mode & 0o777 == 0o700
    (link := stage.folder / "linked").hardlink_to(store)
    for path in (store, link):
        stage.model.will(calls("read_file", path=str(path)))
        await stage.exchange("read it")
        assert "It holds the keys" in stage.texts()[-1]

    published = dict(stage.server.device_keys)
    await stage.restart(config_base=stage.folder / "elsewhere")
    await stage.exchange("hi")
    assert (stage.texts()[-1], stage.server.device_keys) == ("Re: hi", published)
    assert "keys elsewhere" in caplog.text
