"""A Matrix message as an edge keeps it: the event, and what its reader knew of the room."""

import json
import re
from typing import Any

from tamago.domain.history.edges import Arrival

Raw = dict[str, Any]

FALLBACK = re.compile(r"\A> (\* )?<@.*\n(>.*\n)*\n")
"""The copy of the message replied to, which older clients put before a reply."""

_WORDLESS = ("msgtype", "m.relates_to", "info", "org.matrix.msc3245.voice")
_FIELDS = ("type", "event_id", "sender", "origin_server_ts", "content")
_FILE_KEYS = ("file", "thumbnail_file", "url", "thumbnail_url")


def arrival_of(event: Raw, target: Raw | None, room: Any, group: bool, quoting: bool) -> Arrival:
    """Nothing is kept by which a file could be opened.

    `target` is the message replied to or edited. Unless the turn is `quoting` it, it has no words.
    """
    if not quoting and target:
        old = target["content"]
        name = (old.get("filename") or old.get("body", "")) if {"url", "file"} & {*old} else ""
        wordless = {key: old[key] for key in _WORDLESS if key in old} | {"body": name}
        target = target | {"content": wordless}
    if not quoting and "m.relates_to" in (content := event["content"]):
        typed = FALLBACK.sub("", str(content.get("body", "")))
        event = event | {"content": content | {"body": typed, "formatted_body": ""}}
    users = [room.own_user_id, *(each["sender"] for each in (event, target) if each)]
    body = {
        "event": _kept(event),
        "target": target and _kept(target),
        "room": room.room_id,
        "group": group,
        "names": {user: room.user_name(user) for user in users},
    }
    return Arrival(body=(json.dumps(body, ensure_ascii=False),), bot=room.own_user_id)


def _kept(event: Raw) -> object:
    return _without_files({name: event[name] for name in _FIELDS if name in event})


def _without_files(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {name: _without_files(each) for name, each in value.items() if name not in _FILE_KEYS}
