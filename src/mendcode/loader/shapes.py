"""What a manifest may say, so that a slip in one is an error with its place, and not a crash later."""

import re
from collections.abc import Mapping
from typing import Any

from mendcode.loader.catalog import TERMINAL_PARTS
from mendcode.system.errors import UserError, suggestion

# A shape is a type, a pattern for text, a list of one shape, a tuple of choices, or a table. In a table `*` stands for
# any key, a pattern for the keys that match it, and `!` marks a key that is needed.
_ID = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_TOOL = re.compile(r"[A-Za-z0-9_-]{1,64}")  # as every provider takes them
_SLASH = re.compile(r"[a-z0-9_?:-]{1,40}")
_WORDS = re.compile(r"([a-z][a-z0-9-]*( [a-z][a-z0-9-]*)*)?")
_KEY = re.compile(r"(?i)((ctrl|alt|shift)\+\S+|f\d+)( \S+)?|escape escape")  # none that types
_ENTRY = re.compile(r"([\w.]+:)?\w+")
_LEVEL = re.compile("kernel|included|opt-in|off")
_TYPE = re.compile("string|integer|number|boolean|array|object")
_NUMBER = (int, float)
_REMOTE = {"remote": (bool, re.compile("read-only"))}
_ROW: dict[Any, Any] = {
    "id": _ID,
    "tiers": (_LEVEL, {"*": _LEVEL}),
    "offer": {"files!": [str], "text!": str, "containing": str},
    **dict.fromkeys(("label", "switch", "action", "manual", "segment", "toolPrefix"), str),
    **dict.fromkeys(("safe", "dormant", "unshared"), bool),
    **{key: [str] for key in ("requires", "brings", "inert", "readable")},
}
_SETTING: dict[Any, Any] = {"type": (_TYPE, [_TYPE]), "enum": [str], "examples": list, "badges": {"*": str}}
_SETTING["actions"] = {"*": {"keys": [str], "help": str}}
_SETTING |= {"properties": {"*": _SETTING}, "inherited": list, "minimum": _NUMBER, "maximum": _NUMBER}
_SETTING |= dict.fromkeys(("items", "additionalProperties", "propertyNames"), _SETTING)
_SETTING |= dict.fromkeys(("variable", "page", "title", "description", "command", "unset", "pattern"), str)
_SETTING |= dict.fromkeys(("file", "whenSet"), str)
_SETTING |= dict.fromkeys(("perArea", "project", "userOnly", "accumulates", "namesCredential"), bool)
_SETTING["shareable"] = (bool, re.compile("look"))
_ARGUMENT = {"name!": str, "default": object, "const": object, "choices": [str], "nargs": (str, int), "required": bool}
_ARGUMENT |= {"type": re.compile("count"), **dict.fromkeys(("short", "metavar", "help", "action", "dest"), str)}
_PARTS: dict[str, Any] = {
    "slash": {
        _SLASH: {"help!": str, "entry!": _ENTRY, "wordsFrom": _ENTRY, "group": str, "hint": str, "words": {"*": str}}
        | {"aliases": [_SLASH], "keys": [_KEY], "serves": [str], "minimalist": re.compile("listed|unlisted|off")}
        | {"bare": {"*": re.compile("always|new")}}
        | dict.fromkeys(("unrecorded", "findsModel", "whenOff", "shareable"), bool)
        | _REMOTE
    },
    "retired": {_SLASH: {"now!": str}},
    "docks": {"*": {"entry!": _ENTRY, "event": str, "shelf": str, "work": str}},
    "prefixes": {re.compile(r"[^\w\s/@]"): {"entry!": _ENTRY, "kind!": str, **_REMOTE}},
    "notes": {"*": {"entry!": _ENTRY, **_REMOTE}},
    "mentions": {"*": {"entry!": _ENTRY, **_REMOTE}},
    "clicks": {"*": {"entry!": _ENTRY, "setting": str, **_REMOTE}},
    "tasks": {"*": {"entry!": _ENTRY, "setting": str, "unless": str, **_REMOTE}},
}
_SITUATIONS = ("overflow", "sandboxed", "engineChanges", "lostFiles", "lostHistory", "lostRemote")
_SITUATIONS_OF_CONNECT = ("listener", "noToken", "refusedToken", "signedOut")
MANIFEST: dict[Any, Any] = {
    **_ROW,
    **{part: _PARTS[part] for part in TERMINAL_PARTS},
    **{key: [str] for key in ("engines", "providers", "methods", "hooks")},
    "tools": {
        _TOOL: {"listed": (bool, str), "children": (bool, str), "hint": str, "mode": str, "models": [str]}
        | {"arguments": {"*": str}, **dict.fromkeys(("lent", "writes", "reserved"), bool)}
    },
    "commands": {
        _WORDS: {"help!": str, "entry!": _ENTRY, "arguments": [_ARGUMENT], "options": [str], "formats": [str]}
        | {"whenOff": bool, "default": bool, "remote": bool}
    },
    "advice": dict.fromkeys((*_SITUATIONS, *_SITUATIONS_OF_CONNECT), str),
    "flags": [_ROW],
    "settings": {"*": _SETTING},
    "defaults": dict,
}
_ONLY_FOR = {"badges": {"string"}, "accumulates": {"array"}, "namesCredential": {"string", "array"}}
_ONLY_FOR |= {"file": {"boolean"}, "whenSet": {"boolean"}}
_NAMES = {str: "text", bool: "true or false", int: "a whole number", float: "a number", list: "a list", dict: "a table"}


def check_manifest(manifest: Mapping[str, Any]) -> None:
    _check(manifest, MANIFEST, "")
    for name, dock in manifest.get("docks", {}).items():
        if not dock.keys() & {"event", "shelf", "work"}:
            raise UserError(f"`docks.{name}` needs an `event`, a `shelf` or a kind of `work`")
    for name, setting in manifest.get("settings", {}).items():
        _check_setting(setting, f"settings.{name}")


def _check(value: Any, shape: Any, where: str) -> None:
    choices = shape if isinstance(shape, tuple) else (shape,)
    if (shape := next((each for each in choices if _kind(each) in (type(value), object)), None)) is None:
        raise UserError(f"`{where}` must be {' or '.join(_NAMES[_kind(each)] for each in choices)}")
    if isinstance(shape, re.Pattern) and not shape.fullmatch(value):
        raise UserError(f"`{where}` is {value[:60]!r}, and must match {shape.pattern}")
    if isinstance(shape, list):
        for index, item in enumerate(value):
            _check(item, shape[0], f"{where}[{index}]")
    elif isinstance(shape, dict):
        _check_table(value, shape, f"{where}." * bool(where))


def _check_table(table: Mapping[str, Any], shape: Mapping[Any, Any], where: str) -> None:
    known = {key.rstrip("!"): inner for key, inner in shape.items() if isinstance(key, str)}
    pattern = next((key for key in shape if isinstance(key, re.Pattern)), None)
    for key, value in table.items():
        if pattern and not pattern.fullmatch(key):
            raise UserError(f"the name in `{where}{key[:60]}` must match {pattern.pattern}")
        if not (inner := shape[pattern] if pattern else known.get(key) or known.get("*")):
            raise UserError(f"unknown key `{where}{key[:60]}`.{suggestion(key, list(known))}")
        _check(value, inner, where + key)
    for key in shape:
        if isinstance(key, str) and key.endswith("!") and key[:-1] not in table:
            raise UserError(f"`{where}{key[:-1]}` is missing")


def _kind(shape: Any) -> Any:
    return str if isinstance(shape, re.Pattern) else shape if isinstance(shape, type) else type(shape)


def _check_setting(setting: Mapping[str, Any], where: str) -> None:
    needs = {"items": "array" in setting.get("type", ""), "examples": "pattern" in setting, "title": "page" in setting}
    needs["type"] = "variable" in setting or "page" in setting
    if missing := [key for key, is_needed in needs.items() if is_needed and not setting.get(key)]:
        raise UserError(f"`{where}.{missing[0]}` is missing")
    kinds = setting.get("type", [])
    for mark, fitting in _ONLY_FOR.items():
        if mark in setting and not (kinds and fitting.issuperset([kinds] if isinstance(kinds, str) else kinds)):
            raise UserError(f"`{where}.{mark}` is only for a setting whose `type` is {' or '.join(sorted(fitting))}")
    if "namesCredential" in setting and setting.get("items", setting).get("type") != "string":
        raise UserError(f"`{where}.items.type` must be string")
    try:
        re.compile(setting.get("pattern", ""))
    except re.error as error:
        raise UserError(f"`{where}.pattern` is not a regular expression: {error}") from None
    inner = {key: setting[key] for key in ("items", "additionalProperties", "propertyNames") if key in setting}
    for name, each in (inner | setting.get("properties", {})).items():
        _check_setting(each, f"{where}.{name}")
