"""Which room a project is in. It is kept in the database, where no file of a project can reach it."""

import contextlib
import unicodedata
from pathlib import Path
from typing import NamedTuple

from mendcode.api.daemon import Place

_SHELF = ("rooms", "")  # one list for all projects, so that the last to leave can tell


class Membership(NamedTuple):
    room: str
    relay: str | None  # its key file


def membership_of(place: Place) -> Membership | None:
    values = (record["value"] for record in place.shelf(*_SHELF).list())
    own = (value for value in values if value["project"] == str(place.workspace.project))
    return next((Membership(value["room"], value["relay"]) for value in own), None)


def set_membership(place: Place, membership: Membership | None) -> None:
    shelf, project = place.shelf(*_SHELF), str(place.workspace.project)
    earlier = [record["id"] for record in shelf.list() if record["value"]["project"] == project]
    # Added first, so that a failure cannot leave the project outside any room.
    added = shelf.add({"project": project, **membership._asdict()}) if membership else None
    for record in set(earlier) - {added}:
        shelf.remove(record)


def is_any_in_a_room(place: Place) -> bool:
    return bool(place.shelf(*_SHELF).list())


def file_key(path: Path) -> str:
    """The same for every name of a real path. Where letter case does count, two such files merely share a lease."""
    with contextlib.suppress(OSError):
        if path.is_file() and (status := path.stat()).st_nlink > 1:  # it is written in place, so its inode stays
            return f"{status.st_dev}:{status.st_ino}"
    return unicodedata.normalize("NFC", str(path)).casefold()
