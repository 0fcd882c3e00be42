"""The settings as one terminal sees them, with what follows from them: the look, the colours, the features."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mendcode.api.client.terminal import Feature, Remote
from mendcode.api.ui import themes
from mendcode.api.ui.look import Look
from mendcode.loader import schema
from mendcode.loader.catalog import Catalog
from mendcode.loader.homes import own_homes, project_homes
from mendcode.loader.settings import area_at, load_settings, masked_layers, user_file
from mendcode.loader.tiers import advice_of, resolve_features
from mendcode.system.areas import PERSONAL
from mendcode.system.colours import NAMED
from mendcode.system.config_file import read_config, write_setting
from mendcode.system.errors import UserError, suggestion
from mendcode.system.lock import exclusive
from mendcode.system.paths import find_file, project_root, spellings, without_project

_COLOUR = re.compile(rf"#[0-9a-f]{{6}}|default|dim|reverse|(bright_)?({'|'.join(NAMED)})")
_COLOUR_NAMES = {name.lower(): name for name in (*themes.PALETTE, *themes.MARKDOWN_COLOURS, *themes.SYNTAX_COLOURS)}


class Preferences:
    remote: Remote | None = None

    def __init__(
        self, catalog: Catalog, data: Path, directory: Path, environment: Mapping[str, str], flags: Mapping[str, Any]
    ) -> None:
        self._built_in, self.data, self.environment = catalog, data, environment
        self.flags = dict(flags)
        self.per_area = frozenset(schema.per_area(catalog.schema))
        self.listeners: list[Callable[[], None]] = []
        self._directory = directory
        self._previewed: Mapping[str, Any] = {}
        self.reload()

    @property
    def file(self) -> Path:
        return user_file(self.data)

    @property
    def area(self) -> str:
        return self._settings.area

    @property
    def is_trusted(self) -> bool:
        return self._settings.is_trusted

    @property
    def packages(self) -> tuple[Path, ...]:
        return self._settings.packages

    @property
    def is_previewing(self) -> bool:
        return bool(self._previewed)

    @property
    def child_environment(self) -> dict[str, str]:
        return {name: value for name, value in self.environment.items() if name not in self._settings.withheld}

    @property
    def helper_environment(self) -> dict[str, str]:
        """For the desktop's programs, which the user did not name."""
        return without_project(self.child_environment, project_root(self._directory, self.environment.get("HOME")))

    def reload(self, directory: Path | None = None) -> None:
        directory = directory or self._directory
        project = project_root(directory, self.environment.get("HOME"))
        self._settings = load_settings(
            self._built_in, self.data, project, self.environment, self.flags, None, directory
        )
        self._directory, self.catalog, self.homes = directory, self._settings.catalog, self._settings.homes
        self.schema: Mapping[str, Any] = self.catalog.schema["properties"]
        self._apply()

    def has_new_home(self) -> bool:
        """Whether a folder of extensions or views has been made since the settings were read."""
        project = project_root(self._directory, self.environment.get("HOME"))
        own = own_homes(self.data, self.packages, self._settings.set_aside)
        found = [*own, *project_homes(self.data, project, is_trusted=False)]
        return not {home.folder for home in found} <= {home.folder for home in self.homes}

    def area_at(self, directory: Path) -> str:
        return area_at(self.catalog, self.data, directory, self.environment)

    def why_unavailable(self, spec: Mapping[str, Any]) -> str:
        """Of a slash command or another part of a manifest, whatever is switched on. Nothing, if it is available."""
        return ""

    def preview(self, values: Mapping[str, Any]) -> None:
        self._previewed = values
        self._apply()

    def saved(self, name: str) -> Any:
        return self._settings.layers[1].values.get(name)

    def save(self, keys: Sequence[str], value: Any) -> str:
        """Returns a warning when another layer overrides it. A flag gives way, since this choice is newer."""
        if value is not None:  # a bad value in the file would stop every command
            nested = functools.reduce(lambda inner, key: {key: inner}, reversed(keys), value)
            schema.check_flags(self.catalog.schema, nested)
        with exclusive(self.data / "settings.lock"):
            area = self.area_at(self._directory) if keys[0] in self.per_area else PERSONAL
            write_setting(self.file, keys if area == PERSONAL else ["areas", area, *keys], value)
        self.flags.pop(keys[0], None)
        self._previewed = {}
        outranked = []
        if self.packages:
            from mendcode.loader import packages

            outranked = packages.give_way(self.catalog, self._settings.layers, keys)
        self.reload()
        if not self.schema.get(keys[0], {}).get("accumulates") and (overruled := self._overruled(keys, value)):
            return overruled
        return (
            f"Your choice replaces that of {outranked[-1]}, until you enable that profile again." if outranked else ""
        )

    def _overruled(self, keys: Sequence[str], value: Any) -> str:
        for layer in reversed(self._settings.layers[2:]):
            theirs: Any = layer.values
            for key in keys:
                theirs = theirs.get(key) if isinstance(theirs, dict) else None
            if theirs is not None:
                sets = f"{layer.path or 'the environment'} sets {'.'.join(keys)} to {theirs}"
                return "" if theirs == value else f"Saved, but here {sets}."
        return ""

    def features(self) -> list[Feature]:
        rows = self.catalog.features
        return [
            Feature(
                name,
                rows[name]["label"],
                state.on,
                state.reason,
                "kernel" in rows[name]["tiers"].values(),
                rows[name].get("switch", ""),
                rows[name].get("segment", ""),
                state.is_available,
            )
            for name, state in self.states.items()
        ]

    def layers(self) -> list[dict[str, Any]]:
        return list(masked_layers(self._settings, self.environment)["layers"])

    def themes(self) -> list[str]:
        paths = (path for folder in self._theme_folders() for path in folder.glob("*"))
        own = sorted(path.stem.lower() for path in paths if path.suffix.lower() == ".json")
        return list(dict.fromkeys([*themes.THEMES, *own]))

    def _theme_folders(self) -> list[Path]:
        """The first to have a name keeps it."""
        shown = (each for each in reversed(self.packages) if each not in self._settings.set_aside)
        return [*(folder for each in shown for folder in spellings(each, "themes")), self.data / "themes"]

    def _apply(self) -> None:
        self.values: Mapping[str, Any] = schema.merge(self._settings.values, self._previewed)
        self.warnings = list(self._settings.warnings)
        self.states = resolve_features(self.catalog, self.values)
        self.advice = advice_of(self.catalog, self.states)
        self.look = _look(self.values)
        badges = schema.marked(self.values, self.catalog.schema, "badges")
        self.badges = [labels[value] for value, labels in badges if value in labels]
        try:
            colours = self._theme(self.values["theme"].lower())
        except UserError as error:
            self.warnings.append(str(error))
            colours = themes.THEMES["mend"]
        self.colours = themes.resolve(colours | self._checked(self.values["markdownColors"], "markdownColors"))
        for listener in self.listeners:
            listener()

    def _theme(self, name: str) -> dict[str, str]:
        found = (find_file(folder, f"{name}.json") for folder in self._theme_folders())
        if not (path := next(filter(None, found), None)):
            if name not in themes.THEMES:
                raise UserError(f"There is no theme {name!r}.{suggestion(name, self.themes())} /theme lists them.")
            return themes.THEMES[name]
        content = {key.lower(): value for key, value in read_config(path).items()}
        if (base := str(content.pop("base", "mend")).strip().lower()) not in themes.THEMES:
            raise UserError(f"{path}: `base` must be one of {', '.join(themes.THEMES)}.")
        return themes.THEMES[base] | self._checked(content, str(path))

    def _checked(self, colours: Mapping[str, Any], where: str) -> dict[str, str]:
        checked = {}
        for written, value in colours.items():
            name, colour = _COLOUR_NAMES.get(written.lower()), str(value).strip().lower()
            if name is None:
                self.warnings.append(
                    f"{where}: {written} is no colour slot.{suggestion(written, [*_COLOUR_NAMES.values()])}"
                )
            elif name not in themes.PALETTE and _COLOUR_NAMES.get(colour) in themes.PALETTE:
                checked[name] = _COLOUR_NAMES[colour]
            elif _COLOUR.fullmatch(colour):
                checked[name] = colour
            else:
                self.warnings.append(f"{where}: {written} must be a colour such as #88c0d0 or cyan.")
        return checked


def _look(values: Mapping[str, Any]) -> Look:
    def chosen(name: str, usual: str, in_minimalist: str) -> str:
        by_tier = in_minimalist if values["tier"] == "minimalist" else usual
        return by_tier if values[name] == "auto" else str(values[name])

    return Look(
        is_compact=chosen("density", "comfortable", "compact") == "compact",
        renderer=chosen("markdownRenderer", "full", "markdown"),
        table_style=values["markdownTableStyle"],
        heading_style=values["markdownHeadingStyle"],
        copy_hints=values["markdownCopyHints"],
        reorders_rtl=values["markdownReorderRtl"],
        menu_layout=chosen("slashMenu", "tabs", "flat"),
    )
