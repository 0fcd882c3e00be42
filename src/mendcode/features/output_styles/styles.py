"""The built-in styles, and those that the user or the project wrote."""

from pathlib import Path
from typing import NamedTuple

from mendcode.api.daemon import UserError, Workspace
from mendcode.system.authored import as_name, markdown_in
from mendcode.system.front_matter import read_document
from mendcode.system.paths import spellings
from mendcode.system.text import one_line

_MAX_CHARACTERS = 8000
_MAX_IN_FOLDER = 50
_FOLDERS = (".claude/output-styles", ".mendcode/output-styles")  # a later one wins


class Style(NamedTuple):
    description: str
    text: str
    path: Path | None = None


_BUILT_IN = {
    "default": Style("Brief, plain answers", ""),
    "concise": Style(
        "Only the result",
        "Give the result first and stop there. No preamble, no account of your steps, no closing offer. "
        "Still say what failed or was not checked.",
    ),
    "explanatory": Style(
        "Says why as it works",
        "Explain as you work. Before a change that involves a choice, say in two or three sentences what you chose, "
        "what else would have worked, and what in this code decided it. Teach what is particular to this project, "
        "not general programming. Put explanations in your answers, not in code comments.",
    ),
    "learning": Style(
        "Leaves small parts for you to write",
        "The user is here to learn by doing. Write the routine parts yourself. When you reach a piece of five to ten "
        "lines that holds a real decision, put a clearly marked gap there, say what it must do and what to weigh, and "
        "stop so that they can write it. Then review what they wrote, kindly and exactly. If they ask you to just "
        "do it, do it.",
    ),
    "caveman": Style(
        "Fewest words; code and facts exact",
        "Answer in as few words as will do. Drop articles, filler, hedging and pleasantries; fragments are fine. "
        "Keep code, commands, paths, names, numbers, error messages and caveats exact and whole. Use full sentences "
        "to warn of anything that cannot be undone, and in whatever you write to files, commits or pull requests.",
    ),
}


def chosen(workspace: Workspace) -> str:
    name = as_name(workspace.settings.get("outputStyle", ""))
    if name in ("", "caveman"):
        return "caveman" if "caveman" in workspace.features else "default"
    return name


def find(workspace: Workspace, problems: list[str]) -> dict[str, Style]:
    styles = dict(_BUILT_IN)
    folders: list[tuple[Path, Path | None]] = [(workspace.data / "output-styles", None)]
    folders += [(path, None) for path in reversed(workspace.packaged("output-styles"))]
    folders += [(path, workspace.project) for name in _FOLDERS for path in spellings(workspace.project, name)]
    for folder, project in folders:
        paths = markdown_in(folder, project, problems) if folder.is_dir() else []
        problems += [f"{path}:1: a folder may have {_MAX_IN_FOLDER} styles." for path in paths[_MAX_IN_FOLDER:][:1]]
        for path in paths[:_MAX_IN_FOLDER]:
            try:
                document = read_document(path)
                name = as_name(document.text("name") or path.stem)
                if name in ("", *_BUILT_IN):
                    raise UserError(f"{document.where('name')}: the style needs a name that no built-in one has.")
                if not 0 < len(document.body) <= _MAX_CHARACTERS:
                    raise UserError(f"{path}:1: a style needs a text of up to {_MAX_CHARACTERS:,} characters.")
                styles[name] = Style(one_line(document.text("description") or document.body, 200), document.body, path)
            except UserError as error:
                problems.append(str(error))
    return styles
