"""Where pets are kept: in the program, in packages, and in the data directory. The later place wins."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mendcode.features.pets.pet import POSES, Pet, read_pet, written
from mendcode.system.authored import as_name
from mendcode.system.errors import NotFoundError, UsageError, UserError, explain, suggestion
from mendcode.system.files import replace_file
from mendcode.system.paths import spellings

ACTIONS = ("off", "on", "list", "new", "import", "remove")  # the words of /pet, which no pet can be named
REFERENCE = "reference"
PICTURES = (REFERENCE, *POSES)  # what /pet new pays for, in order
DESCRIPTION = "description.txt"
OWN = "yours"
_USUAL = "cat"
_MAX_NAME = 32


class Kept(NamedTuple):
    name: str
    origin: str
    path: Path

    def read(self) -> Pet:
        try:
            return read_pet(self.path)
        except OSError as error:
            raise UserError(explain(error)) from None

    def described(self) -> dict[str, str | None]:
        facts = {"name": self.name, "origin": self.origin, "path": str(self.path)}
        try:
            return {**facts, "about": self.read().about, "problem": None}
        except UserError as error:
            return {**facts, "about": "", "problem": str(error)}


class Shelter(NamedTuple):
    data: Path
    packages: Sequence[Path] = ()

    @property
    def folder(self) -> Path:
        return self.data / "pets"

    def pets(self) -> dict[str, Kept]:
        places = [("built in", Path(__file__).with_name("built_in"))]
        places += [(f"package {each.name}", folder) for each in self.packages for folder in spellings(each, "pets")]
        return {
            name: Kept(name, origin, path)
            for origin, folder in [*places, (OWN, self.folder)]
            for path in sorted(folder.glob("[!.]*"))
            if path.suffix.lower() == ".toml" and (name := pet_name(path.stem))
        }

    def find(self, typed: str) -> Kept:
        if not (kept := (pets := self.pets()).get(name := pet_name(typed))):
            hint = suggestion(name, [*pets]) or f" There are: {', '.join([*pets][:20])}."
            raise NotFoundError(f"There is no pet {typed[:60]!r}.{hint}")
        return kept

    def vacant(self, typed: str) -> str:
        """As the name of a new pet of the user's."""
        if not (name := pet_name(typed)) or name in ACTIONS:
            raise UsageError(f"A pet cannot be named {typed[:60]!r}. Give a name of letters, digits and dashes.")
        if self._own(name):
            raise UserError(f"You have a pet named {name} already. Give another name, or remove that one first.")
        return name

    def add(self, name: str, pet: Pet) -> Path:
        replace_file(path := self.folder / f"{name}.toml", written(pet).encode(), 0o600)
        return path

    def belongings(self, typed: str) -> list[Path]:
        """The files of a pet of the user's, with the pictures that it was generated from."""
        name = pet_name(typed)
        files = [kept.path] if (kept := self._own(name)) else []
        if name and (self.folder / name / DESCRIPTION).is_file():
            made = [*(self.picture(name, each) for each in PICTURES), self.folder / name / DESCRIPTION]
            files += [path for path in made if path.is_file()]
        if not files:
            raise UserError(f"The pet {name} is not one of your own ({self.find(typed).origin}), so it stays.")
        return files

    def remove(self, typed: str) -> None:
        for path in self.belongings(typed):
            path.unlink()
        with contextlib.suppress(OSError):  # there is none, or the user has put something in it
            (self.folder / pet_name(typed)).rmdir()

    def picture(self, name: str, picture: str) -> Path:
        return self.folder / name / f"{picture}.png"

    def _own(self, name: str) -> Kept | None:
        return kept if (kept := self.pets().get(name)) and kept.origin == OWN else None


def pet_name(text: str) -> str:
    return as_name(text.replace(":", "-"))[:_MAX_NAME].rstrip("-")


def chosen_name(setting: object) -> str:
    """From the value of `pet`. Nothing means no pet."""
    name = pet_name(setting) if isinstance(setting, str) else "on" if setting else "off"
    return {"on": _USUAL, "off": ""}.get(name, name)


def removal_question(name: str, files: Sequence[Path]) -> str:
    has_pictures = any(path.suffix == ".png" for path in files)
    return f"Remove {pet_name(name)}{', and the pictures that you paid for' * has_pictures}?"
