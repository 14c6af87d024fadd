"""The events of conversations that a page shows straight from the log, as the web chat does."""

import re

from tamago.domain.engine.events import Event

WEB_CHAT = "webchat"
"""The name of the web chat's front. Each of its conversations is a channel below that."""

CONVERSATION_ID = "[0-9a-f]{16}"

_CHANNEL = re.compile(f"{WEB_CHAT}/{CONVERSATION_ID}")


def is_conversation(channel: str) -> bool:
    return _CHANNEL.fullmatch(channel) is not None


class ConversationNamed(Event):
    """The owner has given the conversation a title. An empty one returns to its first message."""

    topic = "conversation.named/1"
    title: str


class ConversationArchived(Event):
    """The conversation leaves the list until its next turn, or with `archived` off returns."""

    topic = "conversation.archived/1"
    kept = True
    archived: bool = True


class FileStored(Event):
    """A file that no service holds.

    One that a person sent follows their message in its stream. One that a `run` sent has a stream
    of its own, so that `forget` reaches it and a recording of the run does not.
    """

    topic = "chat.file-stored/1"
    name: str
    data: bytes
    run: str = ""


class FileSent(Event):
    """The run has sent its chat the file that is stored in the stream `file`."""

    topic = "chat.file-sent/1"
    file: str
    name: str
    size: int
    caption: str = ""
