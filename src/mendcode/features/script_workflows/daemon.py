"""A search for tools imports this, so the runner and its parser are deferred."""

from mendcode.api.daemon import Method, PlaceMethod, Registry, deferred, hooks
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
    registry.hook(hooks.AFTER_RESTART, deferred(__package__, "starting:take_up"))
    for name, (function, params) in _QUERIES.items():
        registry.method(PlaceMethod(f"workflow.{name}", params, deferred(__package__, f"methods:{function}")))
    for name, params in _CHANGES.items():
        registry.method(Method(f"workflow.{name}", params, deferred(__package__, f"methods:{name}"), mutates=True))
