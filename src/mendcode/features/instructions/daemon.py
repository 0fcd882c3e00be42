import dataclasses
from collections.abc import Iterator
from pathlib import Path

from mendcode.api.daemon import Context, Finding, Registry, ToolResult, UserError, Workspace, hooks
from mendcode.api.daemon.hooks import Fragment, Keepsake, ToolCall
from mendcode.api.daemon.in_view import InView
from mendcode.protocol.blobs import blob_name
from mendcode.system.errors import explain
from mendcode.system.files import open_regular
from mendcode.system.paths import find_file, real
from mendcode.system.text import byte_size

MAX_BYTES = 60 << 10
_NAMES = ("AGENTS.md", "CLAUDE.md")
_TITLE = "Instruction files"


class _Told:
    """The nested files that the model has been given, by hash, and the problems that the user has been told of."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.as_of: int | None = None  # the compaction or snip since which `files` holds
        self.problems: set[str] = set()


def register(registry: Registry) -> None:
    registry.hook(hooks.CONTEXT, _standing)
    registry.hook(hooks.AFTER_TOOL, _nested)
    registry.hook(hooks.BEFORE_COMPACT, _kept)
    registry.check(_check)


def _folders(project: Path, folder: Path) -> list[Path]:
    """From the project's root down to the folder, so that the nearest file comes last and wins."""
    return [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(project)]


def _standing_files(workspace: Workspace) -> list[Path]:
    folders = dict.fromkeys([workspace.data, *_folders(workspace.project, workspace.directory)])
    return [path for folder in folders if (path := find_file(folder, *_NAMES))]


def _read(workspace: Workspace, path: Path) -> tuple[str, str | None]:
    """The text, and any problem with it. The user's own file may be a link to anywhere; a project's may not."""
    if path.parent != workspace.data and not real(path).is_relative_to(workspace.project):
        return "", f"{path} links to a file outside the project, and is ignored."
    try:
        with open_regular(path) as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, UserError) as error:
        return "", f"Cannot read instructions. {explain(error) if isinstance(error, OSError) else error}"
    if b"\0" in data:
        return "", f"{path} is not UTF-8 text, and is ignored. Save it as UTF-8."
    text = data[:MAX_BYTES].decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()
    if len(data) > MAX_BYTES:
        return f"{text}\n[The file goes on.]", f"Only the first {byte_size(MAX_BYTES)} of {path} are used. Shorten it."
    return text, None


def _text(context: Context, path: Path) -> str:
    if not context.may_read(real(path)):
        return ""
    text, problem = _read(context.workspace, path)
    if problem and problem not in (problems := context.fold(_Told).problems):
        problems.add(problem)
        context.log.notify("warning", problem)
    return text


async def _standing(context: Context) -> list[Fragment]:
    workspace, fragments = context.workspace, []
    for path in _standing_files(workspace):
        name = "the user's own file" if path.parent == workspace.data else str(path.relative_to(workspace.project))
        if text := _text(context, path):
            fragments.append(
                Fragment(f"instructions from {name}", f"Follow these instructions, from {name}:\n\n{text}")
            )
    return fragments


async def _nested(context: Context, call: ToolCall, result: ToolResult) -> ToolResult | None:
    """A subfolder's file rides on the first result that touches the folder, which leaves the prefix as it is."""
    workspace, told = context.workspace, context.fold(_Told)
    touched = [path if path.is_dir() else path.parent for path in (*call.effects.reads, *call.effects.writes)]
    folders = {each for folder in touched for each in _folders(workspace.project, folder)}
    below = sorted(folder for folder in folders if not workspace.directory.is_relative_to(folder))
    if not (paths := [path for folder in below if (path := find_file(folder, *_NAMES))]):
        return None
    view = await InView.of(context)
    if told.as_of != view.cut_at:
        told.files, told.as_of = _in_results(view), view.cut_at
    parts, given = [result.text], {}
    for path in paths:
        name = workspace.shown(path)
        if (text := _text(context, path)) and told.files.get(name) != (digest := blob_name(text.encode())):
            told.files[name], said = digest, _for_folder(name, text)
            if not view.compaction or said.encode() not in context.log.blob(view.compaction["blobs"]["message"]):
                given[name] = digest
                parts.append(said)
    if not given:
        return None
    return dataclasses.replace(result, text="\n\n".join(parts), details={**result.details, "instructions": given})


def _for_folder(name: str, text: str) -> str:
    return f"For work in its folder, follow these instructions, from {name}:\n\n{text}"


def _in_results(view: InView) -> dict[str, str]:
    given = [result.details.get("instructions", {}) for result in view.results.values()]
    return {name: digest for each in given for name, digest in each.items()}


async def _kept(context: Context) -> list[Keepsake]:
    """The standing files are in the system prompt. A nested one that does not fit comes again with its folder."""
    workspace, view = context.workspace, await InView.of(context)
    standing = _standing_files(workspace)
    items = {workspace.shown(path): "" for path in standing if _text(context, path)}
    earlier = view.compaction["kept"].get(_TITLE, ()) if view.compaction else ()
    for name in [*reversed(_in_results(view)), *earlier]:
        path = workspace.directory / name
        if name not in items and path == find_file(path.parent, *_NAMES) and (text := _text(context, path)):
            items[name] = _for_folder(name, text)
    return [Keepsake(_TITLE, items)]


def _check(workspace: Workspace) -> Iterator[Finding]:
    for path in _standing_files(workspace):
        problem = _read(workspace, path)[1]
        yield Finding("instructions", "warning" if problem else "ok", problem or str(path))
