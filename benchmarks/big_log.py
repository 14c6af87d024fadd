"""Builds a large log: `python -m benchmarks.big_log FOLDER [--events N]`.

The real turn workflow makes the events, so every run replays. It is quick because results are made
up on the spot and thousands of events share a commit.
"""

import argparse
import asyncio
import json
import random
from collections import defaultdict, deque
from pathlib import Path

from benchmarks.workload import prose
from tamago.application.engine.execution import Execution
from tamago.domain.agent.model import AskModel, ModelAnswered
from tamago.domain.agent.questions import CheckInbox, InboxChecked
from tamago.domain.agent.setup import ReadSetup, Setup, SetupRead
from tamago.domain.catalog import WORKFLOWS
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import Effect, Entry, Event, Note
from tamago.domain.engine.run_state import RunState
from tamago.domain.memory.records import (
    LARGEST_WINDOW,
    Memory,
    Recall,
    Recalled,
    TurnRemembered,
    latest_count,
)
from tamago.domain.messages import Answer, AssistantMessage, ToolCall, Usage
from tamago.domain.tools import CallTool, ToolReturned
from tamago.testing import Scenario

CHANNELS = ("cli", *(f"telegram/chat/{1000 + n}" for n in range(39)))
EVENTS_PER_COMMIT = 5000


class Author:
    """The world of one made-up turn after another. Their events gather in `entries`."""

    def __init__(self, scenario: Scenario, setup: Setup) -> None:
        self.entries: list[Entry] = []
        self.chance = random.Random(7)
        self._clock, self._setup = scenario.clock, setup
        self._memories = defaultdict[str, deque[Memory]](lambda: deque(maxlen=LARGEST_WINDOW))
        self._run = self._channel = ""
        self._stretch = self._tools = self._version = 0

    async def turn(self, channel: str, tools: int) -> str:
        """A turn that reads `tools` files, one after another. Gives its id."""
        self._stretch = self._stretch + 1 if channel == self._channel else 0
        self._run, self._channel, self._tools = self._clock.new_id(), channel, tools
        self._version = 0
        started = TurnStarted(input=self._prose(40, 360), approval="off")
        self._add("", started)
        ended = await Execution(RunState(), self, WORKFLOWS).run(started)
        assert ended.status == "finished", ended
        self._add("", ended)
        self._clock.advance(seconds=self.chance.randint(10, 600))
        return self._run

    async def perform(self, address: str, effect: Effect, begun: Event | None) -> Event:
        if effect.mode != "read" or not effect.plain:
            self._add(address, effect)
        if effect.mode != "read":
            self._clock.advance(milliseconds=self.chance.randint(20, 2500))
        self._add(address, result := self._result(effect))
        return result

    def note(self, address: str, note: Note) -> None:
        self._add(address, note)
        if isinstance(note, TurnRemembered):
            said = {"input": note.input, "output": note.output, "actions": note.actions}
            self._memories[self._channel].append(Memory(id=self._run, **said))

    def _result(self, effect: Effect) -> Event:
        match effect:
            case ReadSetup():
                iterations = max(self._setup.max_iterations, self._tools + 1)
                return SetupRead(setup=self._setup.but(max_iterations=iterations))
            case Recall():
                window = tuple(self._memories[self._channel])[-latest_count(self._stretch) :]
                parents = tuple(memory.id for memory in window[-1:])
                return Recalled(now=f"{self._clock.now():%c}", parents=parents, window=window)
            case AskModel():
                return self._answer(effect)
            case CallTool():
                return ToolReturned(text=self._prose(200, 3900))
            case CheckInbox():
                return InboxChecked()
        raise NotImplementedError(effect.step)

    def _answer(self, asked: AskModel) -> ModelAnswered:
        if self._tools:
            path = json.dumps({"path": f"notes/{self.chance.randrange(10**5)}.md"})
            call = ToolCall(id=f"call_{self._tools}", name="read_file", arguments=path)
            message, self._tools = AssistantMessage(calls=(call,)), self._tools - 1
        else:
            message = AssistantMessage(text=self._prose(80, 720))
        sent = 900 + 80 * len(asked.request.conversation)
        usage = Usage(input=sent, cached=sent * 4 // 5, output=20 + len(message.text) // 4)
        answer = Answer(message=message, usage=usage)
        return ModelAnswered(model=asked.request.model.name, answer=answer, cost=sent / 2e6)

    def _prose(self, least: int, most: int) -> str:
        return prose(self.chance.randint(least, most), self.chance)

    def _add(self, address: str, event: Event) -> None:
        self._version += 1
        entry = Entry(self._run, self._version, self._channel, self._clock.now(), address, event)
        self.entries.append(entry)


async def build(folder: Path, events: int, *, longest: int = 0) -> str:
    """Fills `folder/config/tamago.db`, projections included, and gives the last run's id.

    With `longest`, that run has about so many steps.
    """
    async with Scenario(folder) as scenario:
        scenario.model.will("Hello.")
        await scenario.when("Hello.", channel="first")
        author, log = Author(scenario, scenario.then(SetupRead)[0].setup), scenario.app.log
        chance, run = author.chance, scenario.run_id
        while (missing := events - log.head()) > 0:
            while len(author.entries) < min(missing, EVENTS_PER_COMMIT):
                # A few channels have most of the talk, and it comes in bursts.
                channel = CHANNELS[int(chance.random() ** 3 * len(CHANNELS))]
                for _ in range(chance.randint(1, 12)):
                    run = await author.turn(channel, tools=chance.choice((0, 0, 1, 1, 1, 2, 4)))
            log.append(author.entries)
            author.entries = []
        if longest:
            run = await author.turn("cli", tools=longest // 3)
            log.append(author.entries)
        scenario.app.database.catch_up()
        return run


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--longest", type=int, default=0, help="steps in one more, last run")
    options = parser.parse_args()
    asyncio.run(build(options.folder, options.events, longest=options.longest))
    print(f"TAMAGO_CONFIG_BASE={options.folder / 'config'}")
