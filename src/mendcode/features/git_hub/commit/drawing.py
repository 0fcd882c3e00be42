"""The Commit tab's rows: the files, with the message and git's answer below them, or beside them when there is room."""

from itertools import zip_longest

from mendcode.api.ui.rows import BLANK, Row, Span, cells, clip, hang, head, line, pad, paragraphs, spread, under
from mendcode.api.ui.slots import Room
from mendcode.features.git_hub.commit.contract import File
from mendcode.features.git_hub.commit.ticks import Ticks
from mendcode.features.git_hub.commit.writing import Writing
from mendcode.features.git_hub.cursor import Cursor
from mendcode.system.text import counted

_LETTERS = {
    "modified": ("M", "yellow"),
    "new": ("A", "green"),
    "deleted": ("D", "red"),
    "renamed": ("R", "cyan"),
    "conflict": ("U", "red bold"),
    "submodule": ("S", "magenta"),
}
_ENDINGS = {"committed": ("✓", "green"), "failed": ("✗", "red"), "stopped": ("⊘", "yellow")}
_STAGED = {"no": "", "partly": "partly staged", "wholly": "staged"}
_SIDE_BY_SIDE, _MESSAGE_WIDTH = 130, 78
_INDENT = Span("  ")


def tab(ticks: Ticks, cursor: Cursor, writing: Writing, room: Room) -> list[Row]:
    if room.width >= _SIDE_BY_SIDE:
        width = room.width - _MESSAGE_WIDTH - 1
        left, right = _files(ticks, cursor, width, room.height), _side(writing, _MESSAGE_WIDTH, room.height)
        pairs = zip_longest(left + [BLANK] * (room.height - len(left)), right, fillvalue=BLANK)
        return [(*pad(files, width), Span("│", "border"), *side) for files, side in pairs]
    side = _side(writing, room.width, max(room.height // 2, room.height - len(ticks.files) - 4))
    return [*_files(ticks, cursor, room.width, room.height - len(side)), *side]


def heading(ticks: Ticks) -> str:
    ending = f" · this concludes the {ticks.concludes}" * bool(ticks.concludes)
    return f"{len(ticks.parts):,} of {counted(len(ticks.files), 'file')} ticked{ending}"


def spoken(ticks: Ticks, file: File) -> str:
    state = "ticked" if file["path"] in ticks.parts else "not ticked"
    origin = file["oldPath"] and f"from {file['oldPath']}"
    return ", ".join(filter(None, [file["path"], state, file["kind"], origin, _remark(ticks, file).text]))


def _files(ticks: Ticks, cursor: Cursor, width: int, height: int) -> list[Row]:
    if not ticks.files and not ticks.concludes:
        return [BLANK, (_INDENT, Span("Nothing to commit: no file has changed.", "muted"))]
    in_view = cursor.window(max(1, height - 2))
    place = f"{cursor.at + 1:,}/{len(ticks.files):,} " * (len(in_view) < len(ticks.files))
    top = spread([_INDENT, Span(heading(ticks), "bold")], [Span(place, "muted")], width)
    return [BLANK, top, *(_file(ticks, at, at == cursor.at, width) for at in in_view)]


def _file(ticks: Ticks, at: int, is_selected: bool, width: int) -> Row:
    file, (letter, colour) = ticks.files[at], _LETTERS[ticks.files[at]["kind"]]
    is_ticked, remark = file["path"] in ticks.parts, _remark(ticks, file)
    box = "   " if file["problem"] else "[~]" if ticks.is_partial(file) else "[x]" if is_ticked else "[ ]"
    start = [Span("❯ " if is_selected else "  ", "accent bold"), Span(box, "green bold" if is_ticked else "muted")]
    name, room = file["path"], max(width // 2 - 9, width - 11 - cells(remark.text))
    if file["oldPath"] and cells(both := f"{file['oldPath']} → {name}") <= room:
        name = both
    elif cells(name) > room:  # the end of a path says the most
        name = "…" + head(name[::-1], room - 1)[::-1]
    left = [*start, Span(f" {letter} ", colour), line(name, "muted" if file["problem"] else "")]
    return under("on:raised" if is_selected else "", spread(left, [remark, Span(" ")], width), ("file", str(at)))


def _remark(ticks: Ticks, file: File) -> Span:
    if file["problem"]:
        return Span(file["problem"], "muted")
    if file["mayHoldSecrets"]:
        return Span("may hold secrets", "yellow")
    if file["kind"] == "conflict":
        return Span("counts as resolved", "muted") if file["path"] in ticks.parts else Span("resolve, then tick", "red")
    return Span("only its staged part", "green") if ticks.is_partial(file) else Span(_STAGED[file["staged"]], "muted")


def _side(writing: Writing, width: int, height: int) -> list[Row]:
    inner, news = width - 4, list[Row]()
    if writing.doing:
        news = [BLANK, (Span(f"○ {writing.doing}…", "accent"),)]
    elif last := writing.last:
        mark, colour = _ENDINGS[last["status"]]
        news = [BLANK, *hang(Span(f"{mark} ", colour), paragraphs(last["text"], inner - 2, colour))]
    if writing.message:
        subject, _, body = writing.message[:10_000].partition("\n")
        message = [*paragraphs(subject, inner, "bold"), *(paragraphs(body, inner) if body else ())]
    else:
        message = paragraphs("Drafted for you when you commit. Or press e, and write your own.", inner, "muted")
    # The end of a hook's output usually says what failed.
    output = paragraphs(writing.output[-8000:], inner - 2, by_word=False) if writing.output and news else []
    free = height - 2 - len(news)
    if len(message) > (most := max(1, free // 3, free - len(output))):
        message[most - 1 :] = [(*clip(message[most - 1], inner - 2), Span(" …", "muted"))]
    if len(output) > (most := max(1, free - len(message))):
        output = [(Span("… o shows all of it", "muted"),), *output[len(output) - most + 1 :]]
    title = clip([Span("Message", "bold"), line(f" · {writing.note}" * bool(writing.note), "muted")], inner)
    rows = [BLANK, *(under("", row, ("act", "e")) for row in (title, *message)), *news]
    rows += [under("", (Span("│ ", "border"), *row), ("act", "o")) for row in output]
    return hang(_INDENT, rows)[:height]
