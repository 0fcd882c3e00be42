"""Lists to choose from: the slash menu and the pickers."""

from collections.abc import Sequence

from mendcode.api.ui.hints import hints
from mendcode.api.ui.rows import BLANK, Row, Span, cells, clip, hang, line, pad, paragraphs, spread, under, width_of
from mendcode.api.ui.slots import Choice, Overlay, Room, SlashMenu
from mendcode.views.parts import box, window

_NOTES_FROM = 50  # columns
_LIST_ROWS = 14


def listed(
    choices: Sequence[Choice],
    selected: int,
    width: int,
    height: int,
    *,
    has_groups: bool = False,
    is_numbered: bool = False,
    keeps_end: bool = False,
    keeps_states: bool = False,
) -> list[Row]:
    """The choices around the selected one. `keeps_end` is for paths, whose end says the most.

    A narrow list has no notes, except with `keeps_states` the short ones, such as `off`.
    """
    items: list[int | str] = []
    for index, choice in enumerate(choices):
        if has_groups and choice.group and (not index or choices[index - 1].group != choice.group):
            items.append(choice.group)
        items.append(index)
    column = min(max((cells(c.label[:80]) for c in choices if c.detail), default=0) + 2, width * 3 // 5)
    has_current = any(choice.is_current for choice in choices)
    rows: list[Row] = []
    for at in window(items.index(selected), len(items), height) if choices else ():
        if isinstance(item := items[at], str):
            rows.append((line(f"  {item}", "muted bold"),))
            continue
        choice, is_selected = choices[item], item == selected
        start = [Span("❯ " if is_selected else "  ", "accent bold")]
        start += [Span(f"{item + 1} " if item < 9 else "  ", "muted")] * is_numbered
        start += [Span("● " if choice.is_current else "  ", "green")] * has_current
        text = f"…{choice.label[4 - width :]}" if keeps_end and len(choice.label) > width - 3 else choice.label
        label: Row = (line(text, "muted" if choice.is_muted else "accent bold" if is_selected else ""),)
        if choice.detail:
            label = (*pad(clip(label, column - 1), column), line(choice.detail, "" if is_selected else "muted"))
        has_room = width >= _NOTES_FROM or (keeps_states and cells(choice.note) <= width // 3)
        note = (line(f" {choice.note} ", "muted"),) if choice.note and has_room else ()
        row = spread([*start, *label], note, width)
        rows.append(under("on:raised" if is_selected else "", row, ("choose", str(item))))
    return rows


def slash_menu(menu: SlashMenu, room: Room) -> list[Row]:
    layout = room.look.menu_layout if menu.is_browsing else "flat"
    if layout == "columns" and room.height > 1:
        rows = _columns(menu, room)
    elif layout == "tabs" and room.height > 2:
        rows = listed(menu.choices, menu.selected, room.width, room.height - 1)
        rows = [_tabs(menu, room.width), *rows, *[BLANK] * (room.height - 1 - len(rows))]
    else:
        rows = listed(menu.choices, menu.selected, room.width, room.height, has_groups=layout == "groups")
    return [under("on:surface", pad(row, room.width)) for row in rows]


def _tabs(menu: SlashMenu, width: int) -> Row:
    tabs = [line(f" {tab} ", "accent bold reverse" if tab == menu.tab else "muted", ("tab", tab)) for tab in menu.tabs]
    while width_of(tabs[: list(menu.tabs).index(menu.tab) + 1 - len(menu.tabs) or None]) > width - 1:
        del tabs[0]
    places = [Span(f"←→ {what}{menu.selected + 1}/{len(menu.choices)} ", "muted") for what in ("groups · ", "")]
    return spread([Span(" "), *tabs], [each for each in places if width_of([*tabs, each]) + 2 < width][:1], width)


def _columns(menu: SlashMenu, room: Room) -> list[Row]:
    size = max(cells(choice.label) for choice in menu.choices) + 3
    across = max(1, room.width // size)
    down = min(room.height - 1, -(-len(menu.choices) // across))
    rows: list[list[Span]] = [[] for _ in range(down)]
    for column in window(menu.selected // down, -(-len(menu.choices) // down), across):
        for index, choice in list(enumerate(menu.choices))[column * down : (column + 1) * down]:
            mark, style = ("❯", "accent bold on:raised") if index == menu.selected else (" ", "")
            rows[index % down] += under(style, pad([line(f"{mark} {choice.label}")], size), ("choose", str(index)))
    return [*map(tuple, rows), (line(f"  {menu.choices[menu.selected].detail}", "muted"),)]


def overlay(data: Overlay, room: Room) -> list[Row]:
    """The line being typed comes last, where the prompt was, so that it stays put while the list changes."""
    width, free = room.width - 4, room.height - 2 - len(data.editor)
    choices = data.choices or ()
    wanted = min(_LIST_ROWS, len(choices) + len({choice.group for choice in choices} - {""}))
    needed = min(5, max(wanted, data.choices is not None))
    top = paragraphs(data.about, width, "muted")[: max(0, free - needed)] if data.about else []
    if top and free > len(top) + needed:
        top.append(BLANK)
    if data.preview and (spare := free - len(top) - needed - 1) > 2:
        top += [*hang(Span(" "), data.preview[:spare]), (Span("─" * width, "border"),)]
    height = min(wanted, free - len(top))
    rows = listed(
        choices, data.selected, width, height, has_groups=True, is_numbered=data.is_numbered, keeps_states=True
    )
    if data.choices is not None and not rows:
        rows = paragraphs(data.empty, width, "muted")[: max(1, free - len(top))]
    place = (Span(f"{data.selected + 1}/{len(choices)}", "muted"),) if len(choices) > min(height, 9) else ()
    inside = [*top, *rows, *hang(Span("› ", "accent bold"), data.editor)]
    return box(inside, room.width, "accent", (line(data.title, "bold"),), place, hints(data.hints, room.width - 6))
