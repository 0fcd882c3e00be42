"""PreToolUse, PermissionRequest, PostToolUse and PostToolUseFailure."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from typing import Any

import anyio

from mendcode.api.daemon import Context, ToolResult
from mendcode.api.daemon.hooks import ToolCall, ToolDecision
from mendcode.features.hooks import calls
from mendcode.features.hooks.answers import Answer
from mendcode.features.hooks.calls import View, Views
from mendcode.features.hooks.declared import Hook
from mendcode.features.hooks.firing import Firing, Run, contexts, reasons
from mendcode.system.text import clip

_MAX_RESPONSE_BYTES = 1 << 20
_HALTED = "a hook has stopped the turn"


async def _fire(
    context: Context,
    event: str,
    call: ToolCall,
    more: Callable[[View], Mapping[str, Any]] = lambda _view: {},
    without: Collection[Hook] = (),
) -> list[tuple[View, Answer]]:
    firing = context.state(Firing)
    if not (hooks := [hook for hook in await firing.hooks(context, event) if hook not in without]):
        return []
    views = Views(call, context.workspace)
    pairs = [(hook, view) for hook in hooks for view in views.of(hook)]
    fields = {"tool_use_id": context.call_id, "mendcode_tool_name": call.name}
    fields |= {"cwd": call.effects.directory} if call.effects.directory else {}
    runs = [
        Run(hook, {"tool_name": view.name, "tool_input": view.given, **fields, **more(view)}) for hook, view in pairs
    ]
    answered = [(pairs[index][1], answer) for index, answer in await firing.run(context, runs)]
    firing.note_halt([answer for _, answer in answered])
    return answered


async def before_tool(context: Context, call: ToolCall) -> ToolDecision | None:
    firing = context.state(Firing)
    if firing.halt:
        return ToolDecision("deny", _HALTED)
    answered = await _fire(context, "PreToolUse", call)
    answers, arguments, rewriters = [answer for _, answer in answered], call.arguments, list[Hook]()
    for text in contexts(answers):
        context.tell(text)
    for view, answer in answered if not reasons(answers) else ():
        if answer.updated_input and (new := calls.rewritten(call, view, answer.updated_input, arguments)) != arguments:
            arguments = new
            rewriters.append(answer.hook)
    if rewriters:  # the other guards have seen only what the model wrote
        authors = rewriters if len(set(rewriters)) == 1 else []  # of several, none has seen the outcome
        hooks = [*authors, *(hook for hook in await firing.hooks(context, "PreToolUse") if hook.is_async)]
        second = await _fire(context, "PreToolUse", call._replace(arguments=arguments), without=hooks)
        answers += [answer for _, answer in second]
    if refusal := reasons(answers):
        return ToolDecision("deny", f"a hook refused it: {refusal.rstrip('.')}")
    if firing.halt:
        return ToolDecision("deny", _HALTED)
    silence = reasons([answer for answer in answers if answer.failure], "ask")
    if silence and context.workspace.settings["permissionMode"] == "full":  # where a guard may be the only check left
        return ToolDecision("deny", f"a hook that guards it gave no answer: {silence.rstrip('.')}")
    if not (question := reasons(answers, "ask")) and not rewriters:
        return None
    verdict = ToolDecision("ask", f"a hook asks: {question.rstrip('.')}") if question else ToolDecision()
    return verdict._replace(arguments=arguments if rewriters else None)


async def before_approval(context: Context, call: ToolCall) -> str | None:
    answers = [answer for _, answer in await _fire(context, "PermissionRequest", call)]
    if refusal := reasons(answers):
        return f"a hook refused it: {refusal.rstrip('.')}"
    return _HALTED if context.state(Firing).halt else None


async def after_tool(context: Context, call: ToolCall, result: ToolResult) -> ToolResult | None:
    def outcome(view: View) -> dict[str, Any]:
        text = clip(context.mask(result.text), _MAX_RESPONSE_BYTES)
        if result.is_error:
            return {"error": text, "is_interrupt": False}
        return {"tool_response": calls.response(view, result, text)}

    event = "PostToolUseFailure" if result.is_error else "PostToolUse"
    try:
        answers = [answer for _, answer in await _fire(context, event, call, outcome)]
    except anyio.get_cancelled_exc_class():  # the tool has run, so its result is logged before the turn ends
        return None
    text, details = result.text, dict(result.details)
    for answer in answers:
        if (replaced := calls.replacement(answer.updated_output)) is not None:
            text = replaced
            details = {key: value for key, value in details.items() if key not in ("brief", "output")}
    added = contexts(answers)
    if objection := reasons(answers):
        added.insert(0, f"A {event} hook objects:\n{objection}")
        context.log.notify("info", f"A {event} hook told the model: {clip(objection, 600)}")
    if text == result.text and not added:
        return None
    return dataclasses.replace(result, text="\n\n".join([text, *added]), details=details)
