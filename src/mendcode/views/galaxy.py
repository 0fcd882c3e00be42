"""The galaxy: files as stars along the arms of a spiral, oldest innermost, each with its symbols around it."""

import functools
import itertools
import math
import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mendcode.api.ui.hints import joined
from mendcode.api.ui.paths import named
from mendcode.api.ui.rows import Action, Row, Span, cells, clip, line, spread, width_of
from mendcode.api.ui.slots import CardItem, Orbit, PanelCard

Cell = tuple[int, int]  # a column and a row
Point = tuple[float, float]
Marks = Mapping[str, tuple[str, str]]  # the glyph and the colour of each state

_ARMS, _WINDING, _SLANT = 3, 3.0, -0.3
_DOTS = ((1, 8), (2, 16), (4, 32), (64, 128))  # a braille cell's bits, by row and column
_MOST_DUST, _DUST_A_DOT = 5000, 0.125
_DUST_COLOURS = ((0.11, "accent bold"), (0.24, "accent"), (0.5, "magenta"), (0.76, "blue"), (9, "muted"))
_LABEL_COLUMNS, _CELLS_A_LABEL = 22, 100
_MOONS = ((3, 1), (-3, -1), (3, -1), (-3, 1), (0, 2), (0, -2), (5, 2), (-5, -2), (5, -2), (-5, 2))
_NEARBY = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (2, 1), (-2, -1), (2, -1), (-2, 1))


class _Camera(NamedTuple):
    width: int
    height: int
    orbit: Orbit
    centre: Point = (0, 0)

    @property
    def radius(self) -> float:
        """In dots, which are about square."""
        tall = math.hypot(self.orbit.tilt * math.cos(_SLANT), math.sin(_SLANT))
        return min(self.width * 0.98, self.height * 1.9 / tall) * self.orbit.zoom

    def dots(self, points: Sequence[Point]) -> list[tuple[int, int]]:
        turn, slant = (complex(math.cos(angle), math.sin(angle)) for angle in (self.orbit.turn, _SLANT))
        slant, tilt = slant * self.radius, self.orbit.tilt
        middle, centre = complex(self.width, self.height * 2), complex(*self.centre)
        turned = [(complex(x, y) - centre) * turn for x, y in points]
        placed = [middle + complex(each.real, each.imag * tilt) * slant for each in turned]
        return [(math.floor(each.real), math.floor(each.imag)) for each in placed]


class _Sky:
    """Cells of dust, and what covers them. The second cell of a wide label is taken, and holds nothing."""

    def __init__(self, camera: _Camera) -> None:
        self.width, self.height = camera.width, camera.height
        self._cells = [list(row) for row in _dust(camera)]
        self._taken: set[Cell] = set()

    def is_free(self, x: int, y: int, width: int = 1) -> bool:
        is_inside = x >= 0 and x + width <= self.width and 0 <= y < self.height
        return is_inside and self._taken.isdisjoint([(at, y) for at in range(x, x + width)])

    def put(self, x: int, y: int, span: Span) -> None:
        width = cells(span.text)
        self._cells[y][x : x + width] = [span, *[span._replace(text="")] * (width - 1)]
        self._taken.update([(at, y) for at in range(x, x + width)])

    def clear(self, x: int, y: int, action: Action | None) -> None:
        """Dark sky beside a star, which also makes it easier to hit."""
        if self.is_free(x, y):
            self._cells[y][x] = Span(" ", "gutter", action)

    def halo(self, x: int, y: int, radius: float, style: str) -> None:
        bits: dict[Cell, int] = {}
        for step in range(count := round(radius * 4)):
            angle = step * math.tau / count
            across, down = round(x * 2 + 0.5 + radius * math.cos(angle)), round(y * 4 + 1.5 + radius * math.sin(angle))
            cell = across // 2, down // 4
            bits[cell] = bits.get(cell, 0) | _DOTS[down % 4][across % 2]
        for (column, row), pattern in bits.items():
            if self.is_free(column, row):
                self._cells[row][column] = Span(chr(0x2800 + pattern), f"gutter {style}")

    def rows(self) -> list[Row]:
        return [_merged(row) for row in self._cells]


def picture(data: PanelCard, width: int, height: int, marks: Marks) -> list[Row]:
    """Its last row says what is selected, or else what the stars mean."""
    if height < 3 or not data.orbit:
        return []
    items, camera = data.items, _Camera(width, height - 1, data.orbit)
    owners = list(itertools.accumulate((0 if item.depth else at for at, item in enumerate(items)), max))
    files = sorted(set(owners))
    points = {at: _on_arm(rank, len(files)) for rank, at in enumerate(files)}
    chosen = None if data.selected is None else owners[data.selected]
    if chosen is not None and data.orbit.zoom > 1:
        camera = camera._replace(centre=points[chosen])
    sky = _Sky(camera)
    wanted = {at: (x // 2, y // 4) for at, (x, y) in zip(points, camera.dots([*points.values()]), strict=True)}

    def importance(at: int) -> tuple[bool, ...]:
        item = items[at]
        return at != data.selected, owners[at] != chosen, not item.glow, bool(item.depth), item.state != "changed"

    places: dict[int, Cell] = {}
    order = sorted(range(len(items)), key=lambda at: (importance(at), -at))
    room = max(3, width * height // _CELLS_A_LABEL)
    bright = set(order[: round(room * 1.3)])  # in a crowd the others are small, so that the arms still show
    for at in sorted(order, key=lambda at: (bool(items[at].depth), at not in bright)):
        item, (x, y) = items[at], places.get(owners[at], wanted[owners[at]])
        near = ((x + across, y + down) for across, down in (_MOONS if item.depth else _NEARBY))
        if place := next((each for each in near if sky.is_free(*each)), None):
            places[at] = place
            sky.put(*place, _star(item, marks, is_selected=at == data.selected, is_bright=at in bright))
    for at, (x, y) in places.items():
        if at in bright and not items[at].depth:
            sky.clear(x - 1, y, items[at].action)
            sky.clear(x + 1, y, items[at].action)
            if glow := items[at].glow:
                sky.halo(x, y, 8 - 3 * glow, "accent bold" if glow > 0.5 else "muted")
    for at in order:
        if room and at in bright and at in places:
            room -= _label(sky, places[at], items[at], is_selected=at == data.selected)
    return [*sky.rows(), _caption(data, owners, width, marks)]


def _arm_angle(arm: int, radius: float) -> float:
    return arm * math.tau / _ARMS + _WINDING * math.log(radius + 0.12)


def _on_arm(rank: int, count: int) -> Point:
    radius = 0.24 + 0.68 * ((rank + 0.5) / count) ** 0.8
    angle = _arm_angle(rank % _ARMS, radius)
    radius += 0.06 * math.sin(rank * 2.4) * min(1, count / 40)  # a crowd spreads across the arm
    return radius * math.cos(angle), radius * math.sin(angle)


@functools.cache
def _grains() -> tuple[list[Point], list[int]]:
    """Where each is, and which colour it has. Any first part of the list is a whole galaxy."""
    chance, points, colours = random.Random(7), [], []
    for number in range(_MOST_DUST):
        if number % 25 == 0:  # far stars
            radius, angle, blur, colour = 1.6 * math.sqrt(chance.random()), chance.uniform(0, math.tau), 0.0, -1
        elif number % 7 == 0:  # the bulge
            radius, angle, blur, colour = abs(chance.gauss(0, 0.085)), chance.uniform(0, math.tau), 0, 0
        else:
            radius = 0.06 + 0.94 * chance.random() ** 0.9
            angle, blur, colour = _arm_angle(number % _ARMS, radius), 0.01 + 0.024 * radius, 0
        points.append(
            (radius * math.cos(angle) + chance.gauss(0, blur), radius * math.sin(angle) + chance.gauss(0, blur))
        )
        colours.append(colour or next(at for at, (edge, _) in enumerate(_DUST_COLOURS) if radius < edge))
    return points, colours


@functools.lru_cache(2)
def _dust(camera: _Camera) -> list[list[Span]]:
    points, colours = _grains()
    count = round(math.pi * camera.radius**2 * camera.orbit.tilt * _DUST_A_DOT) + 60
    across, down = camera.width * 2, camera.height * 4
    bits: dict[Cell, int] = {}
    tints: dict[Cell, int] = {}
    for (x, y), colour in zip(camera.dots(points[:count]), colours, strict=False):
        if 0 <= x < across and 0 <= y < down:
            cell = x >> 1, y >> 2
            bits[cell] = bits.get(cell, 0) | _DOTS[y & 3][x & 1]
            tints[cell] = max(colour, tints.get(cell, -1))
    styles = [*(f"gutter {style}" for _, style in _DUST_COLOURS), "gutter border"]
    rows = [[Span(" ", "gutter")] * camera.width for _ in range(camera.height)]
    for (x, y), pattern in bits.items():
        rows[y][x] = Span(chr(0x2800 + pattern), styles[tints[x, y]])
    return rows


def _merged(row: Sequence[Span]) -> Row:
    """Blank sky joins the dust before it, since every span costs time in each frame that scrolls beside it."""
    spans: list[Span] = []
    text, style, action = "", "gutter", None
    for cell in row:
        if cell.action == action and (cell.style == style or (cell.style == "gutter" and "gutter" in style)):
            text += cell.text
        else:
            spans.append(Span(text, style, action))
            text, style, action = cell
    return *spans, Span(text, style, action)


def _star(item: CardItem, marks: Marks, *, is_selected: bool, is_bright: bool) -> Span:
    glyph, colour = marks.get(item.state, ("●", "text"))
    if item.depth:
        glyph, colour = "◇", colour if item.state == "changed" else "cyan"
    if item.glow:
        glyph, colour = "✦", "accent"
    elif not is_bright:
        return Span("·" if item.depth else "•", colour, item.action)
    return Span(glyph, f"{colour} bold{' reverse' * is_selected}", item.action)


def _label(sky: _Sky, place: Cell, item: CardItem, *, is_selected: bool) -> bool:
    """On the side away from the middle, if there is room."""
    name = item.text.rpartition("." if item.depth else "/")[2] or item.text
    style = "accent bold" if item.glow else "cyan" if item.depth else "bold" if item.state == "changed" else ""
    [label] = clip([line(name, "accent bold on:raised" if is_selected else style, item.action)], _LABEL_COLUMNS)
    label, (x, y) = label._replace(text=f" {label.text} "), place
    width = cells(label.text)
    sides = [(x + 1, y), (x - width, y)][:: 1 if x * 2 >= sky.width else -1]
    if is_selected or item.glow:
        start = max(0, min(x - width // 2, sky.width - width))
        sides += [(start, y - 1), (start, y + 1)]
    if spot := next((each for each in sides if sky.is_free(*each, width)), None):
        sky.put(*spot, label)
    return bool(spot)


def _caption(data: PanelCard, owners: Sequence[int], width: int, marks: Marks) -> Row:
    if data.selected is None:
        present = {item.state for item in data.items if not item.depth}
        keys = [(*marks[state], state) for state in marks if state in present]
        keys += [("◇", "cyan", "symbol")] * any(item.depth for item in data.items)
        return clip(joined([Span(glyph, colour), Span(f" {word}", "muted")] for glyph, colour, word in keys), width)
    item, file = data.items[data.selected], data.items[owners[data.selected]]
    note, symbol = [line(item.note or item.state, "muted")], [line(f" {item.text}", "cyan bold")] * item.depth
    return spread([*named(line(file.text).text, width - width_of([*note, *symbol]) - 1, "bold"), *symbol], note, width)
