"""`mendcode control-plane system config-layers`."""

from mendcode.cli.invocation import Invocation
from mendcode.loader.settings import masked_layers
from mendcode.system.text import flattened


def config_layers(invocation: Invocation) -> int:
    settings = invocation.settings()
    report = masked_layers(settings, invocation.environment)
    lines = ["Later layers win."]
    for layer in report["layers"]:
        lines.append(f"\n{layer['name']}{f' ({path})' if (path := layer['path']) else ''}")
        lines += flattened(layer["values"], "  ") or ["  (nothing)"]
    invocation.warn(settings.warnings)
    invocation.report(report | {"warnings": settings.warnings}, "\n".join(lines))
    return 0
