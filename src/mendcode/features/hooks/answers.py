"""What a hook's exit status and output mean."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from mendcode.features.hooks.declared import Hook
from mendcode.features.hooks.process import KEPT_BYTES, Ending
from mendcode.system.text import byte_size, clip, one_line, printable, to_json

MAX_TEXT_BYTES = 10_000
_TAKE_PLAIN_OUTPUT = ("UserPromptSubmit", "SessionStart")
# Approval is no verdict: the call is judged as it would be without the hook.
_VERDICTS = {"": "", "allow": "", "approve": "", "ask": "ask", "defer": "ask", "deny": "block", "block": "block"}


class Answer(NamedTuple):
    hook: Hook
    verdict: str = ""  # "ask" or "block"
    reason: str = ""
    halt: str | None = None  # why the turn is to stop
    context: str = ""  # for the model
    message: str = ""  # for the user
    updated_input: dict[str, Any] | None = None
    updated_output: Any = None
    failure: str = ""  # completes "The hook …"

    def outcome(self) -> str:
        if self.failure:
            return self.failure
        if self.halt is not None or self.verdict:
            verb = "stopped the turn" if self.halt is not None else "asked" if self.verdict == "ask" else "blocked"
            return ": ".join(filter(None, [verb, one_line(self.halt or self.reason, 120)]))
        return "rewrote the call" if self.updated_input else "added context" if self.context else "passed"


def failed(hook: Hook, failure: str, *, is_silent: bool) -> Answer:
    """A guard that exits with an error lets the call by, as in Claude Code. One that gave no answer asks the user."""
    usual = "ask" if is_silent and hook.event == "PreToolUse" else ""
    verdict = {"block": "block", "continue": ""}.get(hook.on_failure, usual)
    return Answer(hook, verdict, f"it {failure}", failure=failure)


def understood(hook: Hook, ending: Ending, mask: Callable[[str], str]) -> Answer:
    def text(value: Any) -> str:
        return clip(mask(printable(value if isinstance(value, str) else json.dumps(value))).strip(), MAX_TEXT_BYTES)

    if ending.status is None or ending.status < 0:
        return failed(hook, ending.trouble or f"was killed by signal {-(ending.status or 0)}", is_silent=True)
    try:
        answer = _from_json(hook, ending, text)
    except ValueError as error:
        answer = failed(hook, str(error), is_silent=True)
    if ending.status == 2:
        reason = text(ending.errors) or ("" if answer.failure else answer.reason)
        return Answer(hook, "block", reason, answer.halt, message=answer.message)
    if ending.status and not (answer.verdict or answer.halt is not None):
        said = one_line(text(ending.errors).rpartition("\n")[2], 300)
        return failed(hook, f"exited with {ending.status}{f' ({said})' * bool(said)}", is_silent=False)
    return answer


def _from_json(hook: Hook, ending: Ending, text: Callable[[Any], str]) -> Answer:
    if not (ending.output.startswith("{") and ending.output.endswith("}")):
        return Answer(hook, context=text(ending.output) if hook.event in _TAKE_PLAIN_OUTPUT else "")
    if ending.is_cut:
        raise ValueError(f"printed an answer of over {byte_size(KEPT_BYTES)}")
    try:
        fields = json.loads(to_json(json.loads(ending.output)))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"printed JSON that cannot be read ({error})") from None
    own = _object(fields, "hookSpecificOutput")
    request = _object(own, "decision")
    given = [fields.get("decision"), own.get("permissionDecision"), request.get("behavior")]
    words = [str(word or "").lower() for word in given]
    if unknown := [word for word in words if word not in _VERDICTS]:
        raise ValueError(f"gave the decision `{one_line(text(unknown[0]), 40)}`, which is not allow, ask or deny")
    verdict = max(_VERDICTS[word] for word in words)
    reason = text(own.get("permissionDecisionReason") or request.get("message") or fields.get("reason") or "")
    is_halted = fields.get("continue") is False or (verdict == "block" and request.get("interrupt") is True)
    return Answer(
        hook,
        verdict,
        reason,
        halt=text(fields.get("stopReason") or reason) if is_halted else None,
        context=text(own.get("additionalContext") or fields.get("additionalContext") or ""),
        message=text(fields.get("systemMessage") or ""),
        updated_input=_object(own, "updatedInput") or None,
        updated_output=own.get("updatedToolOutput", own.get("updatedMCPToolOutput")),
    )


def _object(fields: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(value := fields.get(name) or {}, dict):
        raise ValueError(f"gave a `{name}` that is not an object")
    return value
