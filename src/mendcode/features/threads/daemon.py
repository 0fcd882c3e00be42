"""Every turn imports this, so the rest is imported only for a mention or a call."""

from typing import Any, Literal, Required

from pydantic import Field

from mendcode.api.daemon import Arguments, Context, PlaceMethod, Registry, Tool, deferred, hooks
from mendcode.protocol import methods

_ABOUT = (
    "Work with the other sessions (threads) of this project. list: show them. message: queue `text` as a turn of "
    "`thread`, and get its final answer. wait: get the answer to an earlier message, or wait until `thread` is idle. "
    "read: its conversation. search: find the words of `text` in `thread`, or in all. interrupt: take back your "
    "`message`, or without one stop the running turn. Reading and searching ask the user, unless they mentioned the "
    "thread."
)


class ThreadArguments(Arguments):
    action: Literal["list", "message", "wait", "read", "search", "interrupt"]
    thread: str = Field("", max_length=100, description="Its id")
    text: str = Field("", max_length=8000)
    message: str = Field("", max_length=100, description="The id of a message that you sent, for wait and interrupt")
    seconds: float = Field(120, ge=0, le=600, description="How long message and wait wait; 0 returns at once")
    before: int | None = Field(None, ge=1, description="For read: the entries before this number")
    clientRequestId: str = Field(
        "", max_length=100, description="Your name for a message or interrupt. Repeating it never acts twice"
    )


class Complete(methods.Place, total=False):
    typed: Required[str]


class _Seen(set[str]):
    """The messages whose mentions have been dealt with."""


class _Typed:
    has_mention = False  # until then no step has to read the log


def register(registry: Registry) -> None:
    registry.tool(Tool("threads", _ABOUT, ThreadArguments, deferred(__package__, "actions:run"), _summary))
    registry.hook(hooks.PROMPT, _note_prompt, order=100)
    registry.hook(hooks.BEFORE_STEP, _mentions)
    registry.hook(hooks.BEFORE_TOOL, _permission)
    registry.method(PlaceMethod("threads.complete", Complete, deferred(__package__, "mentions:complete")))


def _summary(given: ThreadArguments) -> str:
    return " ".join(filter(None, [given.action, given.thread, given.message, given.text]))


async def _note_prompt(context: Context, text: str) -> str:
    context.state(_Typed).has_mention |= "@thread:" in text
    return text


async def _mentions(context: Context, _step: int) -> hooks.StepDecision | None:
    if context.role or not context.state(_Typed).has_mention:  # a child has no tool to read with
        return None
    texts = list[str]()
    async for event in context.log.newest("user.message", "input.queued", "turn.started"):
        if event["type"] == "turn.started":
            break
        # Steering joins the turn just after this hook, so it is met while still queued.
        is_users = "sender" not in event and event.get("delivery") != "followUp"
        if is_users and "@thread:" in event["text"] and event["input"] not in (seen := context.fold(_Seen)):
            seen.add(event["input"])
            texts.insert(0, event["text"])
    return hooks.StepDecision(note=deferred(__package__, "mentions:grant")(context, texts)) if texts else None


async def _permission(context: Context, call: hooks.ToolCall) -> Any:
    if call.name != "threads":
        return None
    return await deferred(__package__, "permission:decide")(context, ThreadArguments(**call.arguments))
