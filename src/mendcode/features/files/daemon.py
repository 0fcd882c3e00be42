from mendcode.api.daemon import Context, Registry, ToolResult, hooks
from mendcode.features.files.seen import changed_files


def register(registry: Registry) -> None:
    registry.deferred_tools(__package__, "read", "read")
    registry.deferred_tools(__package__, "edit", "write", "edit")
    registry.deferred_tools(__package__, "patch", "apply_patch")
    registry.hook(hooks.AFTER_TOOL, _after_tool, order=1000)
    registry.hook(hooks.BEFORE_COMPACT, changed_files)


async def _after_tool(context: Context, call: hooks.ToolCall, result: ToolResult) -> ToolResult | None:
    if not call.effects.writes or "files" not in result.details:
        return None
    from mendcode.features.files.changes import refresh_after_hooks

    return await refresh_after_hooks(context, call, result)
