"""The events that are not a tool's."""

import time
from collections.abc import Sequence
from typing import Any

from mendcode.api.daemon import CompactionRequest, Context, UserError
from mendcode.api.daemon.hooks import StepDecision, TurnEnd
from mendcode.features.hooks.answers import Answer
from mendcode.features.hooks.firing import Firing, contexts, halt_in, reasons
from mendcode.features.hooks.transcript import Transcript
from mendcode.protocol.events import Event, message_text
from mendcode.system.text import clip

_IDLE_SECONDS = 60


async def _tell_only(context: Context, event: str, subject: str, /, **fields: Any) -> list[Answer]:
    """For an event that cannot be blocked, where an objection is for the user to read."""
    answers = await context.state(Firing).fire(context, event, subject, **fields)
    _show_objections(context, answers)
    return answers


def _show_objections(context: Context, answers: Sequence[Answer]) -> None:
    if said := reasons([answer for answer in answers if not answer.failure]):
        context.log.notify("warning", f"{answers[0].hook.event} hook: {said}")


async def _start(context: Context, source: str | None = None) -> None:
    firing = context.state(Firing)
    if source is None:
        if firing.has_started:
            return
        firing.has_started = True
        source = "resume" if await anext(context.log.newest("turn.finished"), None) else "startup"
    if context.role:
        answers = await _tell_only(context, "SubagentStart", context.role)
    else:
        answers = await _tell_only(context, "SessionStart", source, source=source, model=context.model.facts().name)
    firing.note_halt(answers)
    for text in contexts(answers):
        context.tell(text)


async def prompt(context: Context, text: str) -> None:
    firing = context.state(Firing)
    if not await firing.hooks(context, "UserPromptSubmit"):
        return  # then SessionStart waits for the turn, where the user can see that something is at work
    await _start(context)
    answers = await firing.fire(context, "UserPromptSubmit", prompt=text)
    if halt := halt_in(answers):
        raise UserError(halt if halt.endswith((".", "!", "?")) else f"{halt}.")
    if refusal := reasons(answers):
        raise UserError(f"A UserPromptSubmit hook blocked this: {refusal.rstrip('.')}.")
    for added in contexts(answers):
        context.tell(added)


async def before_step(context: Context, _step: int) -> StepDecision | None:
    firing = context.state(Firing)
    await firing.hooks(context, "PreToolUse")  # read now, so that no command can make a guard drop out
    await _start(context)
    return StepDecision(stop=firing.halt, kind="hook") if firing.halt else None


async def before_finish(context: Context) -> str | None:
    firing, event = context.state(Firing), "SubagentStop" if context.role else "Stop"
    if not await firing.hooks(context, event):
        return None
    last = await anext(context.log.newest("assistant.message"), None)
    said = context.mask(message_text(last["blocks"])) if last else ""
    fields = {"stop_hook_active": firing.is_continued, "last_assistant_message": said}
    answers = await firing.fire(context, event, context.role or "", **fields)
    if halt := halt_in(answers):
        context.log.notify("warning", halt)
        return None
    if not (objection := reasons(answers)):
        for text in contexts(answers):
            context.tell(text)
        return None
    firing.is_continued = True
    context.log.notify("info", f"A {event} hook keeps the turn going: {clip(objection, 600)}")
    return "\n\n".join([f"A {event} hook says that you are not done:\n{objection}", *contexts(answers)])


def after_turn(context: Context, end: TurnEnd) -> None:
    firing = context.state(Firing)
    firing.end_turn()
    turn = firing.turns

    async def notify_if_idle() -> None:
        here = context.sessions_in(context.workspace.directory)
        is_open = any(each.id == context.session and each.is_in_use for each in here)
        latest = await anext(context.log.newest("turn.started", "turn.finished"))
        if is_open and firing.turns == turn and latest["type"] == "turn.finished":
            await _notify(context, "idle_prompt", "mendcode is waiting for your input")

    if not (context.headless or context.role or end.only_compacted) and firing.has("Notification", "idle_prompt"):
        context.later(time.time() + _IDLE_SECONDS, notify_if_idle)


def asked(context: Context, request: Event) -> None:
    """Beside the request, which must not wait for a sound to play."""
    kind, message = "elicitation_dialog", f"mendcode has a question: {request['text']}"
    if request["kind"] == "approval":
        kind, message = "permission_prompt", f"mendcode needs your permission for {request['name']}: {request['text']}"
    if context.state(Firing).has("Notification", kind):
        context.quietly(lambda: _notify(context, kind, message))


async def _notify(context: Context, kind: str, message: str) -> None:
    await _tell_only(context, "Notification", kind, notification_type=kind, title="mendcode", message=message)


def _trigger(reason: str) -> str:
    return "manual" if reason == "asked" else "auto"


async def compaction_starts(context: Context, request: CompactionRequest) -> str | None:
    """One that comes by itself is never held back, since the turn could not go on without it."""
    trigger, firing = _trigger(request.reason), context.state(Firing)
    answers = await firing.fire(context, "PreCompact", trigger, trigger=trigger, custom_instructions=request.focus)
    if trigger == "manual":
        refusal = reasons(answers)
        return halt_in(answers) or (refusal and f"A PreCompact hook blocked the compaction: {refusal}") or None
    _show_objections(context, answers)
    firing.note_halt(answers)
    return None


async def after_compact(context: Context, event: Event) -> None:
    trigger = _trigger(event["reason"])
    await _tell_only(context, "PostCompact", trigger, trigger=trigger, compact_summary=event["summary"])
    await _start(context, "compact")


async def before_unload(context: Context) -> None:
    firing = context.state(Firing)
    if firing.has_started and not context.role:
        firing.has_started = False
        await _tell_only(context, "SessionEnd", "other", reason="other")
    context.fold(Transcript).remove()
