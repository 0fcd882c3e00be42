# /// mendcode
# hooks = ["before_tool"]
#
# [settings]
# lockFiles = { type = "array", items = { type = "string" } }
#
# [defaults]
# lockFiles = ["*.lock", "package-lock.json"]
# ///
"""A hook with a setting of its own: the file tools may not write generated files."""

from mendcode.api.daemon import Context, Registry, hooks


async def guard(context: Context, call: hooks.ToolCall) -> hooks.ToolDecision | None:
    for path in call.effects.writes:
        if any(path.match(pattern) for pattern in context.workspace.settings["lockFiles"]):
            return hooks.ToolDecision("deny", f"{path.name} is generated; run the package manager instead")
    return None


def register(registry: Registry) -> None:
    registry.hook(hooks.BEFORE_TOOL, guard)
