"""Checking settings against the subset of JSON Schema that manifests use.

Clients read settings too, and must not pay for importing pydantic.
"""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from mendcode.system.errors import UsageError, UserError, suggestion

LENIENT = "isLenient"  # marks an extension's setting, whose value in a file must not stop anything else
_MOST_HINTS = 20  # each takes a millisecond
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "text in quotes"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list,), "a list in [ ]"),
    "object": ((dict,), "an object in { }"),
}


def check(value: Any, schema: Mapping[str, Any], where: str, warnings: list[str] | None) -> Any:
    """The value, with names and choices in their proper letter case. Unknown names are dropped with a warning."""
    if "type" not in schema:  # its feature checks it
        return value
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    if "integer" in kinds and isinstance(value, float) and value.is_integer():
        value = int(value)
    if not any(type(value) in _TYPES[kind][0] for kind in kinds):
        raise UserError(f"`{where}` must be {' or '.join(_TYPES[kind][1] for kind in kinds)}.")
    if isinstance(value, dict):
        return _check_object(value, schema, where, warnings)
    if isinstance(value, list):
        return [check(item, schema["items"], f"{where}[{index}]", warnings) for index, item in enumerate(value)]
    if isinstance(value, str):
        return _check_text(value.strip(), schema, where)
    if (isinstance(value, float) and not math.isfinite(value)) or value < schema.get("minimum", 0):
        raise UserError(f"`{where}` must be at least {schema.get('minimum', 0)}.")
    if value > schema.get("maximum", value):
        raise UserError(f"`{where}` must be at most {schema['maximum']}.")
    return value


def check_flags(schema: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return _check_object(dict(flags), schema, "", None)
    except UserError as error:
        raise UsageError(str(error)) from None


def _check_text(value: str, schema: Mapping[str, Any], where: str) -> str:
    if "enum" in schema and (value := value.lower()) not in schema["enum"]:
        raise UserError(f"`{where}` is {value[:60]!r}; it must be one of {', '.join(schema['enum'])}.")
    if "pattern" in schema and not re.search(schema["pattern"], value):
        # The value is not repeated: a key pasted where a variable's name belongs would be printed.
        raise UserError(f"`{where}` must look like {schema['examples'][0]}.")
    return value


def _check_object(
    value: dict[str, Any], schema: Mapping[str, Any], where: str, warnings: list[str] | None
) -> dict[str, Any]:
    properties = schema.get("properties", {})
    spelling = {name.lower(): name for name in properties}
    if names := schema.get("propertyNames"):  # they are the user's own, and lower case is their proper one
        spelling |= {key.lower(): _check_text(key.lower(), names, f"{where}.{key[:60]}") for key in value}
    checked = {}
    for written, item in value.items():
        name = spelling.get(written.lower(), written)
        path = f"{where}.{name}" if where else name
        if item is None or name == "$schema":
            continue
        if inner := properties.get(name) or schema.get("additionalProperties"):
            try:
                checked[name] = check(item, inner, path, warnings)
            except UserError as error:
                if warnings is None or not inner.get(LENIENT):
                    raise
                warnings.append(f"{error} It is ignored.")
        elif warnings is not None:
            hint = suggestion(name, list(properties)) if len(warnings) < _MOST_HINTS else ""
            warnings.append(f"`{path[:100]}` is not a setting, and is ignored.{hint}")
    return checked


def merge(
    lower: Mapping[str, Any], upper: Mapping[str, Any], schema: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Objects merge by key. Other values are replaced, except lists whose schema says `accumulates`."""
    merged = dict(lower)
    for key, value in upper.items():
        inner = _inner(schema or {}, key)
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = merge(merged[key], value, inner)
        elif inner.get("accumulates"):
            merged[key] = [*merged.get(key, ()), *value]
        else:
            merged[key] = value
    return merged


def per_area(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that each area has for itself, with their schemas."""
    return {name: inner for name, inner in schema["properties"].items() if inner.get("perArea")}


def marked(values: Mapping[str, Any], schema: Mapping[str, Any], mark: str) -> Iterator[tuple[Any, Any]]:
    """Every value whose schema has the mark, and what the mark says."""
    for key, value in values.items():
        if (inner := _inner(schema, key)).get(mark):
            yield value, inner[mark]
        elif isinstance(value, dict):
            yield from marked(value, inner, mark)


def split(
    values: Mapping[str, Any], schema: Mapping[str, Any], mark: str, *, is_kept: bool = True
) -> tuple[dict[str, Any], list[str]]:
    """Unchecked values, and the names of those left out. Unknown ones stay; `is_kept` says whether marked ones do."""
    kept: dict[str, Any] = {}
    rest: list[str] = []
    known = {name.lower(): inner for name, inner in schema.get("properties", {}).items()}
    for key, value in values.items():
        inner = known.get(key.lower())
        if inner and not inner.get(mark) and isinstance(value, dict) and _has_mark(inner, mark):
            kept[key], names = split(value, inner, mark, is_kept=is_kept)
            rest += [f"{key}.{name}" for name in names]
        elif inner is None or bool(inner.get(mark)) == is_kept:
            kept[key] = value
        else:
            rest.append(key)
    return kept, rest


def _has_mark(schema: Mapping[str, Any], mark: str) -> bool:
    return any(inner.get(mark) or _has_mark(inner, mark) for inner in schema.get("properties", {}).values())


def _inner(schema: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return schema.get("properties", {}).get(key) or schema.get("additionalProperties") or {}
