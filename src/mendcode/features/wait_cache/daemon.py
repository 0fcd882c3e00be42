import time

from mendcode.api.daemon import Context, Registry, hooks

_SHORTEST_GAP, _LONGEST_GAP = 300, 3600  # seconds that the long cache bridges, and the usual one does not
_GAPS_NEEDED = 2
_REPLIES_LOOKED_AT = 500


class _Gaps:
    def __init__(self) -> None:
        self.count = 0
        self.last_call: float | None = None

    def note(self, earlier: float, later: float) -> None:
        self.count += _SHORTEST_GAP < later - earlier <= _LONGEST_GAP


def register(registry: Registry) -> None:
    registry.hook(hooks.REQUEST, _choose)


async def _choose(context: Context, choice: hooks.ModelChoice) -> hooks.ModelChoice:
    gaps, now = context.fold(_Gaps), time.time()
    if gaps.last_call is not None:
        gaps.note(gaps.last_call, now)
    else:
        later, left = now, _REPLIES_LOOKED_AT
        async for reply in context.log.newest("assistant.message"):
            gaps.note(reply["at"] / 1000, later)
            later, left = reply["at"] / 1000, left - 1
            if not left or gaps.count >= _GAPS_NEEDED:
                break
    gaps.last_call, wanted = now, context.workspace.settings["cacheTtl"]
    return choice._replace(long_cache=wanted == "1h" or (wanted == "auto" and gaps.count >= _GAPS_NEEDED))
