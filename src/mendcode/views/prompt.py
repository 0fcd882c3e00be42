"""The frame round the prompt, and the approval or question that takes its place."""

from collections.abc import Mapping

from mendcode.api.ui.hints import hints
from mendcode.api.ui.rows import BLANK, Row, Span, clip, hang, line, paragraphs, spread, under, width_of
from mendcode.api.ui.slots import PromptFrame, Request, Room
from mendcode.api.ui.words import MODES
from mendcode.system.text import counted, one_line
from mendcode.views.parts import box, window

_MARK = Span("❯ ", "accent")


def frame(prompt: PromptFrame, room: Room) -> list[Row]:
    colour = "magenta" if prompt.is_shell else MODES[prompt.mode][0] if prompt.mode in ("plan", "full") else "border"
    title = (Span("shell", colour),) if prompt.is_shell else ()
    above = (Span(f"↑ {counted(prompt.above, 'line')}", "muted"),) if prompt.above else ()
    below = (Span(f"↓ {counted(prompt.below, 'line')}", "muted"),) if prompt.below else ()
    return box(hang(_MARK, prompt.rows), room.width, colour, title, above, below)


def approval(request: Request, room: Room) -> list[Row]:
    effects = request.event["effects"]
    asks = {
        "Run this command?": effects["command"] is not None,
        "Make this change?": effects["writes"],
        "Fetch this address?": effects["url"],
        "Use this tool?": effects.get("service"),
        "Read this?": effects["reads"],
    }
    title = next((text for text, applies in asks.items() if applies), "Allow this call?")
    if target := effects.get("target"):
        title = one_line(target["question"], 60)
    return _request(request, room, title, "yellow")


def question(request: Request, room: Room) -> list[Row]:
    return _request(request, room, "The agent asks", "blue")


def _request(request: Request, room: Room, title: str, colour: str) -> list[Row]:
    width, is_roomy = room.width - 4, room.height >= 14
    asker = [clip(_asker(request.event["from"]), width)] if "from" in request.event else []
    unseen = [f"↑ {request.above}"] * bool(request.above) + [f"↓ {request.below}"] * bool(request.below)
    gap = (Span(f"{' '.join(unseen)} more lines · PgUp, PgDn", f"{colour} bold"),) if unseen else BLANK
    reason = (line(request.event.get("reason", ""), "muted"),)
    fits_above = width_of(reason) + len(title) + 8 <= room.width and not request.waiting
    rows = [*asker, *request.body, gap]
    if reason[0].text and not fits_above and is_roomy:  # it may say what cannot be undone, so it gets room
        why = paragraphs(f"This asks because {reason[0].text}.", width, "yellow")
        if len(why) > (most := room.height // 4):
            why[most - 1 :] = [clip([*why[most - 1], Span(" "), *why[most]], width - 1)]
        rows[-1:] = [*[gap] * bool(unseen), *why, BLANK]
    elif not fits_above and not unseen:
        rows[-1] = clip(reason, width)
    if request.editor:
        rows += hang(_MARK, request.editor)
    else:
        rows += _options(request, width, max(2, room.height - 4 if room.height < 12 else room.height // 2 - 1))
    if request.draft and is_roomy:
        rows.append(
            clip(
                [
                    Span(
                        "Keys go to your draft until you press ↓: "
                        if request.selected is None
                        else "Your draft is kept: ",
                        "muted",
                    ),
                    line(request.draft, "muted italic"),
                ],
                width,
            )
        )
    behind = (
        (Span(f"+{request.waiting} waiting", colour),)
        if request.waiting
        else reason * bool(reason[0].text and fits_above)
    )
    foot = hints(request.hints, room.width - 6)
    return box(rows, room.width, colour, (Span(title, f"{colour} bold"),), behind, foot)


def _asker(child: Mapping[str, str]) -> Row:
    opening = ("command", f"/sessions {child['session']}")
    return Span("From the child ", "muted"), line(child["role"], "magenta bold", opening), line(f" · {child['title']}")


def _options(request: Request, width: int, height: int) -> list[Row]:
    rows: list[Row] = []
    starts = []
    for index, label in enumerate(request.options):
        is_selected = index == request.selected
        number = Span(f"{'❯' if is_selected else ' '} {index + 1}  ", "accent bold" if is_selected else "muted")
        wrapped = paragraphs(label[:1000], width - len(number.text), "accent bold" if is_selected else "")
        starts.append(len(rows))
        rows += [under("", row, ("choose", str(index))) for row in hang(number, wrapped)]
    in_view = window(starts[request.selected or 0], len(rows), height)
    *shown, last = (rows[at] for at in in_view)
    below = sum(start >= in_view.stop for start in starts)
    return [*shown, spread(last, [Span(f"↓{below}", "muted")], width) if below else last]
