"""A restore repeats no action and undoes no removal, whatever happened after the backup."""

import asyncio
import shutil
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest

from tamago.adapters.store.backups import back_up, restoring
from tamago.adapters.store.log import SqliteLog
from tamago.domain.catalog import EVENTS
from tamago.domain.chat.events import MessageReceived, RoleChanged
from tamago.domain.chat.incoming import Incoming
from tamago.domain.messages import Usage
from tamago.domain.patterns.events import ProjectTrusted
from tamago.projections.usage import Ledger
from tamago.restoring import restore, rights_in
from tamago.testing import FakeShell, Scenario, calls, says
from tamago.wiring.history import forgetting_channel, forgetting_runs
from tamago.wiring.holds import backlog
from tamago.wiring.schedules import scheduler, timetable
from tests.chat.conftest import Toy
from tests.support.audiences import Person
from tests.support.cli import Cli
from tests.support.command_line import contents
from tests.support.memories import imported
from tests.support.tools import use
from tests.upkeep.test_backups import altered

PAY = Incoming(key="update-1", sender="toy:owner", role="owner", text=",bash pay")


class Home(Toy):
    """A served chat whose model runs each message as a command."""

    def __init__(self, folder):
        super().__init__(folder)
        self.folder, self.database = folder, folder / "config" / "tamago.db"
        self.model.otherwise = self._reply

    def _reply(self, request):
        last = request.messages[-1]
        if hasattr(last, "call_id") or not last.text:
            return "Done."
        return calls("bash", command=last.text.split()[-1].strip("."))

    def back_up(self, name="backup"):
        back_up(self.database, self.folder / name)

    async def restore(self, name="backup", spoil=lambda database: None):
        await self.stop()
        spoil(self.database)
        done = await restore(self.app.settings, self.folder / name, self.clock)
        await self.start()
        return done

    async def idle(self):
        """Fires what is due, and waits until all that is not held is done."""
        await asyncio.gather(*await scheduler(self.app).tick())
        await self.app.jobs.notice_endings()
        await self.gateway.sweep()
        chats = self.app.chats
        await self.until(
            lambda: (
                not (self.unconfirmed() or chats.runner.running)
                and not (chats.inbox.waiting() or chats.recovery.runs(()) or chats.outbox.due())
            )
        )

    async def schedule(self, when, command):
        self.model.will(calls("schedule", action="task", text=command, when=when))
        await self.exchange("later")
        assert command in [each.made.text for each in await timetable(self.app).listed(None)]

    def later(self, **duration):
        self.clock.advance(**duration)


@pytest.fixture
async def home(tmp_path):
    rig = Home(tmp_path)
    await rig.start()
    yield rig
    await rig.stop()


def junk(database):
    database.write_text("junk" * 999)


flipped = altered("UPDATE stored_events SET state = x'00' WHERE rowid = 1")


@asynccontextmanager
async def restored(scenario, backup):
    await scenario.app.close()
    done = await restore(scenario.app.settings, backup, scenario.clock)
    async with Scenario(scenario.config.parent, clock=scenario.clock, approval="ask") as after:
        yield after, done


async def test_a_task_that_ran_and_a_removal_stand_through_any_order_of_restores(home):
    await home.exchange(",allow other trusted")
    home.back_up("older")
    await home.schedule("in 1h", "pay")
    home.back_up("newer")
    home.later(hours=2)
    await home.idle()
    await home.exchange(",remove other")
    for name, doubtful in [("newer", 0), ("newer", 0), ("older", 0), ("newer", 1), ("older", 0)]:
        done = await home.restore(name)
        await home.say(",bash intrude", user="other")
        await home.idle()
        assert home.shell.commands == ["pay"]
        assert (bool(done.report.doubt), done.report.held) == (doubtful, [])


async def test_nothing_is_run_or_sent_again_wherever_the_backup_was_taken(home, tmp_path):
    await home.schedule("in 1h", "timed")
    home.model.will(calls("bash", command="job", background=True))
    await home.exchange("start")
    updates = [await home.say("first"), await home.say(",bash second")]
    await home.settled()
    home.shell.finish("job")
    home.later(hours=2)
    await home.idle()
    assert sorted(home.shell.commands) == ["first", "job", "second", "timed"]
    entries, asked = home.log(), len(home.model.requests)
    home.back_up("whole")
    for length in range(1, len(entries), 17):
        with closing(SqliteLog(tmp_path / f"{length}.db")) as log:
            log.append(entries[:length])
        done = await home.restore(f"{length}.db", lambda to: shutil.copy(tmp_path / "whole", to))
        home.clear()
        # The service was never told that these were stored.
        home.service.updates += updates
        await home.idle()
        assert (len(home.shell.commands), len(home.model.requests)) == (4, asked), length
        assert (home.texts(), done.report.doubt) == ([], ""), length


async def test_work_that_has_not_moved_goes_on_and_a_message_that_still_waits_is_not_lost(home):
    await home.restart(approval="ask")
    await home.say("parked")
    await home.until(home.texts)
    home.back_up()
    home.gateway.inbox.paused = True
    await home.say(",bash waiting")
    await home.until(lambda: not home.unconfirmed())
    await home.restore()
    await home.approve()
    await home.idle()
    assert home.shell.commands == ["parked", "waiting"]


@pytest.mark.parametrize(("spoil", "verb"), [(junk, "release"), (Path.unlink, "drop")])
async def test_with_nothing_sound_to_compare_work_waits_for_the_owner(home, spoil, verb):
    await home.exchange(",allow other trusted")
    await home.schedule("in 1h", "once")
    await home.schedule("every 1h", "hourly")
    home.model.will(calls("bash", command="job", background=True))
    await home.exchange("start")

    async def stuck(request):
        await home.app.store.publish("toy/other", MessageReceived(message=PAY), stream=PAY.key)
        home.back_up()
        home.gateway.inbox.paused = True
        await asyncio.Event().wait()

    home.model.will(stuck)
    await home.say("midway")
    await home.until((home.folder / "backup").exists)
    home.shell = FakeShell()
    home.later(minutes=90)
    done = await home.restore(spoil=spoil)
    kinds = ["run", "message", "job", "schedule"]
    assert [work.kind for work in done.report.held] == kinds
    assert [work.title for work in done.report.skipped] == ["hourly"]
    assert "toy:other is admitted as trusted" in done.rights
    # The hold outlasts a second restore, which has a sound database to compare.
    assert [work.kind for work in (await home.restore()).report.held] == kinds
    await home.say("new")
    await home.idle()
    assert home.shell.commands == ["new"]
    assert "tamago held release" in await backlog(home.app).notice()
    asked = len(home.model.requests)
    for work in await backlog(home.app).held():
        await getattr(backlog(home.app), verb)(work)
    await home.idle()
    assert await backlog(home.app).notice() == ""
    if verb == "drop":
        assert (home.shell.commands, len(home.model.requests)) == (["new"], asked)
    else:
        assert sorted(home.shell.commands) == ["midway", "new", "once", "pay"]


async def test_a_removal_is_read_even_from_a_damaged_database(home):
    await home.exchange(",allow other trusted")
    home.back_up()
    await home.exchange(",remove other")
    done = await home.restore(spoil=flipped)
    assert done.report.doubt == "is damaged"
    assert await home.app.chats.people.role("toy:other") is None


async def test_an_older_admission_in_a_stale_database_overrules_no_newer_removal(tmp_path):
    async with Scenario(tmp_path / "stale") as stale, Scenario(tmp_path / "live") as live:
        await stale.given(RoleChanged(user="toy:other", role="owner"), channel="toy")
        live.clock.advance(days=1)
        await live.given(RoleChanged(user="toy:other", role=None), channel="toy")
        back_up(live.app.log.path, tmp_path / "backup")
    async with restored(stale, tmp_path / "backup") as (_, done):
        assert done.rights == []


async def test_ended_grants_stay_ended_and_the_days_spending_is_counted_once(tmp_path):
    scenario = Scenario(tmp_path, approval="ask")
    paid = says("Done.").but(usage=Usage(input=1000))
    scenario.model.will(calls("bash", command="ls"), paid, paid)
    await scenario.when("list", audience=Person("conversation"))
    await scenario.given(ProjectTrusted(root="/p", url="https://example.com"))
    back_up(scenario.app.log.path, tmp_path / "older")
    assert len(await rights_in(scenario.app)) == 2
    await scenario.when("more")
    back_up(scenario.app.log.path, tmp_path / "newer")
    await scenario.when(",new")
    await scenario.given(ProjectTrusted(root="/p", url="https://example.com", revoked=True))
    await scenario.app.close()
    for name in ("older", "newer", "newer"):
        assert (await restore(scenario.app.settings, tmp_path / name, scenario.clock)).rights == []
        async with Scenario(tmp_path) as after:
            ledger = Ledger(after.app.database, after.app.log, after.app.zone)
            assert ledger.on(after.clock.now().date()).input == 2000
            assert {verdict.result for verdict in await after.replayed()} == {"identical"}


async def test_what_was_forgotten_is_named_and_does_nothing(tmp_path):
    scenario = Scenario(tmp_path, approval="ask")
    hourly = calls("schedule", action="task", text="pay", when="every 1h")
    scenario.model.will(calls("bash", hourly, command="ls"), "Done.")
    await scenario.when("go", audience=Person("always"))
    assert await rights_in(scenario.app)
    assert await timetable(scenario.app).listed(None)
    back_up(scenario.app.log.path, tmp_path / "backup")
    forgetting_runs(scenario.app, [scenario.run_id]).erase()
    async with restored(scenario, tmp_path / "backup") as (after, done):
        assert done.report.forgotten == [scenario.run_id]
        assert after.app.runs.find("last").status == "forgotten"
        assert (await timetable(after.app).listed(None), done.rights) == ([], [])


@pytest.mark.parametrize("whole_channel", [False, True])
async def test_forgotten_words_do_not_come_back(tmp_path, whole_channel):
    scenario = Scenario(tmp_path)
    scenario.model.will(calls("remember", fact="Takes warfarin"), "Kept.", "Sunny.", "Noted.")
    await scenario.when("I take warfarin")
    secret = scenario.run_id
    await scenario.when("Weather?")
    await scenario.when("I take tea", channel="other")
    await imported(scenario, "An old note of warfarin", channel="notes")
    back_up(scenario.app.log.path, tmp_path / "backup")
    forgetting_channel(scenario.app, "notes").erase()
    if whole_channel:
        forgetting_channel(scenario.app, "cli").erase()
    else:
        forgetting_runs(scenario.app, [secret]).erase()
    async with restored(scenario, tmp_path / "backup") as (after, _):
        log = after.app.log
        left = repr(log.between(0, log.head(), EVENTS))
        assert ("I take tea" in left, "Weather?" in left) == (True, not whole_channel)
        assert "warfarin" not in left
        assert not any(b"warfarin" in data for data in contents(after.config).values())


async def test_a_restore_that_is_cut_short_changes_nothing(home):
    home.back_up()
    await home.exchange("pay")
    entries = home.log()
    await home.stop()
    with (
        pytest.raises(KeyboardInterrupt),
        restoring(home.folder / "backup", home.database, home.folder / "kept"),
    ):
        raise KeyboardInterrupt
    await home.start()
    assert [entry.event for entry in home.log()] == [entry.event for entry in entries]


async def test_the_command_lists_held_work_and_names_how_to_settle_it(tmp_path):
    cli = Cli(tmp_path)
    async with Scenario(tmp_path) as scenario:
        await scenario.app.store.publish("toy/1", MessageReceived(message=PAY), stream=PAY.key)
        await scenario.given(RoleChanged(user="toy:other", role="trusted"))
        back_up(scenario.app.log.path, tmp_path / "backup")
    junk(scenario.app.log.path)
    told = cli("restore", tmp_path / "backup").stderr
    for part in ("is damaged", ",bash pay", "toy:other is admitted", "tamago held drop"):
        assert part in told
    assert cli.ok("held", "drop", "upd").startswith("Dropped message")
    async with Scenario(tmp_path) as after:
        assert await backlog(after.app).pending() == []


@pytest.mark.parametrize("lost", [False, True])
async def test_a_job_begun_after_the_backup_is_listed_or_stopped(tmp_path, lost):
    database, backup = tmp_path / "config" / "tamago.db", tmp_path / "backup"
    async with Scenario(tmp_path, real_shell=True) as before:
        await use(before, "bash", command="sleep 20", background=True)
        back_up(database, backup)
        await use(before, "bash", command="sleep 21", background=True)
        early, late = sorted(await before.app.jobs.listed(None), key=lambda job: job.title)
    if lost:
        junk(database)
    done = await restore(before.app.settings, backup, before.clock)
    assert done.stopped == ([late.id] if lost else [])
    async with Scenario(tmp_path, real_shell=True, clock=before.clock) as after:
        jobs = after.app.jobs
        assert set(await jobs.listed(None)) == ({early} if lost else {early, late})
        if lost:
            assert (await jobs.kinds["command"].wait(late.id)).outcome == "stopped"
        for job in await jobs.listed(None):
            assert (await jobs.stop(job)).outcome == "stopped"
