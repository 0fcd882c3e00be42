"""Which calls ask the user, and which are refused. A session must not get done through another what it may not do."""

from mendcode.api.daemon import Context, UserError
from mendcode.api.daemon.hooks import ToolDecision
from mendcode.api.daemon.place import SessionFacts
from mendcode.features.threads import ledger
from mendcode.features.threads.actions import check_arguments
from mendcode.features.threads.daemon import ThreadArguments
from mendcode.features.threads.wording import named


async def decide(context: Context, given: ThreadArguments) -> ToolDecision | None:
    try:
        check_arguments(given)
        thread = context.others.find(given.thread) if given.thread else None
    except UserError:
        return None  # the tool meets the same error and reports it, so nobody is asked in vain
    if given.action in ("read", "search"):
        return await _reading(context, thread)
    if not thread or await ledger.earlier_attempt(context, given.clientRequestId):  # a repeat does nothing
        return None
    if given.action == "message":
        return _messaging(context, thread)
    return _stopping(context, thread) if given.action == "interrupt" and not given.message else None


async def _reading(context: Context, thread: SessionFacts | None) -> ToolDecision | None:
    if not thread:
        return ToolDecision("ask", "it shows the model parts of this project's other sessions")
    reason = f"it shows the model the conversation of {named(thread)}"
    if not await ledger.is_mentioned(context, thread.id):
        return ToolDecision("ask", f"{reason}, which no @thread:{thread.id} in a prompt has allowed")
    if (await ledger.chain(context)).hops:  # the answer would go to a session that was granted nothing
        return ToolDecision("ask", f"{reason}, in work that another thread asked for")
    return None


def _messaging(context: Context, thread: SessionFacts) -> ToolDecision | None:
    with context.others.reach(thread.id) as other:
        ours, theirs = context.workspace, other.current().workspace
    if lacking := set(ours.settings["permissions"]["deny"]) - set(theirs.settings["permissions"]["deny"]):
        return ToolDecision("deny", f"the deny rule {min(lacking)} holds here, but not in {named(thread)}")
    if theirs.project != ours.project:
        return ToolDecision("ask", f"{named(thread)} works in another checkout, {theirs.project}")
    return None


def _stopping(context: Context, thread: SessionFacts) -> ToolDecision:
    if context.workspace.settings["permissionMode"] == "plan" or context.workspace.bounds.is_read_only:
        return ToolDecision("deny", "plan mode and read-only turns stop no work but that of their own messages")
    return ToolDecision("ask", f"it stops the running turn of {named(thread)}")
