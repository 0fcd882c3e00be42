"""Checking models' ids with their providers, before work that would fail only once it reached them."""

import contextlib
import re
from collections.abc import Sequence

import anyio

from mendcode.api.daemon.context import Context
from mendcode.system.errors import UsageError, UserError, suggestion
from mendcode.system.text import one_line

_LISTING_SECONDS = 5
_VARIANT = re.compile(r":[^/]*$|-(\d{8}|latest)$")  # providers take names with and without these


async def require_served(context: Context, models: Sequence[str]) -> None:
    """A mistyped id is caught where the provider lists its models. One that does not, or is slow to, is believed."""
    for provider in dict.fromkeys(model.partition("/")[0] for model in models):
        listing = None
        with anyio.move_on_after(_LISTING_SECONDS), contextlib.suppress(UserError):
            listing = await context.call("models.list", provider=provider)
        if not listing or provider in listing["problems"]:
            continue
        served = [row["model"] for row in listing["models"] if row["provider"] == provider]
        stems = {_VARIANT.sub("", each.lower()) for each in served}
        for model in models:
            if model.startswith(f"{provider}/") and _VARIANT.sub("", model.lower()) not in stems:
                raise UsageError(
                    f"{provider} lists no model {one_line(model, 100)}, so none was started."
                    f"{suggestion(model, served)} If it does serve that one, name it under modelProfiles."
                )
