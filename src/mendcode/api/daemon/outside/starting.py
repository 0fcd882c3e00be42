"""From a program to a running agent."""

from collections.abc import Callable

from mendcode.api.daemon.outside.program import Agent, Setup
from mendcode.api.daemon.outside.signals import Send, Signal
from mendcode.api.daemon.outside.wire import Wire
from mendcode.system.errors import UserError


def start(setup: Setup, agent: Agent, executable: str, on_signal: Callable[[Signal], None]) -> Agent:
    def take(signal: Signal) -> None:
        agent.send(signal.message) if isinstance(signal, Send) else on_signal(signal)

    program, launch, workspace = setup.program, agent.launch(), setup.place.workspace
    if not (workspace.is_trusted or program.can_ignore_project) and (brought := brought_files(setup)):
        raise UserError(
            f"This project has {brought[0]}, from which {program.label} may run code, and it is not trusted. "
            "Review it, and use /trust or `mendcode trust`."
        )
    variables = {**_credentials(setup), **launch.variables, **program.variables}
    argv = [executable, *program.command[1:], *launch.arguments]
    agent.wire = Wire(setup.place, program.label, argv, variables, agent.read, take)
    return agent


def brought_files(setup: Setup) -> list[str]:
    workspace = setup.place.workspace
    folders = [
        each for each in (workspace.directory, *workspace.directory.parents) if each.is_relative_to(workspace.project)
    ]
    found = (folder / name for folder in folders for name in setup.program.project_files)
    home = workspace.resolve("~")  # what is there is the user's own
    return [workspace.shown(path) for path in found if path.exists() and workspace.project != home]


def _credentials(setup: Setup) -> dict[str, str]:
    """No process gets a provider's key. This one gets its own login, and what the user has named for it."""
    workspace, program = setup.place.workspace, setup.program
    passed = {name.lower(): names for name, names in workspace.settings["engines"]["passEnv"].items()}
    named = [*program.own_login, *passed.get(program.name, ())]
    # `shell.passEnv` lets a key through to commands, which is no wish to pay with it.
    blanked = {name: "" for name in program.rival_keys if name in setup.place.variables()}
    return blanked | {name: workspace.environment[name] for name in named if name in workspace.environment}
