"""A scripted model server on loopback that speaks all four APIs, and refuses what the real ones refuse."""

import json
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import streams
from support.exchange import Raw, Reply, Request, error
from support.strictness import Refused, check

_ROUTES = {"completions": "chat", "responses": "responses", "messages": "messages", "streamGenerateContent": "gemini"}
_HOLD_SECONDS = 60


class ModelServer:
    """Replies come from `script(...)` in order, then from `fallback`. Each may be a function of the request."""

    def __init__(self):
        self.requests, self.refusals, self.gets = [], [], []
        self.pages = {}  # what a GET of each path answers; may be a function of its headers
        self.fallback = "Done."
        self.is_strict = True  # not towards other agents, whose requests are not ours to judge
        # Requests for a title come at any time, so they are kept apart from the script, and fail unless this is set.
        self.title, self.title_requests = error(400, "No title is scripted."), []
        self._queue, self._gates = deque(), []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self._http.handle_error = lambda *_: None  # an interrupted client drops its connection
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        self._queue.extend(replies)

    def gate(self):
        """An event for a reply's `hold`, set at the latest when the test ends."""
        self._gates.append(threading.Event())
        return self._gates[-1]

    def answer(self, request):
        wants_title = "Write a title for" in request.text and not request.body.get("tools")
        (self.title_requests if wants_title else self.requests).append(request)
        try:
            check(request) if self.is_strict else None
        except (Refused, LookupError) as refusal:
            self.refusals.append(repr(refusal))
            return error(400, str(refusal), type="invalid_request_error")
        reply = self.title if wants_title else self._queue.popleft() if self._queue else self.fallback
        reply = reply(request) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    def close(self):
        for gate in self._gates:
            gate.set()
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.model.gets.append(self.path)
        page = self.server.model.pages.get(self.path) or Raw({}, 404)
        self._send_whole(page(self.headers) if callable(page) else page)

    do_CONNECT = do_GET  # as a proxy it records the attempt, and connects to nothing

    def do_POST(self):
        size = int(self.headers["content-length"])
        if len(raw := self.rfile.read(size)) < size:  # the client hung up, which is no fault
            return
        api = _ROUTES.get(self.path.partition("?")[0].replace(":", "/").rpartition("/")[2])
        request = Request(api, self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        reply = self.server.model.answer(request)
        if isinstance(reply, Reply):
            self._stream(getattr(streams, api)(request, reply), reply)
        elif isinstance(reply.body, list):
            self._stream([*reply.body, streams.HOLD], reply)
        else:
            self._send_whole(reply)

    def _send_whole(self, reply):
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", **reply.headers, "content-length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, events, reply):
        self.send_response(200)
        for name, value in {
            "content-type": "text/event-stream",
            "transfer-encoding": "chunked",
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        for event in events:
            if event is streams.HOLD:
                if reply.hold and not reply.hold.wait(_HOLD_SECONDS):
                    self.server.model.refusals.append("the product waited on a stream that it should have left")
                continue
            if isinstance(event, float):  # a pause
                time.sleep(event)
                continue
            if event is streams.DROP:
                raise ConnectionAbortedError
            data = event if isinstance(event, bytes) else streams.framed(event)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")
