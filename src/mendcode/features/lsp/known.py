"""Which server reads which files."""

import os
from pathlib import Path
from typing import NamedTuple

from mendcode.api.daemon import UserError, Workspace
from mendcode.system.paths import find_program


class Recipe(NamedTuple):
    name: str
    command: tuple[str, ...]
    extensions: tuple[str, ...]
    roots: tuple[str, ...] = ()  # the files that mark a project's top, and configure the server
    language: str = ""

    def language_of(self, path: Path) -> str:
        extension = path.suffix.lower()
        return self.language or _LANGUAGES.get(extension, extension[1:])


_PYTHON = (".py .pyi", "pyproject.toml ty.toml pyrightconfig.json setup.cfg setup.py")
# Each has a command, extensions and roots. Of those for one file, the first on PATH is used.
_KNOWN = {
    "ty": ("ty server", *_PYTHON),
    "basedpyright": ("basedpyright-langserver --stdio", *_PYTHON),
    "pyright": ("pyright-langserver --stdio", *_PYTHON),
    "pylsp": ("pylsp", *_PYTHON),
    "typescript-language-server": (
        "typescript-language-server --stdio",
        ".ts .tsx .mts .cts .js .jsx .mjs .cjs",
        "tsconfig.json jsconfig.json package.json",
    ),
    "gopls": ("gopls", ".go", "go.work go.mod"),
    "rust-analyzer": ("rust-analyzer", ".rs", "Cargo.toml"),
    "clangd": ("clangd", ".c .h .cc .cpp .cxx .hh .hpp .hxx", "compile_commands.json compile_flags.txt .clangd"),
    "jdtls": ("jdtls", ".java", "pom.xml build.gradle build.gradle.kts"),
    "csharp-ls": ("csharp-ls", ".cs", ""),
    "ruby-lsp": ("ruby-lsp", ".rb", "Gemfile"),
    "intelephense": ("intelephense --stdio", ".php", "composer.json"),
    "bash-language-server": ("bash-language-server start", ".sh .bash", ""),
}
# The specification's identifiers, where they differ from the extension.
_LANGUAGES = {
    extension: language
    for language, extensions in {
        "python": ".py .pyi",
        "typescript": ".ts .mts .cts",
        "typescriptreact": ".tsx",
        "javascript": ".js .mjs .cjs",
        "javascriptreact": ".jsx",
        "rust": ".rs",
        "c": ".h",
        "cpp": ".cc .cxx .hh .hpp .hxx",
        "csharp": ".cs",
        "ruby": ".rb",
        "shellscript": ".sh .bash",
    }.items()
    for extension in extensions.split()
}


def recipes(workspace: Workspace) -> list[Recipe]:
    """The user's come first. One with a known name keeps what it does not set, and an empty command drops it."""
    own = workspace.settings["lsp"]["servers"]
    found = []
    for name in {**own, **_KNOWN}:
        command, extensions, roots = (words.split() for words in _KNOWN.get(name, ("", "", "")))
        given = own.get(name, {})
        if name not in _KNOWN and not ("command" in given and given.get("extensions")):
            raise UserError(f"The setting `lsp.servers.{name}` needs a `command` and `extensions`.")
        endings = tuple("." + each.lower().lstrip(".") for each in given.get("extensions", extensions))
        command, roots = given.get("command", command), given.get("roots", roots)
        found.append(Recipe(name, tuple(command), endings, tuple(roots), given.get("language", "")))
    return [recipe for recipe in found if recipe.command]


def program_of(recipe: Recipe, workspace: Workspace) -> str | None:
    """It may be the project's own, as in an activated `.venv`, so run it only in a trusted one."""
    name = recipe.command[0]
    if os.path.basename(name) != name:
        name = str(workspace.resolve(name) if name.startswith("~") else workspace.project / name)
        return name if os.path.isfile(name) else None
    return find_program(name, workspace.environment)


def recipe_for(path: Path, workspace: Workspace) -> Recipe:
    """With its program's whole path."""
    fitting = [recipe for recipe in recipes(workspace) if path.suffix.lower() in recipe.extensions]
    for recipe in fitting:
        if program := program_of(recipe, workspace):
            return recipe._replace(command=(program, *recipe.command[1:]))
    kind = f"{path.suffix} files" if path.suffix else path.name
    if not fitting:
        raise UserError(f"No language server is known for {kind}. The user can add one in the setting `lsp.servers`.")
    names = ", ".join(recipe.command[0] for recipe in fitting)
    raise UserError(f"No language server for {kind} is on PATH. The user can install one of: {names}.")


def root_for(path: Path, recipe: Recipe, project: Path) -> Path:
    """The outermost folder with one of the server's files, so that the packages of a workspace share a server."""
    folders = [folder for folder in reversed(path.parents) if folder.is_relative_to(project)]
    return next((each for each in folders if any((each / name).exists() for name in recipe.roots)), project)
