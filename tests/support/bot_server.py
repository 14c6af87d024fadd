"""A strict Bot API server on loopback. It needs only the standard library.

with BotServer() as bot:
    ...  # start Tamago with bot.environment
    bot.say("hello")
    bot.wait_for(lambda: bot.texts())
"""

import itertools
import json
import socket
import threading
import time
from collections import defaultdict, deque
from contextlib import contextmanager, suppress
from email import policy
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

TOKEN = "700100:loopback-token-of-the-test-bot"
USERNAME = "egg_bot"
OWNER = 1001

_JSON_FIELDS = {
    *("chat_id", "message_id", "message_thread_id", "draft_id", "offset", "timeout", "limit"),
    *("entities", "reply_markup", "reply_parameters", "commands", "allowed_updates"),
}


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def require(condition, description):
    if not condition:
        raise Refusal(400, f"Bad Request: {description}")


class StrictBot:
    """A fault is an HTTP status, `hang`, `reset` (cut before acting) or `drop` (cut after)."""

    def __init__(self, token=TOKEN, *, privacy=False, rate_limits=False):
        self.token, self.privacy, self.rate_limits = token, privacy, rate_limits
        self.updates = []
        """Those not yet confirmed."""
        self.calls = []
        """Every (method, parameters, monotonic time), refused or not."""
        self.sent = []
        """The bot's messages as they now stand."""
        self.drafts = {}
        """By chat: the draft that stands. The bot's next message there ends it."""
        self.violations = []
        """What the bot did that Telegram would refuse or silently spoil."""
        self.files, self.moved, self.blocked, self.missing = {}, {}, set(), set()
        self.webhook, self.commands, self.retry_after = "", [], 1
        self.chaos = lambda method: None
        self.update_ids = itertools.count(5000)
        self._message_ids = itertools.count(1)
        self._faults, self._send_times = defaultdict(deque), defaultdict(list)
        self._changed = threading.Condition()
        self._poll, self._closed = 0, False
        self.on_push = lambda: None

    @property
    def me(self):
        number = int(self.token.partition(":")[0])
        return {"id": number, "is_bot": True, "first_name": "Egg", "username": USERNAME}

    # What users do.

    def message(self, text=None, *, user=OWNER, chat=None, topic=None, **fields):
        """A user's message, not yet sent. A chat below zero is a group."""
        chat = chat or user
        made = self._stamped(chat, {"id": user, "is_bot": False, "first_name": f"User{user}"})
        if topic:
            created = self._stamped(chat, self.me) | {"forum_topic_created": {"name": "Topic"}}
            made |= {"message_thread_id": topic, "is_topic_message": True}
            made["reply_to_message"] = created | {"message_id": topic}
        if text is not None:
            media = fields.keys() & {"photo", "document", "voice"}
            names = ("caption", "caption_entities") if media else ("text", "entities")
            made |= dict(zip(names, (text, _entities(text)), strict=True))
        return made | fields

    def say(self, text=None, **fields):
        message = self.message(text, **fields)
        self.push(message=message)
        return message

    def press(self, message, label, *, user=OWNER):
        buttons = itertools.chain(*message["reply_markup"]["inline_keyboard"])
        data = next(b["callback_data"] for b in buttons if label.lower() in b["text"].lower())
        sender = {"id": user, "is_bot": False, "first_name": f"User{user}"}
        query = {"id": str(next(self._message_ids)), "from": sender, "chat_instance": "1"}
        self.push(callback_query=query | {"message": dict(message), "data": data})

    def stop_draft(self, chat=OWNER):
        assert "stopped_message_generation" in self.called("getUpdates")[-1]["allowed_updates"]
        stop = {"chat": {"id": chat, "type": "private"}, "draft_id": self.drafts.pop(chat)}
        self.push(stopped_message_generation=stop)

    def push(self, **update):
        with self._changed:
            update = {"update_id": next(self.update_ids)} | update
            self.updates.append(update)
            self._changed.notify_all()
        self.on_push()
        return update

    def together(self):
        """What is said within this block arrives in one poll."""
        return self._changed

    def file(self, data, **fields):
        """The object that stands for an upload in a message."""
        name = f"file{len(self.files)}"
        self.files[name] = data
        return {"file_id": name, "file_unique_id": name, "file_size": len(data)} | fields

    # What tests arrange and see.

    def fail(self, method, fault, times=1):
        """`download` is the method of a file's URL."""
        self._faults[method].extend([fault] * times)

    @contextmanager
    def time_passing(self):
        """For a block that puts the bot's clock forward: the rate limits begin anew."""
        with self._changed:
            yield
            self._send_times.clear()

    def messages(self, chat=OWNER):
        return [message for message in self.sent if message["chat"]["id"] == chat]

    def texts(self, chat=OWNER):
        return [message.get("text", "") for message in self.messages(chat)]

    def called(self, method):
        return [parameters for name, parameters, _ in self.calls if name == method]

    def wait_for(self, condition, timeout=30):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, f"still waiting; the bot sent {self.sent[-5:]}"
            time.sleep(0.01)
        return result

    # The API.

    def take_call(self, method, parameters):
        """Notes a call, and gives the fault that it is to meet, if any."""
        self.calls.append((method, parameters, time.monotonic()))
        queued = self._faults[method]
        return queued.popleft() if queued else self.chaos(method)

    def answer(self, token, method, parameters, fault):
        """The result, or None to cut the connection."""
        with self._changed:
            if fault in ("hang", "reset") or self._closed:
                return None
            if fault == 429:
                raise Refusal(429, "Too Many Requests", retry_after=self.retry_after)
            if isinstance(fault, int):
                raise Refusal(fault, f"Injected fault {fault}")
            if token != self.token:
                raise Refusal(401, "Unauthorized")
            if method in self.missing or not hasattr(self, f"_api_{method}"):
                raise Refusal(404, "Not Found")
            result = getattr(self, f"_api_{method}")(**parameters)
            return None if fault == "drop" else result

    def _api_getMe(self):
        return self.me | {"can_read_all_group_messages": not self.privacy}

    def _api_deleteWebhook(self, drop_pending_updates="false"):
        self._insist(drop_pending_updates.lower() == "false", "pending updates were dropped")
        self.webhook = ""
        return True

    def _api_getUpdates(self, offset=0, timeout=0, limit=100, allowed_updates=None):
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        if self.updates and offset <= self.updates[-1]["update_id"] + 10:
            self.updates = [update for update in self.updates if update["update_id"] >= offset]
        self._poll = poll = self._poll + 1
        self._changed.notify_all()
        self._changed.wait_for(lambda: self.updates or self._poll != poll or self._closed, timeout)
        if self._poll != poll:
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return self.updates[:limit]

    def _api_sendMessage(self, chat_id, text="", **fields):
        self._check_text(text, **fields)
        return self._post(chat_id, text=text, **fields)

    def _api_sendDocument(self, chat_id, document, **fields):
        self._insist(0 < len(document["data"]) <= 50 << 20, "the file is empty or too big")
        return self._post(chat_id, document=document, **fields)

    def _api_sendPhoto(self, chat_id, photo, **fields):
        self._insist(len(photo["data"]) <= 10 << 20, "the photo is too big")
        require(photo["data"].startswith((b"\x89PNG", b"\xff\xd8")), "IMAGE_PROCESS_FAILED")
        return self._post(chat_id, photo=photo, **fields)

    def _api_sendMessageDraft(self, chat_id, draft_id, text="", **fields):
        self._insist(chat_id > 0 and draft_id, "a draft needs a private chat and an id")
        self._check_text(text or "…", **fields)
        self._insist(fields.get("can_stop") == "true", "the draft would block the send button")
        self.drafts[chat_id] = draft_id
        return True

    def _api_editMessageText(self, chat_id, message_id, text="", entities=(), **fields):
        self._check_text(text, entities, **fields)
        message = self._find(chat_id, message_id)
        new = {"text": text, "entities": list(entities), "reply_markup": fields.get("reply_markup")}
        require(any(message.get(k) != v for k, v in new.items()), "message is not modified")
        self._pace(chat_id)
        message.update(new)
        return _wire(message)

    def _api_editMessageReplyMarkup(self, chat_id, message_id, reply_markup=None):
        self._find(chat_id, message_id)["reply_markup"] = reply_markup
        return True

    def _api_deleteMessage(self, chat_id, message_id):
        self.sent.remove(self._find(chat_id, message_id))
        return True

    def _api_sendChatAction(self, chat_id, action, message_thread_id=None):
        return True

    def _api_answerCallbackQuery(self, callback_query_id, text="", **fields):
        self._insist(len(text) <= 200, "the answer is too long")
        return True

    def _api_setMyCommands(self, commands):
        for each in commands:
            name = each["command"]
            valid = name.replace("_", "").isalnum() and name == name.lower() and len(name) <= 32
            self._insist(valid and 0 < len(each["description"]) <= 256, "BOT_COMMAND_INVALID")
        self.commands = commands
        return True

    def _api_getFile(self, file_id):
        require(file_id in self.files, "invalid file_id")
        require(len(self.files[file_id]) <= 20 << 20, "file is too big")
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"media/{file_id}"}

    def _api_download(self, path):
        return self.files[path.removeprefix("media/")]

    def _post(self, chat, **fields):
        if chat in self.moved:
            raise Refusal(
                400, "Bad Request: chat was upgraded", migrate_to_chat_id=self.moved[chat]
            )
        if chat in self.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        self._insist(len(fields.get("caption", "")) <= 1024, "the caption is too long")
        self._pace(chat)
        message = self._stamped(chat, self.me) | {"entities": [], "reply_markup": None} | fields
        self.sent.append(message)
        self.drafts.pop(chat, None)
        return _wire(message)

    def _stamped(self, chat, sender):
        kind = "private" if chat > 0 else "supergroup" if chat < -(10**12) else "group"
        place = {"chat": {"id": chat, "type": kind}, "from": sender}
        return {"message_id": next(self._message_ids), "date": int(time.time())} | place

    def _find(self, chat, number):
        found = [message for message in self.messages(chat) if message["message_id"] == number]
        require(found, "message not found")
        return found[0]

    def _check_text(self, text, entities=(), reply_markup=None, **fields):
        self._insist(text.strip(), "message text is empty")
        self._insist(len(text) <= 4096 and len(text.encode()) <= 32768, "message is too long")
        self._insist(len(entities) <= 100, "entities past 100 would be ignored")
        edges = set(itertools.accumulate(map(units, text), initial=0)) if entities else ()
        for each in entities:
            start, end = each["offset"], each["offset"] + each["length"]
            self._insist(start < end and start in edges and end in edges, "can't parse entities")
            if each["type"] == "text_link":
                self._insist("." in urlsplit(each["url"]).netloc, "wrong HTTP URL")
        for button in itertools.chain(*(reply_markup or {}).get("inline_keyboard", ())):
            self._insist(0 < len(button["callback_data"].encode()) <= 64, "BUTTON_DATA_INVALID")

    def _pace(self, chat):
        if not self.rate_limits:
            return
        now = time.monotonic()
        # Telegram says "about" one a second, and lets a short burst through.
        for key, count, seconds in [(chat, 3, 2), (0, 35, 1), *[(chat, 20, 60)] * (chat < 0)]:
            if sum(now - at < seconds for at in self._send_times[key][-count:]) >= count:
                self.violations.append(f"more than {count} messages in {seconds} s")
                raise Refusal(429, "Too Many Requests", retry_after=1)
        self._send_times[chat].append(now)
        self._send_times[0].append(now)

    def _insist(self, condition, description):
        if not condition:
            self.violations.append(description)
        require(condition, description)


class BotServer(StrictBot):
    """The strict bot behind real HTTP."""

    def __init__(self, token=TOKEN, *, port=0, **options):
        super().__init__(token, **options)
        self.http = _Server(("127.0.0.1", port), _Handler)
        self.http.bot = self
        self.url = f"http://127.0.0.1:{self.http.server_port}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self.http.shutdown()
        self.http.server_close()

    @property
    def environment(self):
        return {"TAMAGO_TELEGRAM_TOKEN": self.token, "TAMAGO_TELEGRAM_API_BASE": self.url}

    def handle(self, token, method, parameters):
        with self._changed:
            fault = self.take_call(method, parameters)
            if fault == "hang":
                self._changed.wait_for(lambda: self._closed)
            return self.answer(token, method, parameters, fault)


def decoded(fields):
    return {k: json.loads(v) if k in _JSON_FIELDS else v for k, v in fields.items()}


def _entities(text):
    found, offset = [], 0
    for word in text.split(" "):
        if word.startswith("@") or (word.startswith("/") and not offset):
            kind = "mention" if word[0] == "@" else "bot_command"
            found.append({"type": kind, "offset": offset, "length": units(word.rstrip(",:"))})
        offset += units(word) + 1
    return found


def _wire(message):
    return {k: v for k, v in message.items() if k in ("message_id", "date", "chat", "from", "text")}


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, address):
        """A client that is killed mid-request is no news."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        token, _, path = unquote(self.path).removeprefix("/file/bot").partition("/")
        self._answer(token, "download", {"path": path})

    def do_POST(self):
        token, _, method = urlsplit(self.path).path.removeprefix("/bot").partition("/")
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) == length:
            self._answer(token, method, self._parameters(body))

    def _parameters(self, body):
        kind = self.headers.get("Content-Type", "")
        if kind.startswith("multipart/"):
            head = f"Content-Type: {kind}\r\n\r\n".encode()
            fields = {}
            for part in BytesParser(policy=policy.HTTP).parsebytes(head + body).iter_parts():
                data, name = part.get_payload(decode=True), part.get_filename()
                value = {"file_name": name, "data": data} if name else data.decode()
                fields[part.get_param("name", header="content-disposition")] = value
        else:
            fields = dict(parse_qsl(body.decode(), keep_blank_values=True))
        return decoded(fields)

    def _answer(self, token, method, parameters):
        try:
            result = self.server.bot.handle(token, method, parameters)
            status, body = 200, result if method == "download" else {"ok": True, "result": result}
        except Refusal as refusal:
            status, result, body = refusal.status, False, refusal.body
        if result is None:
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
            return
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
