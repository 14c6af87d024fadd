"""The scratch world: virtual time, Telegram in memory, and a disk of its own."""

import asyncio
from datetime import timedelta

from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.domain.chat.turn import TurnStarted
from tamago.testing import FakeShell, ScriptedModel, calls
from tamago.world.world import BOT, START, World


def update(number, text):
    message = {"message_id": number, "date": 0, "chat": {"id": 7}, "from": {"id": 7}, "text": text}
    return {"update_id": number, "message": message}


def chatting(folder, *replies):
    model = ScriptedModel(*replies)
    return World(folder, provider=model, shell=FakeShell(), bot=BOT, telegram_allow_users=(7,))


def texts(world):
    return [message.text for message in world.telegram.messages.values()]


async def test_messages_are_debounced_and_reminders_fire_in_virtual_time(tmp_path, monkeypatch):
    monkeypatch.setenv("TAMAGO_TELEGRAM_ALLOW_USERS", "not a number")
    remind = calls("schedule", action="remind", text="Tea", when="in 3h")
    async with chatting(tmp_path, remind, "**Set.**") as world:
        world.telegram.push(update(1, "Remind me"))
        await world.wait(0.9)
        world.telegram.push(update(2, "of tea"))
        await world.wait(0.9)
        assert texts(world) == []
        await world.wait(3 * 3600 - 60)
        assert [text[:4] for text in texts(world)] == ["Set."]
        await world.wait(30 * 86_400)
        assert len(texts(world)) == 2
        assert "Tea" in texts(world)[1]
        assert len(world.app.runs.latest()) == 2


async def test_the_clock_waits_for_real_work(tmp_path):
    async def slowly(request):
        await asyncio.sleep(0.05)
        return world.clock.now().isoformat()

    async with chatting(tmp_path, slowly) as world:
        world.telegram.push(update(1, "What time is it?"))
        await world.finish()
        assert texts(world) == [(START + timedelta(seconds=1)).isoformat()]


async def test_file_tools_reach_nothing_outside_the_scratch_disk(tmp_path):
    real, disk = tmp_path / "real", ScratchDisk(tmp_path / "disk")
    real.mkdir()
    (real / "note").write_text("mine")
    disk.place_of(real).mkdir(parents=True)
    (disk.place_of(real) / "link").symlink_to(real)
    paths = ["note", f"{real}/note", "../" * 30 + f"{real}/note", f"/{real}/note", "link/note"]
    model = ScriptedModel(*(calls("write_file", path=path, content="x") for path in paths), "Done")
    async with World(tmp_path, provider=model, shell=FakeShell(), disk=disk) as world:
        started = TurnStarted(input="Write", workspace=str(real), approval="off")
        await world.app.runner.start(started, "cli").ended
    assert (real / "note").read_text() == "mine"
    assert disk.place_of(real / "note").read_text() == "x"
    assert "out of the scratch copy" in model.requests[-1].messages[-1].text
