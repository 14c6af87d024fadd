"""Whoever follows a live run: a chat, a command that waits for it, or nobody."""

from tamago.application.engine.execution import Halt
from tamago.domain.agent.questions import AskPerson, InboxChecked
from tamago.domain.engine.events import Entry


class Parked(Halt):
    """Raised by `ask` to leave the run waiting, for a later `resume` to ask again.

    Its message, if it has one, says what the run waits for.
    """


class Audience:
    """Nobody. A front end overrides what it can do. `saw` and `text` must not block."""

    @property
    def waits_for_model(self) -> bool:
        """Whether a patient run may wait here for a model that is down, or is left for later."""
        return True

    def saw(self, entry: Entry) -> None:
        """Is told of an event, which may not be durable yet."""

    def text(self, address: str, piece: str) -> None:
        """Is given more of the text that the model step at `address` is writing."""

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        """Gives a person's answer. A restart asks again, with the same run and address."""
        if question.choices:
            return None
        raise Parked

    async def inbox(self) -> InboxChecked:
        """Hands over the messages that have come since the run began."""
        return InboxChecked()
