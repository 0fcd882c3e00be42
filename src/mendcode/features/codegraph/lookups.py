"""One way from a question to its answer, for the model, the command line and the terminal."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Place, UserError
from mendcode.features.codegraph import wording
from mendcode.features.codegraph.contract import Answer, Query
from mendcode.features.codegraph.project import Project, mode_of
from mendcode.features.codegraph.wording import Row
from mendcode.system.errors import NotFoundError, UsageError

MOST_ROWS = 100_000
MOST_TOKENS = 50_000
_MOST_NAME = 1000
_MOST_COMPARED = 200
_FEWEST_TOKENS_A_SYMBOL = 5


class Lookup:
    def __init__(
        self, place: Place, on_progress: Callable[[float], None], may_read: Callable[[Path], bool] | None = None
    ) -> None:
        self.project, self._workspace = Project(place), place.workspace
        self._on_progress = on_progress
        self._may_show = functools.cache(lambda inner: not may_read or may_read(place.workspace.project / inner))

    async def answer(self, query: Query) -> Answer:
        question = query["question"]
        arguments = await self._arguments(query)
        if arguments.get("before") == {} and not arguments["name"]:
            return {"rows": [], "text": "No source file has uncommitted changes."}
        found = await self.project.ask(question, self._on_progress, **arguments)
        if "similar" in found:
            text = wording.unknown(query["name"], self.shown(found["similar"]))
            if question != "find":
                raise NotFoundError(text)
            return {"rows": [], "text": text}
        if question == "status":
            status = found["rows"][0] | {"indexing": mode_of(self._workspace)}
            return {"rows": [status], "text": wording.status(status)}
        rows = self.shown(found["rows"])
        if question in ("find", "api") and found["rows"] and not rows:  # or its notes would tell of them
            return {"rows": [], "text": wording.unknown(query["name"], [])}
        if question == "map":
            rows = wording.within_budget(rows, query.get("tokens", 1000))
        notes = list(found["notes"])
        if found["total"] > len(found["rows"]):
            notes.append(f"Showing {len(found['rows']):,} of {found['total']:,}. A qualified name may narrow it.")
        return {"rows": rows, "text": wording.answer(question, rows, notes, query.get("name", ""))}

    def shown(self, rows: list[Row]) -> list[Row]:
        """With paths from the caller's directory, and without what may not be read."""
        kept = []
        for row in rows:
            places = [row, *(each for each in row.values() if isinstance(each, dict))]
            if all(self._may_show(each["path"]) for each in places):
                for each in places:
                    each["path"] = self.project.shown(each["path"])
                kept.append(row)
        return kept

    async def _arguments(self, query: Query) -> dict[str, Any]:
        question, name = query["question"], query.get("name", "").strip()
        project, workspace = self.project, self._workspace
        limit = min(max(query.get("limit", MOST_ROWS), 1), MOST_ROWS)
        if len(name) > _MOST_NAME:
            raise UsageError(f"A name can have at most {_MOST_NAME:,} characters.")
        if os.path.isabs(name) and question != "search":
            name = project.shown(project.folder(workspace.resolve(name)).removesuffix("/"))
        named = {"name": name, "folder": project.folder(workspace.directory), "limit": limit}
        match question:
            case "status":
                return {}
            case "map":
                if not 0 < (tokens := query.get("tokens", 1000)) <= MOST_TOKENS:
                    raise UsageError(f"A map can take 1 to {MOST_TOKENS:,} tokens.")
                return {"folder": self._part(name), "limit": tokens // _FEWEST_TOKENS_A_SYMBOL + 1}
            case "search":
                return named | {"folder": self._part(query.get("path", ""))}
            case "impact" | "tests":
                depth = {"depth": min(query.get("depth", 2), 12)} if question == "impact" else {}
                return named | depth | {"before": {} if name else await anyio.to_thread.run_sync(self._uncommitted)}
        if not name:
            raise UsageError("Give a name, such as parse, module.parse or Class.method.")
        return named

    def _part(self, path: str) -> str:
        if path and not (self._workspace.resolve(path)).exists():
            raise UserError(f"{path} does not exist.")
        return self.project.folder(self._workspace.resolve(path)) if path else ""

    def _uncommitted(self) -> dict[str, str]:
        """What each changed source file held at the last commit, a character for each byte."""
        from mendcode.features.codegraph import sources
        from mendcode.system import git, git_status

        root, environment = self._workspace.project, self._workspace.environment
        if not git.is_repository(root):
            raise UsageError("Give a symbol or a path: outside a git repository there are no uncommitted changes.")
        entries = [each for each in git_status.status(root, environment).entries if not each.is_submodule]
        entries = [each for each in entries if sources.language_for(each.path, b"")]
        ids = {each.path: each.head_id for each in entries if each.head_id.strip("0") and not each.old_path}
        held = {}
        if len(ids) <= _MOST_COMPARED:  # otherwise whole files count as changed
            sizes = git_status.sizes(list(ids.values()), root, environment)
            small = {path: each for path, each in ids.items() if sizes.get(each, 1 << 40) <= sources.MAX_FILE_BYTES}
            held = dict(zip(small, git.blobs([*map(bytes.fromhex, small.values())], root, environment), strict=True))
        return {each.path: held.get(each.path, b"").decode("latin-1") for each in entries}
