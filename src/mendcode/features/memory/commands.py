"""`mendcode memory`."""

from collections.abc import Callable, Sequence
from typing import Any

from mendcode.api.client import CommandLine, UserError
from mendcode.features.memory import words
from mendcode.features.memory.contract import Listing, Outcome
from mendcode.system.errors import UsageError

Call = Callable[..., Any]
_SETTINGS = {"on": "memoryEnabled", "off": "memoryEnabled", "approval": "memoryRequireApproval"}
_ON_IDS = {"delete": "forget", "archive": "archive", "restore": "restore"}


def memory(command: CommandLine) -> int:
    options = command.options
    action, given = options.action or "list", options.words
    if options.user and action != "add":
        raise UsageError("--user goes with `mendcode memory add`.")
    if given and action in ("list", "undo", "on", "off"):
        raise UsageError(f"`mendcode memory {action}` takes no further words.")
    if action in _SETTINGS:
        if (value := words.SWITCHES.get(" ".join(given).lower() if action == "approval" else action)) is None:
            raise UsageError("Say `mendcode memory approval on`, or off.")
        command.save([_SETTINGS[action]], value)
    if action == "undo" and not options.session:
        raise UsageError("Name the session whose last save to undo, with --session ID.")
    place = {**command.caller(), **({"session": options.session} if options.session else {})}
    with command.calling() as channel:

        def call(method: str, **params: Any) -> Any:
            return channel.call(method, place | params)

        if action in _SETTINGS:
            listing = call("memory.list")
            command.report({key: listing[key] for key in ("isOn", "needsApproval")}, words.standing(listing))
        elif action in ("list", "search"):
            _show(command, call("memory.list"), given)
        else:
            _change(command, call, action, given)
    return 0


def _show(command: CommandLine, listing: Listing, wanted: Sequence[str]) -> None:
    needles = " ".join(wanted).casefold().split()
    listing["memories"] = [each for each in listing["memories"] if all(n in each["text"].casefold() for n in needles)]
    lines = [words.standing(listing)]
    for title, memories in words.grouped(listing).items():
        lines.append(f"\n{title}")
        for each in memories:
            note = words.note(each, listing)
            lines.append(f"  {each['id']}  {each['text']}" + f"  ({note})" * bool(note))
            lines += [f"           {line}" for line in words.particulars(each)]
    if not listing["memories"]:
        lines.append("No memory has these words." if needles else "Nothing is remembered here yet.")
    command.report(listing, "\n".join(lines))


def _change(command: CommandLine, call: Call, action: str, given: Sequence[str]) -> None:
    done: list[Outcome] = []
    try:
        if action == "undo":
            done.append(call("memory.undo"))
        elif action == "add":
            scope = "user" if command.options.user else "project"
            done.append(call("memory.change", action="save", scope=scope, text=" ".join(given)))
        elif not given:
            raise UsageError(f"Say which memory to {action}. `mendcode memory` lists the ids.")
        elif action == "edit":
            done.append(call("memory.change", action="update", id=given[0], text=" ".join(given[1:])))
        elif action in _ON_IDS:
            done.extend(call("memory.change", action=_ON_IDS[action], id=name) for name in given)
        elif list(given) == ["all"]:
            # Listed afresh, since accepting one ends the other proposals about its memory.
            while waiting := [each for each in call("memory.list")["memories"] if each["state"] == "proposed"]:
                done.append(call("memory.decide", id=waiting[-1]["id"], accept=action == "accept"))
        else:
            done.extend(call("memory.decide", id=name, accept=action == "accept") for name in given)
    except UserError:
        if done:
            _report(command, done)
        raise
    _report(command, done)


def _report(command: CommandLine, done: Sequence[Outcome]) -> None:
    lines = [f"{each['text']} · {each['memory']['id']}" for each in done]
    command.report(list(done), "\n".join(lines) or "No proposal is waiting.")
