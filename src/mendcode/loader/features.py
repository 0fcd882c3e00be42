"""Importing a feature's daemon half at first use, and letting go of it."""

import importlib
import logging
import sys
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from mendcode.api.daemon import Registry, ToolSource
from mendcode.api.daemon.family import NO_BOUNDS, Bounds
from mendcode.api.daemon.hooks import Point
from mendcode.api.daemon.tools import ToolSpec
from mendcode.loader.catalog import Catalog
from mendcode.system.errors import NotFoundError, UserError, suggestion

if TYPE_CHECKING:
    from mendcode.loader.own_code.guards import Guard

F = TypeVar("F")
_OFFERS = ("tools", "engines", "providers", "methods", "hooks")
_logger = logging.getLogger(__name__)


class Loader:
    def __init__(
        self,
        catalog: Catalog,
        loaded: dict[tuple[str, str], Registry] | None = None,
        guard: "Callable[[str], Guard] | None" = None,
    ) -> None:
        """Loaders of several catalogs share what is `loaded`. `guard` gives that of an extension."""
        self.catalog, self._guard = catalog, guard
        self._offered = {kind: catalog.offered(kind) for kind in _OFFERS if kind != "hooks"}
        self._hooked: dict[str, list[str]] = {}  # each step asks for a dozen points
        for name, each in catalog.features.items():
            for point in dict.fromkeys(each.get("hooks", ())):
                self._hooked.setdefault(point, []).append(name)
        self.prefixes = {each["toolPrefix"]: name for name, each in catalog.features.items() if "toolPrefix" in each}
        self.dormant = frozenset(name for name, each in catalog.features.items() if each.get("dormant"))
        self.loaded = {} if loaded is None else loaded  # by feature and package
        self.failed: set[str] = set()  # extensions, for the rest of a turn that began with this catalog

    def load(self, feature: str) -> Registry:
        key = feature, (package := self.package(feature))
        if key not in self.loaded or package not in sys.modules:  # an edit takes an extension out of those
            self.loaded[key] = (
                self._guarded(feature, guard) if (guard := self.guard(feature)) else self._built_in(feature)
            )
        return self.loaded[key]

    def package(self, feature: str) -> str:
        """An extension's changes with its code."""
        return str(self.catalog.features.get(feature, {}).get("package", ""))

    def guard(self, feature: str) -> "Guard | None":
        return self._guard(feature) if self._guard and feature in self.catalog.running else None

    def _built_in(self, feature: str) -> Registry:
        try:
            return self._registered(feature)
        except UserError:
            raise
        except Exception as error:
            _logger.exception("the feature %s failed to load", feature)
            raise UserError(
                f"The feature {feature} failed to load ({error!r}). Switch it off: mendcode tier {feature} off"
            ) from error

    def _guarded(self, feature: str, guard: "Guard") -> Registry:
        from mendcode.loader.own_code.registrations import guarded

        with guard.loading():
            registry = self._registered(feature)
            for name in registry.tool_modules:  # the guard goes around each
                _tool_of(registry, name)
            return guarded(registry, guard)

    def _registered(self, feature: str) -> Registry:
        manifest, registry = self.catalog.features[feature], Registry()
        importlib.import_module(manifest.get("registers") or f"{manifest['package']}.daemon").register(registry)
        for kind in _OFFERS:
            named, registered = set(manifest.get(kind, ())), set(getattr(registry, kind))
            registered.update(registry.tool_modules if kind == "tools" else ())
            if differing := named ^ registered:
                lacking = (
                    "`register` does not add it" if min(differing) in named else f"add it to the manifest's `{kind}`"
                )
                raise UserError(f"The manifest and the code of {feature} disagree about {min(differing)}: {lacking}.")
        if ("toolPrefix" in manifest) != bool(registry.source):
            raise UserError(f"The manifest and the code of {feature} disagree about a tool source (toolPrefix).")
        return registry

    def has_daemon_half(self, feature: str) -> bool:
        return any(kind in self.catalog.features[feature] for kind in (*_OFFERS, "toolPrefix"))

    def names(self, kind: str, on: Collection[str]) -> dict[str, str]:
        """The names of one kind that are on, each with its feature."""
        return {name: feature for name, feature in sorted(self._offered[kind].items()) if feature in on}

    def tool_entries(self, on: Collection[str], bounds: Bounds = NO_BOUNDS) -> dict[str, Mapping[str, Any]]:
        """The manifest entry of each tool that is on and of use within the bounds."""
        entries = {name: self.catalog.features[each]["tools"][name] for name, each in self.names("tools", on).items()}
        usable = (name for name in entries if not (bounds.is_read_only and entries[name].get("writes")))
        admitted = (name for name in usable if bounds.admits(name))
        return {name: entries[name] for name in admitted if not entries[name].get("reserved") or bounds.names(name)}

    def owner(self, kind: str, name: str) -> str | None:
        return self._offered[kind].get(name)

    def find(self, kind: str, name: str, on: Collection[str]) -> tuple[str, Any]:
        """A tool, engine, provider or method, with the feature that it belongs to."""
        feature = self.owner(kind, name)
        if feature is None:
            known = list(self.names(kind, on))
            hint = suggestion(name, known) or f" There are: {', '.join(known)}."
            raise NotFoundError(f"There is no {kind[:-1]} called {name[:100]!r}.{hint}")
        if feature not in on or feature in self.failed:
            raise _switched_off(kind[:-1], name, feature)
        return feature, self.tool(name) if kind == "tools" else getattr(self.load(feature), kind)[name]

    def tool(self, name: str) -> ToolSpec[Any]:
        return _tool_of(self.load(self._offered["tools"][name]), name)

    def sources(self, on: Collection[str]) -> list[tuple[str, ToolSource]]:
        features = [feature for feature in self.prefixes.values() if feature in on]
        return [(feature, source) for feature in features if (source := self.load(feature).source)]

    def source_of(self, tool: str, on: Collection[str]) -> tuple[str, ToolSource] | None:
        """None for a name that has no source's prefix."""
        if not (feature := next((each for prefix, each in self.prefixes.items() if tool.startswith(prefix)), None)):
            return None
        if feature not in on:
            raise _switched_off("tool", tool, feature)
        return self.sources([feature])[0]

    def is_sourced(self, rule: str) -> bool:
        """Whether a rule can be meant for a source's tools."""
        return "(" not in rule and rule.lower().startswith(tuple(self.prefixes))

    def definition(self, tool: str) -> dict[str, Any]:
        return self.catalog.definitions.get(tool) or self.tool(tool).definition

    def hooks(self, point: Point[F], on: Collection[str]) -> list[tuple[str, F]]:
        found = [
            (order, feature, handler)
            for feature in self._hooked.get(point.name, ())
            if feature in on and feature not in self.failed
            for order, handler in self.load(feature).hooks[point.name]
        ]
        return [(feature, handler) for _, feature, handler in sorted(found, key=lambda entry: entry[0])]

    def keep_only(self, features: Collection[tuple[str, str]]) -> None:
        """Drop the registrations of every other feature and package."""
        for key in self.loaded.keys() - features:
            del self.loaded[key]


def _tool_of(registry: Registry, name: str) -> ToolSpec[Any]:
    if name not in registry.tools:
        module = registry.tool_modules[name]
        if not (tool := next((each for each in importlib.import_module(module).TOOLS if each.name == name), None)):
            raise UserError(f"The tool {name} is deferred to {module}, whose `TOOLS` lacks it.")
        registry.tool(tool)
    return registry.tools[name]


def _switched_off(kind: str, name: str, feature: str) -> UserError:
    return UserError(f"The {kind} {name[:100]} is switched off. `mendcode tier` shows why {feature} is off.")
