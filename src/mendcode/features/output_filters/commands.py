"""Which tools a command line runs. If any part of it might print something to be read, it gets no plan."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

_MAX_LINE = 16 << 10
_MOST_WRAPPERS = 8
_OPERATORS = "();<>|&\n"
_ASSIGNMENT = re.compile(r"\w+=")
_PYTHON = re.compile(r"python[\d.]*|py|pypy3?")
_PIP = re.compile(r"pip[\d.]*")
_TASK = re.compile(r"(?:^|[-_:.])(?:tests?|check|typecheck|build|compile|lint|ci|verify|install|all)(?:$|[-_:.])")
_TEST_SCRIPT = re.compile(r"(?:run[-_]?)?tests?(?:\.sh|\.py)?")
_SCRIPT = "script"  # a project's own way to run tools, which only their output can name
_BYSTANDER = "bystander"  # prints nothing that a reader could take for noise


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_BYSTANDERS = _set(
    ": . source cd pushd popd export unset set true false exit sleep mkdir rm cp mv touch chmod pwd echo "
    "ruff mypy pyright flake8 black isort eslint prettier gofmt venv"
)
# The output is then an answer, or is meant for a program.
_ASKING_FLAGS = _set(
    "-h --help --version --collect-only --collectonly --co --fixtures --markers --setup-plan --setup-show --list "
    "-list --listTests --listFiles --listFilesOnly --showConfig --json -json --message-format --dry-run --dry "
    "--porcelain --stat --summary --report --show-current-patch"
)
_VALUED_FLAGS = _set(
    "-C -c -p -w -f -W -X --with --python --project --directory --extra --group --package --prefix --filter "
    "--workspace --cwd --dir --manifest-path --git-dir --work-tree --signal --kill-after --source --rcfile"
)
_WRAPPERS = _set("env time nice nohup timeout command exec sudo stdbuf xvfb-run npx bunx pnpx uvx")
_RUNS_WITH = {
    **dict.fromkeys(("uv", "poetry", "pdm", "pipenv", "hatch", "rye", "pixi", "coverage"), ("run",)),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("exec", "x", "dlx")),
}
_TOOLS = {name: name for name in ("pytest", "unittest", "jest", "vitest", "tsc")} | {"py.test": "pytest"}
_SUBCOMMANDS = {
    "cargo": dict.fromkeys(_set("build b check c test t clippy doc fetch install"), "cargo") | {"fmt": _BYSTANDER},
    "go": {"test": "go"} | dict.fromkeys(_set("build vet fmt"), _BYSTANDER),
    "git": dict.fromkeys(_set("clone fetch pull push commit merge rebase cherry-pick init checkout switch"), "git")
    | dict.fromkeys(_set("add rm mv restore"), _BYSTANDER),
    "pip": dict.fromkeys(_set("install download wheel"), "pip"),
    "npm": dict.fromkeys(_set("install i ci add update uninstall"), "npm") | {"t": _SCRIPT},
    "manage.py": {"test": "unittest"},
    "uv": {"sync": _BYSTANDER},
}


class Plan(NamedTuple):
    tools: frozenset[str]
    runs_script: bool = False
    lacks_start: bool = False  # it went through `tail`


def plan_for(line: str) -> Plan | None:
    if len(line) > _MAX_LINE:
        return None
    try:
        commands = list(_simple_commands(line))
    except ValueError:
        return None
    kinds, lacks_start = set[str](), False
    for words, is_piped in commands:
        if is_piped and _passes_on(words):
            lacks_start |= words[0] == "tail"
        elif not is_piped and (kind := _kind(words)):
            kinds.add(kind)
        else:
            return None
    if not kinds - {_BYSTANDER}:
        return None
    return Plan(frozenset(kinds - {_BYSTANDER, _SCRIPT}), _SCRIPT in kinds, lacks_start)


def _simple_commands(line: str) -> Iterator[tuple[list[str], bool]]:
    """The words of each, without redirections, and whether it reads a pipe. Raises `ValueError` if unsure."""
    tokens = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars=_OPERATORS)
    tokens.whitespace, tokens.whitespace_split, tokens.commenters = " \t\r", True, ""
    words, is_piped = list[str](), False
    for token in tokens:
        if not token or token.strip(_OPERATORS):
            words.append(token)
        elif "<<" in token or "<(" in token or ">(" in token:
            raise ValueError(token)
        elif "<" in token or ">" in token:
            next(tokens, None)
            if words and words[-1] in ("1", "2"):
                words.pop()
        elif words:
            yield words, is_piped
            words, is_piped = [], token.strip("()&\n") == "|"
        else:
            is_piped |= token.strip("()&\n") == "|"
    if words:
        yield words, is_piped


def _passes_on(words: list[str]) -> bool:
    """Unlike `grep`, whose every line was asked for."""
    names_file = any(not word.lstrip("+").isdigit() and word[:1] != "-" for word in words[1:])
    return words[0] == "tee" or (words[0] in ("cat", "head", "tail") and not names_file)


def _kind(words: list[str], depth: int = 0) -> str | None:
    words = words[next((at for at, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words)) :]
    if not words:
        return None if depth else _BYSTANDER
    name = words[0].rpartition("/")[2].removesuffix(".exe")
    name = "pip" if _PIP.fullmatch(name) else name
    if name in _BYSTANDERS:
        return None if name == "echo" and any("$(" in word or "`" in word for word in words) else _BYSTANDER
    if depth > _MOST_WRAPPERS or any(word.partition("=")[0] in _ASKING_FLAGS for word in words):
        return None
    rest = _after_flags(words[1:])
    first = rest[0] if rest else ""
    if name in _TOOLS:
        return None if (name, first) == ("vitest", "list") else _TOOLS[name]
    if kind := _SUBCOMMANDS.get(name, {}).get(first):
        return kind
    if name in _WRAPPERS or name in ("bash", "sh") or _PYTHON.fullmatch(name):
        return None if "-c" in words[1 : len(words) - len(rest)] else _kind(rest, depth + 1)
    if first in _RUNS_WITH.get(name, ()):
        return _kind(_after_flags(rest[1:]), depth + 1)
    return _SCRIPT if _runs_tasks(name, words, rest) else None


def _runs_tasks(name: str, words: list[str], rest: list[str]) -> bool:
    if name in ("npm", "pnpm", "yarn", "bun"):
        script = _after_flags(rest[1:]) if rest[:1] in (["run"], ["run-script"]) else rest
        return bool(script and (script[0] in _TOOLS or _TASK.search(script[0])))
    if name in ("make", "just", "task"):
        targets = [word for word in rest if word[:1] != "-" and not word.isdigit() and not _ASSIGNMENT.match(word)]
        return "-n" not in words and all(map(_TASK.search, targets))
    # Without a folder, `test` is the shell's own.
    return name in ("tox", "nox") or (words[0] != "test" and bool(_TEST_SCRIPT.fullmatch(name)))


def _after_flags(words: list[str]) -> list[str]:
    """Also after a duration, as in `timeout 60`, and a toolchain, as in `cargo +nightly`."""
    at = 0
    while at < len(words) and (words[at].startswith(("-", "+")) or words[at][:1].isdigit()):
        at += 1 + (words[at] in _VALUED_FLAGS)
    return words[at:]
