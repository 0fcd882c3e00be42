"""/tsm."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker, Report
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Check, Choice
from mendcode.api.ui.words import short_path
from mendcode.features.tsm.contract import MUXES, Diagnosis, Opened, Status, Worktree
from mendcode.system.errors import UsageError
from mendcode.system.words import split_words

_TITLE = "Worktrees in new windows"
_WORDS = [
    Word("open", "A worktree or a session, in a new window", needs_more=True),
    Word("setup", "Use the terminal that you are in, or one that is installed"),
    Word("activate", "Use tmux, kitty or WezTerm", needs_more=True),
    Word("deactivate", "Open no windows, but keep the choice"),
    Word("remove", "Forget the choice; no worktree or session is touched"),
    Word("doctor", "What is installed, and what is in the way"),
]
_USAGE = f"/tsm takes open TARGET, setup, activate --mux {'|'.join(MUXES)}, deactivate, remove or doctor."


def words(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    match list(earlier):
        case []:
            return _WORDS
        case ["activate"]:
            return [Word("--mux", "Name the terminal", needs_more=True)]
        case ["activate", "--mux"]:
            return [Word(name) for name in MUXES]
        case _:
            return []


async def tsm(terminal: Terminal, arguments: str) -> None:
    first, rest = [*arguments.split(maxsplit=1), "", ""][:2]
    match first.lower(), split_words(rest):
        case ("" | "open", []):
            await _manage(terminal)
        case "open", given:  # a path with spaces needs no quotes
            await _open(terminal, given[0] if len(given) == 1 else rest.strip())
        case "activate", ["--mux", name] | [name] if name != "--mux":
            await _change(terminal, "activate", mux=name.removeprefix("--mux="))
        case ("status" | "setup" | "activate" | "deactivate" | "remove") as action, []:
            await _change(terminal, action)
        case "doctor", []:
            await _doctor(terminal)
        case _:
            raise UsageError(_USAGE)


async def _call(terminal: Terminal, action: str, **params: Any) -> Any:
    return await terminal.chat.call(f"tsm.{action}", **params)


async def _change(terminal: Terminal, action: str, **params: Any) -> None:
    status: Status = await _call(terminal, action, **params)
    terminal.screen.notify(status["text"])


async def _doctor(terminal: Terminal) -> None:
    found: Diagnosis = await _call(terminal, "doctor")
    await terminal.screen.show(Report(_TITLE, [Check(**check) for check in found["checks"]]))


async def _open(terminal: Terminal, target: str) -> None:
    opened: Opened = await _call(terminal, "open", target=target, plain=terminal.screen.is_plain)
    if opened["warning"]:
        terminal.screen.notify(f"{opened['text']}\n{opened['warning']}", "warning")
    else:
        terminal.screen.notify(opened["text"], "success")


async def _manage(terminal: Terminal) -> None:
    while True:
        status: Status = await _call(terminal, "status")
        trees: list[Worktree] = await _call(terminal, "worktrees") if status["isActive"] else []
        choices = [*(_worktree_choice(terminal, each) for each in trees), *_setup_choices(status)]
        about = status["text"] if status["isActive"] else "Choose the terminal that opens them."
        if not (picked := await terminal.screen.pick(Picker(_TITLE, choices, about))):
            return
        try:
            match picked.value:
                case "open", path:
                    await _open(terminal, path)
                    return
                case "activate", name:
                    await _change(terminal, "activate", mux=name)
                case "doctor":
                    await _doctor(terminal)
                case action:
                    await _change(terminal, action)
        except UserError as error:
            terminal.screen.notify(str(error), "error")


def _worktree_choice(terminal: Terminal, tree: Worktree) -> Choice:
    path = short_path(Path(tree["path"]), terminal.environment.get("HOME"))
    return Choice(tree["name"], ("open", tree["path"]), path, "you are here" * tree["isCurrent"], "Open")


def _setup_choices(status: Status) -> list[Choice]:
    choices = []
    for name in sorted(MUXES, key=lambda name: name not in status["installed"]):
        is_absent, is_chosen = name not in status["installed"], name == status["mux"]
        if not (is_chosen and status["isActive"]):
            note = "not installed" if is_absent else "deactivated" * is_chosen
            choices.append(Choice(f"Use {name}", ("activate", name), note=note, is_muted=is_absent))
    choices.append(Choice("Doctor", "doctor", "What is installed, and what is in the way"))
    choices += [Choice("Deactivate", "deactivate", "Open no windows, but keep the choice")] * status["isActive"]
    choices += [Choice("Remove the set-up", "remove", "No worktree or session is touched")] * bool(status["mux"])
    return [choice._replace(group="Set-up") for choice in choices]
