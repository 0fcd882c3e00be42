from collections.abc import Mapping
from typing import Any

from mendcode.api.daemon import Registry, UserError, Workspace
from mendcode.api.daemon.outside import Agent, OutsideEngine, Program, Setup
from mendcode.engines.acp.known import ANY_PROJECT_FILES, REGISTRY, recognised

_EXAMPLE = '{"acp": {"opencode": {"command": ["opencode", "acp"]}}}'
_LATE = "A message waits for the end of its turn, and it tells of no usage limit."
_UNASKED = "Rules and modes hold only for the calls that it asks about; a denied one that it ran unasked ends the turn."
_REPLACED = "mendcode's rules take the place of its `permission` setting, and it runs without sub-agents."


class AcpEngine(OutsideEngine):
    announces_changes = False  # the protocol does not make an agent ask

    def programs(self, workspace: Workspace) -> list[Program]:
        entries = {name.lower(): entry for name, entry in workspace.settings["acp"].items() if entry.get("command")}
        programs = [_program(name, entry) for name, entry in entries.items()]
        for name, known in REGISTRY.items() if "acp_registry" in workspace.features else ():
            if name not in entries:
                entry = {"command": list(known.command)}
                programs.append(_program(name, entry)._replace(setting=(["acp", name], entry)))
        return programs

    def program(self, workspace: Workspace, name: str) -> Program:
        usable = [each for each in self.programs(workspace) if not each.setting]
        if found := next((each for each in usable if each.name == name), None):
            return found
        there = f"There are: {', '.join(each.name for each in usable)}. " * bool(usable)
        raise UserError(
            f"{name[:100]} is not an ACP agent of your settings. {there}Add one to "
            f"{workspace.data / 'mendcode.json'}, as in {_EXAMPLE}, and choose it as acp:opencode."
        )

    def agent(self, setup: Setup) -> Agent:
        from mendcode.engines.acp.agent import AcpAgent

        return AcpAgent(setup)


def _program(name: str, entry: Mapping[str, Any]) -> Program:
    known = REGISTRY.get(kind := recognised(entry["command"]) or "")
    return Program(
        f"acp:{name}",
        known.label if known else name,
        entry["command"],
        f"Install it, or correct the setting `acp.{name}.command`.",
        "Run `opencode auth login`." if kind == "opencode" else "Log in with its own command.",
        [*[_REPLACED] * (kind == "opencode"), _UNASKED, _LATE],
        ["none", "minimal", "low", "medium", "high", "xhigh", "max"],
        project_files=(known and known.project_files) or ANY_PROJECT_FILES,
        can_ignore_project=False,
        answers_aside=False,  # the protocol cannot take its tools away
        variables=entry.get("env", {}),
    )


def register(registry: Registry) -> None:
    registry.engine("acp", AcpEngine())
