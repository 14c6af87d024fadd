"""Keeps each line typed in a chat from the moment of Enter, and gives it to exactly one run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tamago.application.engine.audience import Audience
from tamago.application.engine.run import Run
from tamago.application.engine.runner import Runner, Running, check_input
from tamago.application.engine.store import Store
from tamago.application.ports import Lock, Locks
from tamago.domain.agent.messages import UserMessage
from tamago.domain.agent.questions import InboxChecked
from tamago.domain.chat.commands import user_command
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.chat.typed_lines import LinesDropped, LinesTaken, LineTyped
from tamago.domain.engine.events import Entry, RunStarted
from tamago.domain.redaction import Redactor


@dataclass(frozen=True)
class Line:
    """`started` begins its turn. A line that is not in the log has no `id`."""

    channel: str
    started: RunStarted
    id: str = ""

    @property
    def text(self) -> str:
        return self.started.input

    def may_join(self, run: Run) -> bool:
        """A message must not be acted on in another folder, or with rights it was not given."""
        ours, its = self.started, run.started
        alike = (ours.workspace, ours.approval) == (its.workspace, its.approval)
        return alike and not run.stopped and not user_command(self.text)


class TypedLines:
    """One chat's lines. They are its own for as long as it holds the lock that they name."""

    def __init__(
        self,
        store: Store,
        locks: Locks,
        runner: Runner,
        redactor: Redactor,
        waiting: Callable[[], list[Entry]],
    ) -> None:
        self._store, self._locks, self._runner = store, locks, runner
        self._redactor, self._read_waiting = redactor, waiting
        self._chat = store.clock.new_id()
        self._held: dict[str, Lock] = {}

    async def keep(self, started: RunStarted, channel: str) -> Line:
        """Returns once the line is durable."""
        # Kept, a line that no run can take would fail again at every start.
        check_input(started)
        started = self._redactor.value(started)
        line = Line(channel, started, self._store.clock.new_id())
        typed = LineTyped(
            input=line.text, workspace=started.workspace, approval=started.approval, chat=self._chat
        )
        self._claim(self._chat)
        await self._store.publish(channel, typed, stream=line.id)
        return line

    async def adopt(self, channel: str | None = None) -> list[Line]:
        """Takes over the lines of the chats that have ended, oldest first."""
        for chat in {
            chat for chat, line in await self._waiting() if channel in (None, line.channel)
        }:
            self._claim(chat)
        if not self._held:
            return []
        # Read again under the locks, since their last holders may have answered some.
        return [line for chat, line in await self._waiting() if chat in self._held]

    def start(self, line: Line, audience: Audience) -> Running:
        running = self._runner.start(line.started, line.channel, audience)
        _give([line], running.run)
        return running

    def hand_over(self, lines: Sequence[Line], run: Run) -> InboxChecked:
        """For a run under way, which records the result in the same commit as the receipt."""
        _give(lines, run)
        return InboxChecked(messages=tuple(UserMessage(text=line.text) for line in lines))

    async def drop(self, line: Line) -> None:
        if line.id:
            await self._store.publish(line.channel, LinesDropped(sources=(line.id,)))

    async def release(self) -> None:
        """Leaves what still waits to the next chat. The runs that took lines must be saved."""
        needed = {chat for chat, _ in await self._waiting()} if self._held else set()
        while self._held:
            chat, lock = self._held.popitem()
            lock.release(for_good=chat not in needed)

    def _claim(self, chat: str) -> None:
        if chat not in self._held and (lock := self._locks.claim(f"chat {chat}")):
            self._held[chat] = lock

    async def _waiting(self) -> list[tuple[str, Line]]:
        """Each line with the chat that it was typed in."""
        return [
            (typed.chat, Line(entry.channel, _turn(typed), entry.stream))
            for entry in await self._store.do(self._read_waiting)
            if isinstance(typed := entry.event, LineTyped)
        ]


def _turn(typed: LineTyped) -> TurnStarted:
    return TurnStarted(input=typed.input, workspace=typed.workspace, approval=typed.approval)


def _give(lines: Sequence[Line], run: Run) -> None:
    if sources := tuple(line.id for line in lines if line.id):
        run.record(LinesTaken(sources=sources))
