"""The scripted model. Each step needs the real result of the one before, so it cannot claim what did not happen."""

import re
import shlex
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import anyio

from mendcode.api.daemon import Context, Registry, UserError
from mendcode.api.daemon.models import (
    AssistantMessage,
    CallResult,
    Message,
    ModelRequest,
    OnDelta,
    Reply,
    ResultsMessage,
    UserMessage,
)
from mendcode.features.demo.contract import FOLDER_PREFIX
from mendcode.protocol.events import Block
from mendcode.system.paths import find_program

_SECONDS_A_WORD = 0.045
_HEADLESS_SECONDS_A_WORD = 0.005
_BUG = "    return [share] * people\n"
_FIX = "    return [share + (person < cents % people) for person in range(people)]\n"
_REFUSED = "Not run: "
_SUMMARY = f"""\
## Fixed: no cent is lost

- **Cause:** `split` rounded every share down, so 1000 cents among 3 people came to 999.
- **Change:** in `bill.py:7`, the first people now pay the leftover cents.

```python
{_FIX.strip()}
```

| Test | Before | After |
|---|---|---|
| `test_even_split` | passed | passed |
| `test_one_person` | passed | passed |
| `test_no_cent_is_lost` | **failed** | passed |

All 3 tests pass."""
_OVER = """\
I am a fixed script, so I cannot read your message, and the script is over. For real work:

- `/setup` connects a model, with a key or on a local server.
- `/help` shows what else there is to try."""

Call = tuple[str, dict[str, Any]]


class _Step(NamedTuple):
    says: str
    calls: list[Call]
    expects: tuple[str, ...]  # in the calls' results
    left_undone: str  # what is true when they are refused

    def is_done_by(self, results: Sequence[CallResult]) -> bool:
        return all(expected in _text(results) for expected in self.expects)


def register(registry: Registry) -> None:
    registry.provider("demo", _reply)


def _script(python: str) -> list[_Step]:
    tests = ("shell", {"command": f"{python} -B -m unittest"})
    return [
        _Step(
            "(Scripted demo model.) First, the tests.",
            [tests],
            ("FAIL: test_no_cent_is_lost", "Ran 3 tests", "FAILED (failures=1)"),
            "I have not run the tests or changed anything",
        ),
        _Step(
            "One fails. I'll read it and the code.",
            [("read", {"path": name}) for name in ("test_bill.py", "bill.py")],
            (_BUG.strip(),),
            "I have changed nothing",
        ),
        _Step(
            "`split` rounds every share down, so the odd cents vanish. I'll hand them out.",
            [("edit", {"path": "bill.py", "old_string": _BUG, "new_string": _FIX})],
            ("Changed bill.py",),
            "I have not changed `bill.py`",
        ),
        _Step("Now the tests again.", [tests], ("Ran 3 tests", "\nOK"), "my change to `bill.py` is not tested"),
    ]


def _text(results: Sequence[CallResult]) -> str:
    return "\n".join(result.text for result in results)


def _next_move(script: list[_Step], messages: Sequence[Message]) -> tuple[str, list[Call]]:
    """What to say and call. The place in the script is worked out afresh, so a refused step can be tried again."""
    done, missed = 0, None
    for message in messages:
        if isinstance(message, ResultsMessage) and done < len(script):
            done, missed = (done + 1, None) if script[done].is_done_by(message.results) else (done, message.results)
    replies = [message for message in messages if isinstance(message, AssistantMessage)]
    is_mid_turn = bool(replies) and any(block["type"] == "call" for block in replies[-1].blocks)
    if done == len(script):
        has_summed_up = any(block.get("text") == _SUMMARY for reply in replies for block in reply.blocks)
        return _OVER if has_summed_up else _SUMMARY, []
    step = script[done]
    if is_mid_turn and missed:
        if not any(result.text.startswith(_REFUSED) for result in missed):
            raise UserError(f"The demo's script did not expect this result, and stops:\n{_text(missed)[:1000]}")
        return f"That was not allowed, so {step.left_undone}. Send any message and I will try that step again.", []
    last = messages[-1]
    was_spoken_to = bool(replies) and isinstance(last, UserMessage) and not last.text.endswith("</note>")
    return (
        "I am a fixed script and cannot read your message, so I'll carry on.\n\n" * was_spoken_to + step.says,
        step.calls,
    )


async def _reply(context: Context, request: ModelRequest, on_delta: OnDelta) -> Reply:
    workspace = context.workspace
    if not workspace.directory.name.startswith(FOLDER_PREFIX):
        how = "Pass --model" if context.headless else "Type /setup or /model"
        raise UserError(f"The demo model only plays its script, on its sample project. {how} to use a real one.")
    python = "python3" if find_program("python3", workspace.environment) else shlex.quote(sys.executable)
    says, calls = _next_move(_script(python), request.messages)
    for word in re.findall(r"\S+\s*", says):
        on_delta("text", word)
        await anyio.sleep(_HEADLESS_SECONDS_A_WORD if context.headless else _SECONDS_A_WORD)
    blocks: list[Block] = [{"type": "text", "text": says}]
    for index, (name, arguments) in enumerate(calls):
        call = f"demo{len(request.messages):04}{index}"
        blocks.append({"type": "call", "id": call, "name": name, "arguments": arguments})
    return Reply(blocks, "end", {})
