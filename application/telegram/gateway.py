"""The bot as a whole."""

import asyncio
import itertools
from collections.abc import Callable, Mapping

from tamago.application.engine.audience import Audience
from tamago.application.engine.runner import Runner
from tamago.application.telegram.audience import ChatAudience
from tamago.application.telegram.line import Line
from tamago.application.telegram.outbox import Outbox
from tamago.application.telegram.people import People
from tamago.application.telegram.poller import Poller
from tamago.application.telegram.questions import Questions
from tamago.application.telegram.reception import Reception
from tamago.application.telegram.turns import Turns
from tamago.domain.engine.events import RunStarted
from tamago.domain.telegram.places import place_of
from tamago.domain.telegram.styled import Styled

RECOVERY_SWEEPS = 5
"""The outbox is swept each second, and unattended runs are looked for every so many sweeps."""


class Gateway:
    def __init__(
        self,
        line: Line,
        runner: Runner,
        *,
        here: RunStarted,
        render: Callable[[str], Styled],
        people: People,
    ) -> None:
        self._line, self._runner = line, runner
        self._outbox, self._questions = Outbox(line, render), Questions(line)
        self._turns = Turns(line, runner, people, here, self.audience)
        self._reception = Reception(line, self._outbox, self._turns, self._questions, people)

    def audience(self, channel: str) -> Audience:
        if place_of(channel) is None:
            return Audience()
        return ChatAudience(
            channel,
            line=self._line,
            runner=self._runner,
            outbox=self._outbox,
            turns=self._turns,
            questions=self._questions,
        )

    async def serve(self, menu: Mapping[str, str], report: Callable[[str], None]) -> None:
        """Until it is cancelled. Runs and deliveries that are under way then go on."""
        try:
            await self._outbox.sweep()
            await self._turns.recover()
            async with asyncio.TaskGroup() as group:
                group.create_task(Poller(self._line, self._reception, menu, report).run())
                group.create_task(self._sweep())
        finally:
            self._turns.pause()

    async def finish_deliveries(self) -> None:
        """A send that is cut off must be repeated, so it is worth a short wait."""
        await self._outbox.settle(2)

    async def _sweep(self) -> None:
        for count in itertools.count(1):
            await self._line.clock.sleep(1)
            await self._outbox.sweep()
            if count % RECOVERY_SWEEPS == 0:
                await self._turns.recover()
