import asyncio

from tamago.adapters.locks import FileLocks
from tamago.application.engine.channel_queue import Channels, ChannelTicket
from tamago.domain.agent.questions import AskPerson
from tamago.domain.chat.turn import TurnStarted
from tamago.testing import Scenario, ScriptedModel, calls
from tests.support.audiences import Person


def test_processes_take_a_channel_in_the_order_in_which_they_came(tmp_path):
    def arrive():
        ticket = ChannelTicket(Channels(FileLocks(tmp_path)), "cli")
        ticket.join()
        ticket.take()
        return ticket

    line = [arrive() for _ in range(4)]
    for _ in range(6):
        assert [ticket.take() for ticket in reversed(line)] == [False, False, False, True]
        line.pop(0).leave()
        line.append(arrive())
        for ticket in reversed(line):
            ticket.take()
    for ticket in line:
        ticket.leave()


async def test_a_stopped_run_ends_cleanly_despite_a_second_stop_and_a_shutdown(scenario):
    asked, ending, cleaned = asyncio.Event(), asyncio.Event(), []

    async def slow_to_end(request):
        asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            ending.set()
            await asyncio.sleep(0.01)
            cleaned.append(True)

    scenario.model.will(slow_to_end)
    running = scenario.app.runner.start(scenario.app.here(TurnStarted(input="hi")), "cli")
    await asked.wait()
    running.run.stop()
    await ending.wait()
    running.run.stop()
    await scenario.app.runner.close()
    assert cleaned
    assert [run.status for run in scenario.app.runs.latest()] == ["stopped"]


async def test_stop_ends_a_run_that_another_process_left_parked(tmp_path, scenario):
    person, model = Person(), ScriptedModel(calls("bash", command="rm x"))
    async with Scenario(tmp_path, model=model, approval="ask") as other:
        turn = asyncio.create_task(other.when("go", audience=person))
        await person.asked.wait()
        assert other.then(AskPerson)
    await asyncio.wait([turn])
    await scenario.when(",stop")
    assert scenario.app.runs.find(other.run_id).status == "stopped"
    assert scenario.shell.commands == []
