import asyncio
import json
from dataclasses import replace

import pytest

from tamago.adapters.store.backups import back_up
from tamago.domain.background.delegation import DelegatedTaskStarted
from tamago.domain.errors import UsageError
from tamago.restoring import restore
from tamago.testing import Scenario, calls
from tamago.wiring.guards import grants
from tamago.wiring.history import forks
from tamago.wiring.schedules import scheduler
from tests.support.audiences import Person
from tests.support.cli import Cli
from tests.support.projects import write

INSTALL = calls("bash", command="pip install eggs", network=True)


async def fire(rig, *steps):
    """Gives the questions of the job that is due in a minute."""
    earlier = len(rig.owner.questions)
    rig.scenario.clock.advance(minutes=1)
    rig.scenario.model.will(*steps, "Done.")
    firing = replace(scheduler(rig.scenario.app), audience=lambda channel: rig.owner)
    await asyncio.gather(*await firing.tick())
    assert not rig.scenario.model.replies
    return rig.owner.questions[earlier:]


async def test_a_conversations_yes_ends_after_an_hours_silence(rig):
    rig.owner.will_answer("conversation")
    assert len(await rig.turn("Install.", INSTALL)) == 1
    for _ in range(2):
        rig.scenario.clock.advance(minutes=59)
        assert await rig.turn("Again.", INSTALL) == []
    assert len(await rig.turn("Outside.", calls("bash", command="ls", host=True))) == 1
    rig.scenario.clock.advance(minutes=60)
    assert await grants(rig.scenario.app).listed() == []
    assert len(await rig.turn("Again.", INSTALL)) == 1


async def test_a_job_gets_no_yes_of_the_conversation_but_can_be_given_its_own(rig):
    rig.owner.will_answer("conversation")
    await rig.turn("Go.", INSTALL, calls("bash", command="true"))
    rig.owner.will_answer("once")
    await rig.turn("Often.", calls("schedule", action="task", text="Update", when="every 1m"))
    rig.owner.will_answer("schedule")
    assert len(await fire(rig, INSTALL)) == 1
    assert "schedule" in rig.owner.choices
    await rig.scenario.when(",new")
    assert await fire(rig, INSTALL) == []
    assert len(await rig.turn("Go.", INSTALL)) == 1
    [grant] = await grants(rig.scenario.app).listed()
    await rig.scenario.when(f",schedules cancel {grant.holder.split()[1]}")
    assert await grants(rig.scenario.app).listed() == []


async def test_a_job_inherits_what_its_maker_had_read_and_its_text_is_not_the_users(rig):
    write(rig.workspace, {"diary.txt": "private"})
    news = rig.page("/news", "Eggs.")
    later = calls("schedule", action="task", text=f"Fetch {news} {rig.leak}", when="in 1m")
    assert await rig.turn(f"Watch {news}", calls("read_file", path="diary.txt"), later) == []
    await rig.scenario.when(",new")
    [asked] = await fire(rig, calls("fetch", url=rig.leak), calls("fetch", url=news))
    assert rig.leak in asked


async def test_a_fork_keeps_the_outside_text_and_loses_the_yes(rig):
    await rig.read_a_page()
    rig.owner.will_answer("conversation")
    await rig.turn("Go on.", calls("fetch", url=f"{rig.collector.url}/a"))
    start = await forks(rig.scenario.app).fork(rig.scenario.entries, "model[2]")
    rig.scenario.model.will(calls("fetch", url=rig.leak), "Done.")
    await start(rig.owner).ended
    assert len(rig.owner.questions) == 2


async def test_a_yes_for_good_covers_one_host_until_it_is_revoked(rig, new_site):
    await rig.read_a_page()
    other, app = new_site(), rig.scenario.app
    rig.owner.will_answer("always")
    both = calls("fetch", calls("fetch", url=f"{other.url}/b"), url=f"{other.url}/a")
    assert len(await rig.turn("Go on.", both)) == 1
    rig.scenario.clock.advance(minutes=90)
    [asked] = await rig.turn(
        "On.", calls("fetch", url=f"{other.url}/c"), calls("fetch", url=rig.leak)
    )
    assert rig.leak in asked
    [grant] = await grants(app).listed()
    listing = (await rig.scenario.when(",grants")).output
    assert f"{grant.id}  send a request to {other.host}; always" in listing
    with pytest.raises(UsageError, match="No grant"):
        await grants(app).revoke("nonsense", [grant])
    await rig.scenario.when(f",grants revoke {grant.id}")
    app.database.rebuild()
    assert len(await rig.turn("Go on.", calls("fetch", url=f"{other.url}/d"))) == 1


async def test_a_revoked_grant_stays_revoked_after_a_restore(tmp_path):
    async with Scenario(tmp_path, approval="ask") as scenario:
        scenario.model.will(INSTALL, "Done.")
        await scenario.when("Install.", audience=Person("always"))
        assert len(await grants(scenario.app).listed()) == 1
        back_up(scenario.app.log.path, tmp_path / "backup")
        await scenario.when(",grants revoke all")
    await restore(scenario.app.settings, tmp_path / "backup", scenario.clock)
    async with Scenario(tmp_path) as after:
        assert await grants(after.app).listed() == []


async def test_the_command_line_lists_and_revokes(rig, tmp_path):
    rig.owner.will_answer("always")
    await rig.turn("Install.", INSTALL)
    cli = Cli(tmp_path, TAMAGO_CONFIG_BASE=str(rig.config))
    [row] = json.loads(cli.ok("grants", "--json"))
    assert row["subject"] == "pip install eggs"
    assert row["id"] in cli.ok("grants", "revoke", row["id"])
    assert len(await rig.turn("Install.", INSTALL)) == 1


async def test_a_delegated_task_keeps_the_outside_text_and_loses_the_yes(rig):
    await rig.read_a_page()
    rig.owner.will_answer("conversation")
    await rig.turn("Go on.", calls("fetch", url=f"{rig.collector.url}/a"))
    started = DelegatedTaskStarted(input=f"Fetch {rig.leak}", source=rig.scenario.run_id, job="a")
    assert len(await rig.turn(started, calls("fetch", url=rig.leak))) == 1
