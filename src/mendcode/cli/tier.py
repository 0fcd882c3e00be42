"""`mendcode tier`."""

import contextlib

from mendcode.api.client.switches import refuse_to_override, switched_list
from mendcode.cli.invocation import Invocation
from mendcode.loader.tiers import TIERS, resolve_features
from mendcode.system.errors import UsageError, UserError, suggestion

_STATES = {"on": True, "off": False, "default": None}


def tier(invocation: Invocation) -> int:
    name, state = (invocation.options.name or "").lower(), (invocation.options.state or "").lower()
    catalog = invocation.catalog
    with contextlib.suppress(UserError):  # a bad value in the settings may be what is being replaced
        catalog = invocation.settings().catalog
    features = catalog.features
    if name in (*TIERS, "off") and not state:
        invocation.save(["tier"], None if name == "off" else name)
    elif name and name not in features:
        hint = suggestion(name, [*TIERS, *features]) or " `mendcode tier` lists the features."
        raise UsageError(
            "A tier takes no on or off." if name in TIERS else f"There is no tier or feature {name!r}.{hint}"
        )
    elif state:
        if state not in _STATES:
            raise UsageError(f"Say on, off or default, not {state!r}.")
        if "kernel" in features[name]["tiers"].values() and state != "default":
            raise refuse_to_override(name, features[name].get("switch", ""))
        if item := invocation.options.item:
            values, switch = invocation.settings().values, features[name].get("switch", "")
            listed = switched_list(catalog.schema["properties"], values, switch, item, on=state == "on")
            invocation.save([switch], listed)
        invocation.save(["tierOverrides", name], None if item else _STATES[state])

    settings = invocation.settings()
    invocation.warn(settings.warnings)
    chosen = settings.values["tier"]
    if name in TIERS and chosen != name:
        layer = next(layer for layer in reversed(settings.layers) if "tier" in layer.values)
        invocation.warn([f"Saved, but here {layer.path or f'the {layer.name} layer'} sets the tier to {chosen}."])
    rows = [
        {"id": feature, "on": each.on, "reason": each.reason, "label": settings.catalog.features[feature]["label"]}
        for feature, each in resolve_features(settings.catalog, settings.values).items()
    ]
    shown = [row for row in rows if row["id"] == name] or rows
    lines = [
        invocation.wrapped(f"  {'on ' if row['on'] else 'off'}  {row['id']:<23} ", f"{row['label']} ({row['reason']})")
        for row in shown
    ]
    invocation.report({"tier": chosen, "features": rows}, "\n".join([f"Tier: {chosen}", *lines]))
    return 0
