from collections.abc import Mapping
from typing import Any

from mendcode.api.daemon import Context, Registry, hooks

_DELEGATION = ("task", "task_status")


def register(registry: Registry) -> None:
    registry.hook(hooks.LEND, _lend)


def _lend(context: Context, engine: str, tools: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """With no engine named, the feature was switched on as a whole."""
    named = [name.lower() for name in context.workspace.settings.get("threadMcp") or [engine]]
    return [name for name, entry in tools.items() if engine in named and (entry.get("lent") or name in _DELEGATION)]
