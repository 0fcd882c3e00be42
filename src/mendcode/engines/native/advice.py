"""Adding to a provider's error what the user can do about it."""

import time
from collections.abc import Sequence

from mendcode.api.daemon.models import Model, ModelError
from mendcode.protocol.events import Event
from mendcode.system.clock import local_time


def explained(error: ModelError, model: Model, session: str, ends: Sequence[Event]) -> ModelError:
    """`ends` are the session's `turn.finished` events."""
    return ModelError(
        error.failure, f"{error} {_advice(error, model, session, ends)}".rstrip(), resets_at=error.resets_at
    )


def _advice(error: ModelError, model: Model, session: str, ends: Sequence[Event]) -> str:
    match error.failure:
        case "auth":
            if model.key_variable:
                return f"Check the key in {model.key_variable}."
            if model.key:
                return "The stored key was refused. Replace it with /connect in the mendcode terminal."
            return (
                "No key was sent. Add one with /connect in the mendcode terminal, "
                f"or name its variable in the setting `providers.{model.provider}.apiKeyEnv`."
            )
        case "quota":
            return "The account's quota or credit is used up. Top it up, or choose another model."
        case "usage_limit" if error.resets_at:
            return f"Its usage limit resets at {local_time(error.resets_at)}."
        case "usage_limit":
            return "It did not say when its usage limit resets."
        case "rate_limit":
            when = local_time(time.time() + (error.retry_after or 60))
            return f"The provider is limiting the rate of requests. Try again after {when}, or choose another model."
        case "overflow":
            smaller = f"go back with {_rewind(session, ends)}" if _last_good(ends) else "send less"
            ways = f"Use /compact or a larger window, or {smaller}."
            return f"The conversation does not fit the model's context window. {ways}"
        case "unreachable":
            return f"Check that the server is running, and the address of the provider {model.provider}."
        case "rejected" if error.status == 404:
            return f"Check the model's id ({model.id}) and the provider's base URL."
        case "rejected":
            if ends and ends[-1].get("errorKind") == "rejected":
                way_back = _rewind(session, ends) if _last_good(ends) else "a new session"
                return f"It happened before, so an earlier message may be the cause. Drop it with {way_back}."
            return ""
        case "transient":
            return "Nothing is lost: send another message to try again."


def _last_good(ends: Sequence[Event]) -> int:
    """The end of the last turn that the provider did not refuse."""
    good = [end for end in ends if end.get("errorKind") not in ("rejected", "overflow")]
    return int(good[-1]["seq"]) if good else 0


def _rewind(session: str, ends: Sequence[Event]) -> str:
    return f"/tree or `mendcode session fork {session} --at {_last_good(ends)}`"
