"""Every manifest in one generated file, so that start-up parses no TOML and imports no feature."""

import json
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from mendcode.loader.own_code.extensions import Found
    from mendcode.system.trust import Brings

PATH = os.path.join(os.path.dirname(os.path.dirname(__file__)), "catalog.json")
TERMINAL_PARTS = ("slash", "retired", "docks", "prefixes", "notes", "mentions", "clicks", "tasks")
_BROUGHT = ("brings", "inert")


class Catalog:
    def __init__(self, content: dict[str, Any], extensions: "Sequence[Found]" = ()) -> None:
        self.content, self.extensions = content, extensions
        self.features: dict[str, dict[str, Any]] = content["features"]
        self.commands: dict[str, dict[str, Any]] = content["commands"]
        self.terminal: dict[str, dict[str, Any]] = {part: content[part] for part in TERMINAL_PARTS}
        self.schema: dict[str, Any] = {"type": "object", "properties": content["settings"]}
        self.defaults: dict[str, Any] = content["defaults"]
        self.definitions: dict[str, dict[str, Any]] = content.get("definitions", {})  # of tools, as a model sees them
        self._offered: dict[str, dict[str, str]] = {}

    @cached_property
    def brings(self) -> "Brings":
        from mendcode.system.trust import Brings  # with pathlib, which `--help` does not need

        # What trust covers cannot depend on a project's extensions, which are only read once it is trusted.
        theirs = {name for name, each in self.running.items() if each.home.layer == "project"}
        rows = [row for name, row in self.features.items() if name not in theirs]
        return Brings(*(tuple({path: 0 for row in rows for path in row.get(kind, ())}) for kind in _BROUGHT))

    @cached_property
    def running(self) -> "dict[str, Found]":
        """The extensions that are among the features."""
        return {each.name: each for each in self.extensions if not (each.problem or each.left_out)}

    @classmethod
    def read(cls) -> "Catalog":
        with open(PATH, "rb") as file:
            return cls(json.load(file))

    @staticmethod
    def entry(name: str) -> Any:
        """Import the function that a manifest names as `module:function`."""
        module, _, function = name.partition(":")
        return getattr(__import__(module, fromlist=[function]), function)

    def offered(self, kind: str) -> "Mapping[str, str]":
        """For tools, engines, providers or methods: each name, and the feature that registers it."""
        if kind not in self._offered:
            self._offered[kind] = {name: each for each, row in self.features.items() for name in row.get(kind, ())}
        return self._offered[kind]
