"""The home screen, and whole pages."""

from mendcode.api.ui.hints import hints
from mendcode.api.ui.rows import (
    BLANK,
    Row,
    Span,
    cells,
    clip,
    hang,
    head,
    line,
    pad,
    paragraphs,
    spread,
    under,
    width_of,
)
from mendcode.api.ui.slots import CARET, CLOSE, FileRow, FileView, Home, PageFrame, Room, Status
from mendcode.api.ui.words import ago
from mendcode.views.parts import LEVELS, STATES

_LOGO = (("█▀▄▀█ █▀▀ █▄ █ █▀▄ ", "█▀▀ █▀█ █▀▄ █▀▀"), ("█ ▀ █ ██▄ █ ▀█ █▄▀ ", "█▄▄ █▄█ █▄▀ ██▄"))
_TIPS = (("/help", "commands and keys"), ("/model", "choose the model"), ("/sessions", "go on with earlier work"))
_FIRST_TIPS = (("/setup", "connect a model, or try the demo"), ("/help", "commands and keys"))
_HOME_COLUMNS = 56
_CHANGES = {"added": ("+", "green"), "changed": ("~", "yellow"), "removed": ("-", "red"), "": (" ", "muted")}


def home(data: Home, room: Room) -> list[Row]:
    width = min(_HOME_COLUMNS, room.width - 4)
    name: list[Row] = [(Span("mend", "accent bold"), Span("code ", "bold"), Span(data.version, "muted"))]
    if room.look.is_compact:
        about = [*name, clip([line(data.directory, "muted")], room.width - 2), (Span("/help lists commands", "muted"),)]
        return hang(Span(" "), about)
    logo: list[Row] = [(Span(first, "accent"), Span(second)) for first, second in _LOGO]
    logo[-1] += (Span(f"  {data.version}", "muted"),) * (width > 42)
    tips = [
        under("", (Span(f"{command:<11}", "accent"), Span(does, "muted")), ("command", command))
        for command, does in (_FIRST_TIPS if data.is_unconnected else _TIPS)
    ]
    recent = [
        under(
            "",
            spread(
                [line(session.title)],
                [STATES.get(session.state, STATES["running"]), Span(ago(session.updated), "muted")],
                width,
            ),
            ("command", f"/sessions {session.id}"),
        )
        for session in data.recent
    ]
    sizes: list[list[Row]] = [[*logo, BLANK, *tips], logo, name]
    if recent:
        sizes.insert(0, [*sizes[0], BLANK, (Span("Recent here", "muted bold"),), *recent])
    rows = next((rows for rows in sizes if len(rows) <= room.height), name)
    margin = Span(" " * ((room.width - (width if recent else min(width, 42))) // 2))
    return [*[BLANK] * ((room.height - len(rows)) // 2), *((margin, *clip(row, width)) for row in rows)]


def page(data: PageFrame, room: Room) -> list[Row]:
    place = f"{data.first + 1}–{data.first + len(data.rows)} of {data.total} " if data.total > len(data.rows) else ""
    title = spread([Span(" ◆ ", "accent"), line(data.title, "bold")], [Span(place, "muted")], room.width)
    rows = [*hang(Span("  "), data.rows), *[BLANK] * (room.height - 2 - len(data.rows))]
    foot = pad([Span("  "), *hints(data.hints, room.width - 3)], room.width)
    return [under("on:surface", title), *rows, under("on:surface", foot)]


def file(data: FileView, room: Room) -> list[Row]:
    rows = [_file_row(row, data.digits, room.width) for row in data.rows]
    rows += [BLANK] * (room.height - 2 - len(rows))
    if data.typed:
        foot: Row = (Span(" "), line(data.typed[-(room.width // 2) :], "accent"), CARET, Span("  "))
    else:
        foot = (Span(" "),)
    foot += (line(f"{data.status}  ", "muted" if data.typed else "yellow"),) * bool(data.status)
    foot += hints(data.hints, max(0, room.width - width_of(foot) - 1))
    return [under("on:surface", _file_title(data, room.width)), *rows, under("on:surface", pad(foot, room.width))]


def _file_title(data: FileView, width: int) -> Row:
    """The end of a path says most, so its start gives way."""
    total = f"{data.total}{'+' * data.has_more}"
    place = f"{data.rows[0].line}–{data.rows[-1].line} of {total}" if data.rows and data.digits else ""
    right = (Span(f" {place} ", "gutter muted"), Span(" ✕ ", "gutter muted", CLOSE))
    problem = (line(f" · {data.problem}", "red"),) * bool(data.problem)
    room = max(8, width - width_of(right) - min(width_of(problem), width // 3) - 4)
    name = data.name if cells(data.name) <= room else "…" + head(data.name[::-1], room - 1)[::-1]
    mark = Span(" ◆ ", "gutter accent") if data.has_keys else Span(" ◇ ", "gutter muted")
    notes = [line(f" · {note}", "gutter muted") for note in data.notes]
    return spread([mark, line(name, "bold" if data.has_keys else "muted"), *problem, *notes], right, width)


def _file_row(row: FileRow, digits: int, width: int) -> Row:
    sign, colour = _CHANGES[row.change]
    number = f"{row.line if row.is_start else '':>{digits}}" if digits else "❯" if row.is_current else " "
    margin = (
        Span(f" {number} ", "gutter accent bold" if row.is_current else f"gutter {colour}"),
        Span(f"{sign if row.is_start or row.change != 'removed' else ' '} " * bool(digits), f"gutter {colour} bold"),
    )
    return under("on:surface", pad([*margin, *row.text], width)) if row.is_current else (*margin, *row.text)


def status(data: Status, room: Room) -> list[Row]:
    column = min(max((cells(check.subject) for check in data.checks), default=0) + 2, room.width // 3)
    rows = [BLANK]
    for check in data.checks:
        mark, colour = LEVELS.get("success" if check.status == "ok" else check.status, LEVELS["info"])
        text = paragraphs(check.text, room.width - column - 2)
        subject = clip([line(check.subject, "bold")], column - 1)
        rows.append((Span(f"{mark} ", colour), *subject, Span(" " * (column - cells(subject[0].text))), *text[0]))
        rows += [(Span(" " * (column + 2), "gutter"), *row) for row in text[1:]]
    return rows
