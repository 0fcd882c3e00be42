"""The hooks, and the methods behind /mflow and `mendcode mflow`."""

import os
import re
from typing import Any, NotRequired

from mendcode.api.daemon import Context, Place, PlaceMethod, Registry, UserError, hooks
from mendcode.features.mflow import leasing, words
from mendcode.features.mflow.links import Links
from mendcode.features.mflow.membership import Membership, file_key, is_any_in_a_room, membership_of, set_membership
from mendcode.protocol import methods
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.text import one_line


class JoinParams(methods.Place):
    room: str
    relay: NotRequired[str]  # the path of its key file


class ReleaseParams(methods.Place):
    path: NotRequired[str]
    all: NotRequired[bool]


def register(registry: Registry) -> None:
    registry.hook(hooks.BEFORE_STEP, leasing.renew)
    registry.hook(hooks.BEFORE_TOOL, leasing.claim, order=200)
    # Outermost, or undo would take the holder's changes during the wait for this call's.
    registry.hook(hooks.AROUND_CHANGE, leasing.holding, order=-100)
    registry.hook(hooks.AFTER_TURN, lambda context, _end: leasing.depart(context))
    registry.hook(hooks.BEFORE_UNLOAD, _before_unload)
    registry.method(PlaceMethod("mflow.status", methods.Place, _status))
    registry.method(PlaceMethod("mflow.join", JoinParams, _join, mutates=True))
    registry.method(PlaceMethod("mflow.leave", methods.Place, _leave, mutates=True))
    registry.method(PlaceMethod("mflow.release", ReleaseParams, _release, mutates=True))


async def _before_unload(context: Context) -> None:
    """A session that is deleted in mid-turn gets no `after_turn`."""
    leasing.depart(context)


async def _status(place: Place, _params: object) -> dict[str, Any]:
    status: dict[str, Any] = dict.fromkeys(("room", "relay", "problem"))
    status |= {"project": str(place.workspace.project), "peers": [], "leases": []}
    if not (membership := membership_of(place)):
        return status
    status |= membership._asdict()
    try:
        link = await place.shared(Links).to(place, membership.relay)
        return status | dict(await link.ask("status", room=membership.room))
    except UserError as error:
        return status | {"problem": str(error)}


async def _join(place: Place, params: JoinParams) -> dict[str, Any]:
    if not re.fullmatch(r"\w[\w.-]{0,39}", params["room"]):
        raise UsageError("A room's name has up to 40 letters, digits, dots, dashes or underscores, such as shop-api.")
    relay = None
    if "relay" in params:
        relay = str(place.workspace.resolve(params["relay"]))
        if not os.path.isfile(relay):  # not repeated: it may be the token, pasted in place of its file
            raise UsageError("That is not a relay's key file. Run `mendcode mflow serve`, and give the path it prints.")
    wanted = Membership(params["room"].lower(), relay)
    await place.shared(Links).to(place, relay)
    _change(place, wanted)
    return await _status(place, params)


async def _leave(place: Place, _params: object) -> dict[str, Any]:
    membership = membership_of(place)
    _change(place, None)
    return {"left": membership and membership.room, "isStillUsed": is_any_in_a_room(place)}


def _change(place: Place, wanted: Membership | None) -> None:
    if membership_of(place) != wanted:
        set_membership(place, wanted)
        place.shared(Links).depart_all(place.workspace.project)


async def _release(place: Place, params: ReleaseParams) -> dict[str, Any]:
    if ("path" in params) == params.get("all", False):
        raise UsageError("Name the file to release, or ask for all, but not both.")
    if not (membership := membership_of(place)):
        raise UserError(f"{words.NO_ROOM} Join one: mendcode mflow join ROOM")
    key = file_key(place.workspace.resolve(params["path"])) if "path" in params else None
    link = await place.shared(Links).to(place, membership.relay)
    released = await link.ask("release", room=membership.room, key=key)
    if key and not released:
        raise NotFoundError(f"Nobody holds {one_line(params['path'], 200)}. The room's status lists the leases.")
    return {"project": str(place.workspace.project), "released": released}
