"""What happens in a chat outside a run's steps: messages in and out, answers, and roles."""

from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.people import Role
from tamago.domain.engine.events import Event


class MessageReceived(Event):
    """A message enters the inbox. Its stream is named by its key, so it is stored only once."""

    topic = "chat.received/1"
    message: Incoming


class AnswerGiven(Event):
    """A person has answered a question. `question` is its key in the outbox."""

    topic = "chat.answered/1"
    question: str
    text: str


class Receipt(Event):
    """An event that holds nobody's words. It outlives `forget`, or things would be done again."""

    kept = True


class UpdateIgnored(Receipt):
    """An update was of no use. Only its key is stored, as the name of the stream."""

    topic = "chat.ignored/1"


class GroupMessageHeard(Receipt):
    """A group's message was heard. Only its id is stored, in the name of the stream.

    Once the message is forgotten, this tells an edit of it from one that adds a first mention.
    """

    topic = "chat.heard/1"


class MessagesTaken(Receipt):
    """The run that records this answers the messages with these keys."""

    topic = "chat.taken/1"
    sources: tuple[str, ...]


class MessagesDropped(Receipt):
    """These messages leave the inbox without a turn, as a `,stop` does that has stopped a run."""

    topic = "chat.dropped/1"
    keys: tuple[str, ...]


class RoleChanged(Receipt):
    topic = "chat.role-changed/1"
    user: str
    role: Role | None


class ChatMoved(Receipt):
    """A chat has a new address. It keeps its channel, and so its memory."""

    topic = "chat.moved/1"
    old: str
    new: str


class RoomClaimed(Receipt):
    """The room with this channel is a user's private chat."""

    topic = "chat.room-claimed/1"
    room: str
    user: str


class RoomShared(Receipt):
    """Others can read the room with this channel, so it is a group from now on."""

    topic = "chat.room-shared/1"
    room: str


class SendBegun(Receipt):
    """Until a receipt follows, the chat may or may not have the next part of this item."""

    topic = "chat.send-begun/1"
    item: str
    preview_key: str = ""
    """The key of a preview on an idempotent front, where sending it again tells its id."""


class SendRefused(Receipt):
    """The send that had begun certainly did not happen."""

    topic = "chat.send-refused/1"
    item: str


class MessageSent(Receipt):
    """A message has reached its chat. `part` is 0 for a preview, and a file has no `item`."""

    topic = "chat.sent/1"
    run: str
    id: str = ""
    item: str = ""
    part: int = 0
    last: bool = False


class SendAbandoned(Receipt):
    """The chat will never take this item, as when the user has blocked the bot."""

    topic = "chat.send-abandoned/1"
    item: str
    reason: str
