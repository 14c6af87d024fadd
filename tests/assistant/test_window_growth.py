"""Reading the window takes the same work however long the channel's past is."""

import json

from tamago.domain.memory.records import Recall
from tamago.projections.memory.reading import Memories
from tamago.wiring.memory import import_memory


async def test_the_window_scans_no_older_records(scenario):
    async def work_after_adding(numbers):
        lines = (
            json.dumps({"in_channel": "cli", "input": f"a{n}", "output": "b"}) for n in numbers
        )
        await import_memory(scenario.app, lines)
        steps, connection = [], scenario.app.log.file.connection
        connection.set_progress_handler(lambda: steps.append(1), 10)
        Memories(scenario.app.database).recollect("cli", Recall(query=""), scenario.clock.now())
        connection.set_progress_handler(None, 0)
        return len(steps)

    few = await work_after_adding(range(50))
    assert await work_after_adding(range(50, 1000)) < 1.5 * few
