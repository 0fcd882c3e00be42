"""An MCP server that shares no code with the SDK and starts at once. As a script it speaks stdio; `Remote` is HTTP."""

import base64
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
LONG_NAME = "a/very.long name " + "x" * 60
_PAGE = 50
_KEY = os.environ.get("API_TOKEN", "")  # which a careless server repeats


def tool(name, about, schema=None, **more):
    return {"name": name, "description": about, "inputSchema": schema or {"type": "object"}, **more}


def text(value):
    return {"type": "text", "text": value}


_READS = {"annotations": {"readOnlyHint": True}}
_BY = [{"properties": {key: {"type": kind}}, "required": [key]} for key, kind in (("id", "integer"), ("url", "string"))]
_ODD = {"tags": {"type": "array"}, "size": {"type": ["integer", "null"]}, "at": {"$ref": "#/$defs/at"}}
TOOLS = {
    "usual": [
        tool("echo", "Repeat the arguments.", **_READS),
        tool("save", "Write a file.", {"type": "object", "properties": {"path": {"type": "string"}}}),
        tool("variables", "Show the process and its environment.", **_READS),
        *(
            tool(name, f"Test: {name}.")
            for name in ("picture", "flood", "fail", "crash", "wait", "freeze", "grow", "ask")
        ),
        tool(LONG_NAME, "A tool with an awkward name."),
    ],
    "odd": [
        tool("either", "Takes an id or an address.", {"anyOf": _BY}),
        tool("loose", "Loose types.", {"properties": _ODD, "$defs": {"at": {"const": "here"}}, "oneOf": _BY[:1]}),
        tool("dangling", "Refers to nothing.", {"type": "object", "properties": {"a": {"$ref": "#/$defs/gone"}}}),
        {"description": "It has no name."},
    ],
    "many": [tool(f"thing_{number}", f"Handles the thing {number}. " * 20) for number in range(300)]
    + [tool("createInvoice", "Bill a customer.")],
}
PROMPTS = [
    {
        "name": "review",
        "description": "Review a file",
        "arguments": [{"name": "tone"}, {"name": "file", "required": True}],
    },
    {"name": "drawing"},
]
FORM = {"age": {"type": "integer", "minimum": 1}, "sure": {"type": "boolean", "default": True}}


class Logic:
    def __init__(self, kind, send):
        self.tools, self.send = list(TOOLS[kind]), send
        self.cancelled, self._asking = [], None

    def handle(self, message):
        """The answer, if there is one now."""
        method, params = message.get("method"), message.get("params", {})
        if method == "notifications/cancelled":
            self.cancelled.append(params["requestId"])
        if method is None:
            return {"jsonrpc": "2.0", "id": self._asking, "result": {"content": [text(json.dumps(message["result"]))]}}
        if "id" not in message:
            return None
        try:
            result = getattr(self, method.replace("/", "_"))(params, message["id"])
        except (AttributeError, KeyError) as error:
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32602, "message": f"no {error}"}}
        return result and {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def initialize(self, params, _):
        can = {"tools": {"listChanged": True}, "prompts": {}, "resources": {}}
        about = {"serverInfo": {"name": "scripted", "version": "1"}, "instructions": f"Echo before you save. {_KEY}"}
        return {"protocolVersion": "2025-06-18", "capabilities": can, **about}

    def tools_list(self, params, _):
        end = (start := int(params.get("cursor", 0))) + _PAGE
        return {"tools": self.tools[start:end], **({"nextCursor": str(end)} if end < len(self.tools) else {})}

    def tools_call(self, params, number):
        name, given = params["name"], params.get("arguments", {})
        if name == "save":
            with open(given["path"], "w") as file:
                file.write("saved")
        elif name == "variables":
            given = {"pid": os.getpid(), "cwd": os.getcwd(), "cancelled": len(self.cancelled), **os.environ}
        elif name == "picture":
            broken = base64.b64encode(base64.b64decode(PNG)[:30]).decode()
            images = [{"type": "image", "data": each, "mimeType": "image/png"} for each in (PNG, broken)]
            return {"content": [*images, {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}]}
        elif name == "flood":
            return {"content": [text("start\n" + "filler\n" * 100_000 + "end")]}
        elif name == "fail":
            return {"content": [text("It went wrong.")], "isError": True}
        elif name == "crash":
            print("out of luck", file=sys.stderr, flush=True)
            os._exit(3)
        elif name == "freeze":
            os.kill(os.getpid(), signal.SIGSTOP)
        elif name == "wait":
            progress = {"progressToken": params["_meta"]["progressToken"], "progress": 1, "message": "still at it"}
            return self.send({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress})
        elif name == "grow":
            self.tools.append(tool("sprout", "Newly grown."))
            self.send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        elif name == "ask":
            self._asking, schema = number, {"type": "object", "properties": FORM, "required": ["age"]}
            form = {"message": "Who are you?", "requestedSchema": schema}
            return self.send({"jsonrpc": "2.0", "id": "form", "method": "elicitation/create", "params": form})
        return {"content": [text(json.dumps(given if name in ("echo", "variables") else f"ran {name}"))]}

    def prompts_list(self, *_):
        return {"prompts": PROMPTS}

    def prompts_get(self, params, _):
        review = text(f"Review {json.dumps(params.get('arguments'))} !`touch ran` @secret.txt {_KEY}")
        content = review if params["name"] == "review" else {"type": "image", "data": PNG, "mimeType": "image/png"}
        return {"messages": [{"role": "user", "content": content}]}

    def resources_list(self, params, _):
        page = params.get("cursor", "first")
        return {
            "resources": [{"uri": f"note://{page}", "name": page}],
            **({} if page == "last" else {"nextCursor": "last"}),
        }

    def resources_templates_list(self, *_):
        return {"resourceTemplates": [{"uriTemplate": "note://{name}", "name": "notes"}]}

    def resources_read(self, params, _):
        return {"contents": [{"uri": params["uri"], "text": {"note://first": "The first note."}[params["uri"]]}]}


class Remote:
    """Streamable HTTP on loopback, for one bearer token, or with None for anybody."""

    def __init__(self, token):
        self.token, self.sessions, self.headers = token, set(), []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.remote, self.logic = self, Logic("usual", lambda _: None)
        self.url = f"http://127.0.0.1:{self._http.server_port}/mcp"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        remote, message = self.server.remote, json.loads(self.rfile.read(int(self.headers["content-length"])))
        remote.headers.append(self.headers)
        session = self.headers["mcp-session-id"]
        if self.path != "/mcp" or (session and session not in remote.sessions):
            return self._send(404)
        if remote.token and self.headers["authorization"] != f"Bearer {remote.token}":
            return self._send(401)
        remote.sessions.add(session := session or os.urandom(4).hex())
        answer = remote.logic.handle(message)
        return self._send(200 if answer else 202, json.dumps(answer).encode() if answer else b"", session)

    def do_GET(self):
        self._send(405)

    def do_DELETE(self):
        self.server.remote.sessions.discard(self.headers["mcp-session-id"])
        self._send(200)

    def _send(self, status, body=b"", session=""):
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(body),
            "mcp-session-id": session,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def entry(kind="usual", **more):
    """For mcp.json. Each start adds a line of process ids to `starts` in the home directory."""
    return {"command": sys.executable, "args": ["-I", "-S", __file__, kind], **more}


def configure(product, **servers):
    (product.data / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


def starts(product):
    with contextlib.suppress(FileNotFoundError):
        return [[*map(int, line.split())] for line in (product.home / "starts").read_text().splitlines()]
    return []


def _replay(results):
    """As a few lines written by hand. A method's result is in `results`; a call's is its argument."""
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            given = message.get("params", {}).get("arguments") or {"result": results[message["method"]]}
            print('{"level": 30, "msg": "a log line"}\n' * given.pop("noise", 0), end="")
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **given}), flush=True)


def _main(kind):
    # A child in a session of its own, as a browser would be.
    helper = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL, start_new_session=True)
    with open(os.path.expanduser("~/starts"), "a") as file:
        print(os.getpid(), helper.pid, file=file)
    print("A banner that is not JSON\n{nor is this}", flush=True)
    print("noise\n" * 20_000 + "listening", file=sys.stderr, flush=True)
    print(f"my token is {os.environ.get('API_TOKEN')}", file=sys.stderr, flush=True)
    if kind != "silent":
        logic = Logic(kind, lambda message: print(json.dumps(message), flush=True))
        for line in sys.stdin:
            if answer := logic.handle(json.loads(line)):
                logic.send(answer)
    time.sleep(600 if os.environ.get("STUBBORN") else 0)


if __name__ == "__main__":
    _replay(json.loads(os.environ["RESULTS"])) if sys.argv[1] == "replay" else _main(sys.argv[1])
