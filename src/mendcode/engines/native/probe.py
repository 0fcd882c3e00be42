"""`models.probe`: the smallest request that makes a provider tell its limit windows."""

import asyncio
import dataclasses
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Required, cast

import anyio

from mendcode.api.daemon import Context, Place, UserError, Workspace
from mendcode.api.daemon.models import Model, ModelError, ModelRequest, Provider, UserMessage
from mendcode.engines.native import endpoints
from mendcode.engines.native.accounting import accounted
from mendcode.engines.native.models import chosen_model, resolve_model
from mendcode.protocol import methods
from mendcode.system.errors import UsageError

_QUESTION = (UserMessage("Say OK."),)
_PROFILE = {"maxOutputTokens": 16, "thinking": "off"}
_ESTIMATED_TOKENS = 10
_PATIENCE_SECONDS = 30
_MOST_DOUBLINGS = 5


class ProbeParams(methods.Place, total=False):
    target: Required[str]  # a provider, or the model to ask it with
    everySeconds: float  # send nothing while what is known is younger than this


@dataclasses.dataclass
class _History:
    tried_at: float = 0
    failures: int = 0  # in a row
    problem: str | None = None
    lock: asyncio.Lock = dataclasses.field(default_factory=asyncio.Lock)


class Prober:
    """One for all clients, so that ten terminals cost what one does."""

    def __init__(self, providers: Callable[[str], Provider]) -> None:
        self._providers = providers
        self._histories: defaultdict[str, _History] = defaultdict(_History)

    async def probe(self, place: Place, params: ProbeParams) -> dict[str, Any]:
        if not (every := params.get("everySeconds", 0)) >= 0:
            raise UsageError("`everySeconds` cannot be negative.")
        model = _model_for(params["target"], place.workspace)
        history = self._histories[model.provider]
        async with history.lock:
            heard_at = max((window.seen_at for window in place.limits.of(model.provider)), default=0)
            if heard_at > history.tried_at:  # a turn got through since
                history.failures, history.problem = 0, None
            wait = every * 2 ** min(history.failures, _MOST_DOUBLINGS)
            if is_due := time.time() - max(heard_at, history.tried_at) >= wait:
                history.problem = await self._problem_with(place, model)
                history.tried_at, history.failures = time.time(), history.failures + 1 if history.problem else 0
        return {"provider": model.provider, "sent": is_due, "failures": history.failures, "problem": history.problem}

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
