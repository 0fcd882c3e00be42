"""`mendcode session handoff`."""

from mendcode.api.client import CommandLine
from mendcode.features.handoff.contract import START, Handoff
from mendcode.system.errors import UsageError


def handoff(command: CommandLine) -> int:
    options, caller = command.options, command.caller()
    if "permissionMode" in caller["flags"]:
        raise UsageError("A permission mode ends with its command. Give it when you open or run the new session.")
    made: Handoff = command.call(START, **caller, session=options.id, goal=" ".join(options.goal))
    command.report(made, made["id"])
    if made["problem"]:
        command.tell(f"warning: The digest only quotes the old session. {made['problem']}")
    command.tell(f"The goal is not sent. Open `mendcode --session {made['id']}`, where /handoff puts it in the prompt.")
    return 0
