"""The text of the block."""

from collections.abc import Iterator

from mendcode.api.daemon import Context
from mendcode.features.instructions.contract import PLACES
from mendcode.features.orientation.reading import entries, first_file, start_of
from mendcode.features.orientation.spelling import size, spelled
from mendcode.features.orientation.testing import guess_test_command
from mendcode.features.orientation.tree import tree
from mendcode.system import checkout

MAX_BYTES = 1200
# With these limits the facts always leave room for some of the tree.
_PATH_BYTES = 200
_MOST_INSTRUCTIONS = 4


def describe(context: Context) -> str:
    workspace = context.workspace
    lines = [f"Directory: {spelled(workspace.directory.as_posix(), _PATH_BYTES)}"]
    if branch := checkout.branch(workspace.directory, workspace.environment.get("HOME")):
        lines.append(f"Git branch: {spelled(branch)}")
    if command := guess_test_command(context):
        lines.append(f"Likely test command: {command}")
    if names := list(dict.fromkeys(_instruction_files(context))):
        shown = names if len(names) <= _MOST_INSTRUCTIONS else ["…", *names[-_MOST_INSTRUCTIONS:]]
        lines.append(f"Instructions already loaded: {', '.join(shown)}")
    facts = "\n".join([*lines, "Files, without hidden and ignored ones:"])
    return "\n".join([facts, *(tree(context, MAX_BYTES - size(facts)) or ["(none)"])])


def _instruction_files(context: Context) -> Iterator[str]:
    """Those that the `instructions` feature puts in the system prompt, by the names that it gives them."""
    workspace = context.workspace
    if "instructions" not in workspace.features:
        return
    above = [each for each in reversed(workspace.directory.parents) if each.is_relative_to(workspace.project)]
    for folder in dict.fromkeys([workspace.data, *above, workspace.directory]):
        is_own = folder == workspace.data
        for below, wanted in PLACES:
            # Not `find_file`, which lists the whole of a folder however large it is.
            listed = [entry.name for entry in entries(folder / below)]
            names = [each for name in wanted for each in (name, *listed) if each.lower() == name.lower()]
            if (path := first_file(folder / below, names)) is None:
                continue
            if (text := start_of(context, path, may_be_outside=is_own)).strip() and "\0" not in text:
                yield "the user's own file" if is_own else spelled(path.relative_to(workspace.project).as_posix())
