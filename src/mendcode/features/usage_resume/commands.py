"""`mendcode session limit`."""

import contextlib

from mendcode.api.client import CommandLine
from mendcode.features.usage_resume.words import request_for


def limit(command: CommandLine) -> int:
    options, caller = command.options, command.caller()
    request = {"session": options.id, "environment": caller["environment"], "flags": caller["flags"]}
    if not options.action:
        status = command.call("limit.status", **request)
        command.report(status, status["text"])
        return 0
    request |= request_for(options.action, options.length or "") | {"headless": True}
    if options.action in ("cancel", "dismiss"):
        status = command.call("limit.act", **request)
    else:  # the work needs a daemon that outlives this command
        with contextlib.closing(command.connect(may_start=True)) as channel:
            status = channel.call("limit.act", request)
        status["text"] += f" See the answer with: mendcode session show {options.id}"
    command.report(status, status["text"])
    return 0
