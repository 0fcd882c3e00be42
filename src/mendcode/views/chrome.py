"""The top bar, the footer and the sidebar."""

from mendcode.api.ui.hints import joined
from mendcode.api.ui.rows import BLANK, Row, Span, clip, line, pad, spread, under, width_of
from mendcode.api.ui.slots import Footer, PanelCard, Room, Sidebar, TopBar
from mendcode.api.ui.words import MODES, ago, amount, percent
from mendcode.views.parts import LEVELS, STATES, window

_MARGIN = Span(" ")
_GIVES_WAY_FIRST = ("tier", "directory", "provider", "gauges", "branch", "notes", "model", "context")


def top_bar(bar: TopBar, room: Room) -> list[Row]:
    notes = [(line(text, LEVELS[level][1], ("command", "/sessions")),) for text, level in bar.notes]
    folder = bar.directory if len(bar.directory) <= room.width // 3 else f"…{bar.directory[-(room.width // 3) :]}"
    left = [Span(" ◆ ", "accent"), line(bar.title or "New session", "bold" if bar.title else "muted")]
    if bar.child_of:
        left[1:1] = [Span("‹ parent", "accent", ("command", f"/sessions {bar.child_of}")), Span(" · ", "muted")]
    return [under("on:surface", spread(left, (*joined([*notes, (line(folder, "muted"),)]), _MARGIN), room.width))]


def footer(data: Footer, room: Room) -> list[Row]:
    name = data.model.removesuffix("/default")  # an engine's own choice
    short_model = _model(data, name.partition("/")[2] or name)
    parts: dict[str, Row] = {
        "mode": (
            Span(data.mode, MODES[data.mode][0], ("command", "/permissions")),
            *(line(f" + {badge}", "green") for badge in data.badges),
        ),
        "model": _model(data, data.model) if room.width >= 70 else short_model,
        "branch": (line(data.branch[:40], "muted"),) if data.branch else (),
        "directory": (line(data.directory, "muted"),),
        "tier": (Span(data.tier, "muted", ("command", "/tier")),),
        "context": under("", _context(data), ("command", "/context")),
    }
    shown = {name: parts[name] for name in data.segments}
    if data.is_fast:  # it costs more, so it outlasts the model's name
        shown["fast"] = (Span("fast", "yellow", ("command", "/fast")),)
    if not data.hint:
        shown["notes"] = joined((line(note, "accent"),) for note in data.notes)
        shown["gauges"] = joined((line(gauge, "muted"),) for gauge in data.gauges)
    hint = (line(data.hint, "yellow"),) if data.hint else ()
    for name in _GIVES_WAY_FIRST:
        if width_of(joined([*shown.values(), hint])) + 4 <= room.width:
            break
        if name == "provider" and "model" in shown:
            shown["model"] = short_model
        shown.pop(name, None)
    right = joined([hint, *(shown.pop(name, ()) for name in ("notes", "gauges", "context"))])
    return [spread((Span("  "), *joined(shown.values())), (*right, Span("  ")), room.width)]


def _model(data: Footer, name: str) -> Row:
    return (line(f"{name} {data.effort}".rstrip(), "muted", ("command", "/model")),) if name else ()


def _context(data: Footer) -> Row:
    tokens, size = data.tokens, data.window
    if not tokens:
        return ()
    is_near = tokens >= 0.85 * data.compacts_at if data.compacts_at else size and tokens >= 0.7 * size
    colour = "red" if size and tokens >= 0.9 * size else "yellow" if is_near else "muted"
    share = f"of {amount(size)} ({percent(tokens / size)})" if size else "in context"
    return (Span(f"{amount(tokens)} {share}", colour),)


def sidebar(data: Sidebar, room: Room) -> list[Row]:
    width = room.width - 1
    rows: list[Row] = [
        BLANK,
        spread([Span("  Sessions", "bold")], [Span("+ new ", "accent", ("command", "/new"))], width),
    ]
    at = next((index for index, session in enumerate(data.sessions) if session.is_open), 0)
    for index in window(at, len(data.sessions), room.height - 2) if data.sessions else ():
        session = data.sessions[index]
        lead = "★ " * session.is_pinned + "↳ " * session.is_fork
        name = line(lead + session.title, "accent bold" if session.is_open else "muted" * bool(session.depth))
        title = [Span("  " * session.depth), STATES.get(session.state, STATES["running"]), name]
        age = Span(f" {ago(session.updated).removesuffix(' ago').removeprefix('just ')} ", "muted")
        row = spread(title, [Span(" ") if session.depth else age], width)
        rows.append(under("on:raised" * session.is_open, row, ("command", f"/sessions {session.id}")))
    if not data.sessions:
        rows.append(clip([Span("  None here yet", "muted")], width))
    rows += [BLANK] * (room.height - len(rows))
    return [(*pad(row, width), Span("│", "border")) for row in rows]


def panel_card(data: PanelCard, room: Room) -> list[Row]:
    from mendcode.views import cards  # not before a card is shown

    return cards.card(data, room)
