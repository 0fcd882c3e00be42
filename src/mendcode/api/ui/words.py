"""Numbers, times and paths as the screen writes them."""

import time
from pathlib import Path

MODES = {  # each permission mode's colour and meaning
    "smart": ("accent", "edits and read-only commands run; others ask"),
    "plan": ("cyan", "reads only, until you approve a plan"),
    "ask": ("blue", "edits and commands ask"),
    "edits": ("green", "edits run; commands ask"),
    "full": ("red", "nothing asks"),
}


def amount(count: float) -> str:
    for unit, size in (("M", 999_500), ("k", 1000)):
        if count >= size:
            value = count / round(size, -5 if unit == "M" else 0)
            return f"{round(value, 1 if value < 100 else 0):g}{unit}"
    return f"{count:.0f}"


def percent(share: float) -> str:
    """Only nothing is 0%, and only all is 100%."""
    return "<1%" if 0 < share < 0.01 else "99%" if 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: float, *, is_precise: bool = False) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s" if is_precise and seconds < 10 else f"{int(seconds)}s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def dollars(cost: float) -> str:
    return f"${cost:.2f}" if cost >= 0.1 else f"${cost:.4f}"


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit} ago"
    return "just now"


def short_path(path: Path, home: str | None) -> str:
    return str(Path("~", path.relative_to(home))) if home and home != "/" and path.is_relative_to(home) else str(path)
