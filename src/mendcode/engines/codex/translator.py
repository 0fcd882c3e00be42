"""From Codex's messages to signals."""

from collections.abc import Iterator, Sequence
from typing import Any

from mendcode.api.daemon import Question
from mendcode.api.daemon.models import Failure, ModelError
from mendcode.api.daemon.outside import signals
from mendcode.api.daemon.outside.failures import failure
from mendcode.api.daemon.outside.signals import BRIDGE, Call, Json, Signal
from mendcode.engines.codex.items import Items, hooked_call

HOOK = "gate"  # the bridge's tool that its hook calls, and the method as which such a call is read
ACCEPTED = "mendcode/accepted"  # as which the outcome of a prompt or an interrupt is read
NOTICE = "mendcode/notice"
_FAILURES: dict[str, Failure] = {
    "usageLimitExceeded": "usage_limit",
    "rateLimitExceeded": "rate_limit",
    "apiKeySpendLimitExceeded": "quota",
    "projectSpendLimitExceeded": "quota",
    "organizationSpendLimitExceeded": "quota",
    "contextWindowExceeded": "overflow",
    "serverOverloaded": "transient",
    "internalServerError": "transient",
    "unauthorized": "auth",
}
_COUNTS = {
    "inputTokens": "inputTokens",
    "outputTokens": "outputTokens",
    "cacheReadTokens": "cachedInputTokens",
    "cacheWriteTokens": "cacheWriteInputTokens",
}
_NO_TURN = "Not run: no turn is running."


class Translator:
    def __init__(self, lent: Sequence[str]) -> None:
        self._lent = {f"mcp__{BRIDGE}__{name}" for name in lent}  # which are checked when they come over the bridge
        self.thread = self.turn = ""
        self.pending = 0  # prompts and interrupts that are on their way
        self.items = Items()
        self._finished = ""  # the latest turn that has
        self._end: signals.Ended | None = None
        self._streamed: set[str] = set()
        self._has_said = False
        self._total: Any = None
        self._size = 0
        # A hook's call comes over the bridge. It waits for its place among the lines, or it would overtake them.
        self._announced: set[str] = set()
        self._early: dict[str, Json] = {}

    def read(self, message: Json) -> Iterator[Signal]:
        method, params = message.get("method"), message.get("params") or {}
        if not method:  # its own requests' ids overlap ours
            yield signals.Response(
                message.get("id"), message.get("result"), (message.get("error") or {}).get("message")
            )
        elif method == HOOK:
            yield from self._hook(message)
        elif "id" in message:
            yield from self._request(message["id"], method, params)
        elif method == "account/rateLimits/updated":
            yield from windows(params["rateLimits"])
        elif params.get("threadId", self.thread) == self.thread:
            yield from self._notification(method, params)
        elif self.turn and method in ("item/started", "item/completed"):  # of a sub-agent
            yield from (self.items.started if method == "item/started" else self.items.completed)(params["item"])

    def _notification(self, method: str, params: Json) -> Iterator[Signal]:
        match method:
            case _ if method == ACCEPTED:
                self.pending -= 1
                self.turn = turn if (turn := params.get("turn", self._finished)) != self._finished else self.turn
                yield from self._end_if_due()
            case _ if method == NOTICE:
                yield signals.Notice(params["text"])
            case "turn/started":
                self.turn = params["turn"]["id"]
            case "hook/started":
                self._announced.add(call := params["run"]["id"].rpartition(":")[2])
                yield from self._hook(self._early.pop(call)) if call in self._early else ()
            case "item/agentMessage/delta" | "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" if (
                self.turn
            ):
                self._streamed.add(params["itemId"])
                yield signals.Delta("text" if "agent" in method else "reasoning", params["delta"])
            case "item/reasoning/summaryPartAdded" if self.turn and params.get("summaryIndex"):
                yield signals.Delta("reasoning", "\n\n")
            case "item/commandExecution/outputDelta" if params["itemId"] in self.items.running():
                yield signals.Output(params["itemId"], params["delta"])
            case "item/started" if self.turn:
                yield from self._started(params["item"])
            case "item/completed":
                yield from self._completed(params["item"])
            case "thread/tokenUsage/updated":
                yield from self._counted(params["tokenUsage"])
            case "error" if params.get("willRetry"):
                yield signals.Retrying(params["error"].get("additionalDetails") or params["error"]["message"])
            case "turn/completed":
                yield from self._turn_completed(params["turn"])

    def _started(self, item: Json) -> Iterator[Signal]:
        if item["type"] == "contextCompaction":
            yield signals.Compacting()
        elif item["type"] == "agentMessage":
            yield from [signals.Replied({})] * self._has_said  # so that two messages do not run together
            self._has_said = True
        yield from self.items.started(item)

    def _completed(self, item: Json) -> Iterator[Signal]:
        if item["type"] == "contextCompaction":
            yield signals.Compacted("", 0, self._size)
        elif item["type"] == "agentMessage" and item["id"] not in self._streamed and self.turn:
            yield signals.Delta("text", item["text"])
        yield from (each for each in self.items.completed(item) if self.turn or not isinstance(each, Call))

    def _counted(self, usage: Json) -> Iterator[Signal]:
        """It repeats its figures, as when a thread is resumed."""
        is_new, self._total, self._size = usage["total"] != self._total, usage["total"], usage["last"]["totalTokens"]
        if window := usage.get("modelContextWindow"):
            yield signals.Sized(window)
        if is_new and self.turn:
            self._has_said = False
            yield signals.Replied({ours: usage["last"].get(theirs) or 0 for ours, theirs in _COUNTS.items()})
            yield from self.items.step_ended()

    def _turn_completed(self, turn: Json) -> Iterator[Signal]:
        self._finished, self.turn = turn["id"], "" if self.turn == turn["id"] else self.turn
        self._streamed, self._announced, self._has_said = set(), set(), False
        yield from (signals.Send(_hook_answer(each["id"], _NO_TURN)) for each in self._early.values())
        self._early.clear()
        if turn["status"] != "interrupted":
            yield from self.items.turn_ended()
        self._end = signals.Ended(_failure(turn["error"]) if turn["status"] == "failed" else None)
        yield from self._end_if_due()

    def _end_if_due(self) -> Iterator[Signal]:
        """A message that was meant to steer may have come too late, and started another turn."""
        if self._end and not self.pending:
            yield from [] if self.turn else [*self.items.cut_off(), self._end]
            self._end = None

    def _hook(self, message: Json) -> Iterator[Signal]:
        key, given = message["id"], message["params"]["arguments"]
        if given["name"] in self._lent or not (call := hooked_call(given)):
            yield signals.Send(_hook_answer(key, None))
        elif message["params"].get("_meta", {}).get("threadId") == self.thread and call.id not in self._announced:
            self._early[call.id] = message
        elif not self.turn:
            yield signals.Send(_hook_answer(key, _NO_TURN))
        else:
            if call.id in self._announced:
                self.items.hooked.add(call.id)
            yield call
            yield signals.Gate(call.id, lambda refusal: _hook_answer(key, refusal))

    def _request(self, key: object, method: str, params: Json) -> Iterator[Signal]:
        def decided(refusal: str | None) -> Json:
            # `decline` lets the turn go on, and works although `availableDecisions` leaves it out.
            return {"id": key, "result": {"decision": "decline" if refusal else "accept"}}

        match method:
            case "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" if not self.turn:
                yield signals.Send(decided(_NO_TURN))
            case "item/commandExecution/requestApproval" if params.get("kind", "command") != "command":
                yield signals.Send(decided("It is input to a command, which no rule could judge."))
            case "item/commandExecution/requestApproval" | "item/fileChange/requestApproval":
                doubt = f"Codex asks: {params['reason']}" if params.get("reason") else ""
                yield signals.Gate(params["itemId"], decided, tells_why=False, doubt=doubt)
            case "mcpServer/elicitation/request":
                is_gated = (params.get("_meta") or {}).get("codex_approval_kind") == "mcp_tool_call"
                yield signals.Send(
                    {"id": key, "result": {"action": "accept" if is_gated else "decline", "content": {}}}
                )
            case "item/tool/requestUserInput" if self.turn:
                yield _ask(key, params["questions"])
            case _:
                yield signals.Send({"id": key, "error": {"code": -32601, "message": "mendcode does not support this"}})


def windows(limits: Json) -> Iterator[signals.Window]:
    for name in ("primary", "secondary"):
        if window := limits.get(name):
            hours = (window.get("windowDurationMins") or 0) / 60
            length = f"{hours / 24:g}d" if hours >= 24 else f"{hours:g}h" if hours else name
            whose = "" if limits.get("limitId") in (None, "codex") else f" {limits['limitId']}"
            yield signals.Window(length + whose, window["usedPercent"] / 100, window.get("resetsAt"))


def _hook_answer(key: int, refusal: str | None) -> Json:
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": refusal}
    return {HOOK: key, "result": {"hookSpecificOutput": denial} if refusal else {}}


def _ask(key: object, given: list[Json]) -> signals.Ask:
    names = [str(each["id"]) for each in given]

    def reply(answers: Sequence[str | None]) -> Json:
        told = {name: {"answers": [answer]} for name, answer in zip(names, answers, strict=True) if answer}
        return {"id": key, "result": {"answers": told}}

    return signals.Ask(
        [Question(e["question"], [one["label"] for one in e.get("options") or ()]) for e in given], reply
    )


def _failure(error: Json) -> ModelError:
    told = error.get("codexErrorInfo")
    status = next((each.get("httpStatusCode") for each in told.values()), None) if isinstance(told, dict) else None
    return failure(error["message"], _FAILURES.get(told) if isinstance(told, str) else None, status)
