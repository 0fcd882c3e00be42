"""A workflow as it is written: a script or a plan, with its header. Everything here blocks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.features.script_workflows import plans, syntax
from mendcode.features.script_workflows.contract import UNITS
from mendcode.features.script_workflows.shapes import AgentOptions, Choices, Meta, checked, field_names
from mendcode.system import budgets
from mendcode.system.config_file import parse_config
from mendcode.system.errors import UsageError, UserError, explain, suggestion
from mendcode.system.files import read_limited
from mendcode.system.scripts.host import MAX_SOURCE_BYTES, ScriptError
from mendcode.system.text import byte_size, one_line

PLAN_SUFFIXES = (".json", ".jsonc")


class Definition(NamedTuple):
    text: str
    file: str  # empty for a script that a model gave
    meta: Meta
    body: str  # what the host runs
    agents: Sequence[tuple[str, Choices]]  # those whose model shows without running, and where each is
    uses_agents: bool

    @property
    def name(self) -> str:
        return one_line(self.meta.name or Path(self.file).stem or "workflow", 60)

    def where(self, line: int) -> str:
        """A plan's lines are those of the script that runs it, which tell its author nothing."""
        return _where(self.file, 0 if _is_plan(self.file) else line)

    def arguments(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if (declared := self.meta.args) is None:
            return dict(given)
        if unknown := [name for name in given if name not in declared]:
            advice = suggestion(unknown[0], [*declared]) or f" It has: {', '.join(declared) or 'none'}."
            raise UsageError(f"{self.name} has no argument {unknown[0][:60]!r}.{advice}")
        for name, argument in declared.items():
            if name not in given and "default" not in argument.model_fields_set:
                purpose = f" ({one_line(argument.description, 200)})" * bool(argument.description)
                raise UsageError(f"{self.name} needs the argument {name}{purpose}. Give it as {name}=VALUE.")
        return {name: given.get(name, argument.default) for name, argument in declared.items()}


def text_of(path: Path) -> str:
    try:
        return read_limited(path, MAX_SOURCE_BYTES).decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise UserError(f"The workflow cannot be read. {explain(error)}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}:{line}: the file is not UTF-8. Save it as UTF-8.") from None


def parsed(text: str, file: str) -> Definition:
    if len(text.encode()) > MAX_SOURCE_BYTES:
        raise UserError(f"A workflow may have {byte_size(MAX_SOURCE_BYTES)} at most.")
    if file.lower().endswith(".ts"):
        raise UserError("A workflow is JavaScript, not TypeScript. Take the types out, and save it as .js.")
    if not text.strip():
        raise UserError(f"{_where(file, 0)} is empty.")
    try:
        return _plan(text, file) if _is_plan(file) else _script(text, file)
    except ScriptError as error:
        raise UserError(f"{_where(file, error.line)}: {error.reason}") from None


def _script(text: str, file: str) -> Definition:
    reading, agents = syntax.read(text), list[tuple[str, Choices]]()
    line = reading.meta_line
    try:
        meta = _meta(reading.meta)
        for line, options in reading.agents:
            # What is computed is left out, unless it is the option's name that is wrong.
            names = field_names(AgentOptions)
            known = {key: value for key, value in options.items() if value is not syntax.COMPUTED or key not in names}
            site = checked(AgentOptions, known, "agent()")
            if syntax.COMPUTED not in (options.get("engine"), options.get("model")):
                agents.append((_where(file, line), site))
    except UsageError as error:
        raise ScriptError(str(error), line) from None
    return Definition(text, file, meta, reading.body, agents, reading.uses_agents)


def _plan(text: str, file: str) -> Definition:
    header = parse_config(text, Path(file))
    try:
        plan = plans.translated(header.pop("tasks", None))
        header["args"] = (
            {**dict.fromkeys(plan.arguments, ""), **args} if isinstance(args := header.get("args", {}), dict) else args
        )
        meta = _meta(header, "The plan")
    except UsageError as error:
        raise ScriptError(str(error)) from None
    agents = [(f"{_where(file, 0)}, task {name}", call) for name, call in plan.agents.items()]
    return Definition(text, file, meta, plan.body, agents, bool(agents))


def _meta(given: Any, subject: str = "`meta`") -> Meta:
    if isinstance(given, dict) and isinstance(args := given.get("args"), dict):
        given = given | {"args": {k: {"description": v} if isinstance(v, str) else v for k, v in args.items()}}
    if isinstance(given, dict) and isinstance(budget := given.get("budget"), dict):
        written = {unit: each for unit, each in budget.items() if isinstance(each, str) and unit in UNITS}
        given = given | {"budget": budget | {unit: budgets.amount_of(unit, each)[0] for unit, each in written.items()}}
    if isinstance(given, dict) and isinstance(phases := given.get("phases"), list):
        given = given | {"phases": [each.get("title", each) if isinstance(each, dict) else each for each in phases]}
    return checked(Meta, given, subject)


def _is_plan(file: str) -> bool:
    return file.lower().endswith(PLAN_SUFFIXES)


def _where(file: str, line: int) -> str:
    return (Path(file).name or "The script") + f", line {line}" * bool(line)
