"""From a JSON plan, which is a fixed graph of tasks, to a script."""

import graphlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from mendcode.features.script_workflows.shapes import (
    AgentCall,
    AskCall,
    CheckCall,
    MergeCall,
    Shape,
    Short,
    checked,
)
from mendcode.system.errors import UsageError, suggestion

_MAX_TASKS = 1000
# The key that gives a task its kind, the call that it becomes, and what that key is called there.
_KINDS: dict[str, tuple[type[Shape], str]] = {
    "agent": (AgentCall, "prompt"),
    "check": (CheckCall, "command"),
    "ask": (AskCall, "text"),
    "merge": (MergeCall, "worktrees"),
}


class _Common(Shape):
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w./ -]{0,99}$")]
    needs: list[str] = Field([])
    phase: Short | None = None
    optional: bool = False
    stop_on: list[str] = Field([], alias="stopOn")


class Plan(NamedTuple):
    body: str
    agents: dict[str, AgentCall]  # by task
    arguments: list[str]  # that its texts use


def translated(tasks: Any) -> Plan:
    if not (isinstance(tasks, list) and 0 < len(tasks) <= _MAX_TASKS and all(isinstance(t, dict) for t in tasks)):
        raise UsageError(f"A plan needs `tasks`, a list of 1 to {_MAX_TASKS:,} objects.")
    by_id, agents = dict[str, Any](), dict[str, AgentCall]()
    for number, task in enumerate(tasks, 1):
        common, call = _parts(task, number)
        if common.id in by_id:
            raise UsageError(f"Two tasks have the id {common.id}.")
        by_id[common.id] = task | {"needs": common.needs}
        agents |= {common.id: call} if isinstance(call, AgentCall) else {}
    texts = " ".join(task.get("agent", task.get("ask", "")) for task in tasks)
    if named := [each for each in re.findall(r"\{\{([^{}]{1,100})\}\}", texts) if each in by_id]:
        raise UsageError(
            f"{{{{{named[0]}}}}} would not be filled in. A task gets the results that it `needs` by itself."
        )
    ordered = json.dumps([by_id[name] for name in _in_order(by_id)])
    runner = Path(__file__).with_name("plan.js").read_text()
    return Plan(f"const tasks = {ordered};\n{runner}", agents, re.findall(r"\{\{args\.(\w+)\}\}", texts, re.ASCII))


def _parts(task: Mapping[str, Any], number: int) -> tuple[_Common, Shape]:
    shared = {"id", "needs", "phase", "optional", "stopOn"}
    common = checked(_Common, {key: task[key] for key in shared & task.keys()}, f"Task {number}")
    if len(kinds := [*_KINDS.keys() & task.keys()]) != 1:
        raise UsageError(f"The task {common.id} needs exactly one of: {', '.join(_KINDS)}.")
    (shape, main), given = _KINDS[kinds[0]], task[kinds[0]]
    rest = {key: value for key, value in task.items() if key not in (*shared, *kinds)}
    call = checked(shape, rest | {main: None if given is True else given}, f"The task {common.id}")
    options = call.options if isinstance(call, AskCall) else []
    if stray := [each for each in common.stop_on if each not in options]:
        raise UsageError(f"The task {common.id} has {stray[0]!r} in `stopOn`, but not among an `ask`'s `options`.")
    return common, call


def _in_order(tasks: Mapping[str, Any]) -> list[str]:
    for name, task in tasks.items():
        if unknown := [each for each in task["needs"] if each not in tasks]:
            advice = suggestion(unknown[0], [*tasks])
            raise UsageError(f"The task {name} needs {unknown[0][:100]!r}, and no task has that id.{advice}")
    try:
        return [*graphlib.TopologicalSorter({name: task["needs"] for name, task in tasks.items()}).static_order()]
    except graphlib.CycleError as error:
        raise UsageError(f"These tasks wait for one another: {' → '.join(error.args[1])}.") from None
