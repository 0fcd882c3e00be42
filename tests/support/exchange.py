"""A request as the scripted server saw it, and the reply that a test scripts."""

import hashlib
import json
import re
from dataclasses import dataclass, field

APIS = ["chat", "responses", "messages", "gemini"]
HISTORY_FIELDS = {"chat": "messages", "responses": "input", "messages": "messages", "gemini": "contents"}
_MARK = re.compile(rb',"cache_control":\{[^{}]*\}')
_ORIENTATION = re.compile(r'\A<note from="mendcode">\nDirectory: [^<]*</note>\n\n')


@dataclass
class Request:
    api: str
    path: str
    headers: dict
    raw: bytes

    def __post_init__(self):
        self.marked = json.loads(self.raw.decode())  # strict UTF-8, as the real APIs are
        self.unmarked = _MARK.sub(b"", self.raw)
        self.body = json.loads(self.unmarked.decode())
        self.text = json.dumps(self.body, ensure_ascii=False)
        self.history = self.body[HISTORY_FIELDS[self.api]]
        self.model = self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]

    @property
    def system(self):
        if self.api == "gemini":
            return self.body["systemInstruction"]["parts"][0]["text"]
        system = self.body.get("system") or self.body.get("instructions") or self.history[0]["content"]
        return system if isinstance(system, str) else system[0]["text"]

    @property
    def tools(self):
        tools = self.body.get("tools", [])
        tools = tools[0]["functionDeclarations"] if self.api == "gemini" else tools
        return [tool.get("function", tool)["name"] for tool in tools]

    @property
    def results(self):
        """The text of every tool result, oldest first."""
        found = []
        for item in self.history:
            parts = item.get("parts") or (item["content"] if isinstance(item.get("content"), list) else [])
            if item.get("role") == "tool" or item.get("type") == "function_call_output":
                found.append(item.get("output", item.get("content")))
            found += [part["content"] for part in parts if part.get("type") == "tool_result"]
            found += [text for p in parts for text in p.get("functionResponse", {}).get("response", {}).values()]
        return [each if isinstance(each, str) else each[0]["text"] for each in found]

    @property
    def prompts(self):
        """The user's messages in a Chat Completions request, without the orientation note before the first."""
        texts = [message["content"] for message in self.history if message["role"] == "user"]
        return [_ORIENTATION.sub("", text) for text in texts[:1]] + texts[1:]

    @property
    def last(self):
        return json.dumps(self.history[-1], ensure_ascii=False)

    def signature(self, position):
        """Like the real ones, it binds reasoning to its model and to everything that came before it."""
        earlier = [self.api, self.model, self.system, self.body.get("tools"), self.history[:position]]
        return hashlib.sha256(json.dumps(earlier).encode()).hexdigest()

    def extends(self, earlier):
        same_head = (self.system, self.body.get("tools")) == (earlier.system, earlier.body.get("tools"))
        return same_head and json.dumps(self.history).startswith(json.dumps(earlier.history)[:-1])


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments); arguments given as a string are sent as they are
    reasoning: str | None = None
    is_cut: bool = False  # by the output limit
    usage: tuple | None = None  # input in all, output, and the cached part of the input
    call_id: str | None = None
    chunk: int = 8
    hold: object = None  # a threading.Event; the stream stops after its text until that is set
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Sent exactly, for errors and servers' quirks."""

    body: object  # a list is an event stream; anything else is JSON, or bytes
    status: int = 200
    headers: dict = field(default_factory=dict)
    hold: object = None  # the connection stays open until this event is set


def call(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def patch(*lines):
    return call("apply_patch", patch="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


def error(status, message, headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {"retry-after-ms": "0"})


def chunks(*deltas, finish="stop"):
    """A Chat Completions stream made of the given deltas."""
    ending = [{"choices": [{"delta": {}, "finish_reason": finish}]}, "[DONE]"] if finish else []
    return Raw([*({"choices": [{"delta": delta}]} for delta in deltas), *ending])
