import importlib
from collections.abc import Callable
from typing import Any

from mendcode.api.daemon import Method, PlaceMethod, Registry, hooks
from mendcode.features.script_workflows import contract
from mendcode.features.script_workflows.tool import WORKFLOW_SCRIPT
from mendcode.protocol.methods import Place

_QUERIES: dict[str, tuple[str, type]] = {
    "available": ("available", Place),
    "list": ("runs", Place),
    "show": ("show", contract.Which),
    "progress": ("progress", contract.Since),
}
_CHANGES: dict[str, type] = {
    "start": contract.Start,
    "resume": contract.Resume,
    "budget": contract.Budget,
    "answer": contract.Answer,
    "apply": contract.Apply,
    "remove": contract.Remove,
    **dict.fromkeys(("pause", "cancel", "verify", "preview"), contract.Own),
}


def register(registry: Registry) -> None:
    registry.tool(WORKFLOW_SCRIPT)
    registry.hook(hooks.AFTER_RESTART, _later("starting", "take_up"))
    for name, (function, params) in _QUERIES.items():
        registry.method(PlaceMethod(f"workflow.{name}", params, _later("methods", function)))
    for name, params in _CHANGES.items():
        registry.method(Method(f"workflow.{name}", params, _later("methods", name), mutates=True))


def _later(module: str, function: str) -> Callable[..., Any]:
    """A search for tools imports this, and should not pay for the runner and its parser."""
    return lambda *given: getattr(importlib.import_module(f"{__package__}.{module}"), function)(*given)
