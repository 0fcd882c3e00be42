"""Setting a run going: for the first time, again, or after a restart."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import anyio.to_thread

from mendcode.api.daemon import Context, UserError
from mendcode.features.script_workflows import definition, endings, library, models, run
from mendcode.features.script_workflows.contract import LIVE, UNITS
from mendcode.features.script_workflows.definition import Definition
from mendcode.features.script_workflows.journal import MAX_VALUE_BYTES
from mendcode.features.script_workflows.player import DivergedError, script_of
from mendcode.features.script_workflows.revising import revision
from mendcode.features.script_workflows.run import Run
from mendcode.features.script_workflows.runner import Runner
from mendcode.protocol.events import MODES
from mendcode.system import budgets
from mendcode.system.errors import UsageError
from mendcode.system.scripts.host import ScriptError, compiled
from mendcode.system.text import byte_size, scrub

_MAX_LIVE = 16  # in one session
_EDITED = "The file has been edited."
_USE_HIDDEN = 'Keep it with `mendcode env set NAME`, and write "$NAME" in a check.'


class Ready(NamedTuple):
    """All that can be checked has been, and nothing has run."""

    definition: Definition
    args: dict[str, Any]
    budget: dict[str, float]
    choices: dict[str, str]


async def from_file(context: Context, written: str) -> Definition:
    def read() -> Definition:
        path = library.find(written, context.workspace)
        return definition.parsed(library.text_of(path, context.workspace), str(path))

    return await anyio.to_thread.run_sync(read)


async def from_text(text: str, file: str = "") -> Definition:
    return await anyio.to_thread.run_sync(definition.parsed, scrub(text), file)


async def prepare(context: Context, found: Definition, given: Mapping[str, Any], limits: Mapping[str, str]) -> Ready:
    if any(context.workspace.bounds):
        raise UserError("This session is read-only or has only some tools, so it cannot start a workflow.")
    if sum(each["kind"] == "workflow" for each in context.work()) >= _MAX_LIVE:
        raise UserError(f"This session has {_MAX_LIVE} workflows going, which is the limit. Let one end first.")
    await _check_text(context, found)
    args = found.arguments(given)
    try:
        written = json.dumps(args, allow_nan=False, ensure_ascii=False)
    except ValueError:
        raise UsageError("The arguments hold a number that JSON does not have.") from None
    if len(written) > MAX_VALUE_BYTES:
        raise UsageError(f"The arguments are over {byte_size(MAX_VALUE_BYTES)}. Pass a file's path instead.")
    if context.mask.deep(args) != args:
        raise UsageError(f"An argument holds a secret, which the journal would keep. {_USE_HIDDEN}")
    own = found.meta.budget.model_dump(exclude_none=True) if found.meta.budget else {}
    budget = with_limits({"agents": context.workspace.settings["workflows"]["agents"], **own}, {}, limits)
    usual = models.usual(context, found)
    await models.require_known(context, found, usual)
    return Ready(found, args, budget, usual)


def with_limits(budget: budgets.Amounts, spent: budgets.Amounts, limits: Mapping[str, str]) -> dict[str, float]:
    if unknown := set(limits).difference(UNITS):
        raise UsageError(f"A workflow has no budget of {min(unknown)[:40]!r}. It has: {', '.join(UNITS)}.")
    return budgets.changed(budget, spent, limits)


def start(context: Context, ready: Ready, audience: str) -> Run:
    _require_open(context)
    found = ready.definition
    facts = {"file": found.file, "budget": ready.budget, "choices": ready.choices, "audience": audience, "mode": ""}
    started = run.create(context, found.text, ready.args, **facts, **_header(found))
    Runner(context, started, found)
    started.announce(context, f"The workflow {found.name} has started, as {started.id}. /workflows shows it.")
    return started


async def resume(context: Context, stopped: Run, script: str | None) -> str:
    """With the file as it is now. Returns a warning, if there is one."""
    if stopped.status == "cancelled":
        raise UserError("That run was cancelled, so it cannot go on. Start it again.")
    if stopped.runner or (stopped.status == "completed" and script != "edited"):
        return await _warning_of_edit(context, stopped) if not script and not stopped.runner else ""
    require_home(context, stopped)
    journal, found = stopped.journal, await _present(context, stopped, script)
    if (is_edited := found.text != journal.text) or journal.culprits:
        await _check_text(context, found)
        found.arguments({name: value for name, value in stopped.args.items() if name in (found.meta.args or {})})
        choices = models.usual(context, found) if is_edited else {}
        stored = await from_text(journal.text, found.file)
        dropped, origins, resets, divergence = await revision(context, stopped, stored, found)
        if is_edited and stopped.state["audience"] == "agent":  # the user has agreed to one text, not to a file
            divergence = divergence or "The file has been edited since you agreed to it."
        if divergence and script != "edited":
            raise DivergedError(
                f"{divergence} Nothing was changed. Resume with --edited to run it from there, keeping the results "
                "that do not depend on the change, or with --stored to finish the earlier text."
            )
        _require_open(context)
        is_new_choice = is_edited and (found.meta.chosen() != stored.meta.chosen() or not stopped.state["choices"])
        journal.add("script", text=found.text, dropped=dropped, origins=origins, resets=resets)
        stopped.save(**_header(found), **({"choices": choices} if is_new_choice else {}))
    _set_going(context, stopped, found)
    return f"{_EDITED} The new text runs." * (is_edited and not script)


async def verify(context: Context, ended: Run) -> None:
    if not ended.state["hasContract"]:
        raise UserError(
            "That workflow has no completion contract. Give its `meta` a `contract`, with `checks` to pass."
        )
    if ended.journal.returned is None or ended.status == "cancelled":
        raise UserError(f"That run is {ended.status}, and its script has not ended, so there is nothing to verify.")
    if not ended.runner:
        require_home(context, ended)
        _set_going(context, ended, await from_text(ended.journal.text, ended.state["file"]))


async def take_up(context: Context) -> None:
    """With the stored text, since nobody is there to say what an edit means."""
    for each in run.of_session(context):
        async with each.turn:
            if each.state["status"] in LIVE and not each.runner:
                try:
                    _require_mode(context, each)
                    found = await from_text(each.journal.text, each.state["file"])
                    if not context.is_closing:
                        Runner(context, each, found)
                except UserError as error:
                    each.save(status="paused", reason=str(error))
                    endings.tell(context, each)


def _set_going(context: Context, stopped: Run, found: Definition) -> None:
    _require_open(context)
    Runner(context, stopped, found)


def _require_open(context: Context) -> None:
    """After the last wait, since nothing would stop work that starts later."""
    if context.is_closing:
        raise UserError("The session has been deleted, or its daemon is stopping.")


def require_home(context: Context, stopped: Run) -> None:
    if not (home := Path(stopped.state["directory"])).is_relative_to(context.workspace.project):
        raise UserError(f"That run belongs in {home}, and its session has moved. Move it back with /cd first.")


def _require_mode(context: Context, each: Run) -> None:
    """Its agents would otherwise be refused what they were allowed, and finish all the same."""
    if MODES.index(context.workspace.settings["permissionMode"]) < MODES.index(mode := each.state["mode"]):
        raise UserError(
            f"It ran in {mode} mode, which does not outlast a restart. Resume it in the mode that you want."
        )


async def _present(context: Context, stopped: Run, script: str | None) -> Definition:
    text, file = stopped.journal.text, stopped.state["file"]
    if file and script != "stored" and Path(file).is_file():
        text = await anyio.to_thread.run_sync(library.text_of, Path(file), context.workspace)
    return await from_text(text, file)


async def _warning_of_edit(context: Context, completed: Run) -> str:
    with contextlib.suppress(UserError):
        if (found := await _present(context, completed, None)).text != completed.journal.text:
            stored = await from_text(completed.journal.text, found.file)
            divergence = (await revision(context, completed, stored, found)).divergence or _EDITED
            return f"{divergence} This is the result of the earlier text. --edited runs the new one."
    return ""


async def _check_text(context: Context, found: Definition) -> None:
    if context.mask(found.text) != found.text:
        line = next((at for at, each in enumerate(found.text.split("\n"), 1) if context.mask(each) != each), 0)
        raise UserError(f"{found.where(line)}: it holds a secret, which the journal would keep. {_USE_HIDDEN}")
    try:
        async with compiled(context, script_of(context, found)):
            pass
    except ScriptError as error:
        raise UserError(f"{found.where(error.line)}: {error.reason}") from None


def _header(found: Definition) -> dict[str, Any]:
    meta = found.meta
    return {
        "name": found.name,
        "description": meta.description,
        "phases": meta.phases,
        "hasContract": bool(meta.contract),
    }
