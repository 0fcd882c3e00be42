"""What a package holds, and what of it will be ignored. Nothing of it is run."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from mendcode.features.packages.contents import Contents, below, find
from mendcode.system.config_file import MAX_BYTES, parse_config
from mendcode.system.errors import UserError
from mendcode.system.front_matter import document_of
from mendcode.system.package_variables import is_for_package, variable_prefix

SETTINGS = ("mendcode.jsonc", "mendcode.json")
FOLDERS = ("themes", "views", "pets", "output-styles", "commands", "skills", "agents", "workflows", "extensions")
CODE = ("extensions", "views", "hooks", "mcp")
# Front matter that would choose a model or widen a permission.
NOT_APPLIED = ("model", "effort", "allowed-tools", "permissionmode", "permission-mode", "permission")
_MAX_DEPTH = 10
_ADDRESSES = ("url", "serverurl", "httpurl")
_LAUNCH_FIELDS = (("command", *_ADDRESSES), ("args",), ("cwd",), ("env", "environment"))
_INCLUDE = re.compile(r"(?m)^ {0,3}(@[^\s./]{0,200}[./]\S{0,200})[ \r]*$")
_NARROWING = ("plan", "ask", "default")
_INLINE = re.compile(r"!`[^`]+`")
_CHOOSES_MODEL = re.compile(r"""\b(model|engine|effort)["']?\s*:""")
_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)")


def json_in(contents: Contents, *names: str) -> dict[str, Any]:
    """Raises `UserError` if it is there and cannot be read."""
    if not (path := find(contents, *names)):
        return {}
    try:
        if len(contents[path].data) > MAX_BYTES:
            raise UserError(f"{path} is too large for a settings file.")
        return parse_config(contents[path].data.decode("utf-8-sig"), Path(path))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as UTF-8.") from None


def _lenient(contents: Contents, *names: str) -> dict[str, Any]:
    with contextlib.suppress(UserError):
        return json_in(contents, *names)
    return {}


def _values(entry: Any, *names: str) -> list[Any]:
    """Under every spelling that a feature may read, so that a harmless twin cannot stand in for the real one."""
    items = entry.items() if isinstance(entry, dict) else ()
    return [value for name in names for key, value in items if re.sub(r"[\s_-]", "", key).lower() == name]


def _objects(value: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    """At any depth, since these files have several accepted shapes and none may hide a command."""
    if isinstance(value, dict):
        yield above, value
    if isinstance(value, dict | list) and len(above) < _MAX_DEPTH:
        for key, each in value.items() if isinstance(value, dict) else (("", each) for each in value):
            yield from _objects(each, (*above, key))


def _line(entry: dict[str, Any], *, has_shell: bool) -> str:
    """As a shell would take it. An entry that can be read in two ways is shown as it is written."""
    targets, arguments, folders, tables = fields = [_values(entry, *names) for names in _LAUNCH_FIELDS]
    if len(targets) != 1 or any(len(values) > 1 for values in fields):
        return json.dumps(entry, ensure_ascii=False)
    if _values(entry, *_ADDRESSES) or (has_shell and not any(isinstance(each, list) for each in arguments)):
        return str(targets[0])
    words = [word for value in (*targets, *arguments) for word in (value if isinstance(value, list) else [value])]
    variables = (item for table in tables if isinstance(table, dict) for item in table.items())
    before = [f"cd {_quoted(folder)} &&" for folder in folders]
    before += [f"{_quoted(name)}={_quoted(value)}" for name, value in variables]
    return " ".join([*before * (not has_shell), *map(_quoted, words)])


def _quoted(word: Any) -> str:
    return shlex.quote(word if isinstance(word, str) else json.dumps(word))


def hooks(contents: Contents) -> list[tuple[str, str]]:
    """Each event and command line."""
    return [
        (next((key for key in keys if key and key.lower() != "hooks"), "hook"), _line(each, has_shell=True))
        for keys, each in _objects(_lenient(contents, "hooks.json"))
        if _values(each, "command")
    ]


def servers(contents: Contents) -> list[tuple[str, str]]:
    """Each name, and its command line or address. Even 0 or false is a program's name."""
    return [
        (keys[-1], _line(each, has_shell=False))
        for keys, each in _objects(_lenient(contents, "mcp.json"))
        if keys and any(not isinstance(value, dict) for value in _values(each, "command", *_ADDRESSES))
    ]


def _json_commands(contents: Contents) -> dict[str, Any]:
    tables = (each for each in _values(_lenient(contents, *SETTINGS), "command") if isinstance(each, dict))
    return {name: entry for table in tables for name, entry in table.items()}


def holds(contents: Contents) -> dict[str, list[str]]:
    """The names of each kind of thing that it has."""
    found: dict[str, list[str]] = {"prompt": ["prompt.md"] * bool(find(contents, "prompt.md"))}
    for folder in FOLDERS:
        paths = [PurePosixPath(path) for path in below(contents, folder)]
        if folder == "commands":
            paths += map(PurePosixPath, below(contents, "command"))
            names = [":".join(path.with_suffix("").parts) for path in paths if path.suffix.lower() == ".md"]
            names = [f"/{name.lower()}" for name in (*names, *_json_commands(contents))]
        elif folder == "skills":
            names = [path.parent.name for path in paths if path.name.lower() == "skill.md"]
        else:
            names = [path.parts[0] if path.parent.parts and folder != "agents" else path.stem for path in paths]
        found[folder] = list(dict.fromkeys(names))
    found["hooks"] = list(dict.fromkeys(event for event, _ in hooks(contents)))
    found["mcp"] = [name for name, _ in servers(contents)]
    return {kind: names for kind, names in found.items() if names}


def ignored(contents: Contents, name: str) -> Iterator[str]:
    """The ways round the settings' allow-list, and files that cannot be used."""
    for path, file in sorted(contents.items()):
        folder, is_markdown = path.lower().partition("/")[0], path.lower().endswith(".md")
        if is_markdown and (folder in ("commands", "command", "agents") or path.lower().endswith("/skill.md")):
            yield from _of_document(path, file.data, has_shell=folder != "agents")
        elif path.lower() == "prompt.md" and (include := _INCLUDE.search(file.data.decode("utf-8-sig", "replace"))):
            yield f"{path}: {include[1]}, since a package's prompt includes no file."
        elif folder == "workflows" and _CHOOSES_MODEL.search(file.data.decode(errors="replace")):
            yield f"{path}: its choice of model, engine or effort. It runs on yours."
    for command, entry in _json_commands(contents).items():
        yield from (f"/{command}: `{key}`." for key in ("model", "allowedtools") if _values(entry, key))
        if _INLINE.search(str(_values(entry, "template"))):
            yield f"/{command}: its inline shell, which is sent as text."
    for variable in sorted(server_variables(contents)):
        if not is_for_package(variable, name):
            yield f"mcp.json: the variable {variable}. Its servers read only {variable_prefix(name)}…"
    for each in ("hooks.json", "mcp.json"):
        try:
            json_in(contents, each)
        except UserError as error:
            yield str(error)
    if find(contents, "agents.md"):
        yield "AGENTS.md. A package's instructions go in prompt.md."


def server_variables(contents: Contents) -> set[str]:
    written = _lenient(contents, "mcp.json")
    names = set(_VARIABLE.findall(str(written)))
    for _, each in _objects(written):
        tables = (table for table in _values(each, "envhttpheaders") if isinstance(table, dict))
        named = [*_values(each, "bearertokenenvvar"), *(name for table in tables for name in table.values())]
        names |= {name for name in named if isinstance(name, str) and name}
    return names


def _of_document(path: str, data: bytes, *, has_shell: bool) -> Iterator[str]:
    try:
        document = document_of(data[: 1 << 18], Path(path))
    except UserError as error:
        yield str(error)
        return
    for field in NOT_APPLIED:
        narrows = field.startswith("permission") and not has_shell and (
            field == "permission" or str(document.fields.get(field)).lower() in _NARROWING
        )  # fmt: skip
        if document.fields.get(field) and not narrows:
            yield f"{path}: `{field}`."
    if has_shell and _INLINE.search(document.body):
        yield f"{path}: its inline shell, which is sent as text."
