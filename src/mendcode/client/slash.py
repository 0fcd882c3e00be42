"""Which slash commands there are, under which names, and which of them a typed start finds."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from mendcode.api.client.terminal import Command
from mendcode.client.preferences import Preferences
from mendcode.system.errors import UsageError, UserError, suggestion

T = TypeVar("T")
GROUPS = ("Session", "Prompt", "Code", "Model", "Usage", "Safety", "Screen", "System", "Upkeep")
_GROUP_OF_KIND = {"bundled": "Code"}
_OWN_GROUP = "Yours"  # last, so that a project cannot change what a familiar abbreviation runs
_TYPO_LIKENESS = 0.8  # lower, and other agents' commands would suggest unrelated ones
# A second slash or a dot makes it a path, which is text.
_COMMAND = re.compile(r"/([\w?:-]+)(?:\s+(.*))?", re.DOTALL)


class NotHere(UserError):
    """The command is off, or has another name. The message says what to type instead."""


def split(text: str) -> tuple[str, str] | None:
    """The name and the arguments, if the text is a command."""
    match = _COMMAND.fullmatch(text.rstrip())
    return (match[1].lower(), (match[2] or "").strip()) if match else None


def with_slash(text: str, preferences: Preferences, *, is_new: bool) -> str:
    """The command that a lone word such as `exit` stands for, or else the text."""
    for name, spec in preferences.catalog.terminal["slash"].items():
        when = spec.get("bare", {}).get(text)
        if when and (is_new or when == "always") and not _command(name, spec, {}, preferences).off:
            return f"/{name}"
    return text


def commands(preferences: Preferences, prompts: Sequence[Mapping[str, Any]] = ()) -> list[Command]:
    own: dict[str, dict[str, Any]] = {}
    for entry in preferences.values["slashCommands"]:  # of every layer, so a profile takes no alias of the user's away
        earlier = own.get(name := _bare(entry.get("name", "")), {})
        own[name] = earlier | entry | {"aliases": [*earlier.get("aliases", ()), *entry.get("aliases", ())]}
    declared = preferences.catalog.terminal["slash"]
    found = [_command(name, spec, own.get(name, {}), preferences) for name, spec in declared.items()]
    # A project must not be able to stand in for /trust or /connect, but it may have the name of a feature that is off.
    usable = [each for each in found if not each.off or _keeps_its_name(declared[each.name], preferences)]
    # One that has the name of a bundled prompt sends that itself.
    prompts = [each for each in prompts if each["kind"] != "bundled" or not named(each["name"], usable)]
    firm = [each for each in usable if not _is_only_a_switch(declared[each.name], preferences)]
    taken = {name for each in firm for name in (each.name, *declared[each.name].get("aliases", ()))}
    added = [_prompt(prompt, own, taken) for prompt in prompts]
    names = {command.name for command in added}
    found = [*(command for command in found if command.name not in names), *added]
    order = {group: index for index, group in enumerate((*GROUPS, _OWN_GROUP))}
    return sorted(found, key=lambda command: (not command.is_pinned, order.get(command.group, len(order))))


def named(name: str, known: Sequence[Command]) -> Command | None:
    by_alias = (command for command in known if name in command.aliases)
    return next((command for command in known if command.name == name), None) or next(by_alias, None)


def is_firm(command: Command, preferences: Preferences) -> bool:
    """Whether no custom command can take its name."""
    spec = preferences.catalog.terminal["slash"].get(command.name, {})
    return not (command.off or command.is_prompt or _is_only_a_switch(spec, preferences))


def find(name: str, known: Sequence[Command], preferences: Preferences) -> Command:
    if command := named(name, known):
        return command
    if retired := preferences.catalog.terminal["retired"].get(name):
        raise NotHere(f"/{name} is now /{retired['now']}")
    if preferences.catalog.extensions:
        from mendcode.loader.own_code.extensions import refuse_if_off

        refuse_if_off(preferences.catalog, "slash", name)
    names = [f"/{command.name}" for command in known if not command.off]
    hint = suggestion(f"/{name}", names, _TYPO_LIKENESS)
    if (state := preferences.states.get(name)) and not state.on:
        hint += f" The feature {name} is off: /tier {name} on."
    hint = hint or " /help lists them, and /doctor any file that was skipped."
    raise UsageError(f"There is no command /{name[:60]}.{hint} To send it as text, put a space before it.")


def may_hold_secret(text: str, known: Sequence[Command], preferences: Preferences) -> bool:
    """People type a key after /connect, and after /login or a misspelling of either."""
    if not (parts := split(text)):
        return False
    if not (command := named(parts[0], known)):
        return True
    return bool(preferences.catalog.terminal["slash"].get(command.name, {}).get("unrecorded"))


def matching(typed: str, known: Sequence[Command]) -> list[Command]:
    """One that is off or unlisted is found only by its whole name."""
    exact = named(typed, known)
    listed = [command for command in known if command.is_listed and command is not exact]
    by_name = ranked(typed, {command.name: command for command in listed})
    by_alias = [c for c in listed if c not in by_name and any(alias.startswith(typed) for alias in c.aliases)]
    starts = [command for command in by_name if command.name.startswith(typed)]
    return [*([exact] if exact else []), *starts, *by_alias, *by_name[len(starts) :]]


def ranked(typed: str, options: Mapping[str, T]) -> list[T]:
    """The exact word, then those that start with what is typed, then those that contain it."""
    words = [word for word in options if typed in word.lower()]
    return [
        options[word] for word in sorted(words, key=lambda w: (w.lower() != typed, not w.lower().startswith(typed)))
    ]


def _keeps_its_name(spec: Mapping[str, Any], preferences: Preferences) -> bool:
    """Although it is off. What is typed for it must not go to a bundled prompt of that name instead."""
    return preferences.states[spec["feature"]].on or bool(spec.get("whenOff") and preferences.why_unavailable(spec))


def _is_only_a_switch(spec: Mapping[str, Any], preferences: Preferences) -> bool:
    """It runs although its feature is off."""
    return bool(spec.get("whenOff")) and not preferences.states[spec["feature"]].on


def _was_added(spec: Mapping[str, Any], preferences: Preferences) -> bool:
    """Whether it belongs to a feature that the user has switched on, beyond what the tier includes."""
    features, tier = preferences.catalog.features, preferences.values["tier"]
    served = (name for name in (spec["feature"], *spec.get("serves", ())) if name in features)
    return any(preferences.states[name].on and features[name]["tiers"][tier] in ("off", "opt-in") for name in served)


def _bare(name: str) -> str:
    return name.lower().removeprefix("/")


def _command(name: str, spec: Mapping[str, Any], own: Mapping[str, Any], preferences: Preferences) -> Command:
    is_pinned = own.get("pinned", False)
    is_listed_anyway = preferences.values["tier"] != "minimalist" or is_pinned or _was_added(spec, preferences)
    level = "listed" if is_listed_anyway else spec.get("minimalist", "off")
    is_own_switch = _is_only_a_switch(spec, preferences) and level != "off" and not preferences.values["safeMode"]
    off = "" if is_own_switch else _how_to_switch_on(spec["feature"], preferences)
    off = preferences.why_unavailable(spec) or off or ("/tier balanced" if level == "off" else "")
    aliases = (*spec.get("aliases", ()), *map(_bare, own.get("aliases", ())))
    is_listed = level == "listed" and not off and not own.get("hidden")
    return Command(name, spec["help"], spec["group"], aliases, spec.get("hint", ""), is_listed, is_pinned, off)


def _prompt(prompt: Mapping[str, Any], entries: Mapping[str, Any], taken: set[str]) -> Command:
    name = f"{prompt['kind']}:{prompt['name']}" if prompt["name"] in taken else prompt["name"]
    own, group = entries.get(name, {}), _GROUP_OF_KIND.get(prompt["kind"], _OWN_GROUP)
    is_pinned, aliases = own.get("pinned", False), tuple(map(_bare, own.get("aliases", ())))
    is_listed = (prompt["isListed"] or is_pinned) and not own.get("hidden")
    return Command(name, prompt["description"], group, aliases, prompt["hint"], is_listed, is_pinned, "", True)


def _how_to_switch_on(feature: str | None, preferences: Preferences) -> str:
    if feature is None or preferences.states[feature].on or preferences.states[feature].is_available:
        return ""
    manifest, values = preferences.catalog.features[feature], preferences.values
    if values["safeMode"] and not manifest.get("safe"):
        return "start without --safe-mode"
    for needed in (preferences.catalog.features[name] for name in manifest.get("requires", ())):
        if values.get(switch := needed.get("switch", "")) is False:
            return f"it needs {switch}, in /settings"
    if feature not in values["tierOverrides"]:
        if manifest["tiers"][values["tier"]] == "off" and "offer" not in manifest:  # which is offered by itself
            return f"/tier {next(tier for tier, level in manifest['tiers'].items() if level != 'off')}"
        if (switch := manifest.get("switch", "")).startswith("experimental."):
            return f"/experimental {switch.removeprefix('experimental.')} on"
    return f"/tier {feature} on"
