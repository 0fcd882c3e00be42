"""Making a pet of what a path holds. It may be slow, so a terminal calls it in a thread."""

import textwrap
from collections.abc import Mapping
from pathlib import Path

from mendcode.features.pets.pet import MAX_ABOUT, POSES, Frame, Pet, read_pet, text_frame
from mendcode.features.pets.shelter import Shelter
from mendcode.system.errors import NotFoundError, UserError
from mendcode.system.files import open_regular
from mendcode.system.front_matter import read_text
from mendcode.system.images import is_image
from mendcode.system.mentioned import IMAGE_SUFFIXES
from mendcode.system.paths import find_file
from mendcode.system.text import one_line, printable

_TEXT_SUFFIXES = (".txt", ".ans", ".asc")
_SMALL_COLUMNS, _SMALL_ROWS = 18, 8  # what the smallest usual window has room for


def import_pet(shelter: Shelter, path: Path, typed: str | None) -> tuple[str, str]:
    """Its name, and what to tell the user."""
    if not path.exists():
        raise NotFoundError(f"There is no file or folder {path}.")
    name = shelter.vacant(typed or (path.name if path.is_dir() else path.stem))
    if path.is_file() and path.suffix.lower() == ".toml":
        pet = read_pet(path)
    else:
        pet = pet_of(_poses_in(path) if path.is_dir() else {"idle": path}, f"From {path.name}")
    shelter.add(name, pet)
    return name, f"Imported {name}.{_remarks(pet)}"


def pet_of(files: Mapping[str, Path], about: str) -> Pet:
    """From each pose's picture or text."""
    pictures = [path for path in files.values() if _is_picture(path)]
    if not pictures:
        return Pet(one_line(about, MAX_ABOUT), {}, {}, {pose: [_text_art(path)] for pose, path in files.items()})
    if len(pictures) < len(files):
        raise UserError(f"{pictures[0].parent} has pictures for some poses and text for others. Use one kind.")
    from mendcode.features.pets.pictures import pixelated

    return Pet(one_line(about, MAX_ABOUT), *pixelated(files), {})


def _poses_in(folder: Path) -> dict[str, Path]:
    found = {pose: find_file(folder, *(pose + end for end in (*IMAGE_SUFFIXES, *_TEXT_SUFFIXES))) for pose in POSES}
    if not found["idle"]:
        raise UserError(
            f"{folder} has no idle.png, idle.gif or idle.txt. Name each file for its pose: {', '.join(POSES)}."
        )
    return {pose: path for pose, path in found.items() if path}


def _is_picture(path: Path) -> bool:
    with open_regular(path) as file:
        head = file.read(1024)
    if is_image(head) or path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    if (b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff"))) or path.suffix.lower() == ".svg":
        raise UserError(f"{path} is neither text art nor a PNG, JPEG, GIF, WebP, BMP or TIFF. Save it as PNG.")
    return False


def _text_art(path: Path) -> Frame:
    return text_frame(textwrap.dedent(printable(read_text(path)).expandtabs()), str(path))


def _remarks(pet: Pet) -> str:
    poses, per_row = (pet.pixels, 2) if pet.pixels else (pet.text, 1)
    frames = [frame for each in poses.values() for frame in each]
    missing = [pose for pose in POSES if pose not in poses]
    remarks = f" For {', '.join(missing)} it shows idle with a sign." if missing else ""
    width = max(len(row) for frame in frames for row in frame) + 2 * bool(missing)
    if width > _SMALL_COLUMNS or max(map(len, frames)) > _SMALL_ROWS * per_row:
        remarks += " It needs a window larger than 80 by 24."
    return remarks
