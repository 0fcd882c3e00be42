"""Doing one call, whatever its kind, and writing down how it ended."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import anyio

from mendcode.api.daemon import UserError
from mendcode.features.script_workflows import agents, checks, merges, shapes
from mendcode.features.script_workflows.bench import Bench, CallError, Done, HeldError
from mendcode.features.script_workflows.contract import Question
from mendcode.features.script_workflows.journal import Entry, Result
from mendcode.features.script_workflows.run import now
from mendcode.system.errors import UsageError, explain
from mendcode.system.scripts.host import ScriptError
from mendcode.system.text import clip, printable

_OUTCOME_BYTES = 2000
_LOOK_AT_CLOCK_SECONDS = 20  # the event loop's own clock stands still while the machine sleeps


async def _ask(bench: Bench, entry: Entry, call: shapes.AskCall) -> Done:
    bench.begin(entry)
    text, detail = printable(call.text), clip(printable(call.detail), 32 << 10)
    question = Question(id=f"{entry.key}:ask", kind="question", text=text, detail=detail, options=call.options)
    return Done(answer := await bench.desk.ask(entry.key, question), answer)


async def _memo(_bench: Bench, _entry: Entry, call: shapes.MemoCall) -> Done:
    return Done(call.value, facts={"pure": call.name} if call.is_pure else {})


async def _sleep(bench: Bench, entry: Entry, call: shapes.SleepCall) -> Done:
    """Until a time that is fixed at first, but for no longer than was asked, in case the clock is set back."""
    bench.begin(entry)
    with anyio.move_on_after((call.milliseconds + 1) / 1000):
        while (left := entry.facts["at"] + call.milliseconds - now()) > 0:
            await anyio.sleep(min(left / 1000, _LOOK_AT_CLOCK_SECONDS))
    return Done(None)


_KINDS: dict[str, tuple[type[shapes.Shape], Callable[[Bench, Entry, Any], Awaitable[Done]]]] = {
    "agent": (shapes.AgentCall, agents.run),
    "check": (shapes.CheckCall, checks.run),
    "merge": (shapes.MergeCall, merges.run),
    "ask": (shapes.AskCall, _ask),
    "memo": (shapes.MemoCall, _memo),
    "sleep": (shapes.SleepCall, _sleep),
}


async def perform(bench: Bench, entry: Entry, data: dict[str, Any]) -> None:
    """Afterwards the journal has its result. Raises `HeldError` if it could not be finished."""
    shape, do = _KINDS[entry.kind]
    try:
        try:
            call = shapes.checked(shape, data, f"{entry.kind}()")
        except UsageError as error:
            raise CallError(str(error)) from None
        done = await do(bench, entry, call)
        result = Result(now(), json.dumps(done.value), None, clip(done.outcome, _OUTCOME_BYTES), done.is_ok)
    except CallError as error:
        done, result = Done(None), Result(now(), "null", str(error), clip(str(error), _OUTCOME_BYTES), False)
    except ScriptError:
        raise
    except (UserError, OSError) as error:
        raise HeldError(explain(error) if isinstance(error, OSError) else str(error)) from None
    spent = bench.meter.read(entry.facts["session"]) if "session" in entry.facts else None
    facts = dict(done.facts) | ({"tokens": spent.tokens, "usd": spent.dollars} if spent else {})
    bench.journal.add("done", key=entry.key, result=result, facts=facts)
