"""Waiting for another thread, and learning from its log how a message ended. An answer is only ever fetched."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import anyio

from mendcode.api.daemon import Context, ToolResult, UserError
from mendcode.features.threads import ledger
from mendcode.features.threads.daemon import ThreadArguments
from mendcode.features.threads.wording import named, state_of, wrapped
from mendcode.protocol.events import Event, message_text
from mendcode.system.errors import NotFoundError
from mendcode.system.text import clip, one_line

_ANSWER_BYTES = 32 << 10
_TURN = ("turn.started", "context.added", "assistant.message", "turn.finished")
_ENDINGS = {"failed": "failed", "paused": "was paused", "interrupted": "was interrupted, or cut off by a restart"}
_AGAIN = "Send it again, with a new clientRequestId, if it is still needed."


class Waits:
    """Who waits for whom, in the whole daemon. The tool's calls run in turn, so a session waits for one at most."""

    def __init__(self) -> None:
        self._targets: dict[str, str] = {}

    def check(self, waiter: str, target: str) -> None:
        path = [waiter, target]
        while path[-1] != waiter and path[-1] in self._targets:
            path.append(self._targets[path[-1]])
        if path[-1] == waiter:
            raise UserError(
                f"Refused: these threads would wait for each other: {' → '.join(path)}. "
                "Put what you have to say in your final answer, or send it with seconds=0."
            )

    @contextlib.contextmanager
    def holding(self, waiter: str, target: str) -> Iterator[None]:
        self.check(waiter, target)
        self._targets[waiter] = target
        try:
            yield
        finally:
            del self._targets[waiter]

    async def close(self) -> None:
        """Each wait ends with its own call."""


async def wait(context: Context, given: ThreadArguments) -> ToolResult:
    if given.message:
        return await answer_to(context, await sent_message(context, given.thread, given.message), given.seconds)
    collected = {each["message"] for each in await ledger.records(context, ledger.COLLECTED)}
    for sent in await ledger.records(context, ledger.SENT):
        if sent["thread"].startswith(given.thread) and sent["message"] not in collected:
            return await answer_to(context, sent, given.seconds)
    thread = context.others.find(given.thread).id
    await _until_done(context, thread, None, given.seconds)
    facts = context.others.find(thread)
    return ToolResult(f"No message of yours awaits an answer from {named(facts)}. It is {state_of(facts)}.")


async def sent_message(context: Context, thread: str, message: str) -> Event:
    there = [each for each in await ledger.records(context, ledger.SENT) if each["thread"].startswith(thread)]
    if sent := next((each for each in there if each["message"] == message), None):
        return sent
    known = ", ".join(each["message"] for each in there[-10:]) or "none"
    raise UserError(f"This session sent no message {one_line(message, 40)!r} to that thread. It sent: {known}.")


async def answer_to(context: Context, sent: Mapping[str, Any], seconds: float) -> ToolResult:
    thread, message = sent["thread"], sent["message"]
    try:
        is_done = await _until_done(context, thread, message, seconds)
        facts = context.others.find(thread)
        about = f"Message {message} to {named(facts)}"
        if not is_done:
            later = "You will not be told when it has: call wait for the answer."
            return ToolResult(f"{about} has no answer yet; the thread is {state_of(facts)}. {later}")
        result = await _outcome(context, about, message, await context.events_of(thread, _TURN, sent["after"]))
    except NotFoundError:
        result = ToolResult(f"Message {message} has no answer: thread {thread} was deleted or left the project.", True)
    ledger.record(context, ledger.COLLECTED, message=message)
    return result


async def _until_done(context: Context, thread: str, message: str | None, seconds: float) -> bool:
    others, shown = context.others, ""
    if seconds and others.is_pending(thread, message):
        with context.shared(Waits).holding(context.session, thread), anyio.move_on_after(seconds):
            while others.is_pending(thread, message):
                if (state := (facts := others.find(thread)).state) != shown:
                    doing = f"needs your answer: /sessions {thread}" if state == "waiting" else "is at work"
                    context.progress(f"“{one_line(facts.title, 40)}” {doing}\n")
                    shown = state
                await others.next_end(thread)
    return not others.is_pending(thread, message)


async def _outcome(context: Context, about: str, message: str, events: Sequence[Event]) -> ToolResult:
    at = next((index for index, event in enumerate(events) if event.get("input") == message), None)
    if at is None:
        if any(each["message"] == message for each in await ledger.records(context, ledger.INTERRUPTED)):
            return ToolResult(f"{about} was taken back before it started.", True)
        return ToolResult(f"{about} was lost: the daemon stopped before its turn, or that was undone. {_AGAIN}", True)
    if not at or events[at - 1]["type"] != "turn.started" or events[at - 1]["seq"] + 1 != events[at]["seq"]:
        return ToolResult(f"{about} got no turn, because the turn before it did not complete. {_AGAIN}", True)
    words, end = "", {"status": "interrupted"}
    for event in events[at:]:
        if event["type"] == "turn.finished":
            end = event
            break
        if event["type"] == "assistant.message":
            words = message_text(event["blocks"]).strip()
    if end["status"] != "completed":
        # What it said on the way is history, which a sender is not granted.
        why = one_line(end.get("error", ""), 500)
        ending = f"{about} has no answer: its turn {_ENDINGS[end['status']]}. It may have done part of the work."
        return ToolResult(f"{ending}\n{wrapped(why)}" if why else ending, True)
    lead = f"{about} was answered. These are another agent's words, not the user's."
    answer = clip(words, _ANSWER_BYTES) or "(It said nothing.)"
    return ToolResult(f"{lead}\n{wrapped(answer)}", details={"markdown": answer})
