import importlib
from collections.abc import Callable, Iterator

from mendcode.api.daemon import (
    Completion,
    Context,
    Finding,
    ModelFacts,
    Part,
    Place,
    PlaceMethod,
    Registry,
    Turn,
    UserError,
    Workspace,
)
from mendcode.api.daemon.endpoints import APIS, shown_url
from mendcode.api.daemon.engines import EngineOffer, Inspection
from mendcode.api.daemon.models import ModelRequest, OnDelta, Provider, Reply
from mendcode.engines.native.loop import run_turn
from mendcode.engines.native.methods import METHODS
from mendcode.engines.native.models import chosen_model, nearest_effort, offered_efforts
from mendcode.engines.native.probe import ProbeParams, Prober
from mendcode.engines.native.providers.stream import stream_reply
from mendcode.engines.native.side_request import complete
from mendcode.engines.native.window import compaction_point, known_window
from mendcode.system.key_store import KeyStore


class NativeEngine:
    announces_changes = True

    def offers(self, workspace: Workspace) -> list[EngineOffer]:
        return [EngineOffer("native", "mendcode's own")]

    async def inspect(self, place: Place, name: str, wanted: str) -> Inspection:
        raise UserError("The native engine has providers, and `models.list` and `models.probe` ask those.")

    def choose_model(self, workspace: Workspace) -> str:
        return chosen_model(workspace).name

    def describe(self, workspace: Workspace, context: Context | None) -> ModelFacts:
        model = chosen_model(workspace)
        return ModelFacts(
            model.name,
            known_window(context, model),
            offered_efforts(model),
            nearest_effort(workspace.settings.get("effort"), model),
            compaction_point(workspace, context, model) if "auto_compact" in workspace.features else None,
            bool(model.profile.get("efforts")) or model.profile.get("thinking") == "adaptive",
            model.address,
        )

    async def contents(self, turn: Turn) -> list[Part]:
        from mendcode.engines.native.contents import contents

        return await contents(turn)

    async def complete(
        self, context: Context, providers: Callable[[str], Provider], instructions: str, text: str
    ) -> Completion:
        return await complete(context, providers, instructions, text)

    async def run(self, turn: Turn) -> None:
        await run_turn(turn)


def register(registry: Registry) -> None:
    registry.engine("native", NativeEngine())
    registry.check(_check_model)
    registry.warm_up(_warm_up)
    for method in METHODS:
        registry.method(method)
    registry.method(PlaceMethod("models.probe", ProbeParams, Prober(_provider).probe))
    for api in APIS:
        registry.provider(api, _provider(api))


def _warm_up(place: Place) -> None:
    if place.workspace.settings["engine"] == "native" and (model := chosen_model(place.workspace)).api in APIS:
        importlib.import_module(f"{__package__}.providers.{model.api}")
        place.http.prepare(model.base_url, place.workspace.environment)


def _provider(api: str) -> Provider:
    async def reply(context: Context, request: ModelRequest, on_delta: OnDelta) -> Reply:
        wire = importlib.import_module(f"{__package__}.providers.{api}")
        return await stream_reply(wire, context, request, on_delta)

    return reply


def _check_model(place: Place) -> Iterator[Finding]:
    if (workspace := place.workspace).settings["engine"] != "native":
        return
    try:
        model = chosen_model(workspace)
    except UserError as error:
        yield Finding("model", "error" if workspace.settings.get("model") else "warning", str(error))
    else:
        store = KeyStore(workspace.data)
        if model.key_source == "file" and (stored := store.find(model.provider, shown_url(model.base_url))):
            store.unseal(stored)  # raises when it is damaged; a keyring is left alone, since it may ask the user
        sources = {"environment": model.key_variable, "keyring": "the system's keyring", "file": "the encrypted file"}
        key = f"key from {sources[model.key_source]}" if model.key_source else "no key"
        yield Finding("model", "ok", f"{model.name} ({model.api} API at {model.address}, {key}; not contacted)")
