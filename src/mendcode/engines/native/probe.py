"""`models.probe`: the smallest request that makes a provider tell its limit windows."""

import dataclasses
from collections.abc import Callable
from typing import Any, Required, cast

import anyio

from mendcode.api.daemon import Context, Place, UserError, Workspace, endpoints
from mendcode.api.daemon.models import Model, ModelError, ModelRequest, Provider, UserMessage
from mendcode.engines.native.accounting import accounted
from mendcode.engines.native.models import chosen_model, resolve_model
from mendcode.protocol import methods
from mendcode.system.errors import UsageError

_QUESTION = (UserMessage("Say OK."),)
_PROFILE = {"maxOutputTokens": 16, "thinking": "off"}
_ESTIMATED_TOKENS = 10
_PATIENCE_SECONDS = 30


class ProbeParams(methods.Place, total=False):
    target: Required[str]  # a provider, or the model to ask it with
    everySeconds: float  # send nothing while what is known is younger than this


class Prober:
    def __init__(self, providers: Callable[[str], Provider]) -> None:
        self._providers = providers

    async def probe(self, place: Place, params: ProbeParams) -> dict[str, Any]:
        if not (every := params.get("everySeconds", 0)) >= 0:
            raise UsageError("`everySeconds` cannot be negative.")
        model = _model_for(params["target"], place.workspace)
        return await place.limits.probes(model.provider).refresh(every, lambda: self._problem_with(place, model))

    async def _problem_with(self, place: Place, model: Model) -> str | None:
        model = dataclasses.replace(model, profile={**model.profile, **_PROFILE})
        try:
            with anyio.fail_after(_PATIENCE_SECONDS):
                model = await endpoints.unlocked(model, place)
                request = ModelRequest(model, "Be brief.", [], _QUESTION, None, "probe", is_aside=True, cache="none")
                # A request outside the conversation uses nothing of a session's.
                reply = await self._providers(model.api)(cast(Context, place), request, lambda _kind, _text: None)
        except TimeoutError:
            return f"{model.name} did not answer within {_PATIENCE_SECONDS} s."
        except UserError as error:
            is_an_answer = isinstance(error, ModelError) and error.failure == "usage_limit"
            return None if is_an_answer else place.secrets.mask(str(error))
        place.limits.charge(model.name, accounted(request, _ESTIMATED_TOKENS, reply)["usage"])
        # A window that throttles by the minute may have been reset before the reply ends.
        return None if place.limits.of(model.provider) else f"{model.provider} tells of no limit that lasts."


def _model_for(target: str, workspace: Workspace) -> Model:
    """The model in use if it is this provider's, since some windows are a model's own."""
    written, _, model_id = target.partition("/")
    provider = endpoints.provider_named(written, workspace)
    entry = workspace.settings["providers"][provider]
    if endpoints.endpoint(provider, workspace).api not in endpoints.APIS or entry.get("scripted"):
        raise UserError(f"{provider} has no limits to ask about.")
    if not model_id and workspace.settings.get("model", "").lower().startswith(f"{provider.lower()}/"):
        return chosen_model(workspace)
    if not (model_id := model_id or entry.get("defaultModel")):
        raise UserError(f"{provider} has no default model to ask. Name one, as in {provider}/MODEL.")
    return resolve_model(f"{provider}/{model_id}", workspace)
