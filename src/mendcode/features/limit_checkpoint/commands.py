"""`mendcode session checkpoint`."""

from mendcode.api.client import CommandLine, UserError
from mendcode.features.limit_checkpoint.contract import EVENT, NONE_SAVED


def show(command: CommandLine) -> int:
    if not (events := command.call("session.events", session=command.options.id, types=[EVENT], limit=1)["events"]):
        raise UserError(NONE_SAVED)
    command.report(events[-1], events[-1]["summary"])
    return 0
