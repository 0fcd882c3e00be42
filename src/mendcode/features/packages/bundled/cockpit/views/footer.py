"""A status line of coloured blocks. It needs no special font."""

from mendcode.api.ui.rows import Row, Span, line, spread, under, width_of
from mendcode.api.ui.slots import Footer, Room
from mendcode.api.ui.words import MODES, amount

CELLS = 8
LEAST_NEEDED_FIRST = ("tier", "directory", "notes", "branch", "model", "context")


def block(text: str, style: str, command: str = "") -> Row:
    return (line(f" {text} ", style, ("command", command) if command else None),) if text else ()


def gauge(footer: Footer) -> Row:
    if not footer.window:
        return block(f"{amount(footer.tokens)} tokens", "cyan on:raised", "/context")
    share = min(1, footer.tokens / footer.window)
    colour = "red" if share >= 0.9 else "yellow" if share >= 0.7 else "green"
    meter = "▰" * round(share * CELLS)
    return block(f"{meter:▱<{CELLS}}", f"{colour} on:raised") + block(f"{share:.0%}", f"{colour} reverse", "/context")


def view(footer: Footer, room: Room) -> list[Row]:
    mode = " + ".join([footer.mode.upper(), *footer.badges])
    blocks = {
        "mode": block(mode, f"{MODES[footer.mode][0]} reverse bold", "/permissions"),
        "model": block(f"{footer.model} {footer.effort}".strip(), "magenta reverse", "/model"),
        "branch": block(footer.branch, "cyan on:raised", "/git"),
        "directory": block(footer.directory, "muted"),
        "tier": block(footer.tier, "muted", "/tier"),
        "context": gauge(footer),
    }
    shown = {name: blocks[name] for name in footer.segments}
    shown["fast"] = block("FAST" * footer.is_fast, "yellow reverse bold", "/fast")
    shown["notes"] = block(" · ".join([*footer.notes, *footer.gauges]), "accent")
    shown["hint"] = block(footer.hint, "yellow bold")
    for name in LEAST_NEEDED_FIRST:
        if sum(map(width_of, shown.values())) >= room.width:
            shown.pop(name, None)
    right: list[Span] = [span for name in ("hint", "notes", "context") for span in shown.pop(name, ())]
    return [under("on:surface", spread([span for each in shown.values() for span in each], right, room.width))]
