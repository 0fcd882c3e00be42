"""What each server offered when it was last asked. It is kept in the database, so /privacy encrypts it."""

import contextlib
import hashlib
import time
from collections.abc import Callable
from typing import Any

from mendcode.api.daemon import Place, UserError
from mendcode.features.mcp.launch import Launch
from mendcode.features.mcp.logins import is_logged_in
from mendcode.features.mcp.results import masker

# `tools`, `prompts`, `hasResources` and `instructions`, as host/listing.py makes them, with a `mark` and a time, `at`.
# `isOpen` says that it was given without a login.
Listing = dict[str, Any]
_MAX_REMEMBERED = 200


class Known:
    def __init__(self) -> None:
        self._read: dict[tuple[str, str], Listing | None] = {}

    def get(self, place: Place, name: str, launch: Launch) -> Listing | None:
        if (key := (name, mark := launch.mark)) not in self._read:
            stored = (each["value"] for each in place.shelf("lists", _owner(name, launch)).list())
            self._remember(key, next((each for each in stored if each["mark"] == mark), None))
        return self._read[key]

    def keeper(self, place: Place, name: str, launch: Launch) -> Callable[[Listing], None]:
        """It holds on to no session."""
        shelf, mask, mark = place.shelf("lists", _owner(name, launch)), place.mask, launch.mark
        data = place.workspace.data
        in_prose = masker(place)  # not in names, which must go back to the server as they came

        def keep(listing: Listing) -> None:
            listing = mask.deep(listing) | {"mark": mark, "at": time.time()}
            listing["isOpen"] = bool(launch.oauth) and not is_logged_in(data, launch.url)
            listing["instructions"] = in_prose(listing["instructions"])
            for each in (*listing["tools"], *listing["prompts"]):
                each["description"] = in_prose(each["description"])
            self._remember((name, mark), listing)
            with contextlib.suppress(UserError):  # too large, or the disk is full: it is asked for again
                shelf.add(listing, keep=1)

        return keep

    def forget(self, place: Place, name: str, launch: Launch) -> None:
        self._read.pop((name, launch.mark), None)
        place.shelf("lists", _owner(name, launch)).remove()

    async def close(self) -> None:
        self._read.clear()

    def _remember(self, key: tuple[str, str], listing: Listing | None) -> None:
        self._read.pop(key, None)
        self._read[key] = listing
        if len(self._read) > _MAX_REMEMBERED:
            del self._read[next(iter(self._read))]


def _owner(name: str, launch: Launch) -> str:
    """A program may offer other things in another folder. An address may hold a key."""
    return f"{name} {launch.directory or hashlib.sha256(launch.url.encode()).hexdigest()}"
