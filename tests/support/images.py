"""A fake of OpenAI's Images API on loopback. It refuses fields that the API's description does not have."""

import base64
import email.parser
import email.policy
import io
import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from PIL import Image, ImageDraw

FIELDS = {
    "model": None,
    "prompt": None,
    "size": ("1024x1024", "1536x1024", "1024x1536", "auto"),
    "quality": ("low", "medium", "high", "auto"),
    "background": ("transparent", "opaque", "auto"),
    "output_format": ("png", "webp", "jpeg"),
}


class Call(NamedTuple):
    path: str
    key: str
    fields: dict
    image: tuple | None  # its media type and bytes


def figure(colour, size=256, background=(0, 0, 0, 0)):
    """A round face with white eyes."""
    image = Image.new("RGBA", (size, size), background)
    draw, unit = ImageDraw.Draw(image), size / 16
    draw.ellipse((3 * unit, 3 * unit, 13 * unit, 13 * unit), colour)
    for x in (5, 9):
        draw.rectangle((x * unit, 6 * unit, (x + 2) * unit, 8 * unit), "white")
    return image


def encoded(image, kind="PNG", **options):
    image.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


class ImageServer:
    """`script` has, for the next calls, None for a picture, an event to wait for first, or a status and a body."""

    def __init__(self):
        self.calls, self.pictures, self.script = [], [], deque()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.fake = self
        self._http.handle_error = lambda *_: None  # a killed daemon drops its connection
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, call):
        step = self.script.popleft() if self.script else None
        self.calls.append(call)
        wrong = [
            key for key, value in call.fields.items() if key not in FIELDS or value not in (FIELDS[key] or [value])
        ]
        if wrong or call.path != f"/v1/images/{'edits' if call.image else 'generations'}":
            return 400, {"error": {"message": f"Unknown parameter or path: {wrong} {call.path}"}}
        if isinstance(step, tuple):
            return step
        if step:
            step.wait(60)
        self.pictures.append(encoded(figure((40 * len(self.pictures) % 256, 120, 200, 255))))
        details = {"text_tokens": 100, "image_tokens": 1000 * bool(call.image)}
        given = sum(details.values())
        usage = {
            "input_tokens": given,
            "input_tokens_details": details,
            "output_tokens": 800,
            "total_tokens": given + 800,
        }
        return 200, {"created": 1, "data": [{"b64_json": base64.b64encode(self.pictures[-1]).decode()}], "usage": usage}

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, kind, image = self.rfile.read(int(self.headers["content-length"])), self.headers["content-type"], None
        if kind.startswith("multipart/form-data"):
            form = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(
                f"content-type: {kind}\r\n\r\n".encode() + body
            )
            parts = {part.get_param("name", header="content-disposition"): part for part in form.iter_parts()}
            picture = parts.pop("image")
            image = picture.get_content_type(), picture.get_payload(decode=True)
            fields = {name: part.get_payload(decode=True).decode() for name, part in parts.items()}
        else:
            fields = json.loads(body)
        status, answer = self.server.fake.answer(Call(self.path, self.headers["authorization"], fields, image))
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
