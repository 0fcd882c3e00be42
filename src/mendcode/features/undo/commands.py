"""`mendcode session undo` and `session redo`."""

from typing import Any

from mendcode.api.client import CommandLine
from mendcode.features.undo import words


def undo(command: CommandLine) -> int:
    options = command.options
    scope = "both" if options.files == options.conversation else "files" if options.files else "conversation"
    turn = {} if options.turn is None else {"turn": options.turn}
    return _run(command, {"scope": scope, "force": options.force, **turn})


def redo(command: CommandLine) -> int:
    return _run(command, {"redo": True})


def _run(command: CommandLine, request: dict[str, Any]) -> int:
    options, caller = command.options, command.caller()
    request |= {"session": options.id, "environment": caller["environment"], "flags": caller["flags"]}
    if options.dry_run or (command.can_ask and not options.yes):
        preview = command.call("undo.preview", **request)
        text = words.report(preview, is_done=False)
        if options.dry_run:
            command.report(preview, text)
            return 0
        if not command.confirm(f"{text}\nGo ahead?"):
            command.tell("Nothing was changed.")
            return 1
        if preview["turn"] and preview["scope"] == request.get("scope"):
            request["turn"] = preview["turn"]  # what was shown, even if another turn has run since
    done = command.call("undo.apply", **request)
    text = words.report(done, is_done=True)
    if done["conflicts"] and not (done["redo"] or request["force"]):
        text += f"\nTo replace those too: mendcode session undo {options.id} --force"
    command.report(done, text)
    return 0
