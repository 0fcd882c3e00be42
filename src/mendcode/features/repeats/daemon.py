"""It reads the log, since no tool hook sees a call that is refused, or whose name or arguments are wrong."""

import json
from collections import Counter

from mendcode.api.daemon import Context, Registry, hooks
from mendcode.protocol.events import Event
from mendcode.system.text import one_line

_NOTE_AT, _PAUSE_AT = 3, 5
_TYPES = ("user.message", "assistant.message", "tool.finished")


class _Tally:
    """Calls are known by the hash of their name and arguments."""

    def __init__(self) -> None:
        self.last_seq: int | None = None
        self.failures: Counter[int] = Counter()
        self.just_failed: dict[int, Event] = {}  # among the latest reply's calls
        self._succeeded: set[int] = set()  # with their results, since `git bisect bad` does something new each time
        self._calls: dict[str, int] = {}

    def note(self, event: Event) -> None:
        self.last_seq = event["seq"]
        if event["type"] == "user.message":
            self.failures, self._succeeded = Counter(), set()
        elif event["type"] == "assistant.message":
            calls = (block for block in event["blocks"] if block["type"] == "call")
            self._calls = {c["id"]: hash((c["name"], json.dumps(c["arguments"], sort_keys=True))) for c in calls}
            self.just_failed = {}
        elif (call := self._calls.get(event["call"])) is not None:
            self._note_result(call, event)

    def _note_result(self, call: int, event: Event) -> None:
        if "error" in event:
            self.failures[call] += call not in self.just_failed  # the model has seen no result between the two
            self.just_failed[call] = event
        elif (success := hash((call, event["text"]))) in self._succeeded:
            del self.failures[call]
        else:  # something new was done or learned, after which any call may go differently
            self._succeeded.add(success)
            self.failures.clear()


def register(registry: Registry) -> None:
    registry.hook(hooks.BEFORE_STEP, _check)


async def _check(context: Context, step: int) -> hooks.StepDecision | None:
    tally = context.fold(_Tally)
    if step == 0:
        return None
    if tally.last_seq is None:
        message = await anext(context.log.newest("user.message"), None)
        tally.last_seq = message["seq"] if message else 0
    for event in await context.log.read(tally.last_seq, types=_TYPES):
        tally.note(event)
    failed, tally.just_failed = tally.just_failed, {}
    if not failed:
        return None
    worst = max(failed, key=tally.failures.__getitem__)
    times, result = tally.failures[worst], failed[worst]
    call = one_line(f"{result['name']} {result.get('summary', '')}", 120)
    if times >= _PAUSE_AT:
        return hooks.StepDecision(
            stop=f"The same call failed {times} times with nothing new in between: {call}. "
            "Tell the model what to do instead, or send any message to let it go on.",
            kind="repeats",
        )
    if times == _NOTE_AT:
        return hooks.StepDecision(
            note=f"This exact call has now failed {times} times: {call}. Repeating it will not help. Read the error, "
            f"then try another way or tell the user what is in the way. At {_PAUSE_AT} the turn is paused."
        )
    return None
