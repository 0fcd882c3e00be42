"""Adding to a provider's error what the user can do about it."""

import time
from collections.abc import Sequence

from mendcode.api.daemon.models import Model, ModelError
from mendcode.protocol.events import Event


def explained(error: ModelError, model: Model, session: str, events: Sequence[Event]) -> ModelError:
    return ModelError(error.failure, f"{error} {_advice(error, model, session, events)}".rstrip())


def _advice(error: ModelError, model: Model, session: str, events: Sequence[Event]) -> str:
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
        case "rate_limit":
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(time.time() + (error.retry_after or 60)))
            return f"The provider is limiting the rate of requests. Try again after {when}, or choose another model."
        case "overflow":
            smaller = f"go back with {_rewind(session, events)}" if _last_good(events) else "send less"
            return f"The conversation does not fit the model's context window. Use a larger window, or {smaller}."
        case "unreachable":
            return f"Check that the server is running, and the address of the provider {model.provider}."
        case "rejected" if error.status == 404:
            return f"Check the model's id ({model.id}) and the provider's base URL."
        case "rejected":
            ends = [event for event in events if event["type"] == "turn.finished"]
            if ends and ends[-1].get("errorKind") == "rejected":
                way_back = _rewind(session, events) if _last_good(events) else "a new session"
                return f"It happened before, so an earlier message may be the cause. Drop it with {way_back}."
            return ""
        case "transient":
            return "Nothing is lost: send another message to try again."


def _last_good(events: Sequence[Event]) -> int:
    """The end of the last turn that the provider did not refuse."""
    ends = [e for e in events if e["type"] == "turn.finished" and e.get("errorKind") not in ("rejected", "overflow")]
    return int(ends[-1]["seq"]) if ends else 0


def _rewind(session: str, events: Sequence[Event]) -> str:
    return f"/tree or `mendcode session fork {session} --at {_last_good(events)}`"
