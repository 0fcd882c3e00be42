"""One run: read, ask, propose, report."""

import time
from pathlib import PurePath
from typing import Any

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.features.dream import digests
from mendcode.features.dream.request import INSTRUCTIONS, MOST_PROPOSALS, Material, proposals_in
from mendcode.features.memory.contract import Outcome
from mendcode.system.text import counted

_SECONDS = 600
Report = dict[str, Any]


def model_of(context: Context) -> tuple[str, int | None]:
    """Its name and window. Raises `UserError` when it cannot be used."""
    facts = context.model.facts(context.workspace.settings["modelRoles"].get("dream"))
    return facts.name, facts.context_window


async def run(context: Context) -> None:
    report: Report = {"sessions": 0, "leftOut": 0, "proposals": [], "dropped": 0, "model": None, "tokens": 0}
    try:
        with anyio.fail_after(_SECONDS):
            await _propose(context, report)
    except UserError as error:
        leave_report(context, str(error), report)
    except TimeoutError:
        leave_report(context, f"{report['model']} gave no answer within ten minutes.", report)
    else:
        leave_report(context, None, report)


async def _propose(context: Context, report: Report) -> None:
    report["model"], window = model_of(context)
    cap, progress = context.workspace.settings["dreamTokens"], context.shelf("read", context.workspace.area)
    read: dict[str, int] = next((entry["value"] for entry in progress.list()), {})
    material = Material(min(cap, window or cap), (await context.call("memory.list"))["memories"])
    async for digest in digests.unread(context, read):
        listing = await context.call("memory.list", project=digest.project)
        report["sessions" if material.add(digest, listing["memories"]) else "leftOut"] += 1
    if not material.digests:
        if report["leftOut"]:
            raise UserError("No session fits into `dreamTokens`, or into the model's window. Raise the cap.")
        return
    answer = await context.complete(INSTRUCTIONS, material.text(), role="dream")
    report["tokens"] = answer.usage.get("inputTokens", 0) + answer.usage.get("outputTokens", 0)
    if (proposals := proposals_in(answer.text)) is None:
        raise UserError(f"{answer.model} did not answer with a list of proposals. Try another with /model roles dream.")
    for proposal in proposals:
        made = len(report["proposals"]) < MOST_PROPOSALS and await _filed(context, material.change(proposal))
        report["proposals"] += [made] if made else []
        report["dropped"] += not made
    recent = {each.id for each in context.sessions(time.time() - digests.RECENT_SECONDS)}
    read |= {digest.session: digest.last_seq for digest in material.digests}
    progress.add({session: seq for session, seq in read.items() if session in recent}, keep=1)


async def _filed(context: Context, change: dict[str, Any] | None) -> dict[str, Any] | None:
    if not change:
        return None
    try:
        outcome: Outcome = await context.call("memory.change", **change, source="dream", propose=True)
    except UserError:  # such as for a secret
        return None
    return {**outcome["memory"], "project": change.get("project")} if outcome["changed"] else None


def leave_report(context: Context, problem: str | None, report: Report | None = None) -> None:
    whole: Report = (report or {}) | {
        "at": int(time.time() * 1000),
        "problem": problem and context.secrets.mask(problem),
    }
    whole["text"] = f"Dream could not run. {whole['problem']}" if problem else _account(whole)
    context.shelf("reports", context.workspace.area).add(whole, keep=1)
    context.log.notify("warning" if problem else "info", whole["text"])


def _account(report: Report) -> str:
    if not report["sessions"]:
        return "Dream found nothing new to read in the last 14 days' sessions, and asked no model."
    proposals = report["proposals"]
    made = f"made {counted(len(proposals), 'proposal')}" if proposals else "proposed nothing"
    lines = [f"Dream read {counted(report['sessions'], 'session')} and {made}."]
    for each in proposals:
        where = f"project {PurePath(each['project']).name}" if each["project"] else "user"
        lines.append(f'  {each["action"].replace("save", "add")} · {where} · "{each["text"]}"')
    if report["dropped"]:
        lines.append(f"Dropped as malformed, known already, secret or too many: {report['dropped']}.")
    if report["leftOut"]:
        lines.append(f"The token cap left {counted(report['leftOut'], 'session')} for the next run.")
    lines += ["/memory accepts or rejects them; a project's wait in that project."] * bool(proposals)
    return "\n".join([*lines, f"{report['model']} · {report['tokens']:,} tokens"])
