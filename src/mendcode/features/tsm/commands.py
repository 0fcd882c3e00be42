"""`mendcode tsm`."""

from mendcode.api.client import CommandLine
from mendcode.features.tsm.contract import Diagnosis, Opened
from mendcode.system.errors import UsageError

_MARKS = {"ok": "ok   ", "info": "-    ", "warning": "warn ", "error": "ERROR"}


def tsm(command: CommandLine) -> int:
    options = command.options
    action = options.action or "status"
    if options.mux is not None and action != "activate":
        raise UsageError("--mux goes with `mendcode tsm activate`.")
    if options.target is not None and action != "open":
        hint = " Name the terminal with --mux." * (action == "activate")
        raise UsageError(f"`mendcode tsm {action}` takes no further words.{hint}")
    if action == "doctor":
        return _doctor(command)
    if action == "open":
        _open(command, options.target or "")
    else:
        chosen = {} if options.mux is None else {"mux": options.mux}
        status = command.call(f"tsm.{action}", **command.caller(), **chosen)
        command.report(status, status["text"])
    return 0


def _doctor(command: CommandLine) -> int:
    found: Diagnosis = command.call("tsm.doctor", **command.caller())
    lines = (f"{_MARKS[check['status']]} {check['subject']:<10} {check['text']}" for check in found["checks"])
    command.report(found, "\n".join(lines))
    return 0 if found["ok"] else 1


def _open(command: CommandLine, target: str) -> None:
    opened: Opened = command.call("tsm.open", **command.caller(), target=target)
    command.report(opened, opened["text"])
    if opened["warning"]:
        command.tell(f"warning: {opened['warning']}")
