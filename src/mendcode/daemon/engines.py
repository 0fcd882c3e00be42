"""From the settings to the engine that they choose."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from mendcode.api.daemon import Engine, Workspace
from mendcode.loader.engines import with_choices
from mendcode.loader.features import Loader
from mendcode.system.errors import UserError


class EngineChange(Exception):
    """The rest of the turn belongs to another engine."""

    def __init__(self, model: str) -> None:
        super().__init__(model)
        self.model = model


def engine_for(loader: Loader, workspace: Workspace) -> tuple[str, Engine]:
    """With its feature."""
    name, own = workspace.settings["engine"], workspace.own_settings["engine"]
    if name != own and not workspace.is_trusted:
        raise UserError(
            f"The project's settings choose a model of the engine {name}, and your own choice is {own}. "
            "Say which to use with --engine, or trust the project."
        )
    if (feature := loader.owner("engines", name.partition(":")[0])) and feature not in workspace.features:
        way = (
            "Safe mode has only the native one"
            if workspace.settings["safeMode"]
            else f"Switch it on: mendcode tier {feature} on"
        )
        raise UserError(f"The engine {name[:100]} is switched off. {way}")
    return loader.find("engines", name.partition(":")[0], workspace.features)


def with_choice(loader: Loader, workspace: Workspace, choice: Mapping[str, Any]) -> Workspace:
    """For a `model` or an `engine` that the user or a feature chose, never an untrusted project."""
    settings = with_choices(loader.catalog, workspace.settings, [(workspace.settings, True), (choice, True)])
    own = with_choices(loader.catalog, workspace.own_settings, [(settings, True)])
    return dataclasses.replace(workspace, settings=settings, own_settings=own)
