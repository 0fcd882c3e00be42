"""`merge`: worktrees' branches go to the integration branch, and from there to the checkout only if the user agrees."""

from typing import Any

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.features.script_workflows import applying, merging
from mendcode.features.script_workflows.bench import Bench, Done
from mendcode.features.script_workflows.contract import Preview, Question
from mendcode.features.script_workflows.journal import INTEGRATION, Entry
from mendcode.features.script_workflows.run import Run
from mendcode.features.script_workflows.shapes import MergeCall
from mendcode.system import side_work
from mendcode.system.side_work import SideWork
from mendcode.system.text import counted

_APPLY, _LEAVE = "apply", "leave"
_FILES_SHOWN = 200


async def run(bench: Bench, entry: Entry, call: MergeCall) -> Done:
    if "merged" not in entry.facts:
        bench.begin(entry, merged=await _combine(bench, entry, call))
    result: dict[str, Any] = entry.facts["merged"]
    said = [f"Merged {counted(len(result['merged']), 'worktree')} into {result['branch']}."]
    said += [f"{each['worktree']} conflicts in {', '.join(each['files'][:10])}." for each in result["conflicts"]]
    for line in said[1:]:
        bench.run.remark(f"Not merged: {line}")
    is_applied = False
    if call.apply and not result["conflicts"]:
        is_applied, why = await _apply_if_agreed(bench, entry)
        bench.run.remark(why)
        said.append(why)
    return Done(result | {"applied": is_applied}, "\n".join(said), not result["conflicts"])


async def _combine(bench: Bench, entry: Entry, call: MergeCall) -> dict[str, Any]:
    names = call.worktrees
    if names is None:  # in the script's order, whichever finished first
        agents = (each for each in bench.journal.calls.values() if each.kind == "agent" and each.result)
        names = [each.facts.get("worktree", "") for each in agents if each.result and each.result.is_ok]
    works = {name: await bench.existing_worktree(name) for name in names if name not in ("", INTEGRATION)}
    async with bench.turn_in(INTEGRATION, entry.key):
        into = await bench.workplaces.get(context := bench.context(), INTEGRATION)
        start = entry.facts.get("from") or await side_work.tip(context, into)
        bench.begin(entry, worktree=INTEGRATION, sources=[*works], **{"from": start})
        result = await merging.combine(context, into, works)
    return {"ok": not result["conflicts"], "branch": into.branch, "worktree": INTEGRATION, **result}


async def _apply_if_agreed(bench: Bench, entry: Entry) -> tuple[bool, str]:
    run = bench.run
    try:
        shown = await preview(bench.context(), run)
        files = [
            f"{each['path']}  +{each['added']} −{each['removed']}  {each['note']}".rstrip() for each in shown["files"]
        ]
        more = [f"and {counted(len(files) - _FILES_SHOWN, 'more file')}"] * (len(files) > _FILES_SHOWN)
        text = f"Apply the merged work to {shown['checkout']}, uncommitted? It changes {counted(len(files), 'file')}."
        detail = "\n".join([*files[:_FILES_SHOWN], *more, *shown["notes"]])
        name = f"{entry.key}:{shown['version'][:12]}"
        question = Question(id=name, kind="apply", text=text, detail=detail, options=[_APPLY, _LEAVE])
        if await bench.desk.ask(entry.key, question) != _APPLY:
            return False, f"The merged work was left on its branch. `mendcode workflow apply {run.id}` applies it."
        return True, await apply(bench.context(), run, shown["version"])
    except applying.AlreadyApplied as error:
        return True, str(error)
    except UserError as error:
        return False, f"The merged work was not applied. {error}"


def _integration(run: Run) -> SideWork:
    if not (work := run.journal.worktrees.get(INTEGRATION)):
        raise UserError("This run has merged nothing, so there is nothing to apply.")
    return work


async def preview(context: Context, run: Run) -> Preview:
    work, journal = _integration(run), run.journal
    if (tip := await side_work.tip(context, work)) == journal.applied:
        raise applying.AlreadyApplied("The workflow's work has been applied already.")
    try:
        return await applying.preview(context, work, journal.applied or work.base)
    except applying.AlreadyApplied:
        journal.add("applied", commit=tip)
        raise


async def apply(context: Context, run: Run, version: str) -> str:
    if context.workspace.settings["permissionMode"] == "plan":
        raise UserError("Plan mode changes no files. Leave it first.")
    with anyio.CancelScope(shield=True):
        work, shown = _integration(run), await preview(context, run)
        text = await applying.apply(context, work, run.journal.applied or work.base, version)
        run.journal.add("applied", commit=shown["commit"])
    if run.state["audience"] != "nobody":
        paths = ", ".join(each["path"] for each in shown["files"][:40])
        context.tell(f"The user applied a workflow's changes. Read these again before you rely on them: {paths}.")
    return text


async def unapplied(context: Context, run: Run) -> SideWork | None:
    """The integration worktree, if it has work that the checkout has not been given."""
    work = run.journal.worktrees.get(INTEGRATION)
    return work if work and await side_work.tip(context, work) != (run.journal.applied or work.base) else None
