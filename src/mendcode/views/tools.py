"""A tool call, as one row or as a card with its output."""

import re

from mendcode.api.ui import diff, markdown
from mendcode.api.ui.rows import Row, Span, clip, hang, line, literal, paragraphs, under, width_of
from mendcode.api.ui.slots import TOGGLE, Room, ToolCall
from mendcode.api.ui.words import amount
from mendcode.system.text import counted
from mendcode.views.parts import INDENT

_MARKS = {"running": ("○", "accent"), "done": ("✓", "green"), "failed": ("✗", "red"), "refused": ("⊘", "yellow")}
_MARKUP = re.compile(r"\*\*|`|(?<!\S)#+ ")
_BAR = Span("  │ ", "gutter border")
_OUTPUT_ROWS, _OWN_OUTPUT_ROWS, _DIFF_ROWS, _CHILD_ROWS = 5, 20, 16, 2


def row(call: ToolCall, room: Room) -> list[Row]:
    if "child" in call.details:
        return [_child_row(call, room)]
    note = _note(call)
    spans = clip([*_name(call), line(call.summary)], room.width - width_of(note))
    return [under("", (*spans, *note), TOGGLE)]


def card(call: ToolCall, room: Room) -> list[Row]:
    head = row(call, room)
    if "child" in call.details:
        return [*head, *((_BAR, *each) for each in _child_words(call, room))]
    subject = call.details.get("source", call.summary)
    if call.is_expanded and line(subject) not in (span._replace(style="", action=None) for span in head[0]):
        whole = paragraphs(subject, room.width - 4, by_word=False)
        head = [under("", (*_name(call), *_note(call)), TOGGLE), *hang(Span("    ", "gutter"), whole)]
    if text := call.details.get("markdown"):
        verdict = paragraphs(call.details.get("brief", ""), room.width - 2, "muted")
        shown = markdown.render(text, room.width - 4, room.look)
        return [*head, *((_BAR, *each) for each in shown), *((INDENT, *each) for each in verdict)]
    if (changes := call.details.get("diff")) and call.state == "done":
        rows = diff.render(changes, room.width - 2, limit=None if call.is_expanded else _DIFF_ROWS + 2)
        if len(rows) > _DIFF_ROWS + 1 and not call.is_expanded:
            rows[_DIFF_ROWS:] = [(Span("▸ show the whole diff", "gutter muted", TOGGLE),)]
        remarks = paragraphs(text, room.width - 2, "yellow") if (text := call.details.get("remarks")) else []
        return [*head, *((INDENT, *each) for each in (*rows, *remarks))]
    return [*head, *((_BAR, *each) for each in _output(call, room.width - 4))]


def _child_row(call: ToolCall, room: Room) -> Row:
    details, opening = call.details, ("command", f"/sessions {call.details['child']}")
    facts = [
        details.get("status", "").replace("completed", ""),
        counted(details["calls"], "call") if details.get("calls") else "",
        f"{amount(details['tokens'])} tokens" if details.get("tokens") and room.width >= 70 else "",
    ]
    note = [line(f"  {' · '.join(filter(None, facts))}".rstrip(), "gutter muted"), Span("  open ›", "gutter accent")]
    if width_of(note) > room.width // 2 and not details.get("status", "").replace("completed", ""):
        note[0] = Span("")  # the title matters more
    if details.get("isWaiting"):
        note[0] = Span("  needs your answer", "gutter yellow")
    mark, name = _name(call._replace(name=details.get("role", call.name)))
    mark = Span("→ ", "gutter muted") if details.get("goesOn") else mark
    return under("", (*clip([mark, name, line(call.summary)], room.width - width_of(note)), *note), opening)


def _child_words(call: ToolCall, room: Room) -> list[Row]:
    """What it is doing, or the start of its answer."""
    width = room.width - 4
    if call.state == "running":
        return [clip([line(call.text, "muted")], width)]
    if call.is_expanded:
        return list(markdown.render(call.text, width, room.look))
    rows = paragraphs(_MARKUP.sub("", call.details.get("brief") or call.text[:1000]), width, "muted")
    if len(rows) > _CHILD_ROWS:
        rows[_CHILD_ROWS - 1 :] = [clip([*rows[_CHILD_ROWS - 1], Span(" "), *rows[_CHILD_ROWS]], width)]
    return [under("", each, TOGGLE) for each in rows]


def _name(call: ToolCall) -> Row:
    mark, colour = _MARKS[call.state]
    name = Span("! ", "gutter magenta bold") if call.is_users else line(f"{'↳ ' * call.is_nested}{call.name} ", "bold")
    return Span(f"{mark} ", f"gutter {colour}"), name


def _note(call: ToolCall) -> Row:
    if changes := call.details.get("diff"):
        added, removed = diff.counts(changes)
        return Span(f"  +{added}", "gutter green"), Span(f" -{removed}", "gutter red")
    if call.state == "refused":
        return (Span("  not run", "gutter yellow"),)
    lines = _without_status(call.text.rstrip()).count("\n") + 1
    is_abridged = call.state == "done" or "brief" in call.details
    length = counted(lines, "line") + ", filtered" * ("savedBytes" in call.details)
    size = (Span(f"  {length}", "gutter muted"),) if is_abridged and lines > 1 else ()
    return (line(f"  exit {status}", "gutter red"), *size) if (status := call.details.get("exitCode")) else size


def _output(call: ToolCall, width: int) -> list[Row]:
    whole = call.text.strip("\n").rstrip()
    if call.is_expanded:
        return paragraphs(whole or "(no output)", width, by_word=False)
    if call.is_users or call.state == "running":
        return _last_lines(
            _without_status(whole), width, _OWN_OUTPUT_ROWS if call.is_users else _OUTPUT_ROWS, call.is_users
        )
    if "brief" in call.details or call.state == "done":
        return _last_lines(_without_status(call.details.get("brief") or whole), width, 2 * _OUTPUT_ROWS, False)
    rows = paragraphs(whole[: width * (_OUTPUT_ROWS + 2)], width, "muted")
    return rows if len(rows) <= _OUTPUT_ROWS + 1 else [*rows[:_OUTPUT_ROWS], (Span("▸ more", "gutter muted", TOGGLE),)]


def _last_lines(text: str, width: int, count: int, is_bright: bool) -> list[Row]:
    lines = text.split("\n") if text else []
    earlier = len(lines) - count
    rows = [(Span(f"▸ {counted(earlier, 'earlier line')}", "gutter muted", TOGGLE),)] if earlier > 0 else []
    # A progress bar draws over itself after a carriage return.
    latest = (literal(each.rstrip("\r").rpartition("\r")[2][: width * 4]) for each in lines[-count:])
    return [*rows, *(clip([line(each, "" if is_bright else "muted")], width) for each in latest)]


def _without_status(text: str) -> str:
    """The card's first row has it."""
    before, _, last = text.rpartition("\n")
    return before if last.lstrip("[").startswith("exit code ") else text
