# /// mendcode
# [tools]
# count_lines = { listed = true }
# ///
"""A tool for the model. It declares what it reads, so your permission rules hold for it."""

from mendcode.api.daemon import Arguments, Context, Effects, Registry, Tool, ToolResult


class CountArguments(Arguments):
    path: str


async def count(context: Context, arguments: CountArguments) -> ToolResult:
    with context.workspace.resolve(arguments.path).open("rb") as file:
        return ToolResult(f"{sum(1 for _ in file)} lines")


def register(registry: Registry) -> None:
    registry.tool(
        Tool(
            "count_lines",
            "Count a file's lines.",
            CountArguments,
            run=count,
            summary=lambda arguments: arguments.path,
            effects=lambda context, arguments: Effects(reads=(context.workspace.resolve(arguments.path),)),
        )
    )
