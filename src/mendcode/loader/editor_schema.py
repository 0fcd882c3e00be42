"""The settings as standard JSON Schema, for editors.

It says what `schema.check` accepts without a warning, in the proper letter case.
"""

import re
from collections.abc import Mapping
from typing import Any

from mendcode.loader.catalog import Catalog
from mendcode.system.colours import MARKDOWN_COLOURS, PALETTE, SYNTAX_COLOURS, THEMES

_AS_THEY_ARE = ("title", "description", "type", "enum", "minimum", "maximum")
_IGNORES_CASE = "(?i)"


def editor_schema(catalog: Catalog) -> dict[str, Any]:
    root = _standard(catalog.schema, catalog.defaults)
    settings = root["properties"]
    # Open sets of names, of which an editor can still offer the known ones.
    settings["theme"]["examples"] = list(THEMES)
    actions = catalog.schema["properties"]["keys"]["actions"]
    bound = actions | {f"/{name}": spec for name, spec in catalog.terminal["slash"].items() if "keys" in spec}
    _offer(settings["keys"], {name: spec["help"] for name, spec in bound.items()})
    _offer(settings["tierOverrides"], {name: row["label"] for name, row in catalog.features.items()})
    _offer(settings["markdownColors"], dict.fromkeys((*PALETTE, *MARKDOWN_COLOURS, *SYNTAX_COLOURS), "A colour slot"))
    own = {"$schema": {"description": "Where an editor finds this schema", "type": "string"}}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "mendcode settings",
        "allowComments": True,  # these two are read by VS Code's JSON server, which other editors use too
        "allowTrailingCommas": True,
        **root,
        "properties": own | settings,
    }


def _offer(schema: dict[str, Any], names: Mapping[str, str]) -> None:
    schema["properties"] = {
        name: {"description": text, **schema["additionalProperties"]} for name, text in names.items()
    }


def _standard(spec: Mapping[str, Any], default: Any = None) -> dict[str, Any]:
    result = {key: spec[key] for key in _AS_THEY_ARE if key in spec}
    kinds = spec.get("type", ())
    if "integer" in kinds or "number" in kinds:
        result.setdefault("minimum", 0)
    if "pattern" in spec:
        result["pattern"] = _portable(spec["pattern"])
    if "variable" in spec and "description" in spec:
        result["description"] = f"{spec['description'].removesuffix('.')}. Also {spec['variable']}"
    if "items" in spec:
        result["items"] = _standard(spec["items"])
    if "propertyNames" in spec:
        result["propertyNames"] = _standard(spec["propertyNames"])
    if "properties" in spec:
        defaults = default or {}
        result["properties"] = {
            name: _standard(inner, defaults.get(name)) for name, inner in spec["properties"].items()
        }
    if "object" in kinds:
        others = spec.get("additionalProperties")
        result["additionalProperties"] = _standard(others) if others else False
    elif default is not None:
        result["default"] = default
    return result


def _portable(pattern: str) -> str:
    """JSON Schema's patterns are JavaScript's, which have no inline flags, and whose `$` is the very end."""
    if pattern.endswith(r"\Z"):
        pattern = pattern.removesuffix(r"\Z") + "$"
    if not pattern.startswith(_IGNORES_CASE):
        return pattern
    letters = r"\\.|\[(?:\\.|[^\]])*\]|([a-z])"
    return re.sub(letters, lambda m: f"[{m[1]}{m[1].upper()}]" if m[1] else m[0], pattern.removeprefix(_IGNORES_CASE))
