"""/memory."""

from collections.abc import Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.rows import BLANK, Row, paragraphs
from mendcode.api.ui.slots import Choice, Room
from mendcode.api.ui.words import ago
from mendcode.features.memory import words as wording
from mendcode.features.memory.contract import Listing, Memory, Outcome
from mendcode.system.errors import UsageError

_ENABLED, _APPROVAL = "memoryEnabled", "memoryRequireApproval"
_ADD = "add"
_PREVIEW_ROWS = 3
_WORDS = {
    "add": Word("add", "Remember something, here or with --user everywhere", needs_more=True),
    "undo": Word("undo", "Delete what this session saved last"),
    "on": Word("on", "The model gets and saves memories"),
    "off": Word("off", "It does neither; nothing is deleted"),
    "approval": Word("approval", "Whether the agent asks before it saves", needs_more=True),
}
_ACTIONS = {
    "saved": {"update": "Edit", "archive": "Archive: keep it, but do not send it", "forget": "Delete"},
    "archived": {"restore": "Restore", "update": "Edit", "forget": "Delete"},
    "proposed": {"accept": "Accept", "reword": "Edit, then accept", "reject": "Reject"},
}


def words(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    if list(earlier) == ["approval"]:
        return [Word("on", "Ask first"), Word("off", "Save without asking")]
    return [] if earlier else list(_WORDS.values())


async def memory(terminal: Terminal, arguments: str) -> None:
    first, rest = [*arguments.split(maxsplit=1), "", ""][:2]
    match first.lower(), rest.lower():
        case "undo", "":
            if not terminal.chat.id:
                raise UserError("This session has saved no memory.")
            await terminal.chat.call("memory.undo")
        case ("on" | "off") as word, "":
            await _switch(terminal, _ENABLED, is_on=word == "on")
        case "approval", ("on" | "off") as word:
            await _switch(terminal, _APPROVAL, is_on=word == "on")
        case "approval", _:
            raise UsageError("Say /memory approval on, or off.")
        case "add", "":
            await _ask_new(terminal)
        case "add", _:
            await _add(terminal, "user" if rest.startswith("--user") else "project", rest.removeprefix("--user"))
        case "search" | "list" | "edit" | "delete" | "forget", _:  # the list is where these are done
            await _browse(terminal, rest)
        case _:
            await _browse(terminal, arguments)


async def _write(terminal: Terminal, method: str, **params: Any) -> None:
    outcome: Outcome = await terminal.chat.call(method, **params)
    terminal.screen.notify(outcome["text"], "success" if outcome["changed"] else "info")


async def _switch(terminal: Terminal, setting: str, *, is_on: bool) -> None:
    await terminal.settings.save([setting], is_on)
    terminal.screen.notify(wording.standing(await terminal.chat.call("memory.list")))


async def _browse(terminal: Terminal, query: str) -> None:
    name = None
    while True:
        listing: Listing = await terminal.chat.call("memory.list")
        memories = {each["id"]: each for each in listing["memories"]}
        picked = await terminal.screen.pick(_picker(listing, name, query))
        if not picked or not (name := picked.value):
            return
        query = picked.query
        try:
            if name in memories:
                await _act(terminal, memories[name], picked.key)
            elif picked.key == "enter" and name == _ADD:
                await _ask_new(terminal)
            elif picked.key == "enter":
                await terminal.settings.save([name], not listing["isOn" if name == _ENABLED else "needsApproval"])
        except UserError as error:
            terminal.screen.notify(str(error), "error")


def _picker(listing: Listing, start: str | None, query: str) -> Picker:
    choices = [
        Choice(each["text"], each["id"], "", wording.note(each, listing), title, is_muted=each["state"] == "archived")
        for title, memories in wording.grouped(listing).items()
        for each in memories
    ]
    switches = {_ENABLED: ("Memory", listing["isOn"]), _APPROVAL: ("Ask before saving", listing["needsApproval"])}
    choices.append(Choice("Add a memory…", _ADD, group="More"))
    choices += [Choice(f"{label}: {'on' if on else 'off'}", key, group="More") for key, (label, on) in switches.items()]
    memories = {each["id"]: each for each in listing["memories"]}

    def preview(choice: Choice, room: Room) -> list[Row]:
        """Always the same number of rows, so that the list stays still."""
        rows = []
        if chosen := memories.get(choice.value):
            rows = paragraphs(chosen["text"], room.width - 1)
            rows += paragraphs("\n".join(_facts(chosen)), room.width - 1, "muted")
        return [*rows, *[BLANK] * _PREVIEW_ROWS][:_PREVIEW_ROWS]

    keys = {"enter": "open", "ctrl+d": "delete or reject"} if memories else {}
    keys |= {"tab": "accept"} if any(each["state"] == "proposed" for each in memories.values()) else {}
    about = wording.standing(listing) + " Nothing is remembered here yet." * (not memories)
    return Picker("Memory", choices, about, start, query, keys, preview=preview if memories else None)


def _facts(chosen: Memory) -> list[str]:
    return [*wording.particulars(chosen), f"{wording.origin(chosen)} {ago(chosen['createdAt'] / 1000)}."]


async def _act(terminal: Terminal, chosen: Memory, key: str) -> None:
    is_proposal, name = chosen["state"] == "proposed", chosen["id"]
    if key == "tab":
        action = "accept" if is_proposal else None
    elif key == "ctrl+d":
        question = Picker("Delete this memory?", [Choice("Keep it"), Choice("Delete it", "forget")], chosen["text"])
        action = "reject" if is_proposal else await _choose(terminal, question)
    else:
        has_words = chosen.get("action") in ("save", "update")
        choices = [Choice(label, each) for each, label in _ACTIONS[chosen["state"]].items()]
        choices = [each for each in choices if has_words or each.value != "reword"]
        title = f"Proposal: {wording.proposal(chosen)}" if is_proposal else f"Memory: {chosen['scope']}"
        action = await _choose(terminal, Picker(title, choices, "\n".join([chosen["text"], *_facts(chosen)])))
    if action in ("accept", "reject"):
        await _write(terminal, "memory.decide", id=name, accept=action == "accept")
    elif action == "reword":
        await _type_in(terminal, "Edit the proposal", chosen["text"], "memory.decide", id=name, accept=True)
    elif action == "update":
        await _type_in(terminal, "Edit the memory", chosen["text"], "memory.change", id=name, action=action)
    elif action:
        await _write(terminal, "memory.change", id=name, action=action)


async def _choose(terminal: Terminal, picker: Picker) -> str | None:
    picked = await terminal.screen.pick(picker._replace(query=None))
    return picked.value if picked else None


async def _add(terminal: Terminal, scope: str, text: str) -> None:
    await terminal.chat.require()  # so that /memory undo finds it
    await _write(terminal, "memory.change", action="save", scope=scope, text=text)


async def _ask_new(terminal: Terminal) -> None:
    everywhere = wording.everywhere(terminal.settings.area)
    choices = [Choice("This project", "project", "and its worktrees"), Choice(everywhere, "user")]
    if scope := await _choose(terminal, Picker("Where does it hold?", choices)):
        await terminal.chat.require()
        await _type_in(terminal, "What should be remembered?", "", "memory.change", action="save", scope=scope)


async def _type_in(terminal: Terminal, title: str, text: str, method: str, **params: Any) -> None:
    """What is refused comes back to be mended."""
    about = "One short fact."
    while answer := await terminal.screen.ask(Input(title, about, text)):
        try:
            await _write(terminal, method, text=answer, **params)
            return
        except UserError as error:
            if answer == text and about.startswith("✗"):  # the plain screen has no other way to give up
                return
            about, text = f"✗ {error}", answer
