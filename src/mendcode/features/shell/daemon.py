from collections.abc import Iterator

from mendcode.api.daemon import Finding, Registry, Workspace
from mendcode.features.shell.command import find_shell
from mendcode.features.shell.job_tools import SHELL_INPUT, SHELL_KILL, SHELL_OUTPUT
from mendcode.features.shell.shell_tool import SHELL
from mendcode.features.shell.user_line import RUN


def register(registry: Registry) -> None:
    for tool in (SHELL, SHELL_OUTPUT, SHELL_INPUT, SHELL_KILL):
        registry.tool(tool)
    registry.method(RUN)
    registry.check(_check_shell)


def _check_shell(workspace: Workspace) -> Iterator[Finding]:
    if (shell := find_shell(workspace)).endswith("bash"):
        yield Finding("shell", "ok", shell)
    else:
        yield Finding("shell", "warning", f"bash was not found, so commands run in {shell}. Install bash.")
