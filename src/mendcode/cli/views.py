"""`mendcode view`."""

import contextlib
import re
import shutil
import sys
from collections.abc import Sequence

from mendcode.api.ui.rows import Row, clip, literal, text_of
from mendcode.api.ui.samples import sample_room, samples
from mendcode.api.ui.slots import SLOTS, Room
from mendcode.cli import extensions
from mendcode.cli.invocation import Invocation
from mendcode.client.own_code.scaffolds import slot_named
from mendcode.client.own_code.views import OwnViews
from mendcode.client.preferences import Preferences
from mendcode.loader.homes import why_no_code
from mendcode.system import colours
from mendcode.system.errors import UsageError, UserError, suggestion
from mendcode.views import BUILT_IN


def scaffold(invocation: Invocation) -> int:
    return extensions.scaffold(invocation, "views", invocation.options.slot)


def list_views(invocation: Invocation) -> int:
    """It draws the user's with the sample data, so that it can tell of errors."""
    own = _loaded(preferences := extensions.preferences_of(invocation))
    for slot in own.loaded:
        unknown = _unknown_styles(_drawn(own, slot, Room(80, 0, preferences.look)), preferences)
        invocation.warn([f"{slot}: {text}" for text in unknown])
    slots = invocation.wrapped("Slots: ", ", ".join(SLOTS))
    return extensions.report(invocation, own.pieces(), slots, always=True)


def preview(invocation: Invocation) -> int:
    slot, width = slot_named(invocation.options.slot), invocation.options.width
    if width is not None and not 16 <= width <= 1000:
        raise UsageError("--width must be from 16 to 1000.")
    own = _loaded(preferences := extensions.preferences_of(invocation))
    room = Room(width or max(16, shutil.get_terminal_size().columns), 0, preferences.look)
    drawn, pieces = _drawn(own, slot, room), [each for each in own.pieces() if each.name == slot]
    if failed := [each.reason for each in pieces if each.state == "failed"]:
        raise UserError(failed[0])
    invocation.warn(_unknown_styles(drawn, preferences) if slot in own.loaded else [])
    invocation.warn([f"{each.path} is not shown: {each.reason}." for each in pieces if each.state == "off"])
    rows = [row for at, sample in enumerate(drawn) for row in (*[()] * bool(at), *sample)]
    if sys.stdout.isatty() and not invocation.wants_json:
        print(*_coloured(rows, preferences, room.width), sep="\n", flush=True)
    else:
        path = str(own.loaded[slot].source.path) if slot in own.loaded else None
        spans = [[[span._asdict() for span in row if span.text] for row in sample] for sample in drawn]
        text = "\n".join(literal(text_of(row)).rstrip() for row in rows)
        invocation.report({"slot": slot, "path": path, "samples": spans}, text)
    return 0


def _loaded(preferences: Preferences) -> OwnViews:
    with contextlib.redirect_stdout(sys.stderr):
        (own := OwnViews(BUILT_IN)).load(preferences.data, preferences.homes, why_no_code(preferences.values))
    return own


def _drawn(own: OwnViews, slot: str, room: Room) -> list[list[Row]]:
    view, room = own.loaded.get(slot, BUILT_IN[slot]), sample_room(slot, room)
    with contextlib.redirect_stdout(sys.stderr):
        return [
            [clip(row, room.width, "") for row in view(data, room)[: room.height or None]] for data in samples(slot)
        ]


def _unknown_styles(drawn: Sequence[Sequence[Row]], preferences: Preferences) -> list[str]:
    from mendcode.client.tui.paint import ATTRIBUTES

    known = [*preferences.colours, *ATTRIBUTES, "gutter"]
    spans = (span for rows in drawn for row in rows for span in row if span.text)  # an empty one is a marker
    words = {word.removeprefix("on:") for span in spans for word in span.style.split()}
    unknown = sorted(word for word in words.difference(known) if not re.fullmatch("#[0-9a-fA-F]{6}", word))
    return [f"The style {word[:40]!r} does nothing.{suggestion(word, known)}" for word in unknown]


def _coloured(rows: Sequence[Row], preferences: Preferences, width: int) -> list[str]:
    from mendcode.client.tui.paint import Painter

    painter = Painter(preferences.colours, colours.depth(preferences.environment))
    strips = (painter.strip(row, width) for row in rows)
    return ["".join(style.render(text) if style else text for text, style, _ in strip) for strip in strips]
