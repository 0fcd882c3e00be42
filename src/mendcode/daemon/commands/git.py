"""git's read-only subcommands, and which repository a command would use."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from mendcode.daemon.commands.expansion import Revision
from mendcode.daemon.commands.options import Objection, Tree, Use, brief, fixed_text, parse_options, unknown_option

_DIFF = (
    "-abpRsuwWz -BCMU? -GS: --patch --no-patch --stat --numstat --shortstat --dirstat --summary --compact-summary "
    "--raw --name-only --name-status --diff-filter: --unified --color --no-color --color-words --color-moved "
    "--word-diff --check --exit-code --quiet --minimal --patience --histogram --find-renames --no-renames --relative "
    "--ignore-all-space --ignore-space-change --ignore-space-at-eol --ignore-blank-lines --function-context "
    "--no-ext-diff --no-textconv --no-prefix --abbrev --binary --full-index"
)
_WALK = (
    "-# -iE -n: --max-count: --skip: --since: --after: --until: --before: --author: --committer: --grep: --all "
    "--branches --tags --remotes --merges --no-merges --first-parent --reverse --topo-order --date-order --left-right "
    "--cherry-pick --ancestry-path --not --oneline --pretty --format --date: --abbrev-commit --graph --parents"
)
_LOG = f"{_DIFF} {_WALK} -gm -L: --decorate --no-decorate --follow --full-history --no-walk --source"
_REFS = "--list --contains --no-contains --merged --no-merged --points-at: --sort: --format: --color --no-color"
# Their operands may be files whose content they show.
SHOWING = {
    "diff": f"{_DIFF} --cached --staged --merge-base",
    "diff-tree": f"{_DIFF} -r --no-commit-id --root",
    "log": _LOG,
    "show": _LOG,
    "stash show": _DIFF,
    "blame": "-celnpstw -CM? -L: --porcelain --line-porcelain --date:",
    "cat-file": "-epst",
    "grep": "-# -cEFhHiIlLnoPqvw -ABCe: --cached --count --line-number --ignore-case --name-only --heading --break",
}
LISTING = {
    "status": "-bsz -u? --short --branch --porcelain --long --untracked-files --ignored --show-stash",
    "ls-files": "-cdikmostuz --cached --deleted --modified --others --ignored --stage --unmerged --exclude-standard "
    "--directory --full-name --error-unmatch --eol",
    "ls-tree": "-dlrtz --name-only --long --full-tree --full-name",
    "rev-parse": "-q --abbrev-ref --short --verify --quiet --show-toplevel --show-prefix --git-dir --git-common-dir "
    "--is-inside-work-tree --symbolic-full-name",
    "rev-list": f"{_WALK} --count",
    "shortlog": "-ens --summary --numbered --email --all --no-merges --since: --until:",
    "describe": "--tags --always --long --all --abbrev --dirty --exact-match --contains --match:",
    "merge-base": "-a --all --is-ancestor --fork-point",
    "check-ignore": "-nqv --verbose --no-index",
    "for-each-ref": "--format: --sort: --count: --contains --merged",
    "show-ref": "-dqs --heads --tags --verify --quiet",
    "count-objects": "-vH",
    "symbolic-ref": "-q --quiet --short",
    "submodule status": "--cached --recursive",
    "cherry": "-v",
    "branch": f"{_REFS} -arv --all --remotes --verbose --show-current",
    "tag": f"{_REFS} -l -n?",
    "remote": "-v --verbose",
    "remote get-url": "--all --push",
    "reflog": "-# -n: --oneline --all --date: --format",
    "reflog show": "-# -n: --oneline --all --date: --format",
    "stash list": "--oneline --date: --format",
    "worktree list": "-v --porcelain",
    "config": "--get --get-all --local --global",
}
# With other operands these create or change something.
_OPERANDS = {
    "branch": "",
    "tag": "",
    "remote": "",
    "reflog": "HEAD|",
    "symbolic-ref": r"\S+",
    "config": r"(?:user|core|init|pull|push|branch|remote)\.\S+",
}
_ONLY_LISTS = "--list -l --contains --no-contains --merged --no-merged"


def split(arguments: Sequence[str]) -> tuple[list[str], Sequence[str]]:
    """The folders given with -C, and the arguments from the subcommand on."""
    folders, at = [], 0
    while at < len(arguments) and arguments[at].startswith("-"):
        if arguments[at] == "-C" and at + 1 < len(arguments):
            folders.append(fixed_text(arguments[at := at + 1]))
        elif arguments[at] not in ("--no-pager", "-P", "--no-optional-locks"):
            raise unknown_option("git", arguments[at].partition("=")[0])
        at += 1
    return folders, arguments[at:]


def use_of(_program: str, arguments: Sequence[str]) -> Use:
    """Paths are relative to where -C leads."""
    _, words = split(arguments)
    length = 2 if len(words) > 1 and " ".join(words[:2]) in SHOWING | LISTING else 1
    name = " ".join(map(fixed_text, words[:length]))
    table = SHOWING.get(name) or LISTING.get(name)
    if table is None or len(name.split()) != length:
        raise Objection(f"`git {brief(name)}` is not known to be read-only")
    rest = list(words[length:])
    if name in ("diff", "log", "show", "rev-list"):
        # A hash may also vanish, so it must not be where an option looks for its value.
        pairs = list(zip(["", *rest], rest, strict=False))
        rest = [
            "HEAD" if isinstance(each, Revision) and not _takes_value(last, table) else each for last, each in pairs
        ]
    parsed = parse_options(f"git {name}", table, rest)
    operands = parsed.operands
    # Some subcommands drop `--` and hand the rest to log or diff.
    if dashed := next((each for each in operands if each.startswith("-")), None):
        raise unknown_option(f"git {name}", dashed)
    changes = name in _OPERANDS and not parsed.has(_ONLY_LISTS)
    if changes and not re.fullmatch(_OPERANDS[name], " ".join(each or "''" for each in operands)):
        raise Objection(f"`git {name} {brief(' '.join(operands))}` is not known to be read-only")
    if name not in SHOWING:
        is_plain_list = name == "ls-files" and parsed.only("-z")
        includes = operands if all(re.fullmatch(r"\*\.\w+", each) for each in operands) else ()
        is_below = not any(re.match(r"[:/]|.*\.\.", each) for each in operands)
        prints = Tree(["."], includes, [".git/"], is_tracked=True) if is_plain_list and is_below else None
        return Use(looks_at=operands, prints=prints)
    if name == "grep" and operands and not parsed.has("-e"):
        fixed_text(operands.pop(0))
    # HEAD:path and -L 1,9:path name a file too.
    inner = [each.rpartition(":")[2] for each in (*operands, *parsed.values("-L")) if ":" in each]
    tree = Tree(["."], excludes=[".git/"], is_tracked=True) if name == "grep" else None
    return Use(reads=[*operands, *inner, *parsed.files], tree=tree)


def _takes_value(option: str, table: str) -> bool:
    return option.startswith("-") and (not option.startswith("--") or f"{option}:" in table.split())


def is_own_repository(directory: Path, project: Path) -> bool:
    """Any other repository has a configuration, and so commands to run, that the user has not trusted."""
    if not directory.is_relative_to(project):
        return False
    for folder in (directory, *directory.parents):
        if os.path.lexists(folder / "HEAD"):  # git takes such a folder for a bare repository
            return False
        if os.path.lexists(folder / ".git"):
            return folder == project
    return True
