"""One simple command: which program it runs, whether that only reads, and which files it names."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from mendcode.api.daemon import Workspace
from mendcode.daemon.commands import git, programs
from mendcode.daemon.commands.expansion import Unknown
from mendcode.daemon.commands.findings import NOWHERE, Findings, Part
from mendcode.daemon.commands.hazards import WRAPPERS, Place
from mendcode.daemon.commands.options import Objection, Tree, Unfamiliar, Use, brief, known_text, parse_options
from mendcode.daemon.commands.words import has_option, operands, program_name
from mendcode.daemon.commands.writers import COPIERS, WRITERS
from mendcode.system.paths import find_program, in_bash, real, search_path

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?=|\[)", re.ASCII)
# These change the shell itself, and so the meaning of the commands after them.
SHELL_CHANGERS = {
    *("source", ".", "export", "declare", "typeset", "local", "readonly", "unset", "read", "mapfile", "readarray"),
    *("let", "getopts", "set", "shopt", "alias", "hash", "trap", "enable", "eval", "exec", "builtin", "command"),
    *("printf", "cd", "pushd", "popd", "wait", "coproc", "test", "[", "[["),
}
_HARMLESS_ASSIGNMENT = re.compile(
    r"(?:LC_[A-Z]+|LANG|TZ|CI|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|NODE_ENV|RUST_BACKTRACE|RUST_LOG|CGO_ENABLED"
    r"|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE)=[\w.,-]* |(?:GIT_)?PAGER=cat "
)
_HARMLESS_WRAPPER = re.compile(r"(?:timeout [\d.]+[smh]? |time (?:-p )?|nice (?:-n \d+ )?|env |command )(?=[\w./])")
_RUNS_INPUT = {"sh", "bash", "zsh", "dash", "ksh", "eval", "source", ".", "xargs", "su"}
_GIT_REACHES_OUT = re.compile(r"--(?:upl|rece|exe|ou(?:t|$)|no-ind)|ext::")
_INERT_GIT = {"add", "commit", "tag", "stash", "branch", "checkout", "switch", "merge", "log", "show", "diff", "grep"}


class Commands:
    """Adds each command that it is shown to the findings."""

    def __init__(self, workspace: Workspace, findings: Findings) -> None:
        self._workspace, self._findings = workspace, findings
        self.runs_input = False  # something in the line may run what another part prints

    def add(self, sources: Sequence[str], words: Sequence[str], place: Place, given: Tree | None) -> tuple[Part, Use]:
        """`words` are the expanded `sources`, less leading assignments. `given` is the paths on standard input."""
        assignments = next((at for at, each in enumerate(sources) if not ASSIGNMENT.match(each)), len(sources))
        skipped, wrappers = _harmless_start(sources)
        inner = words[max(0, skipped - assignments) :]
        part = Part(" ".join(sources), words, " ".join(sources[skipped:]), inner)
        self._findings.parts.append(part)
        try:
            if skipped < assignments or not inner or ASSIGNMENT.match(inner[0]):
                part.takes_wildcard = False
                assignment = ASSIGNMENT.match(sources[min(skipped, len(sources) - 1)])
                raise Objection(f"setting {assignment[1] if assignment else 'a variable'} can change what programs do")
            for name in [*wrappers, inner[0]] if set(wrappers) - {"time", "command"} else ():
                self._program(name, may_be_builtin=False)
            use = self._use(part, inner, place, given)
        except Objection as objection:
            part.objection, part.may_write, use = str(objection), True, Use()
            part.is_unfamiliar = isinstance(objection, Unfamiliar)
            self._add_unknown(part, inner, place)
        else:
            part.is_inert = not use.runs and program_name(inner[0]) != "xargs"
        return part, use

    def _use(self, part: Part, words: Sequence[str], place: Place, given: Tree | None) -> Use:
        program, directory = self._program(words[0]), place.directory
        if program == "xargs" and given:
            command = parse_options(program, "-0r -n: --null --no-run-if-empty", words[1:], stops_at_operand=True)
            return self._for_each(part, command.operands, given._replace(is_split=True), directory)
        if program == "git" and list(words[1:]) != ["--version"]:
            directory = self._repository(part, git.split(words[1:])[0], directory)
        use = programs.use_of(program, words[1:])
        if program == "git" and not os.path.lexists(self._workspace.project / ".git"):
            use = use._replace(tree=Tree(use.reads))  # without a repository, git diff compares folders
        if use.runs and use.prints:
            self._for_each(part, use.runs, use.prints, directory)
        self._record(part, use, directory)
        return use._replace(prints=None) if use.runs or directory != place.directory else use

    def _for_each(self, part: Part, command: Sequence[str], tree: Tree, directory: str | None) -> Use:
        program = self._program(command[0], may_be_builtin=False) if command else ""
        use = programs.use_of(program, [*command[1:], NOWHERE]) if program in programs.HARMLESS else None
        if use is None or use.tree:
            raise Objection(f"`{brief(' '.join(command))}` is run on files that are not known in advance")
        part.if_files_change = "it reads files that the same line may create"
        self._record(
            part, use._replace(tree=tree._replace(follows_links=True, needles=use.needles or tree.needles)), directory
        )
        self._findings.touch("read", tree.roots, directory)
        return Use()

    def _record(self, part: Part, use: Use, directory: str | None) -> None:
        touch = self._findings.touch
        if not (touch("read", use.reads, directory) & touch("look", use.looks_at, directory)):
            part.takes_wildcard = False
            raise Objection(f"`{brief(part.text)}` reads a path that cannot be checked in advance")
        if use.tree:
            self._findings.trees.append((part, use.tree, Path(directory or "/")))

    def _program(self, word: str, *, may_be_builtin: bool = True) -> str:
        """The name of the program, if the name can be believed."""
        environment, project = self._workspace.environment, self._workspace.project
        name = re.sub(r"^/(?:usr/)?bin/(?=\w+$)", "", known_text(word))
        if f"BASH_FUNC_{name}%%" in environment:
            raise Objection(f"`{name}` is a shell function")
        if (may_be_builtin and word in programs.BUILTINS) or "/" in name or len(name) > 255:
            return name
        if not all(map(os.path.isabs, search_path(environment))):
            raise Objection(f"PATH has a relative folder, so `{name}` may be a file of the project's")
        if name in ("egrep", "fgrep"):  # scripts that look for grep
            self._program("grep")
        found = word if "/" in word else find_program(name, environment, scripts=True)
        if found and any(each.is_relative_to(project) for each in (real(found), real(os.path.dirname(found)))):
            raise Unfamiliar(f"`{name}` is the project's own {self._workspace.shown(Path(found))}")
        return name

    def _repository(self, part: Part, folders: Sequence[str], directory: str | None) -> str:
        project = self._workspace.project
        for name in folders:
            directory = directory and in_bash(name, directory)
        folder = real(directory) if directory else None
        if folder is None or not git.is_own_repository(folder, project):
            part.takes_wildcard = False
            raise Objection("git would use a repository other than the project's, whose settings can run code")
        if folder != project or not os.path.lexists(project / ".git"):
            part.if_files_change = "the same line may create a repository for git to use, whose settings can run code"
        if not self._workspace.is_trusted:
            part.objection = (
                "git can run a repository's code, and this project is not trusted yet (use /trust or `mendcode trust`)"
            )
        return str(folder)

    def _add_unknown(self, part: Part, words: Sequence[str], place: Place) -> None:
        if not words:
            return
        findings, program = self._findings, program_name(words[0])
        is_open = any(isinstance(word, Unknown) for word in words)
        is_plain_git = program == "git" and len(words) > 1 and words[1] in _INERT_GIT
        part.is_inert = is_plain_git or program in WRITERS or program in programs.HARMLESS
        if (
            program in SHELL_CHANGERS
            or any(isinstance(word, Unknown) for word in words[:2])
            # An unknown argument could be a secret file or a harmful option.
            or (is_open and (program in WRITERS or program in WRAPPERS or programs.is_known(program)))
            or (program == "git" and not _has_plain_git_options(words))
            or (program == "find" and any(re.fullmatch(r"-(?:exec|ok)(?:dir)?", word) for word in words))
            or (program in WRITERS and place.directory is None)
        ):
            part.takes_wildcard = False
        self.runs_input |= isinstance(words[0], Unknown) or (
            (program in WRAPPERS or program in _RUNS_INPUT) and any(program_name(w) in _RUNS_INPUT for w in words)
        )
        findings.search_words(words, place, is_inert=part.is_inert)
        if program in COPIERS or program in programs.READERS:
            names = operands(words[1:])
            findings.touch("read", names[:-1] if program in COPIERS else names, place.directory)
        elif program != "git" and programs.is_known(program) and program not in programs.BUILTINS:
            findings.touch("look", filter(place.exists, operands(words[1:])), place.directory)
        self._add_searched(part, program, words[1:], place)
        if not part.is_inert:
            for text in (word for word in words[1:] if re.search(r"[\s;|&]", word)):
                findings.search_text(text, place, is_run=program in WRAPPERS)

    def _add_searched(self, part: Part, program: str, arguments: Sequence[str], place: Place) -> None:
        """With an option that is not known, any argument that exists may be a file or a folder that it shows."""
        is_deep = has_option(arguments, "rRd", "--recursive", "--dereference-recursive", "--directories")
        is_diff = program == "git" and "diff" in arguments[:3]
        if place.directory and (is_diff or program in ("rg", "diff") or (program.endswith("grep") and is_deep)):
            roots = [each for each in operands(arguments) if not isinstance(each, Unknown) and place.exists(each)]
            self._findings.touch("read", roots, place.directory)
            if not is_diff:
                self._findings.trees.append((part, Tree(roots or ["."]), Path(place.directory)))


def _harmless_start(sources: Sequence[str]) -> tuple[int, list[str]]:
    """How many words are assignments and wrappers that leave the command as it is, and which wrappers."""
    text, at, wrappers = " ".join(sources[:32]), 0, list[str]()
    takes_assignment = True
    while match := (takes_assignment and _HARMLESS_ASSIGNMENT.match(text, at)) or _HARMLESS_WRAPPER.match(text, at):
        at = match.end()
        if "=" not in match[0]:
            wrappers.append(match[0].split()[0])
            takes_assignment = wrappers[-1] == "env"
    return text.count(" ", 0, at), wrappers


def _has_plain_git_options(words: Sequence[str]) -> bool:
    try:
        git.split(words[1:])
    except Objection:
        return False
    return not any(map(_GIT_REACHES_OUT.match, words))
