"""Matrix's events as the chat core's updates, and its texts as events."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any

from tamago.adapters.fronts.styled_html import as_html
from tamago.adapters.recordings.matrix_arrivals import FALLBACK, arrival_of
from tamago.application.chat.front import Reacted, Reply, Said, skipping_malformed
from tamago.application.chat.rooms import in_thread
from tamago.domain.chat.incoming import Attachment, Incoming, Passage
from tamago.domain.chat.styled import Styled

Raw = dict[str, Any]

NAME, LENGTH, USER = "matrix", 4000, r"@[!-9;-~]+:[\w.:\[\]-]+"
KEY = "tamago.key"
"""The field in which a message of the bot's keeps its key, by which a reply finds it at once."""
_MESSAGES = ("m.room.message", "m.room.encrypted", "m.reaction")
_FILES = ("m.image", "m.file", "m.audio", "m.video")
_REACTIONS = {"👍": True, "✅": True, "👎": False, "❌": False}


def digest(*parts: str) -> str:
    return sha256(" ".join(parts).encode(errors="replace")).hexdigest()[:32]


def content_of(text: Styled) -> Raw:
    """Gives a message that pings nobody. It goes without formatting where that would not fit."""
    # Servers that do not know `m.mentions` look for this word in the body.
    body = re.sub(r"(?i)@(?=room\b)", "@\u2060", text.plain(LENGTH).text)
    plain = {"msgtype": "m.text", "body": body, "m.mentions": {}}
    rich = plain | {"format": "org.matrix.custom.html", "formatted_body": as_html(text)}
    return rich if len(json.dumps(rich)) < 40_000 else plain


def relating(thread: str, reply_to: str = "") -> Raw:
    """Gives what puts a message in a thread, and makes it a reply."""
    fields: Raw = {"m.in_reply_to": {"event_id": reply_to or thread}}
    if thread:
        fields |= {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not reply_to}
    return {"m.relates_to": fields} if thread or reply_to else {}


def target_of(event: Raw) -> str:
    """Gives the message that an event edits, reacts to or replies to.

    A new thread replies to its root.
    """
    match event.get("content"):
        case {"m.relates_to": {"rel_type": "m.replace" | "m.annotation", "event_id": str(id_)}}:
            return id_
        case {"m.relates_to": {"m.in_reply_to": {"event_id": str(id_)}} as fields}:
            return "" if fields.get("is_falling_back") and id_ != fields.get("event_id") else id_
    return ""


@dataclass(frozen=True)
class Reader:
    """Reads the events of one room. `room` is nio's state of it."""

    room: Any
    address: str
    group: bool
    commands: Collection[str]

    def hears(self, event: Any) -> bool:
        kind, me = event.source.get("type"), self.room.own_user_id
        return kind in _MESSAGES and getattr(event, "sender", me) != me

    @skipping_malformed("from Matrix")
    def read(self, event: Raw, target: Raw | None) -> Said | Reacted | None:
        content, sender, me = event["content"], f"{NAME}:{event['sender']}", self.room.own_user_id
        relation = content.get("m.relates_to", {})
        if event["type"] == "m.reaction":
            if not target or (agrees := _REACTIONS.get(relation["key"][:1])) is None:
                return None
            return Reacted(self._address_of(target), sender, self._reply(target), agrees)
        original, arrival = event, partial(arrival_of, event, target, self.room, self.group)
        if edited := relation.get("rel_type") == "m.replace":
            if not target or target["sender"] != event["sender"]:
                return None  # Servers pass on an edit of another's message, and clients hide it.
            content, original, target = content["m.new_content"], target, None
        if content.get("msgtype", "m.notice") in ("m.notice", "m.key.verification.request"):
            return None  # Bots send notices so that other bots do not answer.
        text, called = self._without_name(_words(content))
        if (slash := re.match(r"[/!](\w+)(?=\s|$)", text)) and slash[1].lower() in self.commands:
            text, called = f",{slash[1].lower()}{text[slash.end() :]}", True
        reply = self._reply(target) if target else None
        message = Incoming(
            key="",
            id=self._id(original["event_id"]),
            sender=sender,
            name=self.name(event["sender"]),
            group=self.group,
            sent=event["origin_server_ts"] // 1000,
            text=text,
            attachments=self._files(event, False) + (self._files(target, True) if target else ()),
        )
        called = called or not self.group or me in content.get("m.mentions", {}).get("user_ids", ())
        called = called or message.stops or bool(reply and reply.own)
        if not (text or message.attachments):
            return None
        message = message.but(addressed=called)
        return Said(self._address_of(original), message, reply, edited, arrival)

    def _address_of(self, event: Raw) -> str:
        fields = event["content"].get("m.relates_to", {})
        root = fields["event_id"] if fields.get("rel_type") == "m.thread" else ""
        return in_thread(self.address, str(root))

    def _without_name(self, text: str) -> tuple[str, bool]:
        """Takes the bot's name off the start of a text, and tells whether the text names it."""
        me = self.room.own_user_id
        id_, names = rf"{re.escape(me)}(?![\w-]|\.\w)", (self.name(me), me[1:].partition(":")[0])
        name = "|".join(map(re.escape, names))
        pill = rf"\[[^]]*\]\(https://matrix\.to/#/{id_}[^)]*\)"
        opening = rf"(?i)(({id_}|{pill}):?|@?({name}):(?=\s)|@({name})(?=\s))\s*"
        if found := re.match(opening, text):
            return text[found.end() :] or text, True
        return text, re.search(id_, text) is not None

    def _reply(self, target: Raw) -> Reply:
        author = target["sender"]
        quoted = Passage(tag="quoted", text=_words(target["content"]), author=self.name(author))
        own = author == self.room.own_user_id
        key = str(target["content"].get(KEY, "")) if own else ""
        return Reply(self._id(target["event_id"]), f"{NAME}:{author}", own, quoted, key=key)

    def _files(self, event: Raw, foreign: bool) -> tuple[Attachment, ...]:
        """A file is known by its message, so that the key of an encrypted one is never stored."""
        if (content := event["content"]).get("msgtype") not in _FILES:
            return ()
        file = Attachment(
            front=NAME,
            kind="voice" if "org.matrix.msc3245.voice" in content else "document",
            file_id=self._id(event["event_id"]),
            name=content.get("filename") or content["body"] or "file",
            mime=(content.get("info") or {}).get("mimetype") or "",
            foreign=foreign,
        )
        return (file,)

    def _id(self, event: str) -> str:
        return f"{self.room.room_id} {event}"

    def name(self, user: str) -> str:
        return str(self.room.user_name(user) or user)


def _words(content: Raw) -> str:
    """Gives what was typed. A file's body is only a caption if it is not its name."""
    body = content.get("body", "")
    if content.get("msgtype") in _FILES and content.get("filename", body) == body:
        return ""
    body = FALLBACK.sub("", body) if "m.relates_to" in content else body
    return " ".join((body, content.get("geo_uri", ""))).strip()
