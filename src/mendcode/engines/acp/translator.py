"""From an ACP agent's messages to signals."""

from collections.abc import Iterator, Sequence

from mendcode.api.daemon.models import ModelError
from mendcode.api.daemon.outside import signals
from mendcode.api.daemon.outside.failures import failure
from mendcode.api.daemon.outside.signals import BRIDGE, Json, Signal
from mendcode.engines.acp.calls import call_of, diff_of, merged, text_of

_NEEDS_LOGIN = -32000
_CUT_SHORT = {
    "max_tokens": "The answer was cut off at the model's output limit.",
    "max_turn_requests": "It stopped at its own limit of steps. Send another message to go on.",
    "refusal": "The model declined to go on.",
}


class Translator:
    def __init__(self, lent: Sequence[str]) -> None:
        self.session = ""
        self.turn: str | None = None  # the id of the prompt in hand. Outside one, updates replay its history
        self.options: list[Json] = []
        self.commands: list[str] = []
        self.summary: list[str] | None = None  # while it compacts, which it streams as if it were an answer
        self._lent = {name for tool in lent for name in (f"{BRIDGE}_{tool}", f"mcp__{BRIDGE}__{tool}")}
        self._calls: dict[str, Json] = {}
        self._message = ""
        self._used = 0

    def read(self, message: Json) -> Iterator[Signal]:
        method, params = message.get("method"), message.get("params") or {}
        if method == "session/update":
            yield from self._update(params["update"])
        elif method == "session/request_permission":
            yield from self._permission(message["id"], params)
        elif method and "id" in message:  # OpenCode sends `fs/write_text_file` although it was not offered
            yield signals.Send({"id": message["id"], "error": {"code": -32601, "message": "Method not found"}})
        elif not method and self.turn and message.get("id") == self.turn:
            yield from self._ended(message)
        elif not method:
            yield signals.Response(message.get("id"), message.get("result"), _said(message.get("error")))

    def _update(self, update: Json) -> Iterator[Signal]:
        match update["sessionUpdate"]:
            case "available_commands_update":
                self.commands = [each["name"] for each in update["availableCommands"]]
            case "config_option_update":
                self.options = update["configOptions"]
            case _ if not self.turn:
                pass
            case "agent_message_chunk" if self.summary is not None:
                self.summary.append(update["content"].get("text", ""))
            case "agent_message_chunk" | "agent_thought_chunk" as kind if self.summary is None:
                if "message" in kind and (name := update.get("messageId") or self._message) != self._message:
                    yield from [signals.Replied({})] * bool(self._message)
                    self._message = name
                yield signals.Delta("text" if "message" in kind else "reasoning", update["content"].get("text", ""))
            case "tool_call" | "tool_call_update":
                yield from self._call(update)
            case "usage_update":
                self._used = update["used"] or self._used  # after a cancel or an error it says 0
                yield signals.Sized(update["size"])
                if (cost := update.get("cost") or {}).get("currency") == "USD" and cost["amount"]:
                    yield signals.Spent(cost["amount"])

    def _merge(self, update: Json) -> Json:
        told = self._calls[update["toolCallId"]] = merged(self._calls.get(update["toolCallId"], {}), update)
        return told

    def _call(self, update: Json) -> Iterator[Signal]:
        if (told := self._merge(update))["name"] in self._lent:
            return
        yield (call := call_of(told))
        if told.get("status") in ("completed", "failed"):
            status = (
                ((raw.get("metadata") or {}).get("exit")) if isinstance(raw := told.get("rawOutput"), dict) else None
            )
            has_failed = told["status"] == "failed" or bool(status)
            yield signals.Result(call.id, text_of(told), has_failed, status, diff_of(told))
            del self._calls[call.id]
        elif update.get("content") and (text := text_of(update)):
            yield signals.Output(call.id, text, is_whole=True)

    def _permission(self, key: object, params: Json) -> Iterator[Signal]:
        cancelled = {"id": key, "result": {"outcome": {"outcome": "cancelled"}}}
        options = {each["kind"]: each["optionId"] for each in reversed(params.get("options", ()))}

        def reply(refusal: str | None) -> Json:
            # Never "always": it would stop asking, and might write that into its settings.
            kind = "reject_once" if refusal else "allow_once"
            chosen = {"outcome": "selected", "optionId": options[kind]} if kind in options else None
            return {"id": key, "result": {"outcome": chosen}} if chosen else cancelled

        if not self.turn:
            yield signals.Send(cancelled)
        elif (told := self._merge(params["toolCall"]))["name"] in self._lent:
            yield signals.Send(reply(None))
        else:
            yield call_of(told)._replace(is_running=False)
            yield signals.Gate(told["toolCallId"], reply, tells_why=False, withdrawal=cancelled)

    def _ended(self, message: Json) -> Iterator[Signal]:
        result, summary, used = message.get("result") or {}, self.summary, self._used
        self.turn, self.summary, self._calls, self._message, self._used = None, None, {}, "", 0
        if error := message.get("error"):
            is_login = error.get("code") == _NEEDS_LOGIN
            yield signals.Ended(ModelError("auth", _said(error) or "") if is_login else failure(_said(error) or ""))
            return
        if summary is not None and result.get("stopReason") == "end_turn":
            yield signals.Compacted("".join(summary), 0, 0)
        elif (told := result.get("usage") or {}) or used:  # only of the last request
            cached = told.get("cachedReadTokens") or 0
            read = (told.get("inputTokens") or 0) + cached + (told.get("cachedWriteTokens") or 0)
            usage = {"inputTokens": read or used, "outputTokens": told.get("outputTokens") or 0}
            yield signals.Replied(usage | {"cacheReadTokens": cached})
        if text := _CUT_SHORT.get(result.get("stopReason", "")):
            yield signals.Notice(text)
        yield signals.Ended()


def _said(error: Json | None) -> str | None:
    if not error:
        return None
    details = data.get("details") or data.get("message") if isinstance(data := error.get("data"), dict) else data
    return f"{error.get('message', '')} {details or ''}".strip()
