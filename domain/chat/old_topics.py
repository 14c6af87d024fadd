"""Reads the events of releases 0.1 and 0.2, which kept Telegram and the terminal apart."""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


def _attachment(old: Fields) -> Fields:
    return old | {"front": "telegram"}


def _id(old: Fields) -> str:
    return f"{old['bot']}:{old['chat']}:{old['number']}"


def _without_id(old: Fields) -> Fields:
    return {name: value for name, value in old.items() if name not in ("bot", "chat", "number")}


def _incoming(old: Fields) -> Fields:
    return _without_id(old) | {
        "id": _id(old),
        "sender": f"telegram:{old['sender']}",
        "group": old["chat"] < 0,
        "attachments": [_attachment(each) for each in old.get("attachments", ())],
    }


def _turn(old: Fields) -> Fields:
    return old | {"front": "telegram", "inputs": [_incoming(each) for each in old["inputs"]]}


def _grouped(old: Fields) -> Fields:
    return {"count": len(old.get("numbers", ())), "debounce": old.get("debounce", 0.0)}


def _typed_line(old: Fields) -> Fields:
    message = {"key": "", "role": "owner", "text": old["input"], "holder": old["chat"]}
    return {"message": message | {name: old[name] for name in ("workspace", "approval")}}


def _moved(old: Fields) -> Fields:
    return {name: f"telegram/chat/{chat}" for name, chat in old.items()}


OLD_TOPICS: dict[str, tuple[str, Callable[[Fields], Fields]]] = {
    "telegram-turn.started/1": ("message-turn.started/1", _turn),
    "telegram.grouped/1": ("chat.grouped/1", _grouped),
    "telegram.quote-read/1": ("chat.quote-read/1", dict),
    "telegram.attachment-opened/1": ("chat.attachment-opened/1", dict),
    "telegram.attachment-asked/1": (
        "chat.attachment-asked/1",
        lambda old: {"attachment": _attachment(old["attachment"])},
    ),
    "telegram.received/1": ("chat.received/1", lambda old: {"message": _incoming(old["message"])}),
    "telegram.answered/1": ("chat.answered/1", dict),
    "telegram.ignored/1": ("chat.ignored/1", dict),
    "telegram.stop-obeyed/1": ("chat.dropped/1", lambda old: {"keys": [old["message"]]}),
    "telegram.dropped/1": ("chat.dropped/1", lambda old: {"keys": [old["message"]]}),
    "telegram.role-changed/1": (
        "chat.role-changed/1",
        lambda old: old | {"user": f"telegram:{old['user']}"},
    ),
    "telegram.chat-moved/1": ("chat.moved/1", _moved),
    "telegram.send-begun/1": ("chat.send-begun/1", dict),
    "telegram.send-refused/1": ("chat.send-refused/1", dict),
    "telegram.sent/1": ("chat.sent/1", lambda old: _without_id(old) | {"id": _id(old)}),
    "telegram.send-abandoned/1": ("chat.send-abandoned/1", dict),
    "line.typed/1": ("chat.received/1", _typed_line),
    "lines.taken/1": ("chat.taken/1", dict),
    "lines.dropped/1": ("chat.dropped/1", lambda old: {"keys": old["sources"]}),
    "job.shown/1": ("chat.sent/1", lambda old: old | {"item": old["run"], "part": 1, "last": True}),
}
"""By old topic: the topic that it is read as, and the change to its fields."""

OLD_TABLES = (
    *("telegram_messages", "telegram_people", "telegram_moves", "telegram_outbox"),
    *("typed_lines", "unshown_jobs"),
)
"""The projections of those topics. They are dropped, since `forget` no longer reaches them."""
