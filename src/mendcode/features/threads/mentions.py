"""`@thread:ID` in a prompt: offering ids, and what writing one grants."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from mendcode.api.daemon import Context, Place, UserError
from mendcode.features.threads.daemon import Complete
from mendcode.features.threads.ledger import MENTIONED
from mendcode.features.threads.wording import named
from mendcode.system.areas import area_of
from mendcode.system.paths import main_checkout, project_root
from mendcode.system.text import one_line

_MARK = "thread:"
_MENTION = re.compile(r"(?<![^\s(])@thread:(\w{1,64})")
_QUOTED = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|^>[^\n]*", re.DOTALL | re.MULTILINE)
_MAX_MENTIONS = 10
_OFFERED, _OFFERED_BESIDE_FILES = 20, 3


def grant(context: Context, texts: Sequence[str]) -> str:
    """Record the threads that the user's messages name. Returns what to tell the model."""
    if not context.workspace.bounds.admits("threads"):
        context.log.notify("warning", "@thread does nothing here, since this agent does not have the tool threads.")
        return ""
    written = _names(texts)
    # Piped input follows the prompt after a blank line, and may be anybody's file.
    names = _names([text.partition("\n\n")[0] for text in texts]) if context.headless else written
    if len(names) < len(written):
        context.log.notify("warning", "In a headless run, @thread counts only in the prompt's first paragraph.")
    if len(names) > _MAX_MENTIONS:
        context.log.notify("warning", f"Only the first {_MAX_MENTIONS} threads that a message mentions count.")
    lines = []
    for name in names[:_MAX_MENTIONS]:
        try:
            thread = context.others.find(name)
        except UserError as error:
            context.log.notify("warning", f"@thread:{name} was ignored. {error}")
            lines.append(f"@thread:{name} is no other session of this project.")
        else:
            context.log.append({"type": MENTIONED, "thread": thread.id})
            lines.append(
                f"The user mentions {named(thread)}, another session. You may read it with the tool threads: "
                f'{{"action": "read", "thread": "{thread.id}"}}'
            )
    return "\n".join(lines)


def _names(texts: Sequence[str]) -> list[str]:
    """What is quoted or is code was written by somebody else."""
    return list(dict.fromkeys(name for text in texts for name in _MENTION.findall(_QUOTED.sub(" ", text))))


async def complete(place: Place, params: Complete) -> list[dict[str, str]]:
    """A new chat has no session yet, and so no `others`."""
    workspace, typed = place.workspace, params["typed"].casefold()
    home, is_near = workspace.environment.get("HOME"), dict[Path, bool]()
    wants_threads = typed.startswith(_MARK) or (len(typed) > 2 and _MARK.startswith(typed))
    word = typed[len(_MARK) :] if wants_threads else typed

    def is_visible(directory: Path) -> bool:
        if directory not in is_near:
            is_near[directory] = (
                main_checkout(project_root(directory, home)) == main_checkout(workspace.project)
                and area_of(directory, workspace.settings["areas"], workspace.data, home) == workspace.area
            )
        return is_near[directory]

    fitting = (
        {"id": each.id, "title": one_line(each.title, 60)}
        for each in place.sessions(0)
        if each.title and not each.child_of and each.id != params.get("session")
        if word in each.title.casefold() or (wants_threads and each.id.startswith(word))
        if is_visible(each.directory)
    )
    return list(itertools.islice(fitting, _OFFERED if wants_threads else _OFFERED_BESIDE_FILES))
