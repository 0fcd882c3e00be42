"""Settings in layers: defaults, user, area, project, environment, session, flags. A later layer wins."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.loader import schema
from mendcode.loader.catalog import Catalog
from mendcode.loader.engines import with_choices
from mendcode.loader.homes import Home, own_homes, why_no_code, with_own_code
from mendcode.system import trust
from mendcode.system.areas import PERSONAL, area_of
from mendcode.system.config_file import read_config
from mendcode.system.errors import UserError
from mendcode.system.paths import as_variable, find_file, main_checkout, real
from mendcode.system.secrets import TOKEN_VARIABLE, Secrets

_FILE_NAMES = ("mendcode.jsonc", "mendcode.json")
_DISTRUST = {"untrusted": "an untrusted project", "changed": "a project that has changed since you trusted it"}
_HOW_TO_TRUST = "Review and trust it with /trust or `mendcode trust`."
_BOOLEANS = {"1": True, "true": True, "on": True, "0": False, "false": False, "off": False}


class Layer(NamedTuple):
    name: str
    values: dict[str, Any]
    path: Path | None = None


class Settings(NamedTuple):
    values: dict[str, Any]
    layers: list[Layer]
    warnings: list[str]
    credential_names: frozenset[str]
    is_trusted: bool
    area: str
    packages: tuple[Path, ...]
    catalog: Catalog  # with the extensions that are found here
    homes: list[Home]
    set_aside: tuple[Path, ...]  # the packages whose look has given way to a later one's

    @property
    def withheld(self) -> frozenset[str]:
        """The variables that no child process gets."""
        return self.credential_names.difference(map(as_variable, self.values["shell"]["passEnv"]))


def user_file(data: Path) -> Path:
    return find_file(data, *_FILE_NAMES) or data / "mendcode.json"


def load_settings(
    catalog: Catalog,
    data: Path,
    project: Path,
    environment: Mapping[str, str],
    flags: Mapping[str, Any],
    session: Mapping[str, Any] | None = None,
    directory: Path | None = None,
) -> Settings:
    """The directory chooses the area; without one, the project's root does."""
    warnings: list[str] = []
    user = _file_layer("user", data, catalog, warnings)
    from_environment = _from_environment(catalog.schema, environment)
    from_flags = schema.check_flags(catalog.schema, flags)
    # What no project or package has a say in.
    own = catalog.defaults | user.values | from_environment | dict(session or {}) | from_flags
    folders: tuple[Path, ...] = ()
    aside: tuple[Path, ...] = ()
    if has_packages := not own["safeMode"] and (data / "packages").is_dir():
        from mendcode.loader import packages

        folders = packages.enabled(catalog, data, own)
        aside = packages.set_aside(catalog, folders)
    catalog, homes, state = with_own_code(
        built_in := catalog, data, project, own_homes(data, folders, aside), why_no_code(own)
    )
    if catalog is not built_in:  # there may be more settings now
        from mendcode.loader.own_code import extensions

        user = _file_layer("user", data, catalog, warnings := extensions.warnings(catalog))
        from_environment = _from_environment(catalog.schema, environment)
    if not why_no_code(own) and (kinds := [home.kind for home in homes if not home.is_trusted]):
        whose = _DISTRUST.get(state, _DISTRUST["untrusted"])
        warnings.append(f"The {' and '.join(kinds)} of {whose} are not loaded. {_HOW_TO_TRUST}")
    area = area_of(directory or project, user.values.get("areas", {}), data, environment.get("HOME"))
    if session and session.get("area", area) != area:  # they were chosen for another area
        session = {key: value for key, value in session.items() if key not in schema.per_area(catalog.schema)}
    layers = [
        Layer("defaults", catalog.defaults | _from_presence(catalog, data, environment)),
        *([user] if area == PERSONAL else _in_area(catalog, user, area)),
        *map(Layer._make, packages.layers(catalog, folders, aside, own, warnings) if has_packages else ()),
        _with_main_checkout(catalog, data, project, warnings, state),
        Layer("environment", from_environment),
        *([Layer("session", dict(session))] if session else []),
        Layer("flags", from_flags),
    ]
    credentials = {TOKEN_VARIABLE}
    for layer in layers:
        for names, _ in schema.marked(layer.values, catalog.schema, "namesCredential"):
            credentials.update(map(as_variable, [names] if isinstance(names, str) else names))
    return Settings(
        merged(catalog, layers),
        layers,
        warnings,
        frozenset(credentials),
        state == "trusted",
        area,
        folders,
        catalog,
        homes,
        aside,
    )


def area_at(catalog: Catalog, data: Path, directory: Path, environment: Mapping[str, str]) -> str:
    areas = _file_layer("user", data, catalog, []).values.get("areas", {})
    return area_of(directory, areas, data, environment.get("HOME"))


def _in_area(catalog: Catalog, user: Layer, area: str) -> list[Layer]:
    """The user's layer without the personal choices, and the area's. Only a value marked `inherited` carries over."""
    apart = schema.per_area(catalog.schema)
    shared = {
        key: value for key, value in user.values.items() if key not in apart or value in apart[key].get("inherited", ())
    }
    own = {key: value for key, value in user.values["areas"][area].items() if key in apart}
    return [user._replace(values=shared), Layer(f"area {area}", own, user.path)]


def merged(catalog: Catalog, layers: list[Layer]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for layer in layers:
        values = schema.merge(values, layer.values, catalog.schema) if values else dict(layer.values)
    return with_choices(catalog, values, [(layer.values, not layer.path) for layer in layers])


def masked_layers(settings: Settings, environment: Mapping[str, str]) -> dict[str, Any]:
    """The `layers` and the `effective` values, fit to be shown."""
    secrets = Secrets()
    for name in settings.credential_names:
        secrets.add(environment.get(name, ""))

    def masked(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: masked(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [masked(inner) for inner in value]
        return secrets.mask(value) if isinstance(value, str) else value

    layers = [
        {"name": name, "path": path and str(path), "values": masked(values)} for name, values, path in settings.layers
    ]
    return {"layers": layers, "effective": masked(settings.values)}


def _file_layer(
    name: str, folder: Path, catalog: Catalog, warnings: list[str], state: trust.State | None = None
) -> Layer:
    if not (path := find_file(folder, *_FILE_NAMES)):
        # Going on without a file that has moved would silently drop its deny rules.
        for link in (folder / each for each in _FILE_NAMES if name == "user" and (folder / each).is_symlink()):
            raise UserError(f"{link} links to {real(link)}, which is not a file. Repair or remove the link.")
        return Layer(name, {})
    if (other := find_file(folder, *reversed(_FILE_NAMES))) != path:
        warnings.append(f"The settings in {other} are ignored, because {path.name} is beside it. Merge the two.")
    content, found, denied = read_config(path), list[str](), list[str]()
    if state and other and other != path and real(other).is_relative_to(folder):
        # Else adding a file would be a way to drop the other's deny rules.
        warnings[-1] = (
            f"Of the settings in {other} only deny rules count, because {path.name} is beside it. Merge the two."
        )
        denied = _checked(other, read_config(other), catalog, []).get("permissions", {}).get("deny", [])
    if state:
        content, refused = schema.split(content, catalog.schema, "userOnly", is_kept=False)
        found += [f"a project cannot set {', '.join(refused)}. Use your own settings file."] * bool(refused)
    if state in _DISTRUST:  # anyone may have written a repository, so only what cannot do harm is taken from it
        content, refused = schema.split(content, catalog.schema, "project")
        found += [f"{_DISTRUST[state]} cannot set {', '.join(refused)}. {_HOW_TO_TRUST}"] * bool(refused)
    values = _checked(path, content, catalog, found)
    warnings += [f"{path}: {warning}" for warning in found[:10]]
    if denied:
        values = schema.merge(values, {"permissions": {"deny": denied}}, catalog.schema)
    return Layer(name, values, path)


def _checked(path: Path, content: dict[str, Any], catalog: Catalog, warnings: list[str]) -> dict[str, Any]:
    try:
        return dict(schema.check(content, catalog.schema, "", warnings))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def project_layer(catalog: Catalog, data: Path, project: Path, warnings: list[str], *, state: trust.State) -> Layer:
    if project == data:
        return Layer("project", {})
    if (path := find_file(project, *_FILE_NAMES)) and not real(path).is_relative_to(project):
        warnings.append(f"{path} links to a file outside the project, and is ignored.")
        return Layer("project", {})
    return _file_layer("project", project, catalog, warnings, state)


def _with_main_checkout(catalog: Catalog, data: Path, project: Path, warnings: list[str], state: trust.State) -> Layer:
    """A worktree lacks an uncommitted settings file, and going there must not be a way round its rules."""
    own = project_layer(catalog, data, project, warnings, state=state)
    if (main := main_checkout(project)) == project:
        return own
    main_state = trust.state_of(data, main, catalog.brings)
    shared = project_layer(catalog, data, main, [] if own.path else warnings, state=main_state)
    if not own.path:
        return shared
    theirs, ours = (layer.values.get("permissions", {}) for layer in (shared, own))
    more = {kind: [rule for rule in theirs.get(kind, ()) if rule not in ours.get(kind, ())] for kind in ("ask", "deny")}
    if not any(more.values()):
        return own
    return own._replace(values=schema.merge(own.values, {"permissions": more}, catalog.schema))


def _from_presence(catalog: Catalog, data: Path, environment: Mapping[str, str]) -> dict[str, bool]:
    """The switches that are on by default when the data directory has a file, or the environment a variable."""
    return {
        name: True
        for name, inner in catalog.schema["properties"].items()
        if ("file" in inner and find_file(data, inner["file"])) or environment.get(inner.get("whenSet", ""))
    }


def _from_environment(node: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    values = {}
    for name, inner in node.get("properties", {}).items():
        if text := environment.get(inner.get("variable", ""), "").strip():
            with contextlib.suppress(*[UserError] * bool(inner.get(schema.LENIENT))):
                values[name] = schema.check(_typed(text, inner["type"]), inner, inner["variable"], [])
        elif nested := _from_environment(inner, environment):
            values[name] = nested
    return values


def _typed(text: str, kind: object) -> Any:
    """Text that is not of the kind stays text, for the check to refuse."""
    if kind in ("number", "integer"):
        with contextlib.suppress(ValueError):
            return float(text)
    return _BOOLEANS.get(text.lower(), text) if kind == "boolean" else text
