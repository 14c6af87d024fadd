import asyncio
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from tamago.domain.agent.model import ModelError
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunEnded
from tamago.domain.messages import Answer, Usage
from tamago.domain.schedules.jobs import ScheduleCreated, ScheduledJobStarted
from tamago.testing import Scenario, calls
from tamago.wiring.history import forgetting_runs
from tamago.wiring.schedules import scheduler, timetable
from tests.support.cli import Cli
from tests.support.memories import said, sent
from tests.terminal.chats import open_chat


async def schedule(scenario, when, text="Stretch", action="remind", channel="cli", **started):
    scenario.model.will(calls("schedule", action=action, text=text, when=when), "Set.")
    await scenario.when(TurnStarted(input="schedule it", **started), channel=channel)
    return scenario.then(ScheduleCreated)[0].id


async def after(scenario, **duration):
    """Moves the clock, and gives what the jobs then due said."""
    scenario.clock.advance(**duration)
    head = scenario.app.log.head()
    await asyncio.gather(*await scheduler(scenario.app).tick())
    ends = scenario.app.log.between(head, scenario.app.log.head(), [RunEnded])
    scenario.run_id = ends[-1].stream if ends else scenario.run_id
    return [entry.event.output for entry in ends]


async def test_a_reminder_fires_once_in_its_chat_with_no_model_call(scenario):
    await schedule(scenario, "2030-01-11 09:00", channel="telegram/chat/1")
    assert await after(scenario, days=4, seconds=-1) == []
    assert await after(scenario, seconds=1) == ["Reminder: Stretch"]
    assert (scenario.entries[0].channel, scenario.entries[0].event.deliver) == (
        "telegram/chat/1",
        True,
    )
    assert await after(scenario, days=400) == []
    assert (len(scenario.model.requests), await timetable(scenario.app).listed(None)) == (2, [])


@pytest.mark.parametrize("when", ["every 1h", "0 * * * *", "every 1h from 2030-01-07 10:00"])
async def test_a_recurring_schedule_recovers_from_a_clock_that_ran_a_year_ahead(scenario, when):
    await schedule(scenario, when)
    assert len(await after(scenario, days=365)) == 1
    assert await after(scenario, days=-365) == []
    for _ in range(2):
        assert await after(scenario, hours=1) == ["Reminder: Stretch"]


async def test_what_was_done_while_the_clock_ran_ahead_does_not_outrank_the_present(scenario):
    scenario.clock.advance(days=365)
    await schedule(scenario, "every 1h")
    await schedule(scenario, "2031-02-01 09:00", text="Once")
    assert await after(scenario, days=-365) == []
    assert await after(scenario, hours=1) == ["Reminder: Stretch"]
    reminder = scenario.run_id
    assert reminder in (await scenario.when(",trace")).output


async def test_a_clock_that_is_behind_for_a_while_repeats_no_job(scenario):
    await schedule(scenario, "0 10 * * *")
    assert len(await after(scenario, hours=1)) == 1
    firing, head = scheduler(scenario.app), scenario.app.log.head()
    for seconds in (-2, 3, -(10**9), 10**9):
        scenario.clock.advance(seconds=seconds)
        await asyncio.gather(*await firing.tick())
    assert scenario.app.log.between(head, scenario.app.log.head(), [ScheduledJobStarted]) == []
    assert await after(scenario, days=1) == ["Reminder: Stretch"]


async def test_reminders_that_have_fired_leave_no_files_behind(scenario):
    counts = set()
    for _ in range(3):
        await schedule(scenario, "in 1h")
        await after(scenario, hours=1)
        counts.add(len(list((scenario.config / "locks").iterdir())))
    assert len(counts) == 1


@pytest.mark.parametrize("start", [datetime(2025, 3, 7), datetime(2025, 10, 31)])
async def test_a_daily_job_keeps_its_local_time_across_a_clock_change(tmp_path, start):
    async with Scenario(tmp_path, timezone="America/Vancouver") as scenario:
        scenario.clock.time = start.replace(tzinfo=UTC)
        await schedule(scenario, "30 8 * * *")
        fired = [scenario.clock.now() for _ in range(4 * 48) if await after(scenario, minutes=30)]
    local = [time.astimezone(ZoneInfo("America/Vancouver")) for time in fired]
    assert [f"{time:%H:%M}" for time in local] == ["08:30"] * 4
    assert len({time.date() for time in local}) == 4


@pytest.mark.parametrize(
    ("hours", "skipped"), [(1, ""), (50, " The 49 due since then were skipped.")]
)
async def test_downtime_gives_one_late_run_and_says_so(scenario, hours, skipped):
    await schedule(scenario, "every 1h", "Sum up", "task")
    scenario.model.otherwise = "Summary."
    late = f"Summary.\n\n(Late: this was due Mon 2030-01-07 10:00.{skipped})"
    assert await after(scenario, hours=hours, minutes=30) == [late]
    assert await after(scenario, minutes=29) == []
    assert await after(scenario, minutes=1) == ["Summary."]


async def test_the_budget_stops_a_looping_job_and_says_so_once(scenario):
    id_ = await schedule(scenario, "every 6h", "Look again", "task")
    scenario.model.otherwise = ModelError("budget", "The daily budget is spent.")
    [notice] = [text for _ in range(12 * 4) for text in await after(scenario, hours=6)]
    assert "budget is spent" in notice
    assert f",schedules resume {id_}" in notice
    assert "paused" in (await scenario.when(",schedules")).output
    await scenario.when(f",schedules resume {id_}")
    scenario.model.otherwise = "Looked."
    assert await after(scenario, hours=6) == ["Looked."]


async def test_a_job_that_overspends_stays_paused_and_reminders_go_on(tmp_path):
    async with Scenario(tmp_path, daily_budget_usd=1) as scenario:
        await schedule(scenario, "every 6h", "Look again", "task")
        await schedule(scenario, "in 12d")
        scenario.model.otherwise = Answer(
            message=calls("search_memory", query="more").message, usage=Usage(input=500_000)
        )
        notice, reminder = [text for _ in range(12) for text in await after(scenario, days=1)]
        assert "daily budget is used up" in notice
        assert reminder == "Reminder: Stretch"
        assert len(scenario.model.requests) < 8


@pytest.mark.parametrize("action", ["remind", "task"])
async def test_the_agent_knows_what_a_job_sent(scenario, action):
    await schedule(scenario, "in 1h", "Water the fern", action)
    await scenario.when(",new")
    scenario.model.otherwise = "The fern is thirsty."
    [output] = await after(scenario, hours=1)
    await said(scenario, "What did you mean?")
    assert scenario.model.requests[-1].history[-1].text == output


async def test_a_task_has_its_creators_rights_and_is_never_a_command(scenario):
    await schedule(scenario, "in 1m", ",bash date", "task", guest=True)
    await schedule(scenario, "in 2m", ",bash date", "task")
    scenario.model.otherwise = "Done."
    for guest in (True, False):
        await after(scenario, minutes=1)
        [job] = scenario.then(ScheduledJobStarted)
        assert (job.guest, job.workspace) == (guest, str(scenario.workspace))
        offered = {tool.name for tool in scenario.model.requests[-1].tools}
        assert ("bash" in offered) != guest
    assert scenario.shell.commands == []


async def test_a_schedule_can_start_an_agent(scenario):
    (folder := scenario.config / "agents/digest").mkdir(parents=True)
    front = "name: digest\ndescription: Sums up.\npattern: oneshot"
    (folder / "AGENT.md").write_text(f"---\n{front}\n---\nYou write digests.")
    await schedule(scenario, "in 1m", "digest my notes", "agent")
    scenario.model.will("The digest.")
    assert await after(scenario, minutes=1) == ["The digest."]
    assert "You write digests." in sent(scenario)


@pytest.mark.parametrize(
    ("order", "fault"),
    [
        ({"action": "remind", "text": "x", "when": "friday"}, "Use `2030-01-31 09:00`"),
        ({"action": "remind", "when": "in 5m"}, "Give a text"),
        ({"action": "agent", "text": "nobody do it", "when": "in 5m"}, "nobody"),
        ({"action": "agent", "text": "digest", "when": "in 5m"}, "NAME TASK"),
        ({"action": "cancel", "text": "zzz"}, "No schedule"),
    ],
)
async def test_the_model_is_told_what_is_wrong_with_an_order(scenario, order, fault):
    scenario.model.will(calls("schedule", **order), "Sorry.")
    await scenario.when("schedule it")
    assert fault in scenario.model.requests[-1].messages[-1].text
    assert await timetable(scenario.app).listed(None) == []


@pytest.mark.parametrize("name", ["text", "id"])
async def test_the_model_cancels_by_the_id_that_it_was_told(scenario, name):
    id_ = await schedule(scenario, "in 1h")
    scenario.model.will(calls("schedule", action="cancel", **{name: f"`{id_}`"}), "Cancelled.")
    await scenario.when("never mind")
    assert await timetable(scenario.app).listed(None) == []


async def test_only_its_own_chat_and_no_guest_can_cancel_a_schedule(scenario):
    id_ = await schedule(scenario, "in 1h")
    assert id_ not in (await scenario.when(",schedules", channel="other")).output
    await scenario.when(f",schedules cancel {id_}", channel="other")
    await scenario.when(TurnStarted(input=f",schedules cancel {id_}", guest=True))
    assert id_ in (await scenario.when(",schedules")).output
    await scenario.when(f",schedules cancel {id_[:3].upper()}")
    assert await after(scenario, hours=1) == []


async def test_the_command_line_lists_and_cancels(scenario, tmp_path):
    cli, id_ = Cli(tmp_path), await schedule(scenario, "every 1h")
    [row] = cli.json("schedules")
    assert (row["id"], row["channel"], row["due"]) == (id_, "cli", "2030-01-07T10:00:00+00:00")
    cli.ok("schedules", "cancel", id_)
    assert await after(scenario, hours=1) == []


async def test_two_processes_fire_a_due_time_once(scenario, tmp_path):
    await schedule(scenario, "every 1h")
    async with Scenario(tmp_path) as other:
        for _ in range(5):
            await asyncio.gather(after(scenario, hours=1), after(other, hours=1))
    assert [run.workflow for run in scenario.app.runs.latest()].count("job") == 5


async def test_a_job_cut_off_by_a_shutdown_is_resumed_and_not_fired_again(scenario):
    await schedule(scenario, "every 1h", "Sum up", "task")
    asked, firing = asyncio.Event(), scheduler(scenario.app)
    scenario.model.will(lambda _: asked.set() or asyncio.Future(), "Summary.")
    scenario.clock.advance(hours=1)
    await firing.tick()
    await asked.wait()
    await firing.close()
    assert await after(scenario) == []
    [unfinished] = scenario.app.runs.unfinished()
    scenario.run_id = unfinished.id
    assert (await scenario.when_resumed()).output == "Summary."


async def test_forgetting_a_firing_does_not_bring_it_back(scenario):
    await schedule(scenario, "in 1h")
    await after(scenario, hours=1)
    forgetting_runs(scenario.app, [scenario.run_id]).erase()
    assert await after(scenario, hours=1) == []


async def test_a_terminal_shows_its_own_missed_results_once(scenario, capsys):
    await schedule(scenario, "in 1h")
    await schedule(scenario, "in 1h", "Elsewhere", channel="other")
    await after(scenario, hours=1)
    for _ in range(2):
        gateway = (await open_chat(scenario)).gateway
        gateway.serving = True
        await gateway.sweep()
        await gateway.close()
    assert capsys.readouterr().out == "Reminder: Stretch\n"
    assert [channel for channel, _ in scenario.app.chats.outbox.due()] == ["other"]


async def test_a_schedule_in_a_named_zone_follows_that_zones_daylight_saving(scenario):
    await schedule(scenario, "0 9 10 1,7 * America/New_York")
    table = timetable(scenario.app)
    [winter] = await table.listed(None)
    assert winter.due == datetime(2030, 1, 10, 14, tzinfo=UTC)
    assert await after(scenario, days=3, hours=5) == ["Reminder: Stretch"]
    [summer] = await table.listed(None)
    assert summer.due == datetime(2030, 7, 10, 13, tzinfo=UTC)


@pytest.mark.parametrize("zone", ["America/Boston", "America/Argentina"])
async def test_a_zone_that_does_not_exist_is_named_and_nothing_is_scheduled(scenario, zone):
    order = calls("schedule", action="remind", text="Call", when=f"2030-02-01 09:00 {zone}")
    scenario.model.will(order, "Sorry.")
    await scenario.when("schedule it")
    assert f"no time zone {zone}." in scenario.model.requests[-1].messages[-1].text
    assert await timetable(scenario.app).listed(None) == []


@pytest.mark.parametrize(
    ("when", "hour"),
    [
        ("2030-02-01 09:00 america/new_york", 14),
        ("2030-02-01 09:00 utc", 9),
        ("`0 9 1 2 * Europe/Oslo`", 8),
    ],
)
async def test_a_zone_is_read_in_any_case_and_within_backticks(scenario, when, hour):
    await schedule(scenario, when)
    [made] = await timetable(scenario.app).listed(None)
    assert made.due == datetime(2030, 2, 1, hour, tzinfo=UTC)


@pytest.mark.parametrize("when", ["2030-02-01 09:00 EST", "0 9 * * * Pacific Time"])
async def test_a_zone_by_another_name_is_refused_with_the_way_to_write_it(scenario, when):
    scenario.model.will(calls("schedule", action="remind", text="Call", when=when), "Sorry.")
    await scenario.when("schedule it")
    assert "by its IANA name" in scenario.model.requests[-1].messages[-1].text
    assert await timetable(scenario.app).listed(None) == []
