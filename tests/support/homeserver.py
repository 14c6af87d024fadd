"""A strict Matrix homeserver on loopback, in the test's own event loop.

tests/matrix/test_homeserver.py holds it and the real Synapse to the same expectations. A user's
token is `token_of(user)`, and their one device is `device_of(user)`.
"""

import asyncio
import json
import re
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from urllib.parse import unquote

from aiohttp import web

LARGEST_EVENT = 65_536

_ROUTES = {
    "GET account/whoami": "_whoami",
    "POST login": "_login",
    "GET sync": "_sync",
    "POST join/([^/]+)": "_join",
    "PUT rooms/([^/]+)/send/([^/]+)/([^/]+)": "_send",
    "PUT rooms/([^/]+)/redact/([^/]+)/([^/]+)": "_redact",
    "PUT rooms/([^/]+)/typing/([^/]+)": "_typing",
    "GET rooms/([^/]+)/messages": "_messages",
    "GET rooms/([^/]+)/event/([^/]+)": "_event",
    "GET rooms/([^/]+)/joined_members": "_joined_members",
    "POST keys/upload": "_keys_upload",
    "POST keys/query": "_keys_query",
    "POST keys/claim": "_keys_claim",
    "PUT sendToDevice/([^/]+)/([^/]+)": "_to_device",
    "POST upload": "_upload",
    "GET media/download/localhost/([^/]+)/?": "_download",
}


def token_of(user):
    return f"syt_{user[1:].partition(':')[0]}_0123456789abcdef"


def device_of(user):
    return user[1:].partition(":")[0].upper()


class Refusal(Exception):
    def __init__(self, status, code, **more):
        self.response = web.json_response({"errcode": code, "error": code, **more}, status=status)


class Homeserver:
    """`events` is the one stream of all rooms. A sync token counts them, and `to_device`."""

    def __init__(self, now=time.time):
        self.now, self.url = now, ""
        self.events, self.media, self.violations, self.calls = [], {}, [], []
        self.transactions, self.typists = {}, defaultdict(set)
        self.device_keys, self.one_time_keys = {}, defaultdict(dict)
        self.to_device, self.held_back = [], None
        """While `held_back` is a list, the messages between devices gather in it."""
        self.largest_upload = 50 << 20
        self._faults, self._news = [], asyncio.Event()

    async def start(self):
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def close(self):
        await self._runner.cleanup()

    def fail(self, part, *faults):
        """Spoils the next requests with `part` in their path. `drop` loses only the response."""
        self._faults += [(part, fault) for fault in faults]

    @contextmanager
    def withholding_receipts(self):
        """Takes the next message but loses its response, and fails every send after that."""
        self.fail("/send/", "drop", *[502] * 1000)
        yield
        self._faults.clear()

    def create(self, creator, *invited, encrypted=False):
        room = f"!room{len(self.events)}:localhost"
        self.add(room, creator, "m.room.create", {"creator": creator}, state_key="")
        self.member(room, creator, "join")
        if encrypted:
            content = {"algorithm": "m.megolm.v1.aes-sha2"}
            self.add(room, creator, "m.room.encryption", content, state_key="")
        for user in invited:
            self.member(room, user, "invite", by=creator)
        return room

    def member(self, room, user, membership, by=None):
        before = self.membership(room, user)
        content = {"membership": membership, "displayname": user[1:].partition(":")[0].title()}
        unsigned = {"prev_content": {"membership": before}} if before else {}
        self.add(room, by or user, "m.room.member", content, state_key=user, unsigned=unsigned)

    def membership(self, room, user, upto=None):
        event = self._state(room, upto).get(("m.room.member", user))
        return event and event["content"]["membership"]

    def add(self, room, sender, kind, content, **more):
        event = {"room_id": room, "sender": sender, "type": kind, "content": content, **more}
        event |= {"event_id": f"${len(self.events)}", "origin_server_ts": int(self.now() * 1000)}
        self.events.append(event)
        self._wake()
        return event

    def release_keys(self):
        self.to_device += self.held_back
        self.held_back = None
        self._wake()

    def _wake(self):
        self._news.set()
        self._news = asyncio.Event()

    def _state(self, room, upto=None):
        events = (e for e in self.events[:upto] if e["room_id"] == room and "state_key" in e)
        return {(event["type"], event["state_key"]): event for event in events}

    def _between(self, room, start, end):
        return [event for event in self.events[start:end] if event["room_id"] == room]

    async def _handle(self, request):
        raw, path = await request.content.read(), request.raw_path.partition("?")[0]
        self.calls.append(path)
        fault = next((each for each in self._faults if each[0] in path), None)
        if fault:
            self._faults.remove(fault)
        try:
            if fault and fault[1] == 429:
                raise Refusal(429, "M_LIMIT_EXCEEDED", retry_after_ms=4000)
            if fault and fault[1] != "drop":
                return web.Response(status=fault[1], text="<h1>Bad gateway</h1>")
            answer = await self._answer(request, path, raw)
        except Refusal as refusal:
            return refusal.response
        if fault:
            # aiohttp would repeat a PUT unseen, had none of its response come.
            request.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")
            request.transport.close()
        return web.Response(body=answer) if isinstance(answer, bytes) else web.json_response(answer)

    async def _answer(self, request, path, raw):
        call = f"{request.method} {re.sub(r'^/_matrix/(client|media)/v[13]/', '', path)}"
        token = re.fullmatch(
            r"Bearer syt_(\w+)_0123456789abcdef", request.headers.get("Authorization", "")
        )
        if token and "access_token" in request.query:
            raise Refusal(401, "M_MISSING_TOKEN")
        if not token and call != "POST login":
            raise Refusal(401, "M_UNKNOWN_TOKEN")
        for pattern, name in _ROUTES.items():
            if found := re.fullmatch(pattern, call):
                user, parts = token and f"@{token[1]}:localhost", [*map(unquote, found.groups())]
                if " rooms/" in call and self.membership(parts[0], user) != "join":
                    raise Refusal(403, "M_FORBIDDEN")
                body = raw if name == "_upload" else json.loads(raw) if raw else dict(request.query)
                answer = getattr(self, name)(user, body, *parts)
                return await answer if name == "_sync" else answer
        self.violations.append(call)
        raise Refusal(404, "M_UNRECOGNIZED")

    def _whoami(self, user, body):
        return {"user_id": user, "device_id": device_of(user)}

    def _login(self, _, body):
        if body["password"] != "correct horse":
            raise Refusal(403, "M_FORBIDDEN")
        name = body["identifier"]["user"].lstrip("@").partition(":")[0]
        user = f"@{name}:localhost"
        return {"user_id": user, "device_id": device_of(user), "access_token": token_of(user)}

    async def _sync(self, user, query):
        since, keys_since = map(int, query.get("since", "0_0").split("_"))
        limit = json.loads(query.get("filter", "{}")).get("room", {}).get("timeline", {})
        if "since" in query and (since, keys_since) == (len(self.events), len(self.to_device)):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), int(query.get("timeout", 0)) / 1000)
        rooms = {"join": {}, "invite": {}, "leave": {}}
        for room in dict.fromkeys(event["room_id"] for event in self.events[since:]):
            before, now = self.membership(room, user, since), self.membership(room, user)
            if now == "join":
                start = since if before == "join" else 0
                rooms["join"][room] = self._timeline(room, start, limit.get("limit", 10))
            elif now == "invite" and before != now:
                own = self._state(room)["m.room.member", user]
                rooms["invite"][room] = {"invite_state": {"events": [own]}}
            elif now == "leave" and before != now and since:
                rooms["leave"][room] = {"timeline": {"events": []}, "state": {"events": []}}
        # What a token has passed is deleted, and all else is given again.
        self.to_device[:keys_since] = [
            e if e and e[0] != user else None for e in self.to_device[:keys_since]
        ]
        return {
            "next_batch": f"{len(self.events)}_{len(self.to_device)}",
            "rooms": rooms,
            "to_device": {"events": [e[1] for e in self.to_device if e and e[0] == user]},
            "device_one_time_keys_count": {"signed_curve25519": len(self.one_time_keys[user])},
        }

    def _timeline(self, room, start, limit):
        events = self._between(room, start, None)
        first = _number(events[-limit:][0])
        state = [e for e in self._state(room, first).values() if _number(e) >= start]
        timeline = {"events": events[-limit:], "limited": len(events) > limit}
        return {"timeline": timeline | {"prev_batch": f"{first}_0"}, "state": {"events": state}}

    def _messages(self, user, query, room):
        assert query["dir"] == "b"
        end, start = (int(query.get(name, "0_0").split("_")[0]) for name in ("from", "to"))
        chunk = self._between(room, start, end)[::-1][: int(query["limit"])]
        more = {"end": f"{_number(chunk[-1])}_0"} if chunk else {}
        return {"chunk": chunk, "start": query["from"], **more}

    def _join(self, user, body, room):
        if self.membership(room, user) not in ("invite", "join"):
            raise Refusal(403, "M_FORBIDDEN")
        if self.membership(room, user) == "invite":
            self.member(room, user, "join")
        return {"room_id": room}

    def _send(self, user, content, room, kind, transaction):
        if (key := (user, room, transaction)) not in self.transactions:
            if len(json.dumps(content, ensure_ascii=False).encode()) > LARGEST_EVENT - 600:
                raise Refusal(413, "M_TOO_LARGE")
            if kind == "m.room.message" and not {"msgtype", "body"} <= content.keys():
                raise Refusal(400, "M_UNKNOWN")
            if kind == "m.room.message" and ("m.room.encryption", "") in self._state(room):
                self.violations.append(f"plain text in the encrypted room {room}")
            self.transactions[key] = self.add(room, user, kind, content)["event_id"]
        return {"event_id": self.transactions[key]}

    def _redact(self, user, body, room, id_, transaction):
        redaction = self.add(room, user, "m.room.redaction", {}, redacts=id_)
        self._event(user, {}, room, id_).update(
            content={}, unsigned={"redacted_because": redaction}
        )
        return {"event_id": redaction["event_id"]}

    def _typing(self, user, body, room, typist):
        (self.typists[room].add if body["typing"] else self.typists[room].discard)(user)
        return {}

    def _event(self, user, body, room, id_):
        if not (found := [e for e in self._between(room, 0, None) if e["event_id"] == id_]):
            raise Refusal(404, "M_NOT_FOUND")
        return found[0]

    def _joined_members(self, user, body, room):
        users = (key for kind, key in self._state(room) if kind == "m.room.member")
        joined = (each for each in users if self.membership(room, each) == "join")
        return {"joined": {each: {"display_name": None, "avatar_url": None} for each in joined}}

    def _keys_upload(self, user, body):
        known, new = self.one_time_keys[user], body.get("one_time_keys", {})
        if any(known.get(name, key) != key for name, key in new.items()):
            raise Refusal(400, "M_UNKNOWN")
        known |= new
        if "device_keys" in body:
            self.device_keys[user] = body["device_keys"]
        return {"one_time_key_counts": {"signed_curve25519": len(known)}}

    def _keys_query(self, user, body):
        known = self.device_keys
        found = {
            each: {device_of(each): known[each]} if each in known else {}
            for each in body["device_keys"]
        }
        return {"device_keys": found, "failures": {}}

    def _keys_claim(self, user, body):
        stocks = {each: self.one_time_keys[each] for each in body["one_time_keys"]}
        found = {
            each: {device_of(each): dict([keys.popitem()])} for each, keys in stocks.items() if keys
        }
        return {"one_time_keys": found, "failures": {}}

    def _to_device(self, user, body, kind, transaction):
        queue = self.to_device if self.held_back is None else self.held_back
        for to, devices in body["messages"].items():
            queue.append((to, {"sender": user, "type": kind, "content": devices[device_of(to)]}))
        self._wake()
        return {}

    def _upload(self, user, data):
        if len(data) > self.largest_upload:
            raise Refusal(413, "M_TOO_LARGE")
        self.media[name := f"file{len(self.media)}"] = data
        return {"content_uri": f"mxc://localhost/{name}"}

    def _download(self, user, body, name):
        if name not in self.media:
            raise Refusal(404, "M_NOT_FOUND")
        return self.media[name]


def _number(event):
    return int(event["event_id"][1:])


def as_shown(events, sender):
    """Gives a sender's messages as a client shows them: edited, and without the deleted ones."""
    shown = {}
    for event in events:
        if event["type"] == "m.room.redaction":
            shown.pop(event.get("redacts") or event["content"]["redacts"], None)
        elif event["sender"] == sender and event["type"] == "m.room.message" and event["content"]:
            relation = event["content"].get("m.relates_to", {})
            if relation.get("rel_type") != "m.replace":
                shown[event["event_id"]] = event
            elif original := shown.get(relation["event_id"]):
                kept = {k: v for k, v in original["content"].items() if k == "m.relates_to"}
                content = event["content"]["m.new_content"] | kept
                shown[relation["event_id"]] = original | {"content": content}
    return list(shown.values())
