"""Reads raw updates one at a time, so that an odd one cannot block those behind it."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

from tamago.adapters.fronts.telegram.addresses import NAME, Address, message_id, user
from tamago.application.chat.attachments import LARGEST_IMAGE
from tamago.application.chat.front import Pressed, Reply, Said, Update, skipping_malformed
from tamago.domain.chat.events import ChatMoved
from tamago.domain.chat.incoming import Attachment, Incoming, Passage
from tamago.domain.history.edges import Arrival

Raw = dict[str, Any]

_PLACEHOLDERS = (1087968824, 136817688, 777000)
"""The senders that anonymous admins and channels share, and that identify nobody."""

_SLASH = re.compile(r"/(\w+)(?:@(\w+))?(?=\s|$)")
_DETAILS = ("location", "venue", "contact", "poll", "dice", "checklist", "rich_message")
_FILES: dict[str, tuple[Literal["voice", "document"], str]] = {
    "voice": ("voice", "voice.ogg"),
    "video_note": ("voice", "video-note.mp4"),
    "document": ("document", "document"),
    "audio": ("document", "audio.mp3"),
    "video": ("document", "video.mp4"),
}
_WORDLESS = (
    *("message_id", "from", "sender_chat", "forward_origin", "forum_topic_created"),
    *("photo", *_FILES),
)
"""What is kept of a message that is replied to, unless the log keeps its words as well."""


class Identity(NamedTuple):
    id: int
    username: str
    hears_groups: bool


@dataclass(frozen=True)
class UpdateReader:
    """Turns raw updates into `Update`. `bot` is the token's number, and `me` its user."""

    bot: int
    me: Identity
    commands: Collection[str]

    def update(self, raw: Raw) -> Update:
        number = raw["update_id"]
        key = f"tg{self.bot}-{number}"
        with skipping_malformed(number):
            return Update(key, self._content(raw, key))
        return Update(key, None)

    def _content(self, raw: Raw, key: str) -> Said | Pressed | ChatMoved | None:
        if query := raw.get("callback_query"):
            chat, sender = int(query["message"]["chat"]["id"]), user(query["from"]["id"])
            on = message_id(self.bot, chat, query["message"]["message_id"])
            return Pressed(str(Address(chat)), sender, str(query["data"]), on, query["id"])
        if stop := raw.get("stopped_message_generation"):
            # Drafts stand only in private chats, whose number is the user's.
            at = Address(int(stop["chat"]["id"]), int(stop.get("message_thread_id") or 0))
            return Said(str(at), Incoming(key=key, sender=user(at.chat), text=",stop"))
        message = raw.get("message") or raw.get("edited_message")
        if message is None:
            return None
        chat = message["chat"]["id"]
        if "migrate_to_chat_id" in message or "migrate_from_chat_id" in message:
            old = Address(int(message.get("migrate_from_chat_id", chat)))
            new = Address(int(message.get("migrate_to_chat_id", chat)))
            return ChatMoved(old=str(old), new=str(new))
        if "sender_chat" in message or message["from"]["id"] in _PLACEHOLDERS:
            return None
        said = self._said(message, key, edited="edited_message" in raw)
        return said and replace(said, arrival=partial(self._arrival, raw))

    def _arrival(self, raw: Raw, quoting: bool) -> Arrival:
        kind = "message" if "message" in raw else "edited_message"
        if not quoting and (target := raw[kind].get("reply_to_message")):
            wordless = {name: target[name] for name in _WORDLESS if name in target}
            raw = raw | {kind: raw[kind] | {"reply_to_message": wordless}}
        body = json.dumps(raw, ensure_ascii=False)
        return Arrival(body=(body,), bot=f"{self.bot}:{self.me.id}:{self.me.username}")

    def _said(self, raw: Raw, key: str, *, edited: bool) -> Said | None:
        text, passages, addressed = self._words(raw)
        attachments, target = _attachments(raw, "forward_origin" in raw), _target(raw)
        if not (text or passages or attachments):
            return None
        chat = int(raw["chat"]["id"])
        message = Incoming(
            key=key,
            id=message_id(self.bot, chat, raw["message_id"]),
            sender=user(raw["from"]["id"]),
            group=chat < 0,
            name=_name(raw["from"]),
            sent=raw.get("edit_date") or raw["date"],
            addressed=addressed or chat > 0 or _sender(target) == self.me.id,
            text=text,
            passages=passages,
            attachments=attachments + _attachments(target, True),
            album=raw.get("media_group_id", ""),
        )
        topic = int(raw["message_thread_id"]) if raw.get("is_topic_message") else 0
        # In a group, stopping the bot needs no mention.
        message = message.but(addressed=True) if message.stops else message
        return Said(str(Address(chat, topic)), message, self._reply(raw, target), edited)

    def _reply(self, raw: Raw, target: Raw) -> Reply | None:
        excerpt = raw.get("quote", {}).get("text", "")
        if not (target or excerpt):
            return None
        origin = target.get("forward_origin") or raw.get("external_reply", {}).get("origin")
        author = _author(origin) if origin else _name(target.get("from", {}))
        quote = Passage(tag="quoted", text=excerpt or _text(target), author=author)
        id_ = message_id(self.bot, raw["chat"]["id"], target.get("message_id", 0))
        sender = _sender(target)
        return Reply(id_, user(sender), sender == self.me.id, quote, bool(excerpt))

    def _words(self, raw: Raw) -> tuple[str, tuple[Passage, ...], bool]:
        """What was typed, what else the message says, and whether it calls on the bot."""
        text = _text(raw)
        entities = raw.get("entities") or raw.get("caption_entities") or ()
        details = [(name, _plainly(raw[name])) for name in _DETAILS if name in raw]
        details += [("link", e["url"]) for e in entities if e["type"] == "text_link"]
        details += [("sticker", raw["sticker"].get("emoji", ""))] if "sticker" in raw else []
        passages = tuple(Passage(tag=tag, text=detail) for tag, detail in details)
        if origin := raw.get("forward_origin"):
            return (
                "",
                (Passage(tag="forwarded", text=text, author=_author(origin)), *passages),
                False,
            )
        if via := raw.get("via_bot"):
            return "", (Passage(tag="forwarded", text=text, author=_name(via)), *passages), False
        username = self.me.username.lower()
        mention = re.compile(rf"(?<![\w/])@{re.escape(username)}\b(:|,(?=\s))?", re.IGNORECASE)
        named = any(e.get("user", {}).get("id") == self.me.id for e in entities)
        addressed = named or mention.search(text) is not None
        if opening := mention.match(text):
            text = text[opening.end() :].strip() or text
        if slash := _SLASH.match(text):
            name, whose = slash[1].lower(), (slash[2] or username).lower()
            if whose != username:
                return "", (), False
            if name in self.commands or slash[2]:
                return f",{name}{text[slash.end() :]}", passages, True
        return text, passages, addressed


def _target(raw: Raw) -> Raw:
    """Gives the message replied to. A topic's first message, which Telegram fills in, is none."""
    target: Raw = raw.get("reply_to_message") or {}
    return {} if "forum_topic_created" in target else target


def _plainly(detail: object) -> str:
    """Structured data as text. Nothing is escaped, which would hide a secret from redaction."""
    if isinstance(detail, dict):
        return "{" + ", ".join(f"{name}: {_plainly(item)}" for name, item in detail.items()) + "}"
    return f"[{', '.join(map(_plainly, detail))}]" if isinstance(detail, list) else str(detail)


def _attachments(raw: Raw, foreign: bool) -> tuple[Attachment, ...]:
    found = [(*_FILES[name], raw[name], "") for name in _FILES if name in raw]
    # A photo comes in several sizes, the smallest first.
    sizes = raw.get("photo", [])
    best = [size for size in sizes if size.get("file_size", 0) <= LARGEST_IMAGE][-1:] or sizes[:1]
    photos = [("photo", "photo.jpg", size, "image/jpeg") for size in best]
    return tuple(
        Attachment(
            front=NAME,
            kind=kind,  # type: ignore[arg-type]
            file_id=file["file_id"],
            name=file.get("file_name") or name,
            mime=file.get("mime_type") or mime,
            size=file.get("file_size") or 0,
            foreign=foreign,
        )
        for kind, name, file, mime in (*photos, *found)
    )


def _text(raw: Raw) -> str:
    return str(raw.get("text") or raw.get("caption") or "")


def _sender(raw: Raw) -> int:
    return 0 if "sender_chat" in raw else int(raw.get("from", {}).get("id", 0))


def _author(origin: Raw) -> str:
    who = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
    return str(origin.get("sender_user_name") or _name(who))


def _name(who: Raw) -> str:
    return " ".join(who[part] for part in ("title", "first_name", "last_name") if who.get(part))
