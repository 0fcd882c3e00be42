"""`check`: a command on the host, under the same permission check as the agent's own."""

import contextlib
import hashlib
import shlex
from collections.abc import AsyncIterator

import anyio

from mendcode.features.script_workflows.bench import Bench, CallError, Done
from mendcode.features.script_workflows.contract import Question
from mendcode.features.script_workflows.desk import ALL
from mendcode.features.script_workflows.journal import ANY_COMMAND, Entry
from mendcode.features.script_workflows.shapes import CheckCall
from mendcode.features.verification.contract import Checked, Permission
from mendcode.system import side_work
from mendcode.system.side_work import SideWork
from mendcode.system.text import clip, exact

_YES, _NO = "yes", "no"


async def run(bench: Bench, entry: Entry, call: CheckCall) -> Done:
    command = call.command if isinstance(call.command, str) else shlex.join(call.command)
    work = await bench.existing_worktree(call.worktree) if call.worktree else None
    directory = bench.workplaces.directory(bench.context(), work)
    if await is_approved(bench, entry.key, command, work):
        async with leaving_no_trace(bench, entry.key, call.worktree or "", work), bench.checks_room:
            bench.begin(entry, worktree=call.worktree or "")
            limit = {"seconds": call.seconds} if call.seconds else {}
            checked: Checked = await bench.context().call(
                "verification.check", command=command, directory=str(directory), **limit
            )
    else:
        checked = Checked(
            command=command, ok=False, state="refused", exitCode=None, output="You declined it.", seconds=0
        )
    verdicts = {"failed": f"exit code {checked['exitCode']}", "timedOut": "timed out"}
    outcome = f"{verdicts.get(checked['state'], checked['state'])}\n{checked['output']}".strip()
    if checked["state"] == "refused":
        bench.run.remark(f"The check “{entry.label}” did not run. {checked['output']}")
    if call.required and not checked["ok"]:
        raise CallError(f"The check “{entry.label}” did not pass: {clip(outcome, 1500)}")
    return Done(checked, outcome, checked["ok"])


async def is_approved(bench: Bench, asker: str, command: str, work: SideWork | None) -> bool:
    """False only if the user declines. What the rules deny is refused by whoever runs it."""
    if ANY_COMMAND in (answers := bench.journal.answers):
        return True
    asked = {"command": command, "directory": str(bench.workplaces.directory(bench.context(), work))}
    permission: Permission = await bench.context().call("verification.permission", **asked)
    if permission["verdict"] != "ask" or ANY_COMMAND in answers:
        return True
    where = " in a worktree" * bool(work)
    # Long enough that a script cannot hold two commands of one name.
    name = f"command:{hashlib.sha256(repr((command, where)).encode()).hexdigest()[:32]}"
    text = f"Run this command{where}? It needs approval, because {permission['reason']}."
    question = Question(id=name, kind="command", text=text, detail=exact(command), options=[_YES, ALL, _NO])
    if (answer := await bench.desk.ask(asker, question)) == _NO and name in answers:
        bench.journal.add("answered", question=name, text=None)  # so that it is asked again
    return answer != _NO


@contextlib.asynccontextmanager
async def leaving_no_trace(bench: Bench, key: str, name: str, work: SideWork | None) -> AsyncIterator[None]:
    """What commands write in a worktree would otherwise be merged as an agent's work."""
    if not work:
        yield
        return
    async with bench.turn_in(name, key):
        with anyio.CancelScope(shield=True):
            await side_work.unlock(context := bench.context(), work)
            commit = await side_work.commit(context, work, "What was uncommitted before a check")
            bench.journal.add("resets", resets={name: commit})  # now, in case the daemon is killed
        try:
            yield
        finally:
            await bench.workplaces.reset(context, name)
