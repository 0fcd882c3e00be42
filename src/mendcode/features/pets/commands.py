"""`mendcode pet`."""

import os
from pathlib import Path

from mendcode.api.client import CommandLine
from mendcode.features.pets.importing import import_pet
from mendcode.features.pets.shelter import OWN, Shelter, pet_name, removal_question
from mendcode.system.text import printable


def listing(command: CommandLine) -> int:
    pets = command.call("pets.list", **command.caller())
    names, origins = (max(len(pet[key]) for pet in pets) for key in ("name", "origin"))
    lines = (
        f"{'*' if pet['isShown'] else ' '} {pet['name']:<{names}}  {pet['origin']:<{origins}}  "
        f"{pet['problem'] or pet['about']}"
        for pet in pets
    )
    command.report(pets, printable("\n".join(lines)))
    return 0


def import_(command: CommandLine) -> int:
    shelter = Shelter(command.data.root)
    name, text = import_pet(shelter, Path(os.path.abspath(command.options.path)), command.options.name)
    command.reload_settings()
    command.report(shelter.find(name).described(), f"{text} To show it: /pet {name}")
    return 0


def remove(command: CommandLine) -> int:
    shelter, name = Shelter(command.data.root, command.packages()), pet_name(command.options.name)
    files = shelter.belongings(command.options.name)
    if not command.confirm(removal_question(name, files)):
        return 1
    pets = command.call("pets.list", **command.caller())
    shelter.remove(name)
    if any(pet["name"] == name and pet["origin"] == OWN and pet["isShown"] for pet in pets):
        command.save(["pet"], None)
    command.reload_settings()
    command.report({"name": name, "removed": [*map(str, files)]}, f"Removed {name}.")
    return 0
