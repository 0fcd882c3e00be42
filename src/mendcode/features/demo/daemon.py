"""The scripted model. Each step needs the real result of the one before, so it cannot claim what did not happen."""

import re
import shlex
import sys
from typing import Any, NamedTuple

import anyio

from mendcode.api.daemon import Context, Registry, UserError
from mendcode.api.daemon.models import ModelRequest, OnDelta, Reply, ResultsMessage
from mendcode.features.demo.contract import FOLDER_PREFIX
from mendcode.protocol.events import Block
from mendcode.system.paths import find_program

_SECONDS_A_WORD = 0.015
_BUG = "    return [share] * people\n"
_FIX = "    return [share + (person < cents % people) for person in range(people)]\n"


class _Step(NamedTuple):
    needs: str  # in the previous step's results
    says: str
    calls: list[tuple[str, dict[str, Any]]]


def register(registry: Registry) -> None:
    registry.provider("demo", _reply)


def _script(python: str) -> list[_Step]:
    tests = ("shell", {"command": f"{python} -B -m unittest"})
    return [
        _Step("", "(Scripted demo model.) First, the tests.", [tests]),
        _Step(
            "FAILED",
            "One fails. I'll read it and the code.",
            [("read", {"path": n}) for n in ("test_bill.py", "bill.py")],
        ),
        _Step(
            _BUG.strip(),
            "`split` rounds every share down, so the odd cents vanish. I'll hand them out.",
            [("edit", {"path": "bill.py", "old_string": _BUG, "new_string": _FIX})],
        ),
        _Step("Changed bill.py", "Now the tests again.", [tests]),
        _Step(
            "\nOK",
            "Fixed bill.py:7: the first people now pay the leftover cents. All 3 tests pass.",
            [],
        ),
    ]


async def _reply(context: Context, request: ModelRequest, on_delta: OnDelta) -> Reply:
    workspace = context.workspace
    results = [message.results for message in request.messages if isinstance(message, ResultsMessage)]
    is_finished = len(results) > 0 and not isinstance(request.messages[-1], ResultsMessage)
    if not workspace.directory.name.startswith(FOLDER_PREFIX) or is_finished:
        raise UserError("The demo model only plays its script, in `mendcode demo`. Pass --model to use a real one.")
    step = _script("python3" if find_program("python3", workspace.environment) else shlex.quote(sys.executable))[
        len(results)
    ]
    if results and step.needs not in (got := "\n".join(result.text for result in results[-1])):
        raise UserError(f"The demo's script did not expect this result, and stops:\n{got[:1000]}")
    for word in re.findall(r"\S+\s*", step.says):
        on_delta("text", word)
        await anyio.sleep(_SECONDS_A_WORD)
    blocks: list[Block] = [{"type": "text", "text": step.says}]
    for index, (name, arguments) in enumerate(step.calls):
        blocks.append({"type": "call", "id": f"demo{len(results):03}{index:02}", "name": name, "arguments": arguments})
    return Reply(blocks, "end", {})
