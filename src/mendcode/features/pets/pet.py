"""A pet, and the text that it is kept as."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.system.errors import UserError, suggestion
from mendcode.system.front_matter import read_text
from mendcode.system.text import one_line, printable

POSES = ("idle", "working", "waiting", "failed", "done")
CLEAR = "."
MAX_COLUMNS, MAX_ROWS, MAX_FRAMES = 40, 12, 8
MAX_ABOUT = 100
_COLOUR = re.compile("#[0-9a-f]{6}")

Frame = Sequence[str]
Poses = Mapping[str, Sequence[Frame]]


class Pet(NamedTuple):
    """It has pixels, text or both. Each has `idle`, and any of the other poses."""

    about: str
    colours: Mapping[str, str]  # by the character that stands for each in `pixels`
    pixels: Poses
    text: Poses


def read_pet(path: Path) -> Pet:
    source = read_text(path)
    try:
        return _checked(_table(tomllib.loads(source), "the file", Pet._fields))
    except (tomllib.TOMLDecodeError, RecursionError, UserError) as error:
        raise UserError(f"{path} is not a usable pet: {str(error).rstrip('.')}.") from None


def written(pet: Pet) -> str:
    lines = [f"about = {_quoted(pet.about)}"]
    if pet.pixels:
        lines += ["", "[colours]", *(f'{_quoted(mark)} = "{colour}"' for mark, colour in pet.colours.items())]
        lines += ["", "[pixels]"]
        lines += [
            f"{pose} = {_block([*map('  '.join, zip(*frames, strict=True))])}" for pose, frames in pet.pixels.items()
        ]
    if pet.text:
        lines += ["", "[text]", *(f"{pose} = [{', '.join(map(_block, frames))}]" for pose, frames in pet.text.items())]
    return "\n".join([*lines, ""])


def text_frame(art: str, where: str) -> Frame:
    """Without escapes, and without the blank lines above and below it."""
    rows = "\n".join(row.rstrip() for row in printable(art).expandtabs().splitlines()).strip("\n").split("\n")
    if rows == [""]:
        raise UserError(f"{where} is empty.")
    _check_size(max(map(len, rows)), len(rows), where, MAX_ROWS)
    return rows


def _checked(content: Mapping[str, Any]) -> Pet:
    colours = content.get("colours", {})
    if not isinstance(colours, dict):
        raise UserError("`colours` must be a table.")
    colours = {mark: str(colour).strip().lower() for mark, colour in colours.items()}
    for mark, colour in colours.items():
        if not re.fullmatch(r"[!-~]", mark) or mark == CLEAR or not _COLOUR.fullmatch(colour):
            raise UserError(f'a colour is written as o = "#f5a04a", and that of {mark[:20]!r} is not.')
    forms = {form: _table(content.get(form, {}), f"`{form}`", POSES) for form in ("pixels", "text")}
    if not any(forms.values()) or any(poses and "idle" not in poses for poses in forms.values()):
        raise UserError("it needs `pixels` or `text`, each with an `idle` pose.")
    return Pet(
        one_line(str(content.get("about", "")), MAX_ABOUT),
        colours,
        {pose: _pixel_frames(art, colours, f"`pixels.{pose}`") for pose, art in forms["pixels"].items()},
        {pose: _text_frames(art, f"`text.{pose}`") for pose, art in forms["text"].items()},
    )


def _table(table: object, where: str, known: Sequence[str]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise UserError(f"{where} must be a table.")
    lowered = {key.lower().replace("colors", "colours"): value for key, value in table.items()}
    for key in lowered.keys() - set(known):
        hint = suggestion(key, [*known]) or f" There are: {', '.join(known)}."
        raise UserError(f"{where} has the unknown key {key[:40]!r}.{hint}")
    return lowered


def _pixel_frames(art: object, colours: Mapping[str, str], where: str) -> list[Frame]:
    """They stand side by side, with spaces between them."""
    if not isinstance(art, str) or not (rows := [line.split() for line in art.splitlines() if line.strip()]):
        raise UserError(f"{where} must be rows of pixels, in quotes.")
    for number, row in enumerate(rows, 1):
        if [*map(len, row)] != [len(rows[0][0])] * len(rows[0]):
            raise UserError(f"row {number} of {where} must have frames as many and as wide as the first row's first.")
        if unknown := set("".join(row)) - {CLEAR, *colours}:
            raise UserError(f"row {number} of {where} has {min(unknown)!r}, which is not in `colours`.")
    _check_size(len(rows[0][0]), len(rows), where, 2 * MAX_ROWS)
    if len(rows[0]) > MAX_FRAMES:
        raise UserError(f"{where} has more than {MAX_FRAMES} frames.")
    return [list(frame) for frame in zip(*rows, strict=True)]


def _text_frames(art: object, where: str) -> list[Frame]:
    frames = art if isinstance(art, list) else [art]
    if not 0 < len(frames) <= MAX_FRAMES or not all(isinstance(frame, str) for frame in frames):
        raise UserError(f"{where} must be a text, or a list of up to {MAX_FRAMES}.")
    return [text_frame(str(frame), where) for frame in frames]


def _check_size(width: int, height: int, where: str, most_rows: int) -> None:
    if width > MAX_COLUMNS or height > most_rows:
        raise UserError(f"{where} is {width} wide and {height} high. Make it at most {MAX_COLUMNS} by {most_rows}.")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _block(rows: Frame) -> str:
    art = "\n".join(rows)
    return _quoted(art) if "'''" in art else f"'''\n{art}\n'''"
