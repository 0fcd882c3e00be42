"""/warp, and the dialogs that it shares with the Worktrees tab."""

from pathlib import Path
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import short_path
from mendcode.features.git_hub.worktrees.contract import AtStake, Found, Listed, Warped
from mendcode.system.text import counted

NEW = "new"
_LEFT_BEHIND = "Uncommitted and ignored files do not come along."


async def call(terminal: Terminal, method: str, **params: Any) -> Any:
    await terminal.chat.require()
    return await terminal.chat.call(method, **params)


def shown(terminal: Terminal, path: str) -> str:
    return short_path(Path(path), terminal.environment.get("HOME"))


def name_of(worktree: Listed) -> str:
    return worktree["branch"] or f"{Path(worktree['path']).name} (detached)"


def states(worktree: Listed) -> list[tuple[str, str]]:
    """Each with its colour."""
    ahead, is_merged, is_linked = worktree["ahead"], worktree["isMerged"], not worktree["isMain"]
    is_clean = not (worktree["changes"] or worktree["isMissing"] or worktree["problem"])
    possible = [
        ("missing", "red", worktree["isMissing"]),
        ("unreadable", "red", worktree["problem"]),
        (f"{worktree['operation']} in progress", "yellow", worktree["operation"]),
        (f"{worktree['changes']:,} uncommitted", "yellow", worktree["changes"]),
        ("clean", "muted", is_clean),
        (f"{ahead:,} ahead", "cyan", ahead and not is_merged),
        ("merged", "green", is_linked and is_merged and (is_clean or ahead)),
        ("locked", "magenta", worktree["lock"] is not None),
    ]
    return [(text, colour) for text, colour, applies in possible if applies]


def choice_of(terminal: Terminal, worktree: Listed, *more: str) -> Choice:
    note = " · ".join([*(text for text, _ in states(worktree)), *filter(None, more)])
    return Choice(
        name_of(worktree), worktree["path"], shown(terminal, worktree["path"]), note, is_current=worktree["isCurrent"]
    )


async def warp(terminal: Terminal, written: str) -> None:
    target = written[1:-1] if len(written) > 1 and written[0] == written[-1] in "'\"" else written
    if target:
        await go(terminal, target)
        return
    listed: list[Listed] = await terminal.chat.call("git.worktrees")
    choices = [*(choice_of(terminal, each) for each in listed if not each["isMissing"]), Choice("A new worktree…", NEW)]
    picked = await terminal.screen.pick(Picker("Move this session", choices, empty="No worktree has that name."))
    if picked and picked.value == NEW:
        await create(terminal, may_stay=False)
    elif picked:
        await enter(terminal, next(each for each in listed if each["path"] == picked.value))


async def enter(terminal: Terminal, worktree: Listed) -> None:
    # By name, the session keeps its subfolder.
    is_named = worktree["branch"] and worktree["branch"].lower() != "back"
    await go(terminal, worktree["branch"] if is_named else worktree["path"])


async def go(terminal: Terminal, target: str) -> None:
    found: Found = await call(terminal, "git.findWorktree", target=target)
    if found["exists"]:
        await _carry_out(terminal, target=target)
        return
    choices = [Choice("Create a worktree", "worktree")] * bool(found["branch"])
    choices += [Choice("Create an empty folder", "folder")] * found["isPath"]
    about = f"{shown(terminal, found['path'])} does not exist yet."
    about += f"\nThe worktree would be {found['text']}. {_LEFT_BEHIND}" * bool(found["branch"])
    picked = await terminal.screen.pick(
        Picker("Create it, and move there?", [*choices, Choice("Stay here", "")], about, query=None)
    )
    if picked and picked.value:
        await _carry_out(terminal, target=target, create=picked.value)


async def create(terminal: Terminal, *, may_stay: bool = True) -> None:
    about, name = "The name of a new or an existing branch.", ""
    while name := (await terminal.screen.ask(Input("New worktree", about, name)) or "").strip():
        try:
            found: Found = await call(terminal, "git.findWorktree", target=name, create="worktree")
            if not found["branch"]:
                raise UserError(found["text"])
        except UserError as error:
            if terminal.screen.is_plain:  # where an empty line would give the same name again
                raise
            about = str(error)
            continue
        choices = [
            Choice("Create it, and move this session there", False),
            *[Choice("Only create it", True)] * may_stay,
        ]
        about = f"{shown(terminal, found['path'])}, {found['text']}.\n{_LEFT_BEHIND}"
        picked = await terminal.screen.pick(
            Picker("Create this worktree?", [*choices, Choice("Cancel")], about, start=False, query=None)
        )
        if picked and picked.value is not None:
            await _carry_out(terminal, target=name, create="worktree", stays=picked.value)
        return


async def remove(terminal: Terminal, worktree: Listed) -> None:
    stakes: AtStake = await call(terminal, "git.inspectWorktree", path=worktree["path"])
    branch, work, place = worktree["branch"], stakes["work"], shown(terminal, worktree["path"])
    lines = [f"{place} holds:" if work or stakes["ignored"] else f"{place} holds no work of its own."]
    lines += [f"• {each}" for each in (*work, *stakes["ignored"])]
    lines += ["Its files are deleted for good, and /undo cannot bring them back."] * bool(
        work and not worktree["isMissing"]
    )
    lines += [f"{counted(stakes['sessions'], 'session')} will move to the main checkout."] * bool(stakes["sessions"])
    removal = "Remove it anyway" if work else "Remove it"
    choices = [Choice("Keep it"), Choice(f"{removal}, and keep the branch {branch}" if branch else removal, False)]
    choices += [Choice(f"{removal}, and delete the merged branch {branch}", True)] * stakes["canDeleteBranch"]
    picked = await terminal.screen.pick(Picker("Remove this worktree?", choices, "\n".join(lines), query=None))
    if picked and picked.value is not None:
        agreed = {"givesUp": stakes["version"], "deletesBranch": picked.value}
        await call(terminal, "git.removeWorktree", path=worktree["path"], **agreed)
        terminal.screen.notify(f"Removed {place}{f' and the branch {branch}' * picked.value}", "success")


async def _carry_out(terminal: Terminal, **params: Any) -> None:
    left, screen = terminal.chat.directory, terminal.screen
    warped: Warped = await call(terminal, "git.warp", **params)
    if params.get("stays"):
        screen.notify(f"Created {shown(terminal, warped['path'])}", "success")
    elif warped["path"] == str(left):
        screen.notify("This session is already there.")
    else:
        await terminal.chat.move(Path(warped["path"]))  # the next command must not overtake the event
    for note in warped["notes"]:
        screen.notify(note, "warning")
