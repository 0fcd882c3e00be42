"""From a pet to rows: half blocks, two pixels to a cell, or plain characters."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import BLANK, Row, Span, line, pad, width_of
from mendcode.features.pets.pet import CLEAR, POSES, Frame, Pet, Poses
from mendcode.system.colours import channels, depth

Film = dict[str, list[list[Row]]]  # each pose's frames, all of one size
_Cell = Callable[[str | None, str | None], tuple[str, str]]  # from two pixels' colours to a character and its style
_STYLES = {"idle": "accent", "working": "accent", "waiting": "yellow", "failed": "red", "done": "green"}
# Beside the idle picture, for a pose that was not drawn.
_BADGES = {"working": (". ", "..", " ."), "waiting": (" ?",), "failed": (" !",), "done": (" *", " +")}
_SHADES = "@#*+:"  # from dark to light


def films(pet: Pet, terminal: Terminal) -> list[Film]:
    """The forms that this terminal can show, from the best."""
    if pet.pixels and depth(terminal.environment) >= 8 and terminal.settings.values["petStyle"] != "text":
        return [in_pixels(pet), *([in_text(pet)] if pet.text else [])]
    return [in_text(pet)]


def in_pixels(pet: Pet) -> Film:
    return _film(pet.pixels, lambda frame, _: _cells(frame, pet.colours, _half_blocks))


def in_text(pet: Pet) -> Film:
    if pet.text:
        return _film(pet.text, lambda frame, pose: [(line(row, _STYLES[pose]),) for row in frame])
    return _film(pet.pixels, lambda frame, _: _cells(frame, pet.colours, _shaded))


def side_by_side(pictures: Mapping[str, Sequence[Row]], width: int) -> list[Row]:
    """As many as fit, each over its caption."""
    height = max(map(len, pictures.values()), default=0)
    rows: list[Row] = [BLANK] * (height + 1)
    for caption, picture in pictures.items():
        size = max(len(caption), *map(width_of, picture))
        if width_of(rows[0]) + size > width:
            break
        column = [*[BLANK] * (height - len(picture)), *picture, (Span(caption.center(size - 2), "muted"),)]
        rows = [(*row, *pad(part, size + 1)) for row, part in zip(rows, column, strict=True)]
    return [row[:-1] for row in rows]


def _film(poses: Poses, draw: Callable[[Frame, str], list[Row]]) -> Film:
    """The size never changes, so that the prompt stays where it is."""
    drawn = {pose: [draw(frame, pose) for frame in poses.get(pose, poses["idle"])] for pose in POSES}
    frames = [frame for each in drawn.values() for frame in each]
    width, height = max(width_of(row) for frame in frames for row in frame), max(map(len, frames))
    film: Film = {}
    for pose, own in drawn.items():
        film[pose] = []
        badges = ("",) if pose in poses else _BADGES[pose]
        for index in range(max(len(own), len(badges))):
            frame = own[index % len(own)]
            rows = [pad(row, width) for row in [*[BLANK] * (height - len(frame)), *frame]]
            rows[0] += (Span(badges[index % len(badges)], f"{_STYLES[pose]} bold"),)
            film[pose].append([pad(row, width + 2 * (len(poses) < len(POSES))) for row in rows])
    return film


def _cells(frame: Frame, colours: Mapping[str, str], cell: _Cell) -> list[Row]:
    lines = [*[CLEAR * len(frame[0])] * (len(frame) % 2), *frame]
    rows = []
    for upper, lower in zip(lines[::2], lines[1::2], strict=True):
        cells = (cell(colours.get(top), colours.get(bottom)) for top, bottom in zip(upper, lower, strict=True))
        rows.append(tuple(Span(mark * len([*run]), style) for (mark, style), run in groupby(cells)))
    return rows


def _half_blocks(top: str | None, bottom: str | None) -> tuple[str, str]:
    if top and bottom:  # the background also fills what a font leaves between its rows
        return "▄", f"{bottom} on:{top}"
    return ("▀", top) if top else ("▄", bottom) if bottom else (" ", "")


def _shaded(top: str | None, bottom: str | None) -> tuple[str, str]:
    if top and bottom:
        light = min(sum(channels(top)), sum(channels(bottom)))  # the darker, since eyes and outlines say the most
        return _SHADES[light * len(_SHADES) // (3 * 256)], ""
    return '"' if top else "." if bottom else " ", ""
