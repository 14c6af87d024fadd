"""The people's side of a Telegram in memory."""

from collections.abc import Callable
from itertools import chain, count
from typing import Any

from tamago.adapters.fronts.telegram.in_memory import InMemoryTelegram, SentMessage
from tamago.adapters.fronts.telegram.updates import Identity, Raw
from tamago.application.ports import Clock


class Telegram(InMemoryTelegram):
    """What people do here reaches the bot at the scenario's next `wait`.

    A user is a number. A chat is the user's own number, or one below zero for a group. Other
    keyword arguments are fields of the Bot API's message.
    """

    def __init__(self, me: Identity, clock: Clock, owner: int, head: Callable[[], int]) -> None:
        super().__init__(me, clock)
        self.owner = owner
        """Who acts unless another user is named."""
        self.positions: dict[int, int] = {}
        """By message id: how long the log was when the bot sent it."""
        self._head = head
        self._ids = count(1)

    def send(
        self,
        text: str = "",
        *,
        user: int | None = None,
        chat: int | None = None,
        topic: int | None = None,
        reply_to: SentMessage | Raw | None = None,
        **fields: Any,
    ) -> Raw:
        """Sends a message, and gives it for `edit` and `reply_to`."""
        user = user or self.owner
        if isinstance(reply_to, SentMessage):
            reply_to = self._as_seen(reply_to)
        chat = chat or (reply_to["chat"]["id"] if reply_to else user)
        topic = topic or (reply_to or {}).get("message_thread_id")
        message = {"message_id": next(self._ids), "date": self._date, "from": _person(user)}
        message |= {"chat": _chat(chat), **fields}
        if text:
            message["caption" if fields.keys() & {"photo", "document", "voice"} else "text"] = text
        if topic:
            message |= {"message_thread_id": topic, "is_topic_message": True}
        if reply_to:
            message["reply_to_message"] = reply_to
        self._update(message=message)
        return message

    def edit(self, message: Raw, text: str) -> None:
        """Changes the words of a message that `send` gave."""
        words = "caption" if "caption" in message else "text"
        self._update(edited_message=message | {words: text, "edit_date": self._date})

    def press(self, label: str, *, user: int | None = None, on: SentMessage | None = None) -> None:
        """Presses the button whose text holds `label`, on a message or on the latest with one."""
        offered = []
        for message in [on] if on else reversed(self.messages.values()):
            rows = message.fields.get("reply_markup", {}).get("inline_keyboard", ())
            for button in chain(*rows):
                if label.lower() in button["text"].lower():
                    query = {"id": str(next(self._ids)), "from": _person(user or self.owner)}
                    query |= {"message": self._as_seen(message), "data": button["callback_data"]}
                    self._update(callback_query=query)
                    return
                offered.append(button["text"])
        raise AssertionError(f"no button says {label!r}; there are {offered}")

    def file(self, data: bytes, **fields: Any) -> Raw:
        """Uploads a file, and gives what stands for it in a message, such as its `document`."""
        self.files[name := f"file{len(self.files)}"] = data
        return {"file_id": name, "file_size": len(data), **fields}

    def sent(self, chat: int | None = None) -> list[SentMessage]:
        """The bot's messages in a chat as they stand now. By default the chat is the owner's."""
        return [each for each in self.messages.values() if each.chat == (chat or self.owner)]

    def texts(self, chat: int | None = None) -> list[str]:
        """Gives the words of those messages."""
        return [each.text for each in self.sent(chat)]

    @property
    def _date(self) -> int:
        return int(self._clock.now().timestamp())

    def _update(self, **content: Raw) -> None:
        self.push({"update_id": next(self._ids), **content})

    def _as_seen(self, message: SentMessage) -> Raw:
        shared = {"text", "entities", "message_thread_id"}
        bot = {"id": self.me.id, "is_bot": True, "first_name": self.me.username}
        seen = {"message_id": message.id, "chat": _chat(message.chat), "from": bot}
        return seen | {name: value for name, value in message.fields.items() if name in shared}

    def _answer(self, method: str, fields: Raw) -> object:
        result = super()._answer(method, fields)
        if isinstance(result, dict) and "message_id" in result:
            self.positions[result["message_id"]] = self._head()
        return result


def _person(user: int) -> Raw:
    return {"id": user, "is_bot": False, "first_name": f"User {user}"}


def _chat(chat: int) -> Raw:
    return {"id": chat, "type": "supergroup" if chat < 0 else "private"}
