"""The prompts of packages. Unlike the user's own file, one includes nothing: it could name any file."""

from collections.abc import Callable, Sequence

from mendcode.api.daemon import Workspace
from mendcode.api.daemon.hooks import Fragment
from mendcode.features.instructions.reading import MAX_BYTES, Unusable, read_instructions
from mendcode.system.text import byte_size


def prompts(workspace: Workspace, given: Sequence[str], warn: Callable[[str], None]) -> list[Fragment]:
    """None repeats what is `given`, as a profile that was saved from the user's own instructions would."""
    fragments = []
    for path in (each for each in reversed(workspace.packaged("prompt.md")) if each.parent not in workspace.set_aside):
        try:
            if len((text := read_instructions(path).strip()).encode()) > MAX_BYTES:
                raise Unusable(f"it is over {byte_size(MAX_BYTES)}. Shorten it")
        except Unusable as reason:
            warn(f"{path} is ignored, because {reason}.")
            continue
        if text and not any(each.endswith(f"\n\n{text}") for each in given):
            name = f"the profile {path.parent.name}"
            told = f"Follow these instructions, from {name}, which the user switched on:\n\n{text}"
            fragments.append(Fragment(f"instructions from {name}", told, is_portable=True))
    return fragments
