"""The commands that open the Git page."""

from mendcode.api.client.terminal import Terminal
from mendcode.features.git_hub.hub import TABS, Hub
from mendcode.system.errors import UsageError, suggestion


async def git(terminal: Terminal, arguments: str) -> None:
    word, _, rest = arguments.partition(" ")
    if (name := word.lower() or terminal.settings.values["git"]["defaultTab"]) not in TABS:
        raise UsageError(f"/git takes {', '.join(TABS)} or nothing.{suggestion(name, list(TABS))}")
    await terminal.screen.browse(Hub(terminal, name, rest.strip()))


async def changes(terminal: Terminal, arguments: str) -> None:
    await git(terminal, f"changes {arguments}")


async def worktrees(terminal: Terminal, arguments: str) -> None:
    await git(terminal, f"worktrees {arguments}")
