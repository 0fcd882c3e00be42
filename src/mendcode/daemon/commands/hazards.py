"""Commands that destroy what /undo may not bring back."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import NamedTuple

from mendcode.daemon.commands.expansion import OneOfMany, Unknown
from mendcode.daemon.commands.options import brief
from mendcode.daemon.commands.words import has_option, operands, program_name, subcommand_starts
from mendcode.system.paths import in_bash

_FILES, _HISTORY, _REMOTE = "lostFiles", "lostHistory", "lostRemote"
_MAX_WORDS_SEARCHED = 100_000
_VITAL = re.compile(
    r"/*(?:\*|(?:bin|boot|dev|etc|home|lib|lib64|opt|root|sbin|usr|var|Users|System|Library)/*\*?)?"
    r"|(?:~|\$HOME|\$\{HOME\})/*\*?"
)
DISK = re.compile(r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/)")
FORK_BOMB = re.compile(r"(?<![\w:])([\w:]{1,30})\s*\(\s*\)\s*\{\s*\1\s*\|\s*\1\s*&")
# These run their arguments as a command.
WRAPPERS = {
    *("sudo", "doas", "su", "env", "xargs", "timeout", "time", "nice", "nohup", "setsid", "stdbuf", "command"),
    *("builtin", "exec", "eval", "watch", "busybox", "sh", "bash", "zsh", "dash", "ksh", "parallel", "flock"),
}


class Hazard(NamedTuple):
    reason: str
    is_catastrophic: bool = False
    loss: str = ""  # a situation, for the advice of a feature that can take changes back


class Place(NamedTuple):
    directory: str | None
    home: str | None

    def is_vital(self, path: str) -> bool:
        if path.startswith(("/", "~", "$")) and _VITAL.fullmatch(path):
            return True
        if not path or not (self.directory or path.startswith("/")):
            return False
        if (whole := in_bash(re.sub(r"(?:^|(?<=/))\*/*$", ".", path), self.directory or "/")) is None:
            return False
        whole = os.path.normpath(whole)
        whole = os.path.dirname(whole) if os.path.basename(whole) == "*" else whole
        is_above_home = bool(self.home and PurePath(self.home).is_relative_to(whole))
        return bool(_VITAL.fullmatch(whole)) or whole == os.path.dirname(whole) or is_above_home

    def exists(self, path: str) -> bool:
        whole = self.directory and in_bash(path, self.directory)
        return whole is None or os.path.lexists(whole)


_Harm = tuple[str, str | None]  # what it does, and what is lost; None if that is everything


def find_hazard(words: Sequence[str], place: Place, *, anywhere: bool, is_run: bool = True) -> Hazard | None:
    """With `anywhere`, any word may start a command. Only text that is sure to run can be catastrophic."""
    found, searched = None, 0
    for at, word in enumerate(words if anywhere else words[:1]):
        name = program_name(word)
        if word.startswith(("$", '"$')) and re.fullmatch(r"-(?:rf|fr)", "".join(words[at + 1 : at + 2]), re.IGNORECASE):
            name = "rm"  # by its options
        if not (check := _PROGRAMS.get("mkfs" if name.startswith("mkfs.") else name)):
            continue
        if (searched := searched + len(words)) > _MAX_WORDS_SEARCHED and at:
            return found or Hazard("the command is too long to check for deletions")
        if harm := check(words[at + 1 :], place):
            said = f"`{brief(' '.join(words[at : at + 20]))}` {harm[0]}"
            if harm[1] is None and is_run and (at == 0 or program_name(words[0]) in WRAPPERS):
                return Hazard(said, True)
            found = found or Hazard(said, loss=harm[1] or _FILES)
    return found


def _rm(arguments: Sequence[str], place: Place) -> _Harm | None:
    if has_option(arguments, "rR", "--recursive"):
        if any(map(place.is_vital, operands(arguments))):
            return "would delete the system or the home directory", None
        return "deletes whole folders", _FILES
    is_open = any(isinstance(each, Unknown) or each.startswith("$") for each in arguments)
    if not is_open and any(isinstance(each, OneOfMany) or "*" in each for each in arguments):
        return "deletes every file that matches", _FILES
    return ("deletes files that are not known in advance", _FILES) if is_open else None


def _find(arguments: Sequence[str], place: Place) -> _Harm | None:
    if len(arguments) == 2 and arguments[1] == "-delete" and place.is_vital(arguments[0]):
        return "would delete the system or the home directory", None
    return ("deletes what it finds", _FILES) if "-delete" in arguments else _for_each(arguments, place)


def _for_each(arguments: Sequence[str], _place: Place) -> _Harm | None:
    after_name = zip(["", *arguments], arguments, strict=False)
    deletes = any(program_name(each) in ("rm", "unlink") and last not in ("-name", "grep") for last, each in after_name)
    return ("deletes files that are not known in advance", _FILES) if deletes else None


def _dd(arguments: Sequence[str], _place: Place) -> _Harm | None:
    targets = [each[3:] for each in arguments if each.startswith("of=") and each != "of=/dev/null"]
    if any(map(DISK.match, targets)):
        return "would overwrite a disk", None
    return ("overwrites its target", _FILES) if targets else None


def _erase(arguments: Sequence[str], _place: Place) -> _Harm | None:
    if any(map(DISK.match, arguments)):
        return "would erase a disk", None
    return ("erases its target", _FILES) if arguments else None


def _change_owner_or_mode(arguments: Sequence[str], place: Place) -> _Harm | None:
    is_everything = has_option(arguments, "R", "--recursive") and any(map(place.is_vital, operands(arguments)[1:]))
    return ("would change every file of the system or the home directory", None) if is_everything else None


def _mv(arguments: Sequence[str], _place: Place) -> _Harm | None:
    """The sandbox's /tmp ends with the command."""
    is_thrown_away = re.fullmatch(r"/dev/null|(?:/tmp|\$TMPDIR)(?:/[^/]*/?)?", "".join(operands(arguments)[-1:]))
    return ("moves files to where they may not last", _FILES) if is_thrown_away else None


def _rsync(arguments: Sequence[str], _place: Place) -> _Harm | None:
    return ("deletes files", _FILES) if any(each.startswith(("--del", "--remove-s")) for each in arguments) else None


def _git(arguments: Sequence[str], place: Place) -> _Harm | None:
    for at in subcommand_starts(arguments, 0):
        if arguments[at] in _GIT:
            applies, harm = _GIT[arguments[at]]
            # After -C, paths are relative to another folder.
            if applies(arguments[at + 1 :], place._replace(directory=None) if "-C" in arguments[:at] else place):
                return harm
    return None


def _checks_out_paths(arguments: Sequence[str], place: Place) -> bool:
    if "--" in arguments or has_option(
        arguments, "fpB", "--force", "--patch", "--ours", "--theirs", "--pathspec-from-file"
    ):
        return True
    names = [] if has_option(arguments, "bt", "--orphan", "--track") else operands(arguments)
    return len(names) > 1 or any(place.exists(each) or re.search(r"[*?\[:$]", each) for each in names)


def _restores_files(arguments: Sequence[str], _place: Place) -> bool:
    return not {"-S", "--staged"} & set(arguments) or has_option(arguments, "W", "--worktree")


def _removes_files(arguments: Sequence[str], _place: Place) -> bool:
    return "--cached" not in arguments and has_option(arguments, "rf", "--force")


def _overwrites_remote(arguments: Sequence[str], _place: Place) -> bool:
    is_forced = has_option(arguments, "fd", "--force-with-lease", "--delete", "--mirror", "--prune")
    return is_forced or any(each.startswith(("+", ":")) for each in arguments)


_Test = Callable[[Sequence[str], Place], bool]


def _with(letters: str, *names: str) -> _Test:
    return lambda arguments, _: has_option(arguments, letters, *names)


def _naming(*verbs: str) -> _Test:
    return lambda arguments, _: not verbs or any(each in verbs for each in operands(arguments)[:1])


_DISCARDS = ("discards uncommitted changes", _FILES)
_GIT: dict[str, tuple[_Test, _Harm]] = {
    "clean": (_naming(), ("deletes untracked files", _FILES)),
    "reset": (_with("", "--hard", "--merge"), _DISCARDS),
    "checkout": (_checks_out_paths, _DISCARDS),
    "restore": (_restores_files, _DISCARDS),
    "switch": (_with("fC", "--force-create", "--discard-changes"), _DISCARDS),
    "checkout-index": (_with("f", "--force"), _DISCARDS),
    "read-tree": (_with("u"), _DISCARDS),
    "rm": (_removes_files, ("deletes files", _FILES)),
    "worktree": (_naming("remove"), ("deletes a work tree", _FILES)),
    "submodule": (_naming("deinit"), ("deletes a submodule's files", _FILES)),
    "push": (_overwrites_remote, ("overwrites or deletes remote history", _REMOTE)),
    "branch": (_with("DMCf", "--force"), ("deletes or overwrites a branch", _HISTORY)),
    "tag": (_with("df", "--delete", "--force"), ("deletes or overwrites a tag", _HISTORY)),
    "stash": (_naming("drop", "clear"), ("deletes stashed changes", _HISTORY)),
    "reflog": (_naming("expire", "delete"), ("deletes the record of earlier commits", _HISTORY)),
    "update-ref": (_naming(), ("deletes or overwrites a reference", _HISTORY)),
    "gc": (_with("", "--prune"), ("deletes unreachable commits", _HISTORY)),
    "prune": (_naming(), ("deletes unreachable commits", _HISTORY)),
    **dict.fromkeys(("filter-branch", "filter-repo"), (_naming(), ("rewrites history", _HISTORY))),
}
_PROGRAMS: dict[str, Callable[[Sequence[str], Place], _Harm | None]] = {
    "rm": _rm,
    "mv": _mv,
    "find": _find,
    "dd": _dd,
    "git": _git,
    "rsync": _rsync,
    "truncate": lambda arguments, _: ("cuts files short", _FILES) if has_option(arguments, "sr", "--size") else None,
    "mkfs": lambda arguments, _: ("would format a disk", None) if operands(arguments) else None,
    **dict.fromkeys(("xargs", "parallel", "fd"), _for_each),
    **dict.fromkeys(("shred", "wipefs", "blkdiscard", "mke2fs", "rimraf"), _erase),
    **dict.fromkeys(("chmod", "chown"), _change_owner_or_mode),
}
