"""The two actions that change another thread. Each acts once for a `clientRequestId`."""

from collections.abc import Awaitable, Callable
from typing import Any

from mendcode.api.daemon import Context, ToolResult, UserError
from mendcode.features.threads import ledger, waiting
from mendcode.features.threads.daemon import ThreadArguments
from mendcode.features.threads.wording import delivered, named
from mendcode.system.text import one_line

MAX_HOPS = 4
MAX_SENT = 10
_UNTIL = "Only a message from the user here lifts that. Finish your turn, and say what is left."


async def send(context: Context, given: ThreadArguments) -> ToolResult:
    async def act(thread: str) -> dict[str, Any]:
        chain = await ledger.chain(context)
        if chain.hops >= MAX_HOPS:
            raise UserError(f"Not sent: this work has passed between threads {MAX_HOPS} times, the limit. {_UNTIL}")
        if chain.sent >= MAX_SENT:
            raise UserError(f"Not sent: this session has sent {MAX_SENT} messages, the limit. {_UNTIL}")
        if given.seconds:
            context.shared(waiting.Waits).check(context.session, thread)
        text = context.mask(given.text)  # the receiver does not know this session's hidden values
        shown = f"Message from the agent of {_own_name(context)}:\n{text}"
        message, after = context.others.send(thread, delivered(context.session, text, chain.hops + 1), shown)
        sent = {"thread": thread, "message": message, "after": after}
        ledger.record(context, ledger.SENT, clientRequestId=given.clientRequestId, **sent)
        return sent

    return await waiting.answer_to(context, await _once(context, given, act), given.seconds)


async def interrupt(context: Context, given: ThreadArguments) -> ToolResult:
    async def act(thread: str) -> str:
        others, message = context.others, given.message
        if message:
            await waiting.sent_message(context, thread, message)
        was_stopped = others.withdraw(thread, message) if message else others.interrupt(thread)
        if message and not was_stopped and others.is_pending(thread, message):
            raise UserError("That turn has since taken other input, so it is not yours alone. Leave out `message`.")
        done = {"thread": thread, "message": message if was_stopped else ""}
        ledger.record(context, ledger.INTERRUPTED, clientRequestId=given.clientRequestId, **done)
        if not was_stopped:
            return f"There was nothing to stop in {named(others.find(thread))}."
        with others.reach(thread) as other:
            did = "took back its message" if message else "interrupted this turn"
            other.log.notify("info", f"The agent of {_own_name(context)} {did}.")
        what = f"Message {message} was taken back from" if message else "Interrupted"
        return f"{what} {named(others.find(thread))}. What it had already done stays done."

    return ToolResult(await _once(context, given, act))


async def _once(context: Context, given: ThreadArguments, act: Callable[[str], Awaitable[Any]]) -> Any:
    """`act` gets the thread's whole id."""
    earlier = await ledger.earlier_attempt(context, given.clientRequestId)
    is_repeat = earlier and earlier["thread"].startswith(given.thread)  # its thread may be gone by now
    thread = earlier["thread"] if earlier and is_repeat else context.others.find(given.thread).id
    if not given.clientRequestId:
        return await act(thread)
    what = {"action": given.action, "thread": thread, "text": given.text, "message": given.message}
    return await context.once(f"{context.session}/{given.clientRequestId}", what, lambda: act(thread))


def _own_name(context: Context) -> str:
    title = next(each.title for each in context.sessions_in(context.workspace.directory) if each.id == context.session)
    return f"“{one_line(title, 60)}” (thread {context.session})"
