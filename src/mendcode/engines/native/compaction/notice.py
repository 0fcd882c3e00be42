"""The line that says that a compaction is near."""

from mendcode.api.daemon import Log
from mendcode.protocol.forecast import TURNS_LOOKED_AT, turns_left
from mendcode.system.text import counted


async def give_notice(log: Log, tokens: int, point: int) -> None:
    sizes: list[int] = []
    async for end in log.newest("turn.finished"):
        sizes += [end["contextTokens"]] if "contextTokens" in end else []
        if len(sizes) == TURNS_LOOKED_AT:
            break
    left = turns_left(sizes[::-1], tokens, point)
    when = "" if left is None else f", in about {counted(max(left, 1), 'turn')}"
    text = f"The context holds {tokens:,} tokens, and will be compacted at {point:,}{when}."
    log.append({"type": "compaction.near", "point": point, "text": text})
