"""What selecting an item does. It is always a slash command, so the panel knows no other feature's code."""

from mendcode.api.ui.rows import Action
from mendcode.system import git

_DIFF, _SOURCE = "/changes session ", "/open "


def command(line: str) -> Action:
    return "command", line


def source_of(path: str, line: int = 0) -> Action:
    return command(_SOURCE + git.spelled(path) + f":{line}" * bool(line))


def diff_of(path: str) -> Action:
    return command(_DIFF + git.spelled(path))


def as_source(action: Action | None) -> Action | None:
    """The file itself in place of its diff. Any other action stays as it is."""
    return command(_SOURCE + action[1].removeprefix(_DIFF)) if action and action[1].startswith(_DIFF) else action
