"""`mendcode session cap`."""

from mendcode.api.client import CommandLine
from mendcode.features.caps import words


def cap(command: CommandLine) -> int:
    options, caller = command.options, command.caller()
    request = {"session": options.id, "environment": caller["environment"], "flags": caller["flags"]}
    given = {"capUsd": options.usd, "capTokens": options.tokens}
    if written := {name: text for name, text in given.items() if text is not None}:
        status = command.call("cap.set", **request, **words.request_for(written))
    else:
        status = command.call("cap.status", **request)
    lines = [f"{account['session']}  {words.summary(account)}" for account in status["accounts"]]
    if status["isPaused"] and not any(account["isReached"] for account in status["accounts"]):
        lines.append(f"Go on with the paused turn: mendcode run --session {options.id} continue")
    command.report(status, "\n".join(lines))
    return 0
