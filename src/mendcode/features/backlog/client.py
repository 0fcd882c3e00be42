"""/backlog."""

from collections.abc import Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picked, Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.rows import BLANK, Row, paragraphs
from mendcode.api.ui.slots import Choice, Room
from mendcode.api.ui.words import ago
from mendcode.features.backlog import wording
from mendcode.features.backlog.contract import MAX_CHARACTERS, Item, Outcome

_ADD, _ADD_TYPED, _CLEAR = "add", "add typed", "clear"
_PREVIEW_ROWS = 3
_KEYS = {"enter": "use", "tab": "done or reopen", "ctrl+e": "edit", "ctrl+d": "remove"}
_WORDS = [
    Word("add", "A new item", needs_more=True),
    Word("done", "Tick items off, by number", needs_more=True),
    Word("reopen", "Make done items pending again", needs_more=True),
    Word("edit", "Change an item's text", needs_more=True),
    Word("remove", "Delete items", needs_more=True),
    Word("clear", "Delete the done items"),
]


def words(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    return [] if earlier else _WORDS


async def backlog(terminal: Terminal, arguments: str) -> None:
    first, rest = [*arguments.split(maxsplit=1), "", ""][:2]
    if (action := first.lower()) not in [word.text for word in _WORDS]:
        await _browse(terminal, rest if action == "list" else arguments)
    elif action == "add" and not rest:
        await _type_in(terminal, "Add to the backlog", "", "add")
    elif (params := wording.parameters(action, rest)).get("text") == "":
        if not (item := next((each for each in await _items(terminal) if each["number"] == params["number"]), None)):
            raise UserError(f"There is no item #{params['number']}. /backlog lists them.")
        await _edit(terminal, item)
    else:
        await _change(terminal, action, **params)


async def _items(terminal: Terminal) -> list[Item]:
    return list((await terminal.chat.call("backlog.list"))["items"])


async def _change(terminal: Terminal, action: str, **params: Any) -> None:
    outcome: Outcome = await terminal.chat.call(f"backlog.{action}", **params)
    terminal.screen.notify(outcome["text"], "success" if outcome["changed"] else "info")


async def _browse(terminal: Terminal, query: str) -> None:
    start = None
    while True:
        items = {item["number"]: item for item in await _items(terminal)}
        if not (picked := await terminal.screen.pick(_picker(items, start, query))):
            return
        if (item := items.get(picked.value)) and picked.key == "enter":
            _put_in_prompt(terminal, item["text"])
            return
        start, query = picked.value, "" if picked.value == _ADD_TYPED else picked.query
        try:
            await (_act_on(terminal, item, picked.key) if item else _act(terminal, picked))
        except UserError as error:
            terminal.screen.notify(str(error), "error")
            query = picked.query


def _put_in_prompt(terminal: Terminal, text: str) -> None:
    """An item that starts with / or ! stays a message. A key binding may have opened the list in mid-sentence."""
    draft = terminal.screen.draft
    terminal.screen.draft = f"{draft}\n\n{text}" if draft.strip() else terminal.as_message(text)


def _picker(items: dict[int, Item], start: object, query: str) -> Picker:
    choices = [_choice(item) for item in items.values()]
    choices.append(Choice("Add an item…", _ADD, group="More"))
    if any(item["doneAt"] is not None for item in items.values()):
        choices.append(Choice("Clear the done items", _CLEAR, group="More"))

    async def offer_to_add(typed: str) -> list[Choice]:
        return [Choice(f"Add “{typed}”", _ADD_TYPED)]

    def preview(choice: Choice, room: Room) -> list[Row]:
        """Always the same number of rows, so that the list stays still."""
        rows = paragraphs(items[choice.value]["text"], room.width - 1) if choice.value in items else []
        return [*rows, *[BLANK] * _PREVIEW_ROWS][:_PREVIEW_ROWS]

    advice = "Choosing one puts it in the prompt. Type to add." if items else "Type an item to add it."
    about = f"{wording.tally([*items.values()])} {advice}"
    picker = Picker("Backlog", choices, about, start, query, more=offer_to_add)
    return picker._replace(keys=_KEYS, preview=preview) if items else picker


def _choice(item: Item) -> Choice:
    if (done := item["doneAt"]) is None:
        return Choice(wording.named(item), item["number"], note=ago(item["createdAt"] / 1000), group="Open")
    return Choice(wording.named(item), item["number"], note=f"done {ago(done / 1000)}", group="Done", is_muted=True)


async def _act(terminal: Terminal, picked: Picked) -> None:
    if picked.key != "enter":
        terminal.screen.notify("Choose an item for that.")
    elif picked.value == _ADD:
        await _type_in(terminal, "Add to the backlog", "", "add")
    elif picked.value == _ADD_TYPED:
        await _change(terminal, "add", text=picked.query)
    else:
        await _change(terminal, "clear")


async def _act_on(terminal: Terminal, item: Item, key: str) -> None:
    if key == "tab":
        await _change(terminal, "done" if item["doneAt"] is None else "reopen", numbers=[item["number"]])
    elif key == "ctrl+e":
        await _edit(terminal, item)
    else:
        choices = [Choice("Keep it", False), Choice("Remove it", True)]
        answer = await terminal.screen.pick(Picker("Remove this item?", choices, wording.named(item), query=None))
        if answer and answer.value:
            await _change(terminal, "remove", numbers=[item["number"]])


async def _edit(terminal: Terminal, item: Item) -> None:
    await _type_in(terminal, f"Edit #{item['number']}", item["text"], "edit", number=item["number"], was=item["text"])


async def _type_in(terminal: Terminal, title: str, text: str, action: str, **params: Any) -> None:
    """A text that is refused comes back to be mended."""
    about, refused = f"One line, of up to {MAX_CHARACTERS} characters.", None
    while answer := await terminal.screen.ask(Input(title, about, text)):
        try:
            await _change(terminal, action, text=answer, **params)
            return
        except UserError as error:
            if error.kind != "usage" or answer == refused:  # the plain screen has no other way to give up
                raise
            about, text, refused = f"✗ {error}", answer, answer
