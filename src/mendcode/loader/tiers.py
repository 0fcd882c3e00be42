"""Which features are on, and why."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.loader.catalog import Catalog
from mendcode.system.errors import UserError
from mendcode.system.files import read_limited

TIERS = ("minimalist", "balanced", "full")
INSTALLED_ROWS = "#installed"  # among the settings, but no file can set it
_OFFER_BYTES = 1 << 20
_NOT_IN, _OPT_IN = "not in ", "opt-in: "


class FeatureState(NamedTuple):
    on: bool
    reason: str
    is_available: bool = False  # off, but it runs when the user asks for it by name


def resolve_features(catalog: Catalog, settings: Mapping[str, Any]) -> dict[str, FeatureState]:
    states = {name: _own_state(manifest, settings) for name, manifest in catalog.features.items()}
    _add_needed(catalog, settings, states)
    changed = True
    while changed:
        changed = False
        for name, manifest in catalog.features.items():
            missing = [other for other in manifest.get("requires", ()) if not states[other].on]
            # Its action may also switch on what it needs.
            may_be_asked = "action" in manifest and all(states[other].is_available for other in missing)
            if missing and (states[name].on or (states[name].is_available and not may_be_asked)):
                why = f"opt-in: {manifest['action']}" if may_be_asked else f"needs {missing[0]}, which is off"
                states[name], changed = FeatureState(False, why, may_be_asked), True
    return states


def _add_needed(catalog: Catalog, settings: Mapping[str, Any], states: dict[str, FeatureState]) -> None:
    """A choice works in every tier, so it brings along what it needs and only the tier leaves off.

    Only an override brings what is opt-in: a switch, such as that of a panel's card, may just be a saved preference.
    """
    overrides = settings["tierOverrides"]
    wanting = [(name, name in overrides) for name, state in states.items() if state.on]
    for name, is_overridden in wanting:
        for needed in catalog.features[name].get("requires", ()):
            may_bring = is_overridden or "included" in catalog.features[needed]["tiers"].values()
            if may_bring and states[needed].reason.startswith((_NOT_IN, _OPT_IN)):
                states[needed] = FeatureState(True, f"{name} needs it")
                wanting.append((needed, is_overridden))


def require(catalog: Catalog, settings: Mapping[str, Any], feature: str) -> None:
    """For a command that the user asked for by name."""
    state = resolve_features(catalog, settings)[feature]
    if not (state.on or state.is_available):
        if settings["safeMode"] and not catalog.features[feature].get("safe"):
            raise UserError(f"The feature {feature} is off in safe mode. Start without --safe-mode.")
        raise UserError(f"The feature {feature} is off ({state.reason}). Switch it on: mendcode tier {feature} on")


def advice_of(catalog: Catalog, states: Mapping[str, FeatureState]) -> dict[str, str]:
    """By situation, what the features that are on say in place of the kernel, which knows none of their commands."""
    rows = (row for name, row in catalog.features.items() if "advice" in row and states[name].on)
    return {situation: text for row in rows for situation, text in row["advice"].items()}


def offers(catalog: Catalog, settings: Mapping[str, Any], project: Path) -> dict[str, str]:
    """The features that only the tier leaves off although the project has a file for them, each with a sentence."""
    found = {}
    for name, manifest in catalog.features.items():
        if (offer := manifest.get("offer")) and _own_state(manifest, settings).reason == f"not in {settings['tier']}":
            for file in reversed(offer["files"]):
                with contextlib.suppress(OSError, UserError):
                    if offer.get("containing", "").encode() in read_limited(project / file, _OFFER_BYTES).lower():
                        found[name] = f"{offer['text'].rstrip('.')} ({file})."
    return found


def _own_state(manifest: Mapping[str, Any], settings: Mapping[str, Any]) -> FeatureState:
    """Safe mode, then an override, then the feature's own switch, then the tier."""
    tier = settings["tier"]
    level = manifest["tiers"][tier]
    if settings["safeMode"] and not manifest.get("safe"):
        return FeatureState(False, "off in safe mode")
    if level != "kernel" and (override := settings["tierOverrides"].get(manifest["id"])) is not None:
        return FeatureState(override, f"switched {'on' if override else 'off'} by an override")
    for written in manifest.get("switch", "").split():  # the first that is set decides
        setting, _, wanted = written.partition("=")
        if isinstance(switch := _lookup(settings, setting), str) and wanted and switch.lower() in wanted.split("|"):
            return FeatureState(True, f"{setting} is {switch.lower()}")
        if isinstance(switch, list | str) and switch and not wanted:
            return FeatureState(True, f"{written} is set")
        if isinstance(switch, bool):
            return FeatureState(switch, f"{written} is {str(switch).lower()}")
    if level == "opt-in" and manifest["id"] in settings.get(INSTALLED_ROWS, ()):
        return FeatureState(True, "its package is installed and on")
    if level == "opt-in":
        how = manifest.get("action") or f"mendcode tier {manifest['id']} on"
        return FeatureState(False, _OPT_IN + how, is_available="action" in manifest)
    if level == "off":
        return FeatureState(False, _NOT_IN + tier)
    return FeatureState(True, "part of the kernel" if level == "kernel" else f"included in {tier}")


def _lookup(settings: Mapping[str, Any], dotted: str) -> Any:
    value: Any = settings
    for key in dotted.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
