"""From a program to a running agent."""

import re
from collections.abc import Callable

from mendcode.api.daemon.outside.program import Agent, Setup
from mendcode.api.daemon.outside.signals import Send, Signal
from mendcode.api.daemon.outside.wire import Wire
from mendcode.system.errors import UserError

_STEERING = re.compile(
    r"(?i)(ANTHROPIC|CLAUDE|CODEX|OPENAI|PI|OPENCODE|GEMINI|QWEN|GOOSE|XDG|BUN|OTEL)_|\w*_PROXY$|SSL_CERT_|NODE_(?!ENV$)"
)


def start(setup: Setup, agent: Agent, executable: str, on_signal: Callable[[Signal], None]) -> Agent:
    def take(signal: Signal) -> None:
        agent.send(signal.message) if isinstance(signal, Send) else on_signal(signal)

    program, launch = setup.program, agent.launch()
    if not program.can_ignore_project and (distrust := untrusted(setup)):
        raise UserError(f"{program.label} was not started, since it may run code from {distrust}")
    variables = {**_guarded(setup), **launch.variables, **program.variables}
    argv = [executable, *program.command[1:], *launch.arguments]
    agent.wire = Wire(setup.place, program.label, argv, variables, agent.read, take)
    return agent


def untrusted(setup: Setup) -> str:
    """The end of a sentence, or nothing if the project brings nothing that is not trusted."""
    if setup.is_trusted or not (brought := setup.brought):
        return ""
    workspace = setup.place.workspace
    names = ", ".join(path.relative_to(workspace.project).as_posix() for path in brought)
    if workspace.is_trusted:
        return f"{names}: trust covers only what is at the project's root. Work from there instead."
    return f"{names} until you trust this project, with /trust or `mendcode trust`."


def kept_from(setup: Setup) -> list[str]:
    """The hidden values that would steer the engine itself. They may have come from a repository's .env."""
    workspace, named = setup.place.workspace, _named(setup)
    hidden = (name for name, value in setup.place.variables().items() if workspace.environment.get(name) != value)
    return sorted(name for name in hidden if _STEERING.match(name) and name not in named)


def _named(setup: Setup) -> list[str]:
    passed = setup.place.workspace.settings["engines"]["passEnv"]
    return [name for engine, names in passed.items() if engine.lower() == setup.program.name for name in names]


def _guarded(setup: Setup) -> dict[str, str | None]:
    """No process gets a provider's key. This one gets its own login, and what the user has named for it."""
    workspace, usual = setup.place.workspace, setup.place.variables()
    # `shell.passEnv` lets a key through to commands, which is no wish to pay with it.
    guarded: dict[str, str | None] = dict.fromkeys(workspace.settings["shell"]["passEnv"])
    guarded |= {name: workspace.environment.get(name) for name in kept_from(setup) if name not in guarded}
    wanted = [*setup.program.own_login, *_named(setup)]
    return guarded | {name: usual.get(name, workspace.environment.get(name)) for name in wanted}
