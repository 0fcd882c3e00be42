"""`mendcode backlog`."""

from mendcode.api.client import CommandLine
from mendcode.features.backlog import wording


def backlog(command: CommandLine) -> int:
    action = command.options.action or "list"
    params = wording.parameters(action, " ".join(command.options.words))
    result = command.call(f"backlog.{action}", **command.caller(), **params)
    if action == "list":
        command.report(result, f"{wording.listed(result['items'])}\n{wording.tally(result['items'])}".lstrip())
    else:
        command.report(result, result["text"])
    return 0
