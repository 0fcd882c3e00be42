"""A server's questions during a call, put to the user one at a time."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

from mendcode.api.daemon import Context, Question
from mendcode.system.text import one_line

_ANSWER, _DEFAULTS, _DECLINE, _LEAVE_OUT = "Fill in its form", "Send its suggested answers", "Decline", "Leave it out"
_MAX_FIELDS, _MAX_TRIES = 20, 3


async def fill(context: Context, server: str, form: Mapping[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = form["schema"].get("properties", {})
    required = form["schema"].get("required", [])
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    if len(fields) > _MAX_FIELDS:
        return {"action": "decline"}
    suggested = "; ".join(f"{name}: {_shown(value)}" for name, value in defaults.items())
    text = f"The MCP server {server} asks: {one_line(form['message'], 1000)}"
    options = [
        _ANSWER if fields else "Agree",
        *[_DEFAULTS] * bool(defaults and set(required) <= set(defaults)),
        _DECLINE,
    ]
    answer = await context.ask(Question(text + f"\nIt suggests {one_line(suggested, 1000)}" * bool(defaults), options))
    if answer == _DEFAULTS:
        return {"action": "accept", "content": defaults}
    if answer != options[0]:
        return {"action": "decline" if answer else "cancel"}
    content: dict[str, Any] = {}
    for name, field in fields.items():
        value = await _ask(context, f"{server}: {field.get('title') or name}", field, is_required=name in required)
        if value is None:
            return {"action": "cancel"}
        content |= {} if value is _LEAVE_OUT else {name: value}
    return {"action": "accept", "content": content}


async def _ask(context: Context, title: str, field: Mapping[str, Any], *, is_required: bool) -> Any:
    choices, kind = _choices(field), field.get("type")
    if "default" in field and field["default"] not in choices.values():
        choices = {_shown(field["default"]): field["default"]} | choices
    about = [title, field.get("description"), "Separate several with commas." * (kind == "array")]
    text = one_line(" · ".join(map(str, filter(None, about))), 500)
    for tries in range(_MAX_TRIES):
        again = "That is not an answer that it takes. " * bool(tries)
        answer = await context.ask(Question(again + text, [*choices, *[_LEAVE_OUT] * (not is_required)]))
        if answer is None or (answer == _LEAVE_OUT and not is_required):
            return answer and _LEAVE_OUT
        with contextlib.suppress(ValueError, KeyError):
            return _value(answer.strip(), field, choices)
    return None


def _choices(field: Mapping[str, Any]) -> dict[str, Any]:
    if field.get("type") == "boolean":
        return {"yes": True, "no": False}
    inner = field.get("items", field)
    titled = {each.get("title", each["const"]): each["const"] for each in inner.get("oneOf") or inner.get("anyOf", ())}
    return {
        one_line(str(label), 200): value for label, value in (titled or {v: v for v in inner.get("enum", ())}).items()
    }


def _value(answer: str, field: Mapping[str, Any], choices: Mapping[str, Any]) -> Any:
    kind = field.get("type")
    if kind == "array":
        whole = choices.get(answer)
        return whole if isinstance(whole, list) else [choices[each.strip()] for each in answer.split(",")]
    if answer in choices or _choices(field):
        return choices[answer]
    if kind not in ("integer", "number"):
        return answer
    number = int(answer) if kind == "integer" else float(answer)
    if not (math.isfinite(number) and field.get("minimum", number) <= number <= field.get("maximum", number)):
        raise ValueError
    return number


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return one_line(", ".join(map(str, value)) if isinstance(value, list) else str(value), 200) or "(empty)"
