"""What an edit's result says besides its diff: new syntax errors, and callers left behind."""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator, Collection
from pathlib import Path

import anyio.to_thread

from mendcode.api.daemon import Context, ToolResult, UserError
from mendcode.features.codegraph import sources, wording
from mendcode.features.codegraph.lookups import Lookup
from mendcode.features.codegraph.project import Project, check, refusal
from mendcode.system.files import read_limited

_WAIT_SECONDS = 5  # for an index that is not made yet. After that the model is told with a later step
_USERS = "What uses the edited code:\n"
_MOST_FILES = 50
_MOST_FAULTS = 3
_MOST_USERS = 12


class Originals:
    """What the files of the running edits held before."""

    def __init__(self) -> None:
        self.contents: dict[Path, bytes] = {}

    @contextlib.asynccontextmanager
    async def kept(self, context: Context, paths: Collection[Path]) -> AsyncIterator[None]:
        readable = [path for path in paths if context.may_read(path)][:_MOST_FILES]
        self.contents = await anyio.to_thread.run_sync(_read, readable)
        try:
            yield
        finally:
            self.contents = {}


def _read(paths: list[Path]) -> dict[Path, bytes]:
    """A missing file is empty. One that is huge or unreadable is left out."""
    found = {}
    for path in paths:
        with contextlib.suppress(OSError, UserError):
            found[path] = read_limited(path, sources.MAX_FILE_BYTES) if path.exists() else b""
    return found


async def _checked(context: Context, before: dict[Path, bytes]) -> tuple[list[str], list[Path]]:
    """Notes of syntax errors, and the files about which the graph has something to say."""
    notes, wanted = [], []
    for path, data in (await anyio.to_thread.run_sync(_read, list(before))).items():
        if data == before[path] or not (language := sources.language_for(path.name, data or before[path])):
            continue
        with contextlib.suppress(UserError):  # the edit itself is done
            texts = {"before": before[path].decode("latin-1"), "after": data.decode("latin-1")}
            found = await check(context, "edit", file=path.name, **texts)
            start = "New syntax error" if language.checked_by else "Likely a new syntax error"
            name = context.workspace.shown(path)
            notes += [f"{start} at {name}:{line}: {problem}." for line, problem in found["faults"][:_MOST_FAULTS]]
            is_mapped = "graph_context" in context.workspace.features and not found["faults"]
            wanted += [path] * (found["mayBreak"] or is_mapped)
    return notes, wanted


async def with_consequences(context: Context, paths: Collection[Path], result: ToolResult) -> ToolResult | None:
    before = {path: data for path, data in context.state(Originals).contents.items() if path in paths}
    notes, wanted = await _checked(context, before)
    project = Project(context)
    edited = {inner: before[path] for path in wanted if before[path] and (inner := project.inner(path))}
    if edited and not refusal(context.workspace):
        notes += await _from_graph(context, edited)
    if not notes:
        return None
    text = "\n".join([result.text, *notes])
    remarks = "\n".join(note for note in notes if not note.startswith(_USERS))  # shown under the diff
    return dataclasses.replace(
        result, text=text, details={**result.details, **({"remarks": remarks} if remarks else {})}
    )


async def _from_graph(context: Context, edited: dict[str, bytes]) -> list[str]:
    lookup, found = Lookup(context, lambda _done: None, context.may_read), list[str]()
    finished, is_late = asyncio.Event(), False

    async def work() -> None:
        try:
            with contextlib.suppress(UserError):  # the edit itself is done, and a graph tool would say what is wrong
                found.extend(await _notes(context, lookup, edited))
        finally:
            finished.set()
        if is_late and found:
            context.tell("\n".join(["About an earlier edit:", *found]))

    context.quietly(work)
    with anyio.move_on_after(_WAIT_SECONDS):
        await finished.wait()
    is_late = True
    return list(found)


async def _notes(context: Context, lookup: Lookup, edited: dict[str, bytes]) -> list[str]:
    before = {path: data.decode("latin-1") for path, data in edited.items()}
    is_mapped = "graph_context" in context.workspace.features
    answer = await lookup.project.ask("review", lambda _done: None, before=before, with_users=is_mapped)
    rows = lookup.shown([row for row in answer["rows"] if "change" in row])
    shown = [row | {"users": lookup.shown(row["users"])} for row in rows]
    notes = [wording.left_behind(row, _MOST_USERS) for row in shown if row["users"]]
    if users := lookup.shown([row for row in answer["rows"] if "change" not in row]):
        notes.append(_USERS + wording.answer("impact", users, answer["notes"], ""))
    return notes
