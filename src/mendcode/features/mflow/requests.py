"""What a daemon may ask of the rooms. A relay gets each as a line of JSON: `[name, arguments]`."""

from collections.abc import Callable
from typing import Any

from mendcode.features.mflow.rooms import MOST_FILES, Identity, Rooms
from mendcode.system.errors import UserError

MAX_LINE_BYTES = 4 << 20
_MOST_ANCESTORS = 64


def _is_text(value: Any, longest: int = 4096) -> bool:
    return isinstance(value, str) and len(value) <= longest


def _are_texts(value: Any, most: int = MOST_FILES) -> bool:
    return isinstance(value, list) and len(value) <= most and all(map(_is_text, value))


def _is_identity(value: Any) -> bool:
    match value:
        case [room, [_, *_] as lineage, title, int(seconds)]:
            return _is_text(room) and _are_texts(lineage, _MOST_ANCESTORS) and _is_text(title) and 0 < seconds <= 3600
    return False


_FITS: dict[str, Callable[[Any], bool]] = {
    "who": _is_identity,
    "unused": _are_texts,
    "files": lambda value: isinstance(value, dict) and _are_texts([*value]) and _are_texts([*value.values()]),
    "waits": lambda value: isinstance(value, bool),
    "session": _is_text,
    "room": _is_text,
    "key": lambda value: value is None or _is_text(value),
}
_TAKES = {
    "renew": {"who", "unused"},
    "claim": {"who", "files", "waits"},
    "depart": {"session"},
    "release": {"room", "key"},
    "status": {"room"},
}


def answer(rooms: Rooms, link: object, request: Any) -> Any:
    match request:
        case [str(name), dict(given)] if _TAKES.get(name) == set(given):
            if all(_FITS[key](value) for key, value in given.items()):
                return getattr(rooms, name)(
                    link, **given | ({"who": Identity(*given["who"])} if "who" in given else {})
                )
            raise UserError(f"Mflow takes at most {MOST_FILES:,} files at a time, with paths of ordinary length.")
    raise UserError("The Mflow relay does not know that request. Run the same version of mendcode at both ends.")
