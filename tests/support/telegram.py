"""A Bot API server on loopback, with the people who write to its bot. What the real one refuses is a `problem`."""

import itertools
import json
import re
import select
import threading
import time
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.product import eventually

TOKEN = "7100200300:AAFq3kZr8Lw0vT5nYc1HxB9mD2sGe7UaJpo"
BOT = {"id": 7100200300, "is_bot": True, "first_name": "Shop", "username": "shop_test_bot"}
RIVAL = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"
WEBHOOK = "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
_TEXT = {"text", "entities", "link_preview_options", "reply_markup"}
_PARAMETERS = {
    "getMe": set(),
    "getUpdates": {"offset", "limit", "timeout", "allowed_updates"},
    "getFile": {"file_id"},
    "sendMessage": {"chat_id", "disable_notification", "reply_parameters", *_TEXT},
    "editMessageText": {"chat_id", "message_id", *_TEXT},
    "editMessageReplyMarkup": {"chat_id", "message_id", "reply_markup"},
    "sendChatAction": {"chat_id", "action"},
    "answerCallbackQuery": {"callback_query_id", "text"},
    "setMyCommands": {"commands", "scope"},
}
_PACED = ("sendMessage", "editMessageText", "editMessageReplyMarkup")


class Refusal(Exception):
    """One that a correct bot can meet too."""

    def __init__(self, status, description, **parameters):
        self.status, self.body = status, {"ok": False, "error_code": status, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


def require(condition, mistake):
    if not condition:
        raise ValueError(mistake)


def check_text(text, entities):
    data = text.encode("utf-16-le")
    require(text.strip(), "message text is empty")
    require(len(data) <= 2 * 4096, "message is too long")
    require(len(entities) <= 100, "entities past the hundredth are ignored")
    end = 0
    for entity in entities:
        require(entity["type"] in ("bold", "italic", "code", "pre"), f"an entity that is more than a style: {entity}")
        require(entity["offset"] >= end and entity["length"] > 0, "entities are empty or overlap")
        require(2 * (end := entity["offset"] + entity["length"]) <= len(data), "an entity ends after the text")
        data[2 * entity["offset"] : 2 * end].decode("utf-16-le")  # fails inside a surrogate pair


def styled(message, style):
    data = message["text"].encode("utf-16-le")
    spans = [(each["offset"], each["length"]) for each in message["entities"] if each["type"] == style]
    return [data[2 * start : 2 * (start + length)].decode("utf-16-le") for start, length in spans]


def buttons(message):
    rows = message.get("reply_markup", {}).get("inline_keyboard", [])
    return {button["text"]: button["callback_data"] for row in rows for button in row}


class Telegram:
    def __init__(self):
        self.tokens = {TOKEN: BOT}
        self.problems, self.calls = [], []  # each call is its method and parameters
        self.updates = []  # not yet confirmed
        self.delivered = set()
        self.messages = defaultdict(list)  # the bot's, by chat, as they stand after edits
        self.presses = {}  # by id: None until it is answered, then the answer's text
        self.blocked, self.files, self.conflict = set(), {}, None
        self.before = {}  # by method, or "download": a function of the parameters, which may wait or raise
        self.after = {}  # likewise, once the call has had its effect and before the bot hears so
        self.forgets_offsets = False  # as if the confirming request never arrived
        self.next_update = 815_000_001
        self._failures, self._not_before, self._written = defaultdict(deque), {}, {}
        self._numbers, self._changed = itertools.count(1), threading.Condition()
        self._poll, self._ended, self._is_closed = None, None, False
        self._last_offset, self._polled_at, self.polling = None, 0.0, set()  # the last holds sockets
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.telegram = self
        self._http.handle_error = lambda *_: None  # a stopped daemon drops its connection
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._is_closed = True
        self.wake()
        self._http.shutdown()
        self._http.server_close()

    def wake(self):
        with self._changed:
            self._changed.notify_all()

    @property
    def open_polls(self):
        """Those whose client has not hung up."""
        return [each for each in list(self.polling) if not select.select([each], [], [], 0)[0]]

    def end_poll(self):
        """As when its time is up."""
        polls = len(self.called("getUpdates"))
        self._ended = self._poll
        self.wake()
        eventually(lambda: len(self.called("getUpdates")) > polls)

    def fail(self, method, *failures):
        """The next calls meet these: a `Refusal`, bytes for a proxy's error page, or None for a dropped connection."""
        self._failures[method].extend(failures)

    def called(self, method):
        return [params for name, params in self.calls if name == method]

    def person(self, number, name="Ada", **chat):
        return Person(self, {"id": number, "is_bot": False, "first_name": name, "username": name.lower()}, chat)

    def push(self, **update):
        with self._changed:
            self.updates.append({"update_id": self.next_update, **update})
            self.next_update += 1
            self._changed.notify_all()

    def until_confirmed(self):
        eventually(lambda: not self.updates)

    def serve(self, token, method, params):
        self.calls.append((method, params))
        if token not in self.tokens:
            raise Refusal(401, "Unauthorized")
        require(method in _PARAMETERS, f"the bridge has no business calling {method}")
        require(params.keys() <= _PARAMETERS[method], f"unknown parameters: {params.keys() - _PARAMETERS[method]}")
        chat, now = params.get("chat_id", params.get("scope", {}).get("chat_id")), time.monotonic()
        if chat is not None:
            require(any(chat == known for known, _ in self._written), "chat not found")
        subject = chat if method in _PACED else method
        require(now >= self._not_before.get(subject, 0), f"too soon for {subject}")
        if method in _PACED:
            self._not_before[subject] = now + 1
        self.before.get(method, lambda _: None)(params)
        if self._failures[method]:
            if not isinstance(failure := self._failures[method].popleft(), Refusal):
                raise ConnectionAbortedError(failure)
            if wait := failure.body.get("parameters", {}).get("retry_after"):
                self._not_before[subject] = now + wait
            raise failure
        if chat in self.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        result = self.tokens[token] if method == "getMe" else getattr(self, f"_{method}")(**params)
        self.after.get(method, lambda _: None)(params)
        return result

    def download(self, path):
        if (now := time.monotonic()) < self._not_before.get("download", 0):
            self.problems.append("too soon for download")
        self.before.get("download", lambda _: None)(path)
        if self._failures["download"]:
            refusal = self._failures["download"].popleft()
            self._not_before["download"] = now + refusal.body.get("parameters", {}).get("retry_after", 0)
            raise refusal

    def _getUpdates(self, offset=0, limit=100, timeout=0, allowed_updates=()):
        require(offset >= 0, "a negative offset throws updates away")
        with self._changed:
            if offset == self._last_offset and time.monotonic() < self._polled_at + 0.5:
                limit = 1  # as the real server slows a bot that confirms nothing
            self._last_offset, self._polled_at = offset, time.monotonic()
            mine = self._poll = object()
            self._changed.notify_all()
            passed = [each for each in self.updates if each["update_id"] < offset]
            require(all(each["update_id"] in self.delivered for each in passed), "an unseen update was confirmed")
            if not self.forgets_offsets:
                self.updates = [each for each in self.updates if each not in passed]

            def due():
                return [each for each in self.updates if each["update_id"] >= offset][:limit]

            def is_over():
                return self.conflict or self._poll is not mine or self._ended is mine or self._is_closed

            self._changed.wait_for(lambda: due() or is_over(), timeout)
            if self.conflict or self._poll is not mine:
                raise Refusal(409, self.conflict or RIVAL)
            self.delivered.update(each["update_id"] for each in due())
            return due()

    def _content(self, text=None, entities=(), link_preview_options=None, reply_markup=None):
        markup = {"reply_markup": reply_markup or {"inline_keyboard": []}}
        for label, data in buttons(markup).items():
            require(label.strip() and 0 < len(data.encode()) <= 64, "BUTTON_DATA_INVALID")
        if text is None:
            return markup
        check_text(text, entities)
        require(link_preview_options == {"is_disabled": True}, "Telegram would fetch a link that the model chose")
        return {"text": text, "entities": list(entities), **markup}

    def _sendMessage(self, chat_id, text, disable_notification=False, reply_parameters=None, **content):
        message = {"message_id": next(self._numbers), "date": int(time.time()), "from": BOT}
        message |= {"chat": {"id": chat_id, "type": "private"}, "is_silent": disable_notification}
        if reply_parameters:
            if original := self._written.get((chat_id, reply_parameters["message_id"])):
                message["reply_to_message"] = original
            require(original or reply_parameters.get("allow_sending_without_reply"), "message to be replied not found")
        self.messages[chat_id].append(message | self._content(text, **content))
        return self.messages[chat_id][-1]

    def _editMessageText(self, chat_id, message_id, **content):
        [message] = [each for each in self.messages[chat_id] if each["message_id"] == message_id]
        if (changes := self._content(**content)).items() <= message.items():
            raise Refusal(400, "Bad Request: message is not modified")
        message.update(changes)
        return message

    _editMessageReplyMarkup = _editMessageText

    def _sendChatAction(self, chat_id, action):
        require(action == "typing", "wrong parameter action in request")
        return True

    def _answerCallbackQuery(self, callback_query_id, text=""):
        require(len(text) <= 200, "MESSAGE_TOO_LONG")
        if self.presses[callback_query_id] is not None:
            raise Refusal(400, "Bad Request: query is too old and response timeout expired or query ID is invalid")
        self.presses[callback_query_id] = text
        return True

    def _setMyCommands(self, commands, scope):
        require(scope["type"] == "chat", "strangers would see the menu")
        for each in commands:
            require(re.fullmatch(r"[a-z0-9_]{1,32}", each["command"]), "BOT_COMMAND_INVALID")
            require(0 < len(each["description"]) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")
        return True

    def _getFile(self, file_id):
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"documents/{file_id}"}


class Person:
    def __init__(self, telegram, user, chat):
        self._telegram, self.user = telegram, user
        self.chat = {"id": user["id"], "type": "private", **chat}
        self._read = 0

    @property
    def inbox(self):
        return self._telegram.messages[self.chat["id"]]

    @property
    def texts(self):
        return [message["text"] for message in self.inbox]

    def say(self, text=None, age=0, **fields):
        telegram = self._telegram
        message = {"message_id": next(telegram._numbers), "date": int(time.time() - age), "chat": self.chat}
        message |= {"from": self.user, **({"text": text} if text else {}), **fields}
        telegram._written[self.chat["id"], message["message_id"]] = message
        telegram.push(message=message)
        return message

    def file(self, data, **fields):
        self._telegram.files[name := f"file_{len(self._telegram.files)}"] = data
        return {"file_id": name, "file_unique_id": name, "file_size": len(data), **fields}

    def gets(self, text):
        """The next message that has the text. Those before it count as read."""

        def find():
            return next((at + 1 for at in range(self._read, len(self.inbox)) if text in self.texts[at]), None)

        try:
            self._read = eventually(find)
        except AssertionError:
            raise AssertionError(f"no {text!r} in {self.texts[self._read :]}; {self._telegram.problems}") from None
        return self.inbox[self._read - 1]

    def tap(self, message, label=None, data=None):
        """Returns the press's id."""
        telegram = self._telegram
        telegram.presses[name := str(next(telegram._numbers))] = None
        press = {"id": name, "from": self.user, "message": dict(message), "chat_instance": "1"}
        telegram.push(callback_query=press | {"data": data or buttons(message)[label]})
        return name

    def press(self, message, label=None, data=None):
        """Returns the bot's answer."""
        name = self.tap(message, label, data)
        eventually(lambda: self._telegram.presses[name] is not None)
        return self._telegram.presses[name]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        telegram = self.server.telegram
        found = re.fullmatch(rf"/file/bot{TOKEN}/documents/(\w+)", self.path)
        if not found:
            telegram.problems.append(f"GET {self.path}")
        try:
            telegram.download(self.path)
        except Refusal as refusal:
            self._send(refusal.status, b"", refusal.body.get("parameters", {}).get("retry_after"))
            return
        data = found and telegram.files[found[1]]
        self._send(200, data) if data else self._send(404, b"")

    def do_POST(self):
        telegram, size = self.server.telegram, int(self.headers["content-length"])
        if len(body := self.rfile.read(size)) < size:  # the client hung up, which is no fault
            return
        try:
            require(self.headers["content-type"] == "application/json", "the parameters would be ignored")
            token, method = re.fullmatch(r"/bot([^/]+)/(\w+)", self.path).groups()
            if method == "getUpdates":
                telegram.polling.add(self.connection)
            status, reply = 200, {"ok": True, "result": telegram.serve(token, method, json.loads(body.decode()))}
        except Refusal as refusal:
            status, reply = refusal.status, refusal.body
        except ConnectionAbortedError as fault:
            self.close_connection = True
            if fault.args[0]:
                self._send(502, fault.args[0])
            return
        except Exception as mistake:
            telegram.problems.append(f"{self.path.rpartition('/')[2]}: {mistake!r}")
            status, reply = 400, Refusal(400, f"Bad Request: {mistake}").body
        finally:
            telegram.polling.discard(self.connection)
        self._send(status, json.dumps(reply).encode())

    def _send(self, status, body, retry_after=None):
        self.send_response(status)
        if retry_after:
            self.send_header("retry-after", retry_after)
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)
