"""The methods. The programs' files are only ever opened for reading."""

import anyio
import anyio.to_thread

from mendcode.api.daemon import Place, PlaceMethod, Registry, UserError
from mendcode.features.session_import.contract import FIND, READ, FindRequest, Found, Outcome, ReadRequest
from mendcode.features.session_import.finding import failure, find
from mendcode.features.session_import.importing import PROGRESS, import_history, outcome_for


class _OneAtATime:
    """Two imports of one history would each make a session."""

    def __init__(self) -> None:
        self.lock = anyio.Lock()

    async def close(self) -> None:
        async with self.lock:
            return


async def _find(place: Place, request: FindRequest) -> Found:
    listing = await anyio.to_thread.run_sync(find, place.workspace, request)
    current = {each.marks[PROGRESS]["stamp"]: each for each in place.sessions(0) if PROGRESS in each.marks}
    found = Found(sources=[], outcomes=listing.others, searched=[*map(str, listing.searched)])
    for source, stamp in listing.sources:
        if session := current.get(stamp):
            found["outcomes"].append(outcome_for(source, "unchanged", session))
        else:
            found["sources"].append(source)
    return found


async def _read(place: Place, request: ReadRequest) -> Outcome:
    source = request["source"]
    async with place.shared(_OneAtATime).lock:
        try:
            return await import_history(place, source, is_dry=request.get("dryRun", False))
        except OSError as error:
            return failure(source["path"], error)
        except UserError as error:
            if error.kind == "store":  # every other history would meet it too
                raise
            return {"path": source["path"], "program": source["program"], "status": "failed", "reason": str(error)}


def register(registry: Registry) -> None:
    registry.method(PlaceMethod(FIND, FindRequest, _find))
    registry.method(PlaceMethod(READ, ReadRequest, _read, mutates=True))
