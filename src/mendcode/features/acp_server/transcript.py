"""A session's events as the editor's messages, thoughts and tool calls."""

import uuid
from collections.abc import Callable

from mendcode.features.acp_server.calls import Call
from mendcode.features.acp_server.editor import Json, text_block
from mendcode.protocol.events import INTERRUPTED_CALL, Event, is_quiet_child, nested_call

Emit = Callable[[str, Json], None]
_CHUNKS = {"reasoning": "agent_thought_chunk", "text": "agent_message_chunk"}


class Transcript:
    """With `has_notices` unset, a notice is a quoted line in the conversation."""

    def __init__(self, cwd: str, emit: Emit) -> None:
        self.cwd, self.emit = cwd, emit
        self.has_notices = False
        self._calls: dict[str, Call] = {}
        self._streamed = {stream: list[str]() for stream in _CHUNKS}
        self._message_ids: dict[str, str] = {}

    def take(self, event: Event) -> None:
        match event["type"]:
            case "text.delta" | "reasoning.delta":
                stream = event["type"].partition(".")[0]
                (self._catch_up if event.get("soFar") else self._add)(stream, event["text"])
            case "assistant.message":
                self._take_reply(event)
            case "model.retrying":
                self._start_over()
                self.notify("warning", f"Trying again. {event['text']}")
            case "tool.nested":
                self.call(event["call"]).take_block(nested_call(event))
            case "tool.started" | "tool.finished" if "by" not in event:  # the user's own commands are in no turn
                self.follow(self.call(event["call"]), event)
            case "tool.output" if call := self._calls.get(event["call"]):
                self.follow(call, event)
            case "children.changed":
                self._show_children(event["items"])
            case "turn.finished":
                self._start_over()
                for call in self._calls.values():
                    if not call.result:
                        self.follow(call, {"type": "tool.finished", "text": INTERRUPTED_CALL, "error": True})
                self._calls.clear()
            case "notice":
                self.notify(event["level"], event["text"])
            case "session.rewound" | "session.moved":
                self.cwd = event.get("cwd", self.cwd)
                self.notify("info", event["text"])
            case "context.compacted":
                self.notify("info", event["text"])

    def start_showing(self, emit: Emit) -> None:
        """After events that the editor did not get. A call that is still open will be news to it."""
        self.emit = emit
        for call in self._calls.values():
            call.shown = {}

    def call(self, name: str) -> Call:
        return self._calls.setdefault(name, Call(name, self.cwd))

    def follow(self, call: Call, event: Event) -> None:
        call.take(event)
        self._show(call)

    def say(self, text: str) -> None:
        """A message of its own. The blank lines are for an editor that joins it to its neighbours."""
        self._message_ids.clear()
        self.emit("agent_message_chunk", {"content": text_block(f"\n\n{text}\n\n"), "messageId": str(uuid.uuid4())})

    def notify(self, level: str, text: str) -> None:
        title, _, rest = text.strip().partition("\n")
        if title and self.has_notices:
            self.emit("notice", {"severity": level, "title": title, **({"description": rest} if rest else {})})
        elif title:
            self.say("> " + text.strip().replace("\n", "\n> "))

    def show_ending(self, event: Event) -> None:
        """Of a turn or a child that no prompt of the editor's waits for."""
        if event["type"] == "turn.finished" and event.get("error") and event["status"] != "interrupted":
            self.notify("error", event["error"])
        elif event["type"] == "child.ended" and not is_quiet_child(event):
            self.notify("info", f"{event['text']}\n{event['summary']}")

    def show_user(self, blocks: list[Json]) -> None:
        message = str(uuid.uuid4())
        for block in blocks:
            self.emit("user_message_chunk", {"content": block, "messageId": message})

    def _take_reply(self, message: Event) -> None:
        for stream, parts in self._streamed.items():
            whole = "".join(block.get("text", "") for block in message["blocks"] if block["type"] == stream)
            self._catch_up(stream, whole)
            # An engine may store a message when the next has begun to stream.
            sent = "".join(parts)
            parts[:] = [sent[len(whole) :]] if whole and sent.startswith(whole) else []
        self._message_ids.clear()
        for block in message["blocks"]:
            if block["type"] == "call":
                (call := self.call(block["id"])).take_block(block)
                self._show(call)

    def _add(self, stream: str, text: str) -> None:
        if text:
            self._streamed[stream].append(text)
            if stream not in self._message_ids:
                self._message_ids[stream] = str(uuid.uuid4())
            self.emit(_CHUNKS[stream], {"content": text_block(text), "messageId": self._message_ids[stream]})

    def _catch_up(self, stream: str, whole: str) -> None:
        """Sends what the deltas lacked. A chunk cannot be taken back, so a different answer comes after the first."""
        if whole.startswith(sent := "".join(self._streamed[stream])):
            self._add(stream, whole[len(sent) :])
        elif stream == "text" and "".join(whole.split()) not in "".join(sent.split()):
            self.say(whole)
            self._streamed[stream][:] = [whole]

    def _start_over(self) -> None:
        self._message_ids.clear()
        for parts in self._streamed.values():
            parts.clear()

    def _show_children(self, children: list[Json]) -> None:
        for child in children:
            if (call := self._calls.get(child["call"])) and not call.result:
                call.output = f"{child['role']}: {child['doing']}"
                self._show(call)

    def _show(self, call: Call) -> None:
        described = call.described()
        if news := {name: value for name, value in described.items() if call.shown.get(name) != value}:
            self.emit("tool_call_update" if call.shown else "tool_call", {"toolCallId": call.id, **news})
        call.shown = described
