"""From Claude Code's messages to signals."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from mendcode.api.daemon import Question
from mendcode.api.daemon.models import Failure, ModelError
from mendcode.api.daemon.outside import signals
from mendcode.api.daemon.outside.failures import failure
from mendcode.api.daemon.outside.signals import BRIDGE, Json, Signal
from mendcode.engines.claude.tools import call_of

GATE, COMPACTED = "gate", "compacted"
WINDOWS = {"five_hour": "5h", "seven_day": "7d", "seven_day_opus": "7d opus", "seven_day_sonnet": "7d sonnet"}
RESUMED = "mendcode/resumed"  # as which the totals of a resumed session are read
_QUESTION = "AskUserQuestion"
_FAILURES: dict[str, Failure] = {
    "authentication_failed": "auth",
    "billing_error": "quota",
    "rate_limit": "rate_limit",
    "overloaded": "transient",
    "server_error": "transient",
    "model_not_found": "rejected",
}


class Translator:
    def __init__(self, lent: Sequence[str]) -> None:
        self._lent = {f"mcp__{BRIDGE}__{name}" for name in lent}  # which are checked when they come over the bridge
        self.owed: set[str] = set()  # our messages that no result has answered; one may answer several
        self.is_interrupted = False
        self._is_at_work = False
        self._agents: set[str] = set()  # in the background. They need approvals, so the turn lasts as long
        self._streamed = self._model = self._summary = ""
        self._usage: Json = {}
        self._counted = Counter[str]()  # tokens that have been reported
        self._stop = ""
        self._error_kind = ""
        self._error: ModelError | None = None
        self._refused_until: float | None = None

    def read(self, message: Json) -> Iterator[Signal]:
        match message.get("type"):
            case "control_response":
                answer = message["response"]
                key = int(answer["request_id"]) if answer["request_id"].isdecimal() else None  # ours are echoed
                yield signals.Response(key, answer.get("response") or {}, answer.get("error"))
            case "control_request":
                yield from self._request(message["request_id"], message["request"])
            case "stream_event" if not message.get("parent_tool_use_id"):
                yield from self._stream(message["event"])
            case "assistant":
                yield from self._assistant(message)
            case "user" if isinstance(content := message["message"]["content"], list):
                yield from (_result(each) for each in content if each["type"] == "tool_result")
            case "system":
                yield from self._system(message)
            case "rate_limit_event":
                yield from self._limits(message["rate_limit_info"])
            case "command_lifecycle" if message["state"] in ("completed", "cancelled"):
                self.owed.discard(message["command_uuid"])
            case kind if kind == RESUMED:
                self._counted = _total(message["model_usage"])
                yield signals.Spent(message["total_cost_usd"], is_news=False)
            case "result":
                yield from self._result(message)

    def _request(self, key: str, request: Json) -> Iterator[Signal]:
        answer = partial(_answer, key)
        if request["subtype"] == "hook_callback" and request["callback_id"] == COMPACTED:
            self._summary = request["input"].get("compact_summary", "")
            yield signals.Send(answer({}))
        elif request["subtype"] == "hook_callback":
            given = request["input"]
            if given["tool_name"] == _QUESTION or given["tool_name"] in self._lent:
                yield signals.Send(answer({} if given["tool_name"] == _QUESTION else _decision(None)))
                return
            self._is_at_work = True
            yield call_of(given["tool_use_id"], given["tool_name"], given["tool_input"], given.get("cwd"))
            yield signals.Gate(given["tool_use_id"], lambda refusal: answer(_decision(refusal)))
        elif request["subtype"] != "can_use_tool":
            refusal = {"subtype": "error", "request_id": key, "error": "mendcode does not support this request"}
            yield signals.Send({"type": "control_response", "response": refusal})
        elif request["tool_name"] == _QUESTION:
            yield _ask(key, request["input"])
        elif request["tool_name"] in self._lent:
            yield signals.Send(answer(_permission(None)))
        else:
            call, why = request.get("tool_use_id") or key, request.get("decision_reason") or "of its own rules"
            yield call_of(call, request["tool_name"], request["input"])
            yield signals.Gate(call, lambda refusal: answer(_permission(refusal)), doubt=f"Claude Code asks: {why}")

    def _stream(self, event: Json) -> Iterator[Signal]:
        match event["type"]:
            case "message_start":
                self._is_at_work, self._error, self._error_kind, self._stop = True, None, "", ""
                self._streamed, self._model = event["message"]["id"], event["message"].get("model", "")
                self._usage = event["message"].get("usage") or {}
            case "content_block_delta" if event["delta"]["type"] == "text_delta":
                yield signals.Delta("text", event["delta"]["text"])
            case "content_block_delta" if event["delta"]["type"] == "thinking_delta":
                yield signals.Delta("reasoning", event["delta"]["thinking"])
            case "message_delta":
                self._usage |= {key: count for key, count in (event.get("usage") or {}).items() if count}
                self._stop = event["delta"].get("stop_reason") or ""
            case "message_stop":
                self._counted.update(usage := _usage(self._usage))
                yield signals.Replied(usage, self._model, is_whole=self._stop == "tool_use")

    def _assistant(self, message: Json) -> Iterator[Signal]:
        reply = message["message"]
        if message.get("error"):  # its text is the error's, which the result repeats
            self._error_kind = message["error"]
            return
        is_news = reply.get("id") != self._streamed and not message.get("parent_tool_use_id")
        for block in reply["content"]:
            if block["type"] == "tool_use" and block["name"] != _QUESTION and block["name"] not in self._lent:
                yield call_of(block["id"], block["name"], block["input"])
            elif block["type"] == "text" and is_news:  # after a broken stream it asks again without streaming
                self._is_at_work = True
                yield signals.Delta("text", block["text"])

    def _system(self, message: Json) -> Iterator[Signal]:
        match message.get("subtype"):
            case "api_retry":
                cause = " ".join(str(each) for each in (message.get("error_status"), message.get("error")) if each)
                yield signals.Retrying(f"Claude Code got {cause}", message.get("retry_delay_ms", 0) / 1000)
            case "status" if message.get("status") == "compacting":
                yield signals.Compacting()
            case "status" if message.get("compact_result") == "failed":
                yield signals.Notice(f"it could not compact. {message.get('compact_error', '')}".strip())
            case "compact_boundary":
                sizes, summary, self._summary = message["compact_metadata"], self._summary, ""
                yield signals.Compacted(summary, sizes.get("pre_tokens", 0), sizes.get("post_tokens", 0))
            case "background_tasks_changed":
                listed = [each for each in message["tasks"] if not each.get("ambient")]
                self._agents = {each["task_id"] for each in listed if each["task_type"] != "local_bash"}
                for task in listed:
                    kind = "agent" if task["task_id"] in self._agents else "command"
                    yield signals.Job(task["task_id"], task["description"], kind)
            case "task_notification":
                self._agents.discard(message["task_id"])
                yield signals.JobEnded(message["task_id"])
            case "session_state_changed" if message["state"] == "idle":
                if self.is_interrupted or (self._is_at_work and not self.owed and not self._agents):
                    yield self._ended()

    def _limits(self, told: Json) -> Iterator[Signal]:
        is_refused = told["status"] == "rejected" and not told.get("isUsingOverage")
        self._refused_until = told.get("resetsAt", 0) if is_refused else None
        windows = dict(told.get("unifiedWindows") or {})
        if told.get("rateLimitType") and (is_refused or "utilization" in told):
            windows[told["rateLimitType"]] = told | ({"utilization": 1} if is_refused else {})
        for name, window in windows.items():
            if name in WINDOWS and window.get("utilization") is not None:
                yield signals.Window(WINDOWS[name], window["utilization"], window.get("resetsAt"))

    def _result(self, result: Json) -> Iterator[Signal]:
        self._is_at_work = True
        self.owed.difference_update(result.get("user_message_uuids") or [result.get("user_message_uuid")])
        if unseen := _total(result.get("modelUsage") or {}) - self._counted:  # by sub-agents and summaries
            self._counted += unseen
            yield signals.Used({**unseen, "costUsd": 0}, self._model or next(iter(result["modelUsage"])))
        yield signals.Spent(result.get("total_cost_usd") or 0)
        yield signals.Replied({})
        if window := (result.get("modelUsage") or {}).get(self._model, {}).get("contextWindow"):
            yield signals.Sized(window)
        # A failed request has the subtype "success" too.
        if result.get("is_error") and not str(result.get("terminal_reason")).startswith("aborted"):
            text = result.get("result") or " ".join(result.get("errors") or ())
            self._error = failure(text, _FAILURES.get(self._error_kind), result.get("api_error_status"))
            if self._error_kind == "rate_limit" and self._refused_until is not None:
                self._error = ModelError("usage_limit", str(self._error), resets_at=self._refused_until or None)
        if self.is_interrupted or not (self.owed or self._agents):
            yield self._ended()

    def _ended(self) -> signals.Ended:
        error, self._error, self._error_kind = self._error, None, ""
        self._is_at_work = self.is_interrupted = False
        self.owed.clear()
        return signals.Ended(error)


def _answer(key: str, response: Json) -> Json:
    return {"type": "control_response", "response": {"subtype": "success", "request_id": key, "response": response}}


def _decision(refusal: str | None) -> Json:
    decided = {"permissionDecision": "deny", "permissionDecisionReason": refusal} if refusal else {}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow", **decided}}


def _permission(refusal: str | None) -> Json:
    return {"behavior": "deny", "message": refusal} if refusal else {"behavior": "allow"}


def _ask(key: str, given: Json) -> signals.Ask:
    questions = [Question(each["question"], [one["label"] for one in each["options"]]) for each in given["questions"]]

    def reply(answers: Sequence[str | None]) -> Json:
        told = {question.text: answer for question, answer in zip(questions, answers, strict=True) if answer}
        allowed = {"behavior": "allow", "updatedInput": given | {"answers": told}}
        return _answer(key, allowed if told else _permission("The user gave no answer. Use your own judgement."))

    return signals.Ask(questions, reply)


def _result(block: Json) -> signals.Result:
    content: Any = block.get("content") or ""
    parts = [content] if isinstance(content, str) else [each.get("text") or f"[{each['type']}]" for each in content]
    first, _, rest = (text := "\n".join(parts)).partition("\n")
    if (is_error := bool(block.get("is_error"))) and (status := first.removeprefix("Exit code ")).isdecimal():
        return signals.Result(block["tool_use_id"], rest, is_error, int(status))
    return signals.Result(block["tool_use_id"], text, is_error)


def _usage(told: Json) -> dict[str, float]:
    """The price comes with the result, for all its requests together."""
    read, written = told.get("cache_read_input_tokens") or 0, told.get("cache_creation_input_tokens") or 0
    counts = {
        "inputTokens": (told.get("input_tokens") or 0) + read + written,
        "outputTokens": told.get("output_tokens") or 0,
    }
    return counts | {"cacheReadTokens": read, "cacheWriteTokens": written, "costUsd": 0}


def _total(by_model: Json) -> Counter[str]:
    total = Counter[str]()
    for told in by_model.values():
        read, written = told["cacheReadInputTokens"], told["cacheCreationInputTokens"]
        total.update(inputTokens=told["inputTokens"] + read + written, outputTokens=told["outputTokens"])
        total.update(cacheReadTokens=read, cacheWriteTokens=written)
    return total
