"""The `workflow_script` tool. The user is asked before every start, in every permission mode."""

import json
import re
from typing import TYPE_CHECKING, Any

from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Effects, Question, Tool, ToolResult, UserError
from mendcode.system import budgets
from mendcode.system.text import exact, one_line

if TYPE_CHECKING:
    from mendcode.features.script_workflows.starting import Ready

_START, _NO = "Start it", "No"
_DESCRIPTION = """Start a workflow: a JavaScript program that runs many agents, in the background. \
For large jobs that the user wants split up; use `task` for one or two agents. The user is shown the script and \
asked first. You are told the result when it ends, so do not poll.
Top-level await and return work. There are no imports, files or network, only these globals:
export const meta = {name, description, phases: [..], budget: {agents, tokens, usd, minutes}, \
contract: {checks: [commands], criteria: [..]}}  // optional, and only literals
await agent(prompt, {label, schema, write, worktree: name, model, effort})  // its text, or data that fits the JSON \
Schema. It starts with no context, and is read-only unless it has write or a worktree
await parallel([() => agent(..), ..])  // results in order
await pipeline(items, (value, item) => .., ..)  // each item goes through the stages by itself
await check(command, {worktree})  // {ok, exitCode, output}
await merge(worktreeNames, {apply})  // {ok, conflicts, applied}, into the worktree "integration"; apply asks the user
await ask(question, {options}); await memo(name, fn); await sleep(ms); phase(name); log(text); args"""


class WorkflowArguments(Arguments):
    script: str | None = Field(None, description="The program")
    file: str | None = Field(None, description="Instead: a .js or .json workflow's path, or a saved one's name")
    args: dict[str, Any] = Field({}, description="For the script's `args`")


def _effects(context: Context, arguments: WorkflowArguments) -> Effects:
    is_path = arguments.file and (path := context.workspace.resolve(arguments.file)).is_file()
    return Effects(reads=(path,) if is_path else ())


async def _run(context: Context, arguments: WorkflowArguments) -> ToolResult:
    from mendcode.features.script_workflows import starting

    if (arguments.script is None) == (arguments.file is None):
        raise UserError("Give either `script` or `file`.")
    if context.headless:
        raise UserError(
            "Not started: a workflow always needs the user's approval, and nobody can give it in this headless run. "
            "Save the script, and tell the user to start it with `mendcode workflow run FILE`."
        )
    found = await (
        starting.from_file(context, arguments.file) if arguments.file else starting.from_text(arguments.script or "")
    )
    ready = await starting.prepare(context, found, arguments.args, {})
    answer = await context.ask(Question(f"Start the workflow {found.name}?", (_START, _NO), _shown(context, ready)))
    if answer != _START:
        raise UserError("Not started: the user declined." + f" They said: {answer}" * (answer not in (None, _NO)))
    started = starting.start(context, ready, "agent")
    return ToolResult(f"Started, as {started.id}. You will be told when it ends.", details={"run": started.id})


def _shown(context: Context, ready: "Ready") -> str:
    """Markdown in which nothing of the model's is outside a code block."""
    limits = ", ".join(budgets.described(unit, limit, None) for unit, limit in ready.budget.items())
    text = exact(ready.definition.text.strip())
    text += f"\n\n// args: {exact(json.dumps(ready.args, ensure_ascii=False))}" * bool(ready.args)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    mode = context.workspace.settings["permissionMode"]
    terms = f"This workflow would run in the background, and pause at {limits}."
    return f"{terms} Its agents and checks run in {mode} mode.\n\n{fence}js\n{text}\n{fence}"


def _summary(arguments: WorkflowArguments) -> str:
    named = re.search(r"""\bname:\s*["'`]([^"'`\n]{1,60})""", arguments.script or "")
    return one_line(arguments.file or (named[1] if named else "a script"), 100)


WORKFLOW_SCRIPT = Tool("workflow_script", _DESCRIPTION, WorkflowArguments, _run, _summary, _effects)
