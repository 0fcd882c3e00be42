"""`mendcode session compact`."""

from mendcode.api.client import CommandLine


def compact(command: CommandLine) -> int:
    options, caller = command.options, command.caller()
    where = {"session": options.id, "environment": caller["environment"], "flags": caller["flags"]}
    done = command.call("session.compact", **where, focus=options.focus or "", wait=True)
    kept = [f"{title}:" + "".join(f"\n  {label}" for label in labels) for title, labels in done["kept"].items()]
    command.report(done, "\n\n".join([done["text"], *kept, done["summary"]]))
    return 0
