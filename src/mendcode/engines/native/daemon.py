import importlib
from collections.abc import Iterator

from mendcode.api.daemon import Context, Finding, Registry, Turn, UserError, Workspace
from mendcode.api.daemon.models import ModelRequest, OnDelta, Provider, Reply
from mendcode.engines.native.loop import run_turn
from mendcode.engines.native.models import APIS, chosen_model
from mendcode.engines.native.providers.stream import stream_reply


class NativeEngine:
    def choose_model(self, workspace: Workspace) -> str:
        return chosen_model(workspace).name

    async def run(self, turn: Turn) -> None:
        await run_turn(turn)


def register(registry: Registry) -> None:
    registry.engine("native", NativeEngine())
    registry.check(_check_model)
    for api in APIS:
        registry.provider(api, _provider(api))


def _provider(api: str) -> Provider:
    async def reply(context: Context, request: ModelRequest, on_delta: OnDelta) -> Reply:
        wire = importlib.import_module(f"{__package__}.providers.{api}")
        return await stream_reply(wire, context, request, on_delta)

    return reply


def _check_model(workspace: Workspace) -> Iterator[Finding]:
    try:
        model = chosen_model(workspace)
    except UserError as error:
        yield Finding("model", "error" if workspace.settings.get("model") else "warning", str(error))
    else:
        key = f"key from {model.key_variable}" if model.key else "no key"
        yield Finding("model", "ok", f"{model.name} ({model.api} API at {model.address}, {key}; not contacted)")
