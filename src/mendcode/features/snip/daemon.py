from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Registry, Tool, ToolResult, UserError
from mendcode.api.daemon.in_view import InView
from mendcode.protocol.events import SIZED, context_tokens
from mendcode.system.text import counted, one_line

_SMALLEST_BYTES = 1000
_BYTES_PER_TOKEN = 4
_MOST_LISTED = 40


class SnipArguments(Arguments):
    results: list[int] = Field([], max_length=200, description="Their numbers; leave out to list them")


def register(registry: Registry) -> None:
    about = (
        "Swap large tool results that you no longer need for one line each. "
        "Each use costs the prompt cache, so snip many at once."
    )
    registry.tool(Tool("snip", about, SnipArguments, _snip, _summary))


def _summary(arguments: SnipArguments) -> str:
    return counted(len(set(arguments.results)), "result") if arguments.results else "list large results"


async def _snip(context: Context, arguments: SnipArguments) -> ToolResult:
    large = {seq: each for seq, each in (await InView.of(context)).results.items() if each.size >= _SMALLEST_BYTES}
    if not arguments.results:
        rows = [
            f"#{seq} {one_line(f'{large[seq].name} {large[seq].summary}', 80)} ({large[seq].size:,} bytes)"
            for seq in sorted(sorted(large, key=lambda seq: -large[seq].size)[:_MOST_LISTED])
        ]
        return ToolResult("\n".join(rows) or "There are no large results.")
    chosen = sorted(set(arguments.results))
    if unknown := [seq for seq in chosen if seq not in large]:
        raise UserError(f"Nothing was snipped: #{unknown[0]} is not a large result. Leave out `results` to list them.")
    freed = sum(large[seq].size for seq in chosen) // _BYTES_PER_TOKEN
    before = context_tokens(await anext(context.log.newest(*SIZED)))
    context.log.append(
        {"type": "context.snipped", "results": chosen, "before": before, "after": max(0, before - freed)}
    )
    return ToolResult(f"Snipped {counted(len(chosen), 'result')}, about {freed:,} tokens.")
