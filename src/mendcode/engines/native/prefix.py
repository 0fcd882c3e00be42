"""The system prompt and tool list, frozen per session and model. Later changes are appended as messages."""

import fnmatch
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mendcode.api.daemon import Turn
from mendcode.api.daemon.hooks import Fragment
from mendcode.api.daemon.models import Model
from mendcode.engines.native import prompts
from mendcode.engines.native.conversation import Conversation
from mendcode.engines.native.estimates import tokens_in_prefix
from mendcode.protocol.blobs import blob_name
from mendcode.system.text import scrub, to_json

TOOLS = "#tools"  # among a prefix's blobs, the one that is not text for the system prompt
OWN_PARTS = ("guidance", "tools", "place")
_MODE = "mode"
COMPACTED = "#compacted"  # as a tool's `listed`: only once there has been a compaction


class Prefix(NamedTuple):
    system: str
    tools: list[dict[str, Any]]
    tokens: int


async def current_prefix(
    turn: Turn, conversation: Conversation, model: Model, fragments: Sequence[Fragment], effort: str | None
) -> Prefix:
    await conversation.catch_up(log := turn.context.log)
    if not conversation.frozen or conversation.frozen["model"] != model.name:
        # Each part is its own blob, so sessions share all that they have in common.
        fresh = fresh_parts(turn, conversation, model, fragments, warns=True)
        frozen = {"type": "context.frozen", "model": model.name, **({"effort": effort} if effort else {})}
        log.append(frozen | {"blobs": {key: blob_name(data) for key, data in fresh.items()}}, list(fresh.values()))
        await conversation.catch_up(log)
    assert conversation.frozen
    parts = dict(conversation.frozen["blobs"])
    tools = json.loads(conversation.blob(parts.pop(TOOLS)))
    told = {key: digest for key, digest in conversation.told.items() if key != TOOLS}
    _append_changes(
        turn, told, _standing_text(turn, fragments, [tool["name"] for tool in tools]) | _revised(turn, tools)
    )
    system = "\n\n".join(conversation.blob(name).decode() for name in parts.values())
    return Prefix(system, tools, tokens_in_prefix(system, tools))


def fresh_parts(
    turn: Turn, conversation: Conversation, model: Model, fragments: Sequence[Fragment], *, warns: bool = False
) -> dict[str, bytes]:
    features = turn.context.workspace.features | ({COMPACTED} if conversation.compaction else set())
    listed = [name for name, entry in _standing_tools(turn).items() if _is_listed(entry, features, model)]
    parts = {key: scrub(text).encode() for key, text in _standing_text(turn, fragments, listed).items()}
    return parts | {TOOLS: to_json([*map(turn.tool_definition, listed), *_sourced(turn, warns=warns)])}


def _sourced(turn: Turn, *, warns: bool) -> list[dict[str, Any]]:
    if not (definitions := turn.sourced_definitions()):
        return []
    from mendcode.engines.native.providers.schemas import UnportableError, portable

    listed = []
    for definition in definitions:
        try:
            listed.append(definition | {"parameters": portable(definition["parameters"])})
        except UnportableError as error:
            if warns:
                text = f"{definition['name']} is not in the model's list, because {error}. tool_search still finds it."
                turn.context.log.notify("warning", text)
    return listed


def _standing_tools(turn: Turn) -> dict[str, Mapping[str, Any]]:
    """A tool of one permission mode is named only in that mode's message, so other sessions pay nothing for it.

    Nor is one with `listed = false`: its feature tells of it when it is of use.
    """
    listing = turn.tool_listing().items()
    return {name: entry for name, entry in listing if "mode" not in entry and entry.get("listed") is not False}


def _is_listed(entry: Mapping[str, Any], features: frozenset[str], model: Model) -> bool:
    if "lean_tools" not in features or entry.get("listed") is True or entry.get("listed") in features:
        return True
    return any(fnmatch.fnmatchcase(model.id.lower().rpartition("/")[2], each) for each in entry.get("models", ()))


def _standing_text(turn: Turn, fragments: Sequence[Fragment], listed: Sequence[str]) -> dict[str, str]:
    workspace = turn.context.workspace
    text = {"guidance": prompts.GUIDANCE[workspace.settings["tier"]]}
    if others := [name for name in _standing_tools(turn) if name not in listed]:
        text["tools"] = f"More tools exist, which are not in your list: {', '.join(others)}."
    return text | {"place": prompts.place(workspace)} | {each.key: each.text for each in fragments if each.text.strip()}


def _revised(turn: Turn, frozen: Sequence[dict[str, Any]]) -> dict[str, str]:
    """An extension's tool may have been edited since the list was frozen."""
    listing, revised = turn.tool_listing(), {}
    for tool in (tool for tool in frozen if listing.get(tool["name"], {}).get("mayChange")):
        if json.loads(now := to_json(turn.tool_definition(tool["name"]))) != tool:
            revised[f"tool {tool['name']}"] = f"A tool in your list has changed. Use it like this: {now.decode()}"
    return revised


def _append_changes(turn: Turn, told: Mapping[str, str | None], standing: Mapping[str, str]) -> None:
    # The mode is never frozen, so that a session which began in plan mode is not told so for ever.
    wanted = dict(standing)
    if (mode := turn.context.workspace.settings["permissionMode"]) == "plan":
        hints = [each["hint"] for each in turn.tool_listing().values() if each.get("mode") == mode and "hint" in each]
        wanted[_MODE] = prompts.plan_mode([] if turn.context.headless else hints)
    for key in {**told, **wanted}:
        digest = blob_name(scrub(wanted[key]).encode()) if key in wanted else None
        if digest == told.get(key):
            continue
        if key == _MODE:
            text = wanted.get(key, prompts.PLAN_MODE_OVER)
        elif key not in wanted:
            text = f"What you were told earlier about this no longer applies: {key}."
        else:
            text = (f"This replaces what you were told earlier ({key}):\n\n" if told.get(key) else "") + wanted[key]
        turn.context.log.append({"type": "context.added", "fragment": key, "hash": digest, "text": text})
