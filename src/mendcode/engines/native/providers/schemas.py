"""A stranger's JSON Schema, as one that all four APIs take. A refused tool would fail every request that lists it.

What is dropped only loosens the schema: the tool's own server still checks the call.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_UNIONS = ("anyOf", "oneOf")
_NUMBERS = ("minimum", "maximum")
_COUNTS = ("minItems", "maxItems")
_PROPERTY = re.compile(r"[\w.-]{1,64}", re.ASCII)  # Anthropic's rule
_MAX_DEPTH, _MAX_NODES = 16, 1000


class UnportableError(Exception):
    """The message completes "… because"."""


def portable(schema: Mapping[str, Any]) -> Schema:
    """An object at the top, with no references, one type for each value, and items for each array."""
    top = _Rewriter(schema).node(schema, 0)
    # No API takes a union at the top, so its branches' arguments are offered side by side.
    branches = top.pop("anyOf", [])
    properties = {name: each for branch in (*branches, top) for name, each in branch.get("properties", {}).items()}
    for name in properties:
        variants = _distinct(
            [branch["properties"][name] for branch in branches if name in branch.get("properties", ())]
        )
        properties[name] = {"anyOf": variants} if len(variants) > 1 else properties[name]
        if not _PROPERTY.fullmatch(name):
            raise UnportableError(f"providers refuse the name of its argument {name[:70]!r}")
    in_all = [name for name in properties if branches and all(name in each.get("required", ()) for each in branches)]
    required = _distinct([*top.get("required", ()), *in_all])
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}


class _Rewriter:
    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root, self._nodes = root, 0

    def node(self, given: Any, depth: int) -> Schema:
        self._nodes += 1
        if depth > _MAX_DEPTH or self._nodes > _MAX_NODES:
            raise UnportableError("its schema refers to itself, or is too large")
        if not isinstance(given, Mapping):
            return {}
        parts = [self._target(given["$ref"])] if "$ref" in given else []
        nodes = [self.node(each, depth + 1) for each in (*parts, *_list(given, "allOf"))]
        if branches := [each for key in _UNIONS for each in _list(given, key)]:
            nodes.append(self._union(branches, depth))
        merged: Schema = {}
        for part in (*nodes, self._own(given, depth)):
            properties = merged.get("properties", {}) | part.get("properties", {})
            required = [*merged.get("required", ()), *part.get("required", ())]
            merged |= part | {key: each for key, each in (("properties", properties), ("required", required)) if each}
        if required := _distinct([name for name in merged.pop("required", ()) if name in merged.get("properties", ())]):
            merged["required"] = required
        if merged.get("type") == "array":
            merged.setdefault("items", {})
        return merged

    def _own(self, given: Mapping[str, Any], depth: int) -> Schema:
        kinds = _distinct([kind for kind in _list(given, "type") or [given.get("type")] if kind in _TYPES])
        own: Schema = {"description": text} if isinstance(text := given.get("description"), str) else {}
        if len(kinds) > 1:
            rest = {key: value for key, value in given.items() if key not in ("description", "$ref", "allOf", *_UNIONS)}
            return self._union([rest | {"type": kind} for kind in kinds], depth) | own
        own |= {"type": kinds[0]} if kinds else {}
        own |= {key: given[key] for key in _NUMBERS if type(given.get(key)) in (int, float)}
        own |= {key: given[key] for key in _COUNTS if type(given.get(key)) is int and given[key] >= 0}
        own |= {"default": given["default"]} if given.get("default") is not None else {}
        values = [given["const"]] if "const" in given else _list(given, "enum")
        own |= {"enum": values} if (values := [each for each in values if each is not None]) else {}
        if isinstance(properties := given.get("properties"), Mapping):
            own["properties"] = {name: self.node(each, depth + 1) for name, each in properties.items()}
        own["required"] = [name for name in _list(given, "required") if isinstance(name, str)]
        if isinstance(others := given.get("additionalProperties"), Mapping):
            own["additionalProperties"] = self.node(others, depth + 1)
        if positions := _list(given, "prefixItems") or _list(given, "items"):
            own["items"] = self._union(positions, depth)
        elif "items" in given:
            own["items"] = self.node(given["items"], depth + 1)
        return own

    def _union(self, branches: list[Any], depth: int) -> Schema:
        """Without null: leaving an argument out says the same."""
        nodes = _distinct([self.node(each, depth + 1) for each in branches])
        nodes = [each for each in nodes if each.get("type") != "null"] or nodes
        return nodes[0] if len(nodes) == 1 else {"anyOf": nodes}

    def _target(self, reference: Any) -> Any:
        first, *steps = unquote(str(reference)).split("/")
        found: Any = self._root if first == "#" else None
        for step in steps:
            inner = {str(at): each for at, each in enumerate(found)} if isinstance(found, list) else found
            found = inner.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(inner, Mapping) else None
        if found is None:
            raise UnportableError(f"its schema refers to {str(reference)[:70]}, which it does not have")
        return found


def _list(node: Mapping[str, Any], key: str) -> list[Any]:
    return value if isinstance(value := node.get(key), list) else []


def _distinct(values: list[Any]) -> list[Any]:
    return [each for at, each in enumerate(values) if each not in values[:at]]
