"""Every manifest in one generated file, so that start-up parses no TOML and imports no feature."""

import json
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mendcode.system.trust import Brings

PATH = os.path.join(os.path.dirname(os.path.dirname(__file__)), "catalog.json")
TERMINAL_PARTS = ("slash", "retired", "docks", "prefixes", "notes", "mentions", "clicks", "tasks")


class Catalog:
    def __init__(self, content: dict[str, Any]) -> None:
        self.features: dict[str, dict[str, Any]] = content["features"]
        self.commands: dict[str, dict[str, Any]] = content["commands"]
        self.terminal: dict[str, dict[str, Any]] = {part: content[part] for part in TERMINAL_PARTS}
        self.schema: dict[str, Any] = {"type": "object", "properties": content["settings"]}
        self.defaults: dict[str, Any] = content["defaults"]
        self.definitions: dict[str, dict[str, Any]] = content.get("definitions", {})  # of tools, as a model sees them

    @cached_property
    def brings(self) -> "Brings":
        from mendcode.system.trust import Brings  # with pathlib, which `--help` does not need

        return Brings(tuple(self.offered("brings")), tuple(self.offered("inert")))

    @classmethod
    def read(cls) -> "Catalog":
        with open(PATH, "rb") as file:
            return cls(json.load(file))

    @staticmethod
    def entry(name: str) -> Any:
        """Import the function that a manifest names as `module:function`."""
        module, _, function = name.partition(":")
        return getattr(__import__(module, fromlist=[function]), function)

    def offered(self, kind: str) -> dict[str, str]:
        """For tools, engines, providers or methods: each name, and the feature that registers it."""
        return {name: feature for feature, manifest in self.features.items() for name in manifest.get(kind, ())}
