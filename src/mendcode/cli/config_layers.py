"""`mendcode control-plane system config-layers`."""

import json
from typing import Any

from mendcode.cli.invocation import Invocation
from mendcode.system.secrets import Secrets


def config_layers(invocation: Invocation) -> int:
    settings, secrets = invocation.settings(), Secrets()
    for name in settings.credential_names:
        secrets.add(invocation.environment.get(name, ""))
    layers = [
        {"name": layer.name, "path": layer.path and str(layer.path), "values": _masked(layer.values, secrets)}
        for layer in settings.layers
    ]
    lines = ["Later layers win."]
    for layer in layers:
        lines.append(f"\n{layer['name']}{f' ({path})' if (path := layer['path']) else ''}")
        lines += _flattened(layer["values"], "  ") or ["  (nothing)"]
    invocation.warn(settings.warnings)
    value = {"layers": layers, "effective": _masked(settings.values, secrets), "warnings": settings.warnings}
    invocation.report(value, "\n".join(lines))
    return 0


def _masked(value: Any, secrets: Secrets) -> Any:
    if isinstance(value, dict):
        return {key: _masked(inner, secrets) for key, inner in value.items()}
    if isinstance(value, list):
        return [_masked(inner, secrets) for inner in value]
    return secrets.mask(value) if isinstance(value, str) else value


def _flattened(values: Any, prefix: str) -> list[str]:
    lines = []
    for key, value in values.items():
        if isinstance(value, dict) and any(isinstance(inner, dict) for inner in value.values()) and "." not in prefix:
            lines += _flattened(value, f"{prefix}{key}.")
        else:
            lines.append(f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}")
    return lines
