"""/pet."""

import asyncio
import functools
import os
from collections.abc import Sequence
from pathlib import Path

from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal, Word, local_directory
from mendcode.api.ui.rows import Row, paragraphs
from mendcode.api.ui.slots import Choice, Room
from mendcode.features.pets.companion import shelter_of
from mendcode.features.pets.drawing import Film, films, side_by_side
from mendcode.features.pets.shelter import OWN, chosen_name, pet_name, removal_question
from mendcode.system.errors import UsageError, UserError
from mendcode.system.words import split_words

_WORDS = (
    Word("off", "No pet"),
    Word("import", "From a picture, a folder of poses or text art", needs_more=True),
    Word("new", "From a description, with a paid image model", needs_more=True),
    Word("remove", "One of your own", needs_more=True),
)


def words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    pets = shelter_of(terminal).pets().values()
    if earlier:
        return [Word(kept.name) for kept in pets if kept.origin == OWN and [*earlier] == ["remove"]]
    return [*(Word(kept.name, kept.origin) for kept in pets), *_WORDS]


async def pet(terminal: Terminal, typed: str) -> None:
    first, rest = [*typed.split(maxsplit=1), "", ""][:2]
    match first.lower():
        case "" | "list":
            await _pick(terminal)
        case "import":
            await _import(terminal, rest)
        case "remove":
            await _remove(terminal, rest)
        case "new":
            await _generate(terminal, rest)
        case _:
            await _adopt(terminal, typed)


async def _adopt(terminal: Terminal, typed: str, news: str = "") -> None:
    if name := "" if pet_name(typed) == "off" else chosen_name(typed) or typed:
        shelter_of(terminal).find(name).read()
    await terminal.settings.save(["pet"], name or None)
    if chosen_name(terminal.settings.values.get("pet")) == name:
        is_gone = not any(each.id == "pets" and each.on for each in terminal.settings.features())
        news = news or f"Pet: {name or 'off'}.{' To have /pet in this tier: /tier pets on' * is_gone}"
    elif not name:  # saving warns only when a value is overridden
        terminal.screen.notify("The project sets `pet`. To hide it anyway: /tier pets off", "warning")
    if news:
        terminal.screen.notify(
            news + " The plain mode draws none." * bool(name and terminal.screen.is_plain), "success"
        )


async def _pick(terminal: Terminal) -> None:
    pets, current = shelter_of(terminal).pets(), chosen_name(terminal.settings.values.get("pet"))

    @functools.cache
    def film(name: str) -> Film:
        return films(pets[name].read(), terminal)[0]

    def preview(choice: Choice, room: Room) -> list[Row]:
        if choice.is_muted:
            return paragraphs(str(facts[choice.value]["problem"]), room.width - 1, "red")
        poses = film(choice.value) if choice.value in pets else {}
        return side_by_side({pose: frames[0] for pose, frames in poses.items()}, room.width - 1) if poses else []

    facts = {name: kept.described() for name, kept in pets.items()}
    choices = [
        Choice(name, name, each["about"] or "", str(each["origin"]), "", name == current, bool(each["problem"]))
        for name, each in facts.items()
    ]
    choices.append(Choice("off", "off", "No pet", is_current=not current))
    if picked := await terminal.screen.pick(Picker("Pet", choices, start=current, query=None, preview=preview)):
        await _adopt(terminal, picked.value)


async def _import(terminal: Terminal, typed: str) -> None:
    from mendcode.features.pets.importing import import_pet

    def located(word: str) -> Path:
        home = terminal.environment.get("HOME")
        path = local_directory(terminal) / (home + word[1:] if home and word.partition("/")[0] == "~" else word)
        return Path(os.path.abspath(path))

    if not (given := split_words(typed)):
        raise UsageError("Say /pet import PATH, and a name after it if you like.")
    # A dropped file's path comes with its spaces bare or escaped, and a mentioned one with an @.
    readings = [(typed, ""), (given[0], " ".join(given[1:])), typed.rpartition(" ")[::2]]
    readings += [(path.replace("\\ ", " ").removeprefix("@"), name) for path, name in readings]
    path, name = next((each for each in readings if each[0] and os.path.exists(located(each[0]))), readings[1])
    await _adopt(terminal, *await asyncio.to_thread(import_pet, shelter_of(terminal), located(path), name))


async def _remove(terminal: Terminal, typed: str) -> None:
    if not typed:
        raise UsageError("Say /pet remove NAME.")
    shelter, name = shelter_of(terminal), pet_name(typed)
    question = removal_question(name, shelter.belongings(typed))
    picked = await terminal.screen.pick(
        Picker(question, [Choice("Keep it", False), Choice("Remove", True)], query=None)
    )
    if picked and picked.value:
        shelter.remove(name)
        if chosen_name(terminal.settings.values.get("pet")) == name:
            await terminal.settings.save(["pet"], None)
        terminal.screen.notify(f"Removed {name}.", "success")


async def _generate(terminal: Terminal, description: str) -> None:
    generator = next(feature for feature in terminal.settings.features() if feature.id == "pet_generator")
    if not (generator.on or generator.is_available):
        raise UserError(f"/pet new is off ({generator.reason}) · /tier pet_generator on")
    from mendcode.features.pets.studio import Studio

    quote = await terminal.chat.call("pets.quote", description=description)
    await terminal.screen.browse(studio := Studio(terminal, quote))
    if name := await studio.conclude():
        await _adopt(terminal, name, studio.summary)
