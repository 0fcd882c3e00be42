"""/engine."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Choice
from mendcode.features.engine_choice.words import ABOUT_ACP, standing
from mendcode.system.errors import suggestion

_ABOUT = "The conversation goes with you. Each engine uses its own login and tools, under your permission rules."


def words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    agents = [f"acp:{name}" for name in terminal.settings.values["acp"] if not terminal.remote]
    return [] if earlier else [Word(name) for name in ("native", "claude", "codex", "pi", *agents)]


async def engine(terminal: Terminal, name: str) -> None:
    rows = {row["name"]: row for row in await terminal.chat.call("engines.list")}
    if not (name := name.strip().lower() or await _pick(terminal, rows)):
        return
    name = f"acp:{name}" if f"acp:{name}" in rows else name
    if name not in rows and ":" not in name:
        raise UserError(f"There is no engine {name[:60]!r}.{suggestion(name, list(rows), 0.7)} {ABOUT_ACP}")
    if row := rows.get(name):
        await _make_usable(terminal, row)
    if terminal.chat.is_visiting:
        await terminal.chat.new()
    model = await _last_model(terminal, name)
    place = terminal.chat.place() | {"options": {"engine": name, **({"model": model} if model else {})}}
    if not (found := await terminal.daemon.call("workspace.describe", **place))["model"]:
        is_unconnected = row and row["isBuiltIn"]
        raise UserError(
            "mendcode's own engine has no model. Find one with /setup." if is_unconnected else found["problem"]
        )
    was = terminal.chat.setup.get("engine")
    await terminal.chat.configure(engine=name, model=found["model"])
    has_begun = await terminal.chat.newest(1, "user.message")
    carried = " It is told the conversation so far." * bool(has_begun)
    when = " from the next turn" * (terminal.chat.is_busy and was != "native")
    terminal.screen.notify(f"Using {found['model']}{when}.{carried}", "success")
    await _offer_to_go_on(terminal, found["model"])


async def _pick(terminal: Terminal, rows: Mapping[str, Mapping[str, Any]]) -> str:
    current = terminal.chat.setup.get("engine")
    choices = [
        Choice(name, name, row["label"], standing(row), is_current=name == current, is_muted=bool(row["problem"]))
        for name, row in sorted(rows.items(), key=lambda item: bool(item[1]["problem"]))
    ]
    about = _ABOUT if any(":" in name for name in rows) else f"{_ABOUT} {ABOUT_ACP}"
    picked = await terminal.screen.pick(Picker("Engine", choices, about, current, query=None))
    return str(picked.value) if picked else ""


async def _make_usable(terminal: Terminal, row: Mapping[str, Any]) -> None:
    """Asking for it by name is the opt-in."""
    if row["problem"]:
        raise UserError(row["problem"])
    if terminal.remote and (row["needsFeature"] or row["needsSetting"]):
        raise UserError(f"{row['name']} is off on {terminal.remote.name}. Choose it once in a terminal there.")
    if feature := row["needsFeature"]:
        await terminal.settings.save(["tierOverrides", feature], True)
    if setting := row["needsSetting"]:
        await terminal.settings.save(*setting)


async def _last_model(terminal: Terminal, name: str) -> str | None:
    """The one that this session last had on that engine."""
    model: str | None = None
    async for event in terminal.chat.events("session.configured"):
        model = model or event["options"].get("model")
        if "engine" in event["options"]:
            if (event["options"]["engine"] or "native") == name:
                return model
            model = None
    return model if name == "native" else None


async def _offer_to_go_on(terminal: Terminal, model: str) -> None:
    ends = await terminal.chat.newest(1, "turn.finished", "turn.started")
    if not ends or (ends[0].get("status"), ends[0].get("errorKind")) != ("paused", "usage_limit"):
        return
    choices = [Choice("Go on now", True), Choice("Not yet", False, "/limit now goes on later")]
    about = f"A usage limit cut the last turn off. {model} can finish it."
    if (picked := await terminal.screen.pick(Picker("The paused turn", choices, about, query=None))) and picked.value:
        await terminal.chat.call("limit.act", action="now", clientRequestId=os.urandom(8).hex())
