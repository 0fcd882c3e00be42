"""What can come next on a command line, in a form that any shell can look up.

A key is a command's words, a colon, and a place: `options`, a positional's number, `rest` for any further one, or
an option that takes a value. `common:` has the options of every command. A row is a word with a tab and its
description, or the table gives one of `:files`, `:folders`, `:sessions` and `:nothing`.
"""

import re
from typing import Any

from mendcode.cli.help import COMMON_OPTIONS
from mendcode.loader.catalog import Catalog
from mendcode.loader.tiers import TIERS
from mendcode.system.installer.tags import CHANNELS

Table = dict[str, list[str]]

_SETTINGS = {"--effort": "effort", "--permission-mode": "permissionMode", "--tier": "tier", "--process": "processMode"}
_BY_METAVAR = {"PATH": ":files", "FILE": ":files"} | dict.fromkeys(["DIR", "FOLDER", "DATA", "PROJECT"], ":folders")
_TAKE_NO_VALUE = ("store_true", "store_false", "store_const", "append_const", "count")


def build_table(catalog: Catalog) -> Table:
    table = {"common:options": ["--help\tshow the arguments"]}
    for names, spec in COMMON_OPTIONS.items():
        for name in names.split():
            _add_option(table, catalog, "common", spec | {"name": name})
    for words, command in catalog.commands.items():
        table.setdefault(_key(words, "options"), [])
        if "formats" in command:
            table[_key(words, "--format")] = command["formats"]
        if words:
            _add_to_groups(table, catalog, words)
        place = 0
        for argument in command.get("arguments", ()):
            if argument["name"].startswith("-"):
                for name in (argument["name"], *argument.get("short", "").split()):
                    _add_option(table, catalog, f"mendcode {words}".strip(), argument | {"name": name})
            elif words:  # the terminal's prompt shares its place with the commands
                key = _key(words, "rest" if argument.get("nargs") in ("*", "+") else str(place))
                table[key] = _values(catalog, words, argument)
                place += 1
    table["mendcode:options"].append("--version\tshow the version")
    return table


def _key(words: str, place: str) -> str:
    return f"{f'mendcode {words}'.strip()}:{place}"


def _add_to_groups(table: Table, catalog: Catalog, words: str) -> None:
    group, _, last = words.rpartition(" ")
    following = {each[len(words) :].split()[0]: 0 for each in catalog.commands if each.startswith(f"{words} ")}
    row = f"{last}\t{catalog.commands[words]['help'] if words in catalog.commands else ', '.join(following)}"
    table.setdefault(_key(group, "options"), [])
    if row not in table.setdefault(_key(group, "0"), []):
        table[_key(group, "0")].append(row)
    if group:
        _add_to_groups(table, catalog, group)


def _add_option(table: Table, catalog: Catalog, owner: str, option: dict[str, Any]) -> None:
    table[f"{owner}:options"].append(f"{option['name']}\t{option.get('help', '')}")
    if option.get("action") not in _TAKE_NO_VALUE:
        table[f"{owner}:{option['name']}"] = _values(catalog, "", option)


def _values(catalog: Catalog, words: str, argument: dict[str, Any]) -> list[str]:
    name, metavar = argument["name"], argument.get("metavar", "")
    if "choices" in argument:
        return list(argument["choices"])
    if name in _SETTINGS:
        return list(catalog.schema["properties"][_SETTINGS[name]]["enum"])
    if name == "--engine":
        return list(catalog.offered("engines"))
    if name == "--channel":
        return list(CHANNELS)
    if name == "--format":
        return ["text", "json"]
    if name == "--session" or (name == "id" and words.startswith("session ")):
        return [":sessions"]
    if (words, name) == ("tier", "name"):
        return [*TIERS, "off", *(f"{feature}\t{row['label']}" for feature, row in catalog.features.items())]
    if "|" in metavar:
        return list(metavar.split("|"))
    return [next((_BY_METAVAR[word] for word in re.findall("[A-Z]+", metavar) if word in _BY_METAVAR), ":nothing")]
