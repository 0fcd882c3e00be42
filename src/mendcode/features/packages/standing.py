"""How packages stand to the user's own settings: what each overrides, and whose look is shown."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mendcode.api.daemon import Place, UserError
from mendcode.features.packages import catalogs, survey, wording
from mendcode.features.packages.contents import Contents
from mendcode.features.packages.contract import Installed, Override
from mendcode.features.packages.sources import Package
from mendcode.system import package_records

_LAYER = "package "


class Standing:
    def __init__(self, place: Place) -> None:
        self._place, self._schema = place, place.settings_schema["properties"]
        layers = [(layer["name"], layer["values"]) for layer in place.user_settings.layers()]
        self.defaults = layers[0][1]
        self._own = [values for name, values in layers if name in ("defaults", "user")]
        self.shared = [values for name, values in layers if name == "user" or name.startswith(_LAYER)]
        looks = (name for name, values in layers if name.startswith(_LAYER) and self.has_look(values))
        self.look_owner = next(looks, "").removeprefix(_LAYER)

    def has_look(self, values: Mapping[str, Any]) -> bool:
        return any(self._schema[name].get("shareable") == "look" for name in values)

    def settings_of(self, contents: Contents) -> tuple[dict[str, Any], list[str]]:
        try:
            return self._place.shareable(survey.json_in(contents, *survey.SETTINGS))
        except UserError as error:
            return {}, [str(error)]

    def overrides(self, values: Mapping[str, Any], folder: Path | None = None) -> list[Override]:
        """Of an installed one, without those that the user has chosen since."""
        ceded = package_records.read(folder).ceded.lower().splitlines() if folder else []
        own = {name: value for layer in self._own for name, value in _flat(layer)}
        flat = _flat({name: value for name, value in values.items() if name != "command"})
        kept = (
            (name, value) for name, value in flat if {name.lower(), name.lower().partition(".")[0]}.isdisjoint(ceded)
        )
        return [Override(name=wording.literal(name), value=value, yours=own.get(name)) for name, value in kept]

    def held_back(self, folder: Path, rows: tuple[str, ...]) -> str:
        """Why it is off whatever its own switch says."""
        settings = self._place.workspace.settings
        if folder.name.lower() in map(str.lower, settings["disabledPackages"]):
            return "`disabledPackages` in your settings names it"
        if settings["safeMode"]:
            return "safe mode loads no package"
        return f"it needs `mendcode tier {row} on`" if (row := catalogs.lacking(self._place, rows)) else ""

    def row(self, folder: Path, package: Package, problem: str) -> Installed:
        values, _ = self.settings_of(package.contents)
        is_on, reason = folder in self._place.workspace.packages, ""
        if not is_on and package_records.read(folder).on:
            reason = self.held_back(folder, package.rows) or "your own tier leaves it off"
        elif is_on and folder in self._place.workspace.set_aside:
            reason = f"{self.look_owner} has the look, so its settings, views and prompt wait"
        return Installed(
            name=folder.name,
            version=package.manifest.version,
            description=package.manifest.description,
            path=str(folder),
            source=package.source,
            on=is_on,
            reason=reason,
            ownsLook=folder.name == self.look_owner,
            overrides=self.overrides(values, folder),
            holds=survey.holds(package.contents),
            problem=problem,
        )


def _flat(values: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{above}{name}.")
        else:
            yield f"{above}{name}", value
