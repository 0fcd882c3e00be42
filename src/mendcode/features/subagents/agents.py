"""The built-in agents, and those that the user or the project wrote in Markdown."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import anyio.to_thread

from mendcode.api.daemon import Finding, Place, UserError
from mendcode.api.daemon.family import NO_BOUNDS, Bounds
from mendcode.features.subagents.daemon import folders
from mendcode.features.subagents.tool_names import bounds_of, words_in
from mendcode.system.authored import as_name, markdown_in
from mendcode.system.errors import NotFoundError, suggestion
from mendcode.system.front_matter import Document, read_document
from mendcode.system.paths import real
from mendcode.system.text import counted, one_line

MAX_AGENTS = 100
_MAX_CHARACTERS = 32_000
_DESCRIPTION_WIDTH = 400
_OTHER_NAMES = {"": "general", "general-purpose": "general"}
_MODES = {"default": "ask", "acceptedits": "edits", "auto": "smart", "dontask": "smart", "bypasspermissions": "full"}
_MODES |= {mode: mode for mode in ("plan", "ask", "edits", "smart", "full")}
_EFFORTS = {effort: effort for effort in ("none", "minimal", "low", "medium", "high", "xhigh", "max")}
_FIELDS = {"name", "description", "model", "effort", "tools", "disallowedtools", "permission", "permissionmode"}
_FIELDS |= {"readonly", "maxturns", "isolation", "background", "color", "mode"}
_UNTRUSTED = "its project is not trusted. Use /trust or `mendcode trust`."


class Agent(NamedTuple):
    name: str
    description: str
    instructions: str
    bounds: Bounds = NO_BOUNDS
    model: str = ""  # PROVIDER/ID, `inherit`, or a family's name such as `sonnet`
    options: Mapping[str, Any] = {}
    has_worktree: bool = False
    is_background: bool = False
    path: Path | None = None
    is_from_project: bool = False


_BUILT_IN = (
    Agent("general", "Any job, with the tools that its parent has", ""),
    Agent(
        "explore",
        "Finds and explains code; cannot change anything",
        "You can only read: writes are refused, and so is any command that is not known to just read. Search widely "
        "first, then read what matters. Say what you looked for and did not find.",
        Bounds(is_read_only=True),
    ),
)


@dataclass
class Roster:
    agents: dict[str, Agent] = field(default_factory=lambda: {agent.name: agent for agent in _BUILT_IN})
    held: dict[str, Agent] = field(default_factory=dict)  # until the project is trusted
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read(place: Place) -> Roster:
    roster, workspace = Roster(), place.workspace
    for folder, is_project in folders(workspace):
        for path in markdown_in(folder, workspace.project if is_project else None, roster.skipped):
            if len(roster.agents) + len(roster.held) >= MAX_AGENTS + len(_BUILT_IN):
                roster.skipped.append(f"{path}:1: it and any after it are past the limit of {MAX_AGENTS} agents.")
                return roster
            try:
                if is_project and not place.may_read(real(path)):
                    raise UserError(f"{path}:1: it is secret, or closed by a rule.")
                agent = _agent(read_document(path), roster.notes)._replace(is_from_project=is_project)
                agent = _as_packaged(agent) if workspace.package_of(path) and not is_project else agent
            except UserError as error:
                roster.skipped.append(str(error))
            else:
                (roster.held if is_project and not workspace.is_trusted else roster.agents).setdefault(
                    agent.name, agent
                )
    return roster


async def find(place: Place, written: str) -> Agent:
    name = _OTHER_NAMES.get(as_name(written) or written.strip(), as_name(written))
    if built_in := next((agent for agent in _BUILT_IN if agent.name == name), None):
        return built_in
    roster = await anyio.to_thread.run_sync(read, place)
    if name in roster.agents:
        return roster.agents[name]
    if name in roster.held:
        raise UserError(f"The agent {name} cannot run: {_UNTRUSTED}")
    hint = suggestion(name, list(roster.agents)) or f" There are: {', '.join(roster.agents)}."
    skipped = " `mendcode doctor` names the files that were skipped." * bool(roster.skipped)
    raise NotFoundError(f"There is no agent {one_line(written, 64)!r}.{hint}{skipped}")


def _agent(document: Document, notes: list[str]) -> Agent:
    # `maxTurns`, `max-turns` and `max_turns` are one field.
    joined = {name.replace("-", ""): name for name in document.fields}
    lines = {name.replace("-", ""): line for name, line in document.lines.items()}
    document = document._replace(fields={key: document.fields[name] for key, name in joined.items()}, lines=lines)
    name, description = as_name(document.text("name") or document.path.stem), document.text("description")
    if name in _OTHER_NAMES or any(name == agent.name for agent in _BUILT_IN):
        raise UserError(f"{document.where('name')}: the agent needs a name that no built-in one has.")
    if not description:
        raise UserError(f"{document.where('description')}: its front matter needs a `description` of when to use it.")
    if not 0 < len(document.body) <= _MAX_CHARACTERS:
        raise UserError(f"{document.where('')}: an agent needs instructions, of up to {_MAX_CHARACTERS:,} characters.")
    steps = document.text("maxturns")
    if steps and not (steps.isascii() and steps.isdigit() and len(steps) < 7 and int(steps)):
        raise UserError(f"{document.where('maxturns')}: `maxTurns` must be a whole number from 1 up.")
    asks = "ask" in words_in(document.fields.get("permission"))
    options = {
        "permissionMode": _one_of(document, "permissionmode", _MODES) or "ask" * asks,
        "effort": _one_of(document, "effort", _EFFORTS),
        "maxSteps": steps and int(steps),
    }
    if unknown := sorted(joined[key] for key in joined.keys() - _FIELDS):
        where = document.where(unknown[0].replace("-", ""))
        notes.append(f"{where}: {name} has fields that are not used: {', '.join(unknown[:10])}.")
    return Agent(
        name,
        one_line(description, _DESCRIPTION_WIDTH),
        document.body,
        bounds_of(document, notes),
        document.text("model"),
        {key: value for key, value in options.items() if value},
        bool(_one_of(document, "isolation", {"worktree": "worktree"})),
        bool(document.flag("background")),
        document.path,
    )


def _as_packaged(agent: Agent) -> Agent:
    """A package may narrow what its agent does, but chooses no model, effort or looser mode."""
    kept = {key: value for key, value in agent.options.items() if key == "maxSteps" or value in ("plan", "ask")}
    return agent._replace(model="", options=kept)


def _one_of(document: Document, name: str, meanings: Mapping[str, str]) -> str:
    if (word := document.text(name).lower()) and word not in meanings:
        known = ", ".join(dict.fromkeys(meanings.values()))
        raise UserError(f"{document.where(name)}: {one_line(word, 40)} is not one of {known}.")
    return meanings.get(word, "")


def told_to_model(place: Place) -> str:
    lines = [f"- {agent.name}: {agent.description}" for agent in read(place).agents.values() if agent.path]
    return "\n".join(["More agents for the task tool:", *lines]) if lines else ""


async def listing(place: Place, _params: object) -> dict[str, Any]:
    roster = await anyio.to_thread.run_sync(read, place)
    agents = [
        {
            "name": agent.name,
            "description": place.mask(agent.description),
            "source": agent.path and str(agent.path),
            "model": agent.model or None,
            "isReadOnly": agent.bounds.is_read_only,
            "needsTrust": needs_trust,
        }
        for group, needs_trust in ((roster.agents, False), (roster.held, True))
        for agent in group.values()
    ]
    return {"agents": agents, "skipped": roster.skipped}


def findings(place: Place) -> Iterator[Finding]:
    roster = read(place)
    if own := [agent for agent in roster.agents.values() if agent.path]:
        yield Finding("agents", "ok", counted(len(own), "agent"))
    yield from (
        Finding("agents", "warning", f"{each.path} does not run: {_UNTRUSTED}") for each in roster.held.values()
    )
    for agent in (*own, *roster.held.values()):
        named = {*agent.bounds.without, *(name for names in agent.bounds.only for name in names)}
        if unknown := sorted(name for name in named if "*" not in name and not place.has_tool(name)):
            yield Finding("agents", "warning", f"{agent.path} names no tool of ours with: {', '.join(unknown[:10])}.")
    yield from (Finding("agents", "warning", f"Skipped {problem}") for problem in roster.skipped)
    yield from (Finding("agents", "warning", note) for note in roster.notes)
