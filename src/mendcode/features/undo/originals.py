"""What files were before the conversation's turns changed them, for features that show the changes."""

import base64
import contextlib
import os

from mendcode.api.daemon import Context, UserError
from mendcode.features.undo.contract import Original, Originals, OriginalsRequest
from mendcode.features.undo.tracker import tracking
from mendcode.features.undo.turns import TYPES, turns_in
from mendcode.features.undo.versions import ABSENT, UNCAPTURED, Version, digest_of
from mendcode.system.git import spelled

_NOT_WORK = {"ignored", "git", "data"}


async def originals(context: Context, request: OriginalsRequest) -> Originals:
    turns = turns_in(await context.log.read(types=TYPES))
    wanted = set(request.get("contents", ()))
    async with tracking(context.workspace) as tracker:

        def oldest_versions() -> Originals:
            store, message = tracker.store, ""
            versions: dict[bytes, Version] = {}
            for turn in reversed(turns):
                is_standing = store.records("key = ? AND NOT is_undone", turn.key)
                for path, before, after, _ in reversed(store.changes(turn.key) if is_standing else []):
                    if not (kinds := {before.kind, after.kind}) & _NOT_WORK and kinds - {"folder", "absent"}:
                        versions[path] = ABSENT if before.kind == "folder" else before
                if versions and request.get("lastTurn"):
                    message = turn.message or ""
                    break
            return {"message": message, "files": [described(*each) for each in sorted(versions.items())]}

        def described(path: bytes, version: Version) -> Original:
            name = spelled(os.fsdecode(path))
            digest = digest_of(version.digest) if version.kind == "link" else version.digest
            found = Original(path=name, kind=version.kind, mode=version.mode, id=digest.hex())
            if not version.is_captured:
                found["reason"] = UNCAPTURED[version.kind]
            elif name in wanted:
                with contextlib.suppress(UserError):
                    content = version.digest if version.kind == "link" else tracker.store.content(version)
                    found["content"] = base64.b64encode(content).decode()
            return found

        return await tracker.run(oldest_versions)
