"""Picking one of the models that can be used."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picked, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import amount
from mendcode.system.errors import suggestion


class Question(NamedTuple):
    title: str
    about: str
    current: str | None
    keys: Mapping[str, str] = {}
    further: Sequence[Choice] = ()  # after the models
    engine: str = "native"  # whose models come first


class _Provider(NamedTuple):
    name: str


async def pick(terminal: Terminal, question: Question, query: str = "", provider: str = "") -> Picked | None:
    """The value is a model's name, or that of a further choice."""
    place, current = terminal.chat.place(), question.current
    listing = await terminal.daemon.call("models.list", **place, **({"provider": provider} if provider else {}))
    for name, problem in listing["problems"].items():
        terminal.screen.notify(f"{name}: {problem}", "warning")
    rows = [row for row in listing["models"] if row["isReady"] and provider in ("", row["provider"])]
    # Where providers are and which keys they use is not told to another machine.
    known = [] if terminal.remote else await terminal.daemon.call("models.providers", **place)
    choices = [_choice(row, current) for row in sorted(rows, key=lambda row: row["provider"])]
    if question.engine != "native" and not provider:
        choices = [
            *await _of_engine(terminal, question),
            *(each._replace(group="mendcode's own engine") for each in choices),
        ]
    if not provider:
        ready = [each for each in known if each["keySource"] or (each["isReady"] and not each["isBuiltIn"])]
        labels = (
            {each["id"]: each["label"] for each in ready} if known else {r["provider"]: r["provider"] for r in rows}
        )
        choices += [
            Choice(f"All of {label}'s models…", _Provider(name), group="More") for name, label in labels.items()
        ]
        engines = [each for each in await terminal.daemon.call("engines.list", **place) if each["isReady"]]
        others = (each for each in engines if each["name"] != question.engine)
        choices += [
            Choice(f"{each['name']}/default", f"{each['name']}/default", each["label"], group="Other engines")
            for each in others
        ]
        choices += question.further

    async def as_typed(text: str) -> list[Choice]:
        name = text if not provider or text.startswith(f"{provider}/") else f"{provider}/{text}"
        return [Choice(name, name, "as typed")] if "/" in name.strip("/") and " " not in name else []

    start = current or next((f"{provider}/{each['defaultModel']}" for each in known if each["id"] == provider), None)
    empty = "Type the model's id." if provider else "Type a model as provider/id."
    picker = Picker(question.title, choices, question.about, start, query, question.keys, as_typed, empty=empty)
    if not (picked := await terminal.screen.pick(picker)) or not picked.value:
        return None
    return await pick(terminal, question, provider=picked.value.name) if isinstance(picked.value, _Provider) else picked


async def _of_engine(terminal: Terminal, question: Question) -> list[Choice]:
    try:
        rows = await terminal.chat.call("engines.models", engine=question.engine)
    except UserError as error:
        terminal.screen.notify(str(error), "warning")
        return []
    return [
        Choice(row["model"], row["model"], row["description"], "", question.engine, row["model"] == question.current)
        for row in rows
    ]


async def checked(terminal: Terminal, name: str) -> str:
    """The model's full name. Raises `UserError` when it cannot be used."""
    place = {key: value for key, value in terminal.chat.place().items() if key != "session"}
    found = await terminal.daemon.call("workspace.describe", **place | {"options": {"model": name}})
    if not found["model"]:
        raise UserError(found["problem"])
    if found["engine"] != "native" and not found["model"].endswith("/default"):
        await _confirm_unlisted(terminal, found["engine"], found["model"])
    return str(found["model"])


async def _confirm_unlisted(terminal: Terminal, engine: str, model: str) -> None:
    """An engine may take more names than it lists, such as those of a provider of the user's own."""
    listed = [row["model"] for row in await terminal.chat.call("engines.models", engine=engine)]
    if model not in listed:
        about = f"{engine} does not list {model}.{suggestion(model, listed, 0.8)}"
        picker = Picker("Unknown model", [Choice("Cancel", False), Choice("Use it anyway", True)], about, query=None)
        if not ((picked := await terminal.screen.pick(picker)) and picked.value):
            raise UserError(about)


def _choice(row: Mapping[str, Any], current: str | None) -> Choice:
    price = row["price"] and f"${row['price']['input']:g} in, ${row['price']['output']:g} out"
    note = " · ".join(filter(None, [row["contextWindow"] and amount(row["contextWindow"]), price]))
    return Choice(row["model"], row["model"], note=note, is_current=row["model"] == current)
