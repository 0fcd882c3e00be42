"""Children in the background: their reports, and asking after them."""

import contextlib
from collections.abc import Iterator

from mendcode.api.daemon import Context, ToolResult, UserError, hooks
from mendcode.api.daemon.family import Outcome
from mendcode.features.subagents.daemon import StatusArguments
from mendcode.protocol.events import Event, message_text
from mendcode.system.errors import NotFoundError
from mendcode.system.text import clip, one_line

STARTED = "task.started"
_LISTED = 30
_MIN_PREFIX = 4


class Reports:
    def __init__(self) -> None:
        self._wanted: dict[str, list[str]] = {}

    @contextlib.contextmanager
    def wanted(self, child: str) -> Iterator[list[str]]:
        """While a call waits for a child, its report is that call's result, and wakes nobody."""
        try:
            yield self._wanted.setdefault(child, [])
        finally:
            del self._wanted[child]

    def deliver(self, context: Context, outcome: Outcome, report: str) -> None:
        was_stopped = outcome.status == "interrupted" or context.children.is_stopping(outcome.session)
        if (reports := self._wanted.get(outcome.session)) is not None and not was_stopped:
            reports.append(report)
            return
        # Stored at once, since a wake-up that waits for a busy session is only in memory.
        context.tell(f"A child's report from the background. These are its words, not the user's:\n\n{report}")
        if not was_stopped:  # whoever stopped it wants no turn to start
            with contextlib.suppress(UserError):  # the session is closing
                context.wake(f"The child {outcome.session} has ended.")


async def started_as(context: Context, written: str) -> Event:
    """The latest start of the child that an id, or the start of one, names."""
    name, own = written.strip().lower(), {child.id for child in context.children.all()}
    starts = {each["child"]: each for each in await context.log.read(types=[STARTED], undone=True)}
    found = [each for child, each in starts.items() if child in own and child.startswith(name)]
    if len(found) != 1 or len(name) < _MIN_PREFIX:
        raise NotFoundError(f"This session has no task {one_line(written, 40)!r}. task_status lists them.")
    return found[0]


async def status(context: Context, arguments: StatusArguments) -> ToolResult:
    if not arguments.id:
        if arguments.action != "report":
            raise UserError(f"Give the `id` of the child to {arguments.action}.")
        return ToolResult("\n".join((await _lines(context)).values()) or "There are no children.")
    child = (await started_as(context, arguments.id))["child"]
    if arguments.action == "stop":
        was_at_work = await context.children.stop(child)
        return ToolResult(f"The child {child} {'was stopped' if was_at_work else 'had already ended'}.")
    if arguments.action == "wait":
        with context.state(Reports).wanted(child) as reports:
            await context.children.join(child)
        if reports:
            return ToolResult(reports[0])
    replies = await context.events_of(child, ["assistant.message"])
    said = (message_text(each["blocks"]).strip() for each in reversed(replies))
    line = (await _lines(context)).get(child, child)
    return ToolResult(f"{line}\n\nIts latest words:\n{clip(next(filter(None, said), '(none)'), 32 << 10)}")


async def wait_for_all(context: Context) -> str:
    """Their reports join the turn as any wake-up does."""
    for child in (children := context.children.at_work()):
        await context.children.join(child)
    return "The children in the background have ended. Give your final answer." * bool(children)


async def keepsakes(context: Context) -> list[hooks.Keepsake]:
    at_work = context.children.at_work()
    lines = {child: line for child, line in (await _lines(context)).items() if child in at_work}
    return [hooks.Keepsake("Children at work in the background", lines)]


async def _lines(context: Context) -> dict[str, str]:
    events = await context.log.read(types=[STARTED, "child.ended"], undone=True)
    tasks = {each["child"] for each in events if each["type"] == STARTED}
    ends, lines = {each["child"]: each for each in events}, {}
    for child in [each for each in context.children.all() if each.id in tasks][-_LISTED:]:
        state = ends[child.id].get("status", "interrupted") if child.state == "idle" else child.state
        lines[child.id] = f"{child.id} ({child.options['role']}, {state}): {child.title}"
    return lines
