"""What happens on Telegram outside any run."""

from tamago.domain.engine.events import Event
from tamago.domain.telegram.incoming import Incoming, Role


class MessageReceived(Event):
    topic = "telegram.received/1"
    message: Incoming


class AnswerGiven(Event):
    """A pressed button or a typed answer. `question` is its key in the outbox."""

    topic = "telegram.answered/1"
    question: str
    text: str


class Receipt(Event):
    """Holds nobody's words, and outlives `forget`, or things would be done again."""

    kept = True


class UpdateIgnored(Receipt):
    """The name of its stream has the update's id, and nothing else of it is stored."""

    topic = "telegram.ignored/1"


class StopObeyed(Receipt):
    """This message stopped a run, whose end answers it."""

    topic = "telegram.stop-obeyed/1"
    message: str


class MessageDropped(Receipt):
    """This message gets no turn: its sender lost their role, or it had one before a restore."""

    topic = "telegram.dropped/1"
    message: str


class RoleChanged(Receipt):
    topic = "telegram.role-changed/1"
    user: int
    role: Role | None


class ChatMoved(Receipt):
    """A group became a supergroup. It keeps its channel, and so its memory."""

    topic = "telegram.chat-moved/1"
    old: int
    new: int


class SendBegun(Receipt):
    """Until a receipt follows, Telegram may or may not have the next part of this item."""

    topic = "telegram.send-begun/1"
    item: str


class SendRefused(Receipt):
    """The send that had begun certainly did not happen."""

    topic = "telegram.send-refused/1"
    item: str


class MessageSent(Receipt):
    """`part` counts from 1, and is 0 for a preview. A file has no `item`."""

    topic = "telegram.sent/1"
    run: str
    bot: int
    chat: int
    number: int
    item: str = ""
    part: int = 0
    last: bool = False


class SendAbandoned(Receipt):
    """Telegram will never take this item, as when the user has blocked the bot."""

    topic = "telegram.send-abandoned/1"
    item: str
    reason: str
