from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Registry, Tool, ToolResult

_ABOUT = (
    "Run JavaScript that calls your other tools, to combine or filter their results. You see only what it returns "
    "and logs. `await tools.NAME({arguments})` gives a string, or throws; Promise.all works. There, read gives plain "
    "text without line numbers, and glob and grep one match a line. No imports, timers or other I/O. "
    "By default, 16 calls and 30 s."
)


class CodeArguments(Arguments):
    code: str = Field(min_length=1, description="The body of an async function")


def register(registry: Registry) -> None:
    registry.tool(Tool("code", _ABOUT, CodeArguments, _run, lambda given: " ".join(given.code[:1000].split())))


async def _run(context: Context, arguments: CodeArguments) -> ToolResult:
    from mendcode.features.code_mode.running import run

    return await run(context, arguments.code)
