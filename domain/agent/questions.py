"""Effects that need a person: questions, and messages sent while a run is under way."""

from collections.abc import Iterable

from tamago.domain.engine.events import Effect, Entry, Event
from tamago.domain.engine.run_state import RunState
from tamago.domain.messages import UserMessage

_SHORT = {
    "y": "once",
    "yes": "once",
    "c": "conversation",
    "s": "schedule",
    "a": "always",
    "n": "no",
}


class PersonAnswered(Event):
    """The answer to a question. `text` is None when there was nobody to ask."""

    topic = "person.answered/1"
    text: str | None


class AskPerson(Effect[PersonAnswered]):
    """Asks a person. With `choices` it is an approval, for which an owner must pick one."""

    topic = "person.asked/1"
    step = "ask"
    mode = "wait"
    question: str
    choices: tuple[str, ...] = ()


def understood(question: AskPerson, text: str) -> str | None:
    """Reads typed text as an answer to the question, or gives None if it is none."""
    if not question.choices:
        return text
    word = text.strip().lower()
    return next((c for c in question.choices if c in (word, _SHORT.get(word))), None)


def awaits_approval(entries: Iterable[Entry]) -> bool:
    asked = (step.intent for step in RunState.of(entries).steps.values() if step.result is None)
    return any(isinstance(each, AskPerson) and each.choices for each in asked)


class InboxChecked(Event):
    """The messages that came during a run. `sources` names them, so none is taken twice."""

    topic = "inbox.checked/1"
    messages: tuple[UserMessage, ...] = ()
    sources: tuple[str, ...] = ()
    expects_reply: bool = False


class CheckInbox(Effect[InboxChecked]):
    step = "inbox"
    mode = "read"
