"""The turn that answers a batch of messages: it opens what is attached, then converses."""

from collections.abc import Sequence

from tamago.domain.chat.batching import ALBUM_DEBOUNCE, next_batch, triggers
from tamago.domain.chat.commands import user_command
from tamago.domain.chat.incoming import HOST, Attachment, Incoming, Passage, as_one
from tamago.domain.chat.turn import converse
from tamago.domain.engine.events import Effect, Event, Note, RunEnded, RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed
from tamago.domain.messages import Image, UserMessage
from tamago.domain.text import block


class MessageTurnStarted(RunStarted):
    """Starts a turn for the raw messages `inputs`, stored in the streams `sources`."""

    topic = "message-turn.started/1"
    workflow = "messages"
    front: str
    inputs: tuple[Incoming, ...]
    sources: tuple[str, ...]
    parent: str = ""

    @property
    def label(self) -> str:
        return self.front

    @property
    def title(self) -> str:
        return self.input or ", ".join(filter(None, (message.title for message in self.inputs)))

    @property
    def unprompted(self) -> bool:
        return not any(message.expects_reply for message in self.inputs)

    @classmethod
    def of(cls, front: str, inputs: Sequence[Incoming]) -> "MessageTurnStarted":
        return cls(
            input=as_one(inputs).text,
            front=front,
            inputs=tuple(inputs),
            sources=tuple(message.key for message in inputs if message.key),
            parent=inputs[0].parent,
            guest=inputs[0].role == "guest",
            deliver=True,
        )


def sent_by(started: Event, user: str) -> bool:
    inputs = started.inputs if isinstance(started, MessageTurnStarted) else ()
    return any(message.sender == user for message in inputs)


def reply_target(started: Event | None) -> str:
    """The message that a run's answer points at: in a group, the last that it answers."""
    last = started.inputs[-1] if isinstance(started, MessageTurnStarted) else None
    return last.id if last and last.group else ""


class InputsGrouped(Note):
    """What the rules make of the inputs, so that replay notices a change in them."""

    topic = "chat.grouped/1"
    step = "batch"
    count: int = 0
    debounce: float = 0.0


class QuoteRead(Event):
    topic = "chat.quote-read/1"
    passages: tuple[Passage, ...] = ()


class ReadQuote(Effect[QuoteRead]):
    """The exchange that a message replies to. It is read here so that `forget` can reach it."""

    topic = "quote.asked/1"
    step = "quote"
    mode = "read"
    parent: str


class AttachmentOpened(Event):
    """A file as the model gets it: `text` is its first page or a transcript, and `path` its place.

    `data` is a recording, or in an older run a picture as it came.
    """

    topic = "chat.attachment-opened/1"
    data: bytes = b""
    path: str = ""
    text: str = ""
    images: tuple[Image, ...] = ()
    problem: str = ""
    """Why it is not shown, or not saved."""
    picture: str = ""
    digest: str = ""
    """The whole path and the digest of a picture that was saved, for `forget` to remove."""


class PictureSaveBegun(Event):
    """A picture is about to be saved at this path, or under a numbered name if that is taken.

    It tells `forget` where to look if a crash comes before `AttachmentOpened`.
    """

    topic = "chat.picture-save-begun/1"
    picture: str
    digest: str


class OpenAttachment(Effect[AttachmentOpened]):
    topic = "chat.attachment-asked/1"
    step = "attachment"
    mode = "call"
    attachment: Attachment


async def message_turn(flow: Flow, started: MessageTurnStarted) -> RunEnded:
    flow.note(_grouped(started.inputs, ALBUM_DEBOUNCE if flow.since(2) else 0))
    commands = user_command(started.input) is not None
    message = as_one(started.inputs).but(text=started.input)
    if started.parent and not commands:
        quote = await flow.perform(ReadQuote(parent=started.parent))
        message = message.noted(*(passage.element for passage in quote.passages))
    problems = []
    for attachment in dict.fromkeys(a for each in started.inputs for a in each.attachments):
        try:
            opened = await flow.perform(OpenAttachment(attachment=attachment))
            if opened.problem and (opened.picture or attachment.front == HOST):
                # The model may make use of any other file, but a picture is sent to be seen.
                problems.append(f"{attachment.name} is in {opened.path}. {opened.problem}")
            message = _with(message, attachment.but(foreign=attachment.foreign or commands), opened)
        except Failed as error:
            problems.append(f"I could not open {attachment.name}: {error}")
            message = message.noted(block("attachment-error", str(error), name=attachment.name))
    hint = ""
    if started.unprompted and flow.since(2):
        hint = "job-ended" if all(each.job for each in started.inputs) else "unaddressed"
    ended = await converse(
        flow, started, message, commands=commands, parent=started.parent, hint=hint
    )
    if hint and ended.unsent is None:
        return ended
    return ended.but(output="\n\n".join([ended.output, *problems]))


def _grouped(inputs: Sequence[Incoming], album: float) -> InputsGrouped:
    heard = [message for message in inputs if triggers(message)]
    if not heard:
        return InputsGrouped()
    messages, due = next_batch(heard, album)
    return InputsGrouped(count=len(messages), debounce=round(due - messages[-1].received, 3))


def _with(message: UserMessage, attachment: Attachment, opened: AttachmentOpened) -> UserMessage:
    if attachment.kind == "voice":
        if attachment.foreign:
            return message.noted(block("transcript", opened.text))
        spoken = message.but(text=f"{message.text}\n\n{opened.text}".strip())
        return spoken.noted("<transcribed-from-voice/>")
    if opened.data:
        image = Image(mime=attachment.mime, data=opened.data)
        message = message.but(images=(*message.images, image))
    notes = [
        block("attached-file", opened.path) if opened.path else "",
        block("file-content", opened.text, name=attachment.name) if opened.text else "",
        block("attachment-error", opened.problem, name=attachment.name) if opened.problem else "",
    ]
    shown = message.but(images=(*message.images, *opened.images))
    return shown.noted(*notes if any(notes) else ["<photo/>"])
