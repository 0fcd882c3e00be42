"""Holding a script's result to its completion contract."""

import json
from typing import Any

from mendcode.features.script_workflows import calls, checks, merges, models
from mendcode.features.script_workflows.bench import Bench, HeldError
from mendcode.features.script_workflows.definition import Definition
from mendcode.features.script_workflows.journal import INTEGRATION, Entry
from mendcode.features.script_workflows.shapes import Contract
from mendcode.features.verification.contract import Verdict
from mendcode.system.text import clip, one_line

ASKER = "contract"
_REPORT_BYTES = 32 << 10


async def judge(bench: Bench, definition: Definition, contract: Contract) -> Verdict:
    """A rejection sends the work to an agent while the contract has repairs left. Raises `HeldError` if undecided."""
    journal = bench.journal
    objective = definition.meta.description or definition.name
    objective += f"\nIts arguments: {clip(json.dumps(args), 4000)}" if (args := bench.run.args) else ""
    while True:
        repairs = [each for each in journal.calls.values() if not each.is_scripts]
        if repairs and not repairs[-1].result:
            await _repair(bench, repairs[-1], objective)
        verdict = await _verdict(bench, contract, objective)
        is_sent_back = verdict["outcome"] == "rejected" and len(repairs) < contract.repairs and not journal.is_judged
        journal.add("judged", verdict=verdict, isFinal=verdict["outcome"] != "undecided" and not is_sent_back)
        if verdict["outcome"] == "undecided":
            raise HeldError(bench.meter.shortage("tokens", "usd") or verdict["summary"])
        if not is_sent_back:
            return verdict
        number = len(repairs) + 1
        journal.note_made([Entry(f"repair-{number}", "agent", f"Repair {number}", bench.run.state["phase"], -1)])
        bench.run.remark(f"Sent back for repair {number} of {contract.repairs}. {verdict['summary']}")


async def _verdict(bench: Bench, contract: Contract, objective: str) -> Verdict:
    """On the integration branch while that has work which the checkout lacks."""
    work = await merges.unapplied(bench.context(), bench.run)
    directory = bench.workplaces.directory(bench.context(), work)
    for command in contract.checks:
        if not await checks.is_approved(bench, ASKER, command, work):
            raise HeldError(f"The contract cannot be judged without its check: {one_line(command, 100)}")
    if reason := bench.meter.shortage("tokens", "usd"):
        raise HeldError(reason)
    result = bench.journal.value_returned()
    report = clip(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False), _REPORT_BYTES)
    claim: dict[str, Any] = {
        "objective": objective,
        "report": report,
        "checks": contract.checks,
        "criteria": contract.criteria,
        "owner": bench.run.id,
    }
    file = bench.run.state["file"]
    if contract.chosen() and models.may_choose(bench.context(), file):  # else the `verifier` role decides
        claim["options"] = models.resolved(bench.context(), file, bench.run.state["choices"], contract.chosen())
    elif not bench.context().workspace.settings["modelRoles"].get("verifier"):
        claim["options"] = bench.run.state["choices"]
    async with checks.leaving_no_trace(bench, ASKER, INTEGRATION, work):
        try:
            verdict: Verdict = await bench.context().call(
                "verification.run", **claim, directory=str(directory), allowance=bench.meter.left("tokens", "usd")
            )
        finally:
            bench.meter.read_auditors()
    return verdict


async def _repair(bench: Bench, entry: Entry, objective: str) -> None:
    feedback = bench.journal.verdict["feedback"] if bench.journal.verdict else ""
    prompt = f"A workflow had this objective: {objective}\n\nIts work was not accepted. Put it right.\n\n{feedback}"
    is_apart = (
        entry.facts["worktree"] if "session" in entry.facts else await merges.unapplied(bench.context(), bench.run)
    )
    where = {"worktree": INTEGRATION} if is_apart else {}
    await calls.perform(bench, entry, {"prompt": prompt, "write": True, **where})
    del bench.states[entry.key]
