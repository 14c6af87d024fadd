"""Puts approvals to the program's own function."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tamago.application.engine.runner import Runner
from tamago.domain.agent.questions import AskPerson, understood

Approve = Callable[[str], bool | str | Awaitable[bool | str]]
"""Takes an approval's text. True allows the call once; a word such as `always` is that choice."""


class ApproveRaised(Exception):
    """The function raised `error`.

    It travels wrapped, since a SystemExit would end the event loop and a StopIteration hang it.
    """

    def __init__(self, error: BaseException) -> None:
        super().__init__(f"The approve function raised {error!r}, so the run was stopped.")
        self.error = error


@dataclass(frozen=True)
class Approver:
    approve: Approve
    runner: Runner

    async def choice(self, run: str, question: AskPerson) -> str:
        """Gives the function's choice. If it raises, stops the run and raises ApproveRaised."""
        try:
            said = await asyncio.to_thread(_wrapping_errors()(self.approve), question.question)
            with _wrapping_errors():
                said = await said if inspect.isawaitable(said) else said
        except ApproveRaised:
            self.runner.running[run].run.stop()
            raise
        if isinstance(said, str):
            return understood(question, said) or "no"
        return "once" if said else "no"


@contextmanager
def _wrapping_errors() -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        raise ApproveRaised(error) from None
