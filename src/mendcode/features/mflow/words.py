"""What the model, the terminal and the command line are told."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mendcode.system.text import counted, one_line

NOT_COVERED = "Mflow syncs no content, and does not cover shell commands, or what an ACP agent does unasked."
WHAT_IT_DOES = f"In a room, the file tools wait while another session holds the file. {NOT_COVERED}"
NO_ROOM = "This project is in no Mflow room."
_MOST_NAMED = 5
_NO_MARKUP = str.maketrans('"<>', "'‹›")


def session_name(peer: Mapping[str, Any]) -> str:
    """A title may be another model's work, so it gets no way out of its quotes."""
    title = one_line(peer["title"], 60).translate(_NO_MARKUP)
    name = f"session {one_line(peer['session'], 12)}" + f' "{title}"' * bool(title)
    return name if peer["isLocal"] else f"{name} of another daemon"


def file_names(paths: Sequence[str], folder: Path | str) -> str:
    short = [path.relative_to(folder) if path.is_relative_to(folder) else path for path in map(Path, paths)]
    named = ", ".join(one_line(path.as_posix(), 200) for path in short[:_MOST_NAMED])
    return f"{named} and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else named


def status_rows(status: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Each subject, status and text."""
    project = status["project"]
    rows = [("room", "ok", status["room"])]
    if status["problem"]:
        return [*rows, ("relay", "error", f"The file tools write nothing here. {status['problem']}")]
    rows.append(("relay", "ok", status["relay"]) if status["relay"] else ("relay", "info", "none: this daemon only"))
    for peer in status["peers"]:
        doing = f"waits for {file_names(peer['waitsFor'], project)}" if peer["waitsFor"] else "is at work"
        rows.append(("peer", "warning" if peer["waitsFor"] else "ok", f"{session_name(peer)} {doing}"))
    for lease in status["leases"]:
        held = f"{file_names([lease['path']], project)}: {session_name(lease)}, {lease['secondsLeft']} s left"
        rows.append(("lease", "info", held))
    if not status["leases"]:
        rows.append(("leases", "info", "none" if status["peers"] else "none, and no session is at work"))
    return [*rows, ("limits", "info", NOT_COVERED)]


def joined(status: Mapping[str, Any]) -> str:
    through = f", through the relay of {status['relay']}" if status["relay"] else ", in this daemon only"
    return f"This project's sessions are in the room {status['room']}{through}. {NOT_COVERED}"


def left(result: Mapping[str, Any]) -> str:
    return f"This project has left the room {result['left']}." if result["left"] else NO_ROOM


def released(result: Mapping[str, Any]) -> str:
    paths = [lease["path"] for lease in result["released"]]
    if not paths:
        return "Nobody holds a lease."
    return f"Released {counted(len(paths), 'lease')}: {file_names(paths, result['project'])}."
