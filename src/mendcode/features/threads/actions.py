"""From a call of the tool to the function for its action."""

from mendcode.api.daemon import Context, ToolResult, UserError
from mendcode.features.threads import history, messages, waiting
from mendcode.features.threads.daemon import ThreadArguments

# For each action: its function, the arguments that it needs, and the others that it takes.
_ACTIONS = {
    "list": (history.listing, (), ()),
    "message": (messages.send, ("thread", "text"), ("seconds", "clientRequestId")),
    "wait": (waiting.wait, ("thread",), ("message", "seconds")),
    "read": (history.read, ("thread",), ("before",)),
    "search": (history.search, ("text",), ("thread",)),
    "interrupt": (messages.interrupt, ("thread",), ("message", "clientRequestId")),
}


def check_arguments(given: ThreadArguments) -> None:
    _, needed, optional = _ACTIONS[given.action]
    if missing := [name for name in needed if not getattr(given, name).strip()]:
        raise UserError(f"{given.action} needs `{'` and `'.join(missing)}`.")
    # Some models fill in every argument, so only those that would change the call's meaning are refused.
    if stray := [name for name in ("text", "message") if getattr(given, name) and name not in (*needed, *optional)]:
        raise UserError(
            f"{given.action} takes no `{stray[0]}`. It takes: {', '.join([*needed, *optional]) or 'nothing'}."
        )
    if not given.clientRequestId.isprintable():
        raise UserError("`clientRequestId` must be printable text, such as ask-1.")


async def run(context: Context, given: ThreadArguments) -> ToolResult:
    check_arguments(given)
    return await _ACTIONS[given.action][0](context, given)
