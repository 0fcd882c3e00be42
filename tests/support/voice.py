"""A recorder program that plays what a test gives it, and an OpenAI-style transcription endpoint."""

import email.parser
import io
import json
import math
import struct
import threading
import wave
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from support.exchange import Raw

RATE = 16_000


def tone(seconds, level=8000, offset=0):
    samples = [offset + int(level * math.sin(at / 10)) for at in range(int(seconds * RATE))]
    return struct.pack(f"<{len(samples)}h", *samples)


SILENCE = tone(1, level=0)
SPEECH = tone(0.25, level=0) + tone(0.5) + tone(0.25, level=0)


class Recorder:
    """It is installed under a real recorder's name, and stays open after its sound unless `then` says otherwise."""

    def __init__(self, product, name="arecord"):
        self._product, self._name = product, name
        self._sound, self._pid = product.root / f"{name}.sound", product.root / f"{name}.pid"
        self.plays(SPEECH)

    def plays(self, samples, then="exec sleep 600"):
        self._sound.write_bytes(samples)
        script = f"echo $$ >{self._pid}; env >{self._pid}.env; cat {self._sound}; {then}"
        self._product.install(self._name, script)

    @property
    def pid(self):
        return int(self._pid.read_text()) if self._pid.exists() else None

    @property
    def environment(self):
        return self._pid.with_suffix(".pid.env").read_text()


class Endpoint:
    """An answer is the text that was heard, or a `Raw`."""

    def __init__(self):
        self.requests, self.answers, self.gate = [], deque(), threading.Event()
        self.gate.set()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.endpoint = self
        self._http.handle_error = lambda *_: None  # a cancelled request drops its connection
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.gate.set()
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        endpoint = self.server.endpoint
        head = f"content-type: {self.headers['content-type']}\r\n\r\n".encode()
        form = email.parser.BytesParser().parsebytes(head + self.rfile.read(int(self.headers["content-length"])))
        parts = {part.get_param("name", header="content-disposition"): part for part in form.get_payload()}
        with wave.open(io.BytesIO(parts.pop("file").get_payload(decode=True))) as audio:
            assert audio.getparams()[:3] == (1, 2, RATE)
            samples = audio.readframes(audio.getnframes())
        fields = {name: part.get_payload() for name, part in parts.items()}
        answer = endpoint.answers.popleft() if endpoint.answers else "fix the parser"
        key = self.headers["authorization"]
        endpoint.requests.append(SimpleNamespace(path=self.path, key=key, fields=fields, samples=samples))
        endpoint.gate.wait(60)
        answer = Raw({"text": answer}) if isinstance(answer, str) else answer
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {**answer.headers, "content-length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
