"""From pi's messages to signals."""

import json
import re
from collections.abc import Iterator, Sequence

from mendcode.api.daemon import Question
from mendcode.api.daemon.models import ModelError
from mendcode.api.daemon.outside import signals
from mendcode.api.daemon.outside.failures import failure
from mendcode.api.daemon.outside.signals import BRIDGE, Call, Json, Signal

_OURS = {"bash": "shell", "powershell": "shell", "find": "glob", "ls": "read"}
_OURS |= {name: name for name in ("read", "write", "edit", "grep")}
_HARMLESS = ("codemode", "tool_search")  # the calls that a script makes come to the gate one by one
_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_YES, _NO = "Yes", "No"


class Translator:
    def __init__(self, lent: Sequence[str]) -> None:
        self._lent = {f"mcp__{BRIDGE}__{name}" for name in lent}  # which are checked when they come over the bridge
        self.version = ""  # which our extension tells, once it is loaded
        self.window = 0
        self.starting = 0  # prompts that it has not answered yet
        self._is_at_work = self._is_end_due = False
        self._error: ModelError | None = None

    def read(self, message: Json) -> Iterator[Signal]:
        match message.get("type"):
            case "response":
                yield from self._response(message)
            case "extension_ui_request":
                yield from self._request(message)
            case "agent_start":
                self._is_at_work = True
            case "message_update" if (event := message["assistantMessageEvent"])["type"] in (
                "text_delta",
                "thinking_delta",
            ):
                yield signals.Delta("text" if event["type"] == "text_delta" else "reasoning", event["delta"])
            case "message_end" if message["message"]["role"] == "assistant":
                yield from self._reply(message["message"])
            case "tool_execution_start" if message["toolName"] not in self._lent:  # it comes before the approval
                yield _call(message["toolCallId"], message["toolName"], message["args"])
            case "tool_execution_update":
                yield signals.Output(message["toolCallId"], _text(message["partialResult"]), is_whole=True)
            case "tool_execution_end":
                result = message["result"]
                status = (
                    (result.get("structuredContent") or {}).get("exit_code") if message["toolName"] == "bash" else None
                )
                text = _text(result).removesuffix(f"Command exited with code {status}").rstrip("\n")
                yield signals.Result(message["toolCallId"], text, bool(message.get("isError")), status)
            case "auto_retry_start":
                yield signals.Retrying(message["errorMessage"][:300], message["delayMs"] / 1000)
            case "compaction_start":
                yield signals.Compacting()
            case "compaction_end" if result := message.get("result"):
                yield from [signals.Used(_usage(result["usage"]))] if result.get("usage") else []
                yield signals.Compacted(
                    result["summary"], result["tokensBefore"], result.get("estimatedTokensAfter", 0)
                )
            case "agent_settled":  # `agent_end` also comes before each retry
                self._is_at_work, self._is_end_due = False, True
                yield from self._end_if_due()

    def _response(self, message: Json) -> Iterator[Signal]:
        error = None if message["success"] else str(message.get("error"))
        yield signals.Response(int(message.get("id") or 0), message.get("data"), error)
        if message["command"] == "compact":
            yield signals.Ended(failure(error) if error else None)
        elif message["command"] == "prompt":
            self.starting -= 1
            if (message.get("data") or {}).get("disposition") == "started":
                self._is_at_work = True
            self._is_end_due = not self._is_at_work
            yield from self._end_if_due()

    def _end_if_due(self) -> Iterator[Signal]:
        if self._is_end_due and not self.starting:
            yield signals.Ended(self._error)
            self._is_end_due, self._error = False, None

    def _reply(self, reply: Json) -> Iterator[Signal]:
        self._error = failure(reply.get("errorMessage", "")) if reply.get("stopReason") == "error" else None
        told = reply["usage"]
        if self._error or not told["totalTokens"]:
            return
        yield signals.Replied(
            _usage(told), f"{reply['provider']}/{reply['model']}", is_whole=reply["stopReason"] != "toolUse"
        )
        yield from [signals.Sized(self.window)] * bool(self.window)

    def _request(self, request: Json) -> Iterator[Signal]:
        heading = {"type": "extension_ui_response", "id": request["id"]}

        def answer(**fields: object) -> Json:
            return heading | fields

        def reply(answers: Sequence[str | None]) -> Json:
            if answers[0] is None:
                return answer(cancelled=True)
            return answer(confirmed=answers[0] == _YES) if request["method"] == "confirm" else answer(value=answers[0])

        match request["method"]:
            case "setStatus" if request["statusKey"] == "mendcode":
                self.version = request["statusText"]
            case "input" if request["title"] == "mendcode":
                given = json.loads(request["placeholder"])
                if given["toolName"] in self._lent:
                    yield signals.Send(answer(value="allow"))
                    return
                yield _call(given["toolCallId"], given["toolName"], given["input"])
                yield signals.Gate(given["toolCallId"], lambda refusal: answer(value=refusal or "allow"))
            case "select" | "confirm" | "input" | "editor" if self._is_at_work:  # of the user's own extensions
                text = "\n".join(filter(None, [request["title"], request.get("message")]))
                options = (_YES, _NO) if request["method"] == "confirm" else request.get("options", ())
                yield signals.Ask([Question(text, options)], reply)
            case "select" | "confirm" | "input" | "editor":
                yield signals.Send(answer(cancelled=True))
            case "notify" if request.get("notifyType") in ("warning", "error"):
                yield signals.Notice(request["message"])


def _usage(told: Json) -> dict[str, float]:
    usage = {"inputTokens": told["input"] + told["cacheRead"] + told["cacheWrite"], "outputTokens": told["output"]}
    usage |= {"cacheReadTokens": told["cacheRead"], "cacheWriteTokens": told["cacheWrite"]}
    return usage | ({"costUsd": told["cost"]["total"]} if told["cost"]["total"] else {})  # zero may mean unknown


def _call(call: str, name: str, given: Json) -> Call:
    if name not in _OURS:
        service = name if name.startswith("mcp__") else f"mcp__pi__{name}"
        return Call(call, name, given, service=None if name in _HARMLESS else service)
    arguments = dict(given)
    if isinstance(path := given.get("path"), str):
        arguments["path"] = _path(path)
    if isinstance(edits := given.get("edits"), list):
        arguments["edits"] = [{"old_string": each.get("oldText"), "new_string": each.get("newText")} for each in edits]
    return Call(call, _OURS[name], arguments)


def _path(written: str) -> str:
    """As pi reads it, or a rule could be passed by another spelling."""
    path = _SPACES.sub(" ", written).removeprefix("@")
    if path.startswith("file://"):
        from urllib.parse import unquote, urlsplit

        return unquote(urlsplit(path).path)
    return path


def _text(result: Json) -> str:
    return "\n".join(each.get("text", f"[{each['type']}]") for each in result.get("content") or ())
