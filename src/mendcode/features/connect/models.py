"""/model."""

from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import amount

_DEFAULT_EFFORT = "default"


def words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    if list(earlier) == ["effort"]:
        return [Word(level) for level in _efforts(terminal)]
    return [] if earlier else [Word("effort", "How hard the model thinks")]


async def model(terminal: Terminal, arguments: str) -> None:
    first, _, rest = arguments.partition(" ")
    if first.lower() == "effort":
        await _choose_effort(terminal, rest.strip().lower())
    elif "/" in first and not rest:
        await use(terminal, first)
    else:
        await choose(terminal, arguments)


async def choose(terminal: Terminal, query: str = "", provider: str = "") -> bool:
    """Whether a model was chosen."""
    place = terminal.chat.place()
    listing = await terminal.daemon.call("models.list", **place, **({"provider": provider} if provider else {}))
    for name, problem in listing["problems"].items():
        terminal.screen.notify(f"{name}: {problem}", "warning")
    rows = [row for row in listing["models"] if row["isReady"] and provider in ("", row["provider"])]
    current, known = terminal.chat.setup.get("model"), await terminal.daemon.call("models.providers", **place)
    choices = [_choice(row, current) for row in sorted(rows, key=lambda row: row["provider"])]
    if not provider:
        ready = [each for each in known if each["keySource"] or (each["isReady"] and not each["isBuiltIn"])]
        choices += [Choice(f"All of {each['label']}'s models…", ("list", each["id"]), group="More") for each in ready]
        choices.append(Choice("Connect a provider…", ("connect", ""), group="More"))

    async def as_typed(text: str) -> list[Choice]:
        name = text if not provider or text.startswith(f"{provider}/") else f"{provider}/{text}"
        return [Choice(name, ("use", name), "as typed")] if "/" in name.strip("/") and " " not in name else []

    start = current or next((f"{provider}/{each['defaultModel']}" for each in known if each["id"] == provider), None)
    picker = Picker(
        "Model",
        choices,
        "It is used from now on, and for new sessions.",
        ("use", start),
        query,
        {"tab": "choose, then its effort"},
        as_typed,
        empty="Type the model's id." if provider else "Type a model as provider/id.",
    )
    if not (picked := await terminal.screen.pick(picker)) or not picked.value:
        return False
    action, name = picked.value
    if action == "list":
        return await choose(terminal, provider=name)
    if action == "connect":
        await terminal.run("/connect")
    else:
        await use(terminal, name)
        if picked.key == "tab":
            await _choose_effort(terminal, "")
    return bool(terminal.chat.setup.get("model"))


async def use(terminal: Terminal, name: str) -> None:
    chat = terminal.chat
    if chat.is_visiting:
        await chat.new()
    place = {key: value for key, value in chat.place().items() if key != "session"}
    found = await terminal.daemon.call("workspace.describe", **place | {"options": {"model": name}})
    if not found["model"]:
        raise UserError(found["problem"])
    await chat.configure(model=found["model"])
    terminal.screen.notify(f"Using {found['model']}", "success")
    await terminal.settings.save(["model"], found["model"])


def _choice(row: Mapping[str, Any], current: str | None) -> Choice:
    price = row["price"] and f"${row['price']['input']:g} in, ${row['price']['output']:g} out"
    note = " · ".join(filter(None, [row["contextWindow"] and amount(row["contextWindow"]), price]))
    return Choice(row["model"], ("use", row["model"]), note=note, is_current=row["model"] == current)


def _efforts(terminal: Terminal) -> list[str]:
    return [_DEFAULT_EFFORT, *(terminal.chat.setup.get("efforts") or terminal.settings.schema["effort"]["enum"])]


async def _choose_effort(terminal: Terminal, level: str) -> None:
    levels, current = _efforts(terminal), terminal.chat.setup.get("effort") or _DEFAULT_EFFORT
    if not level:
        choices = [Choice(each, each, is_current=each == current) for each in levels]
        about = "More effort thinks longer and costs more. It applies to this session."
        if not (picked := await terminal.screen.pick(Picker("Reasoning effort", choices, about, current, None))):
            return
        level = picked.value
    if level not in levels:
        raise UserError(f"This model's efforts are {', '.join(levels)}.")
    await terminal.chat.configure(effort=None if level == _DEFAULT_EFFORT else level)
    terminal.screen.notify(f"Effort: {level}", "success")
