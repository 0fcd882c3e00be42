"""What selecting an item does. It is always a slash command, so the panel knows no other feature's code."""

from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import Action
from mendcode.system import git
from mendcode.system.errors import UserError

_DIFF, _SOURCE = "/changes session ", "/open "
_BUILT_IN = ("backlog", "changes", "loops", "open", "ps", "sessions")  # all that the cards name


def command(line: str) -> Action:
    return "command", line


def source_of(path: str, line: int = 0) -> Action:
    return command(_SOURCE + _spelled(path) + f":{line}" * bool(line))


def diff_of(path: str) -> Action:
    return command(_DIFF + _spelled(path))


def as_source(action: Action | None) -> Action | None:
    """The file itself in place of its diff. Any other action stays as it is."""
    return command(_SOURCE + action[1].removeprefix(_DIFF)) if action and action[1].startswith(_DIFF) else action


async def run(terminal: Terminal, line: str) -> None:
    """A project's command may have the name of one whose feature is off, and a click must not send that prompt."""
    name = line.removeprefix("/").partition(" ")[0]
    if name in _BUILT_IN and any(each.name == name and each.is_prompt for each in await terminal.find_commands()):
        raise UserError(f"/{name} is off, and a custom command has its name · /tier lists the features")
    await terminal.run(line)


def _spelled(path: str) -> str:
    """A command loses the space at its end, and would open another file."""
    text = git.spelled(path)
    return f"{text[:-1]}\\x20" if text.endswith(" ") else text
