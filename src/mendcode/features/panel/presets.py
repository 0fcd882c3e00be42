"""Which cards there are, and which of them the settings ask for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mendcode.api.client.terminal import Terminal


class Kind(NamedTuple):
    title: str
    help: str
    maker: str  # the module in `cards` that has a function of the card's name
    sources: tuple[str, ...] = ()  # it waits for the first, and makes do without the others
    feature: str = ""  # that must be on


KINDS = {
    "agent": Kind("Agent", "What it is doing, and with which model", "session"),
    "context": Kind("Context", "How full the window is", "session", ("turns", "prefix")),
    "pace": Kind("Pace", "How long turns take", "session", ("turns", "steps")),
    "workspace": Kind("Workspace", "The folder, the branch and what is uncommitted", "work", ("checkout",)),
    "tokens": Kind("Tokens", "What this session has used", "spending", ("usage", "steps")),
    "limits": Kind("Limits", "What providers still allow", "spending", ("limits",)),
    "subagents": Kind("Sub-agents", "This session's children", "crew", ("children",)),
    "lineage": Kind("Lineage", "Where this session came from, and its forks", "crew", ("relatives",)),
    "queue": Kind("Queue", "Messages that wait", "crew"),
    "jobs": Kind("Jobs", "Work in the background", "crew"),
    "loops": Kind("Loops", "This project's loops", "crew", ("loops",), "loops"),
    "savings": Kind("Savings", "What the cache, filters and compactions saved", "spending", ("usage",)),
    "models": Kind("Models", "Tokens by provider and model", "spending", ("usage",), "panel_models"),
    "schemas": Kind("Tool schemas", "What tool definitions add to each request", "spending", ("prefix",)),
    "todos": Kind("To-dos", "The agent's list", "work", ("todos",), "todo"),
    "files": Kind("Files", "What the agent changed and read", "work", ("touches",)),
    "backlog": Kind("Backlog", "This project's pending items", "work", ("backlog",), "backlog"),
    "galaxy": Kind("Galaxy", "The files and symbols touched", "orbit", ("touches", "symbols"), "panel_orbit"),
}
PRESETS = {
    "pulse": ("agent", "context", "pace", "workspace", "tokens", "limits"),
    "crew": ("subagents", "lineage", "queue", "jobs", "loops"),
    "ledger": ("tokens", "savings", "limits", "models", "schemas"),
    "focus": ("context", "todos", "files"),
    "full": tuple(name for name in KINDS if name not in ("backlog", "galaxy")),
    "galaxy": ("galaxy",),
}


def chosen(preset: str, values: Mapping[str, Any]) -> list[str]:
    """Added cards come first, where they are seen without scrolling. The galaxy preset is always the picture alone."""
    widgets = {} if preset == "galaxy" else values["panelWidgets"]
    added = [name for name in KINDS if widgets.get(name) and name not in PRESETS[preset]]
    return [*added, *(name for name in PRESETS[preset] if widgets.get(name, True))]


def usable(terminal: Terminal) -> set[str]:
    """The features that are on or need only be asked for, and the nameless one of cards that need none."""
    return {"", *(each.id for each in terminal.settings.features() if each.on or each.is_available)}
