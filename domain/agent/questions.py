"""Effects that need a person: questions, and messages sent while a run is under way."""

from tamago.domain.agent.messages import UserMessage
from tamago.domain.engine.events import Effect, Event


class PersonAnswered(Event):
    """`text` is None when there was nobody to ask."""

    topic = "person.answered/1"
    text: str | None


class AskPerson(Effect[PersonAnswered]):
    """With `choices` it is an approval, which only an owner may answer, with one of them."""

    topic = "person.asked/1"
    step = "ask"
    mode = "wait"
    question: str
    choices: tuple[str, ...] = ()


class InboxChecked(Event):
    """`sources` names the inputs that the messages came from, so none is taken twice."""

    topic = "inbox.checked/1"
    messages: tuple[UserMessage, ...] = ()
    sources: tuple[str, ...] = ()


class CheckInbox(Effect[InboxChecked]):
    step = "inbox"
    mode = "read"
