import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from mendcode.api.daemon import Context, Finding, Place, Registry, ToolResult, Workspace, hooks
from mendcode.api.daemon.hooks import Fragment, Keepsake, ToolCall
from mendcode.api.daemon.in_view import InView
from mendcode.features.instructions.reading import Reading, files_in
from mendcode.protocol.blobs import blob_name

_MOST_NOTICES = 5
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


def _standing_folders(workspace: Workspace) -> list[Path]:
    return list(dict.fromkeys([workspace.data, *_folders(workspace.project, workspace.directory)]))


def _texts(context: Context, nested: Sequence[Path] = ()) -> dict[Path, str]:
    """Of the standing files, or else of those in the nested folders, which repeat nothing of the standing ones."""
    workspace, texts = context.workspace, {}
    reading = Reading(workspace, context.may_read)
    for folder in dict.fromkeys([*_standing_folders(workspace), *nested]):
        for path in files_in(folder):
            if (text := reading.text(path, is_own=folder == workspace.data)) and (not nested or folder in nested):
                texts[path] = text
    told = context.fold(_Told).problems
    for problem in [each for each in reading.problems if each not in told][:_MOST_NOTICES]:
        context.log.notify("warning", problem)
    told.update(reading.problems)
    return texts


def _nested_texts(context: Context, folder: Path) -> dict[Path, str]:
    workspace = context.workspace
    below = [each for each in _folders(workspace.project, folder) if not workspace.directory.is_relative_to(each)]
    return _texts(context, below) if any(map(files_in, below)) else {}


async def _standing(context: Context) -> list[Fragment]:
    workspace, fragments = context.workspace, []
    own = files_in(workspace.data)
    for path, text in _texts(context).items():
        if path in own:
            name = "the user's own file" + f" {path.relative_to(workspace.data).as_posix()}" * (path != own[0])
        else:
            name = str(path.relative_to(workspace.project))
        told = f"Follow these instructions, from {name}:\n\n{text}"
        fragments.append(Fragment(f"instructions from {name}", told, is_portable=True, file=path))
    if workspace.packages:
        from mendcode.features.instructions.packaged import prompts

        mine = sum(each.file in own for each in fragments)
        fragments[mine:mine] = prompts(workspace, [each.text for each in fragments], lambda text: _warn(context, text))
    return fragments


def _warn(context: Context, problem: str) -> None:
    if problem not in (told := context.fold(_Told).problems):
        told.add(problem)
        context.log.notify("warning", problem)


async def _nested(context: Context, call: ToolCall, result: ToolResult) -> ToolResult | None:
    """A subfolder's file rides on the first result that touches the folder, which leaves the prefix as it is."""
    workspace, told = context.workspace, context.fold(_Told)
    touched = {path if path.is_dir() else path.parent for path in (*call.effects.reads, *call.effects.writes)}
    if not (texts := {path: text for each in sorted(touched) for path, text in _nested_texts(context, each).items()}):
        return None
    view = await InView.of(context)
    if told.as_of != view.cut_at:
        told.files, told.as_of = _in_results(view), view.cut_at
    parts, given = [result.text], {}
    for path, text in texts.items():
        name = workspace.shown(path)
        if told.files.get(name) != (digest := blob_name(text.encode())):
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
    items = {workspace.shown(path): "" for path in _texts(context)}
    earlier = view.compaction["kept"].get(_TITLE, ()) if view.compaction else ()
    for name in [*reversed(_in_results(view)), *earlier]:
        path = workspace.directory / name
        if name not in items and (text := _nested_texts(context, path.parent).get(path)):
            items[name] = _for_folder(name, text)
    return [Keepsake(_TITLE, items)]


def _check(place: Place) -> Iterator[Finding]:
    from mendcode.features.instructions.check import findings

    return findings(place.workspace, _standing_folders(place.workspace), place.may_read)
