"""Which commands ask only because the tables do not know their program. A reviewing model may clear these alone."""

import re
from pathlib import Path

from mendcode.api.daemon import Workspace
from mendcode.daemon.commands import programs
from mendcode.daemon.commands.analysis import analyse
from mendcode.daemon.commands.findings import Part
from mendcode.daemon.commands.hazards import WRAPPERS
from mendcode.daemon.commands.words import program_name
from mendcode.daemon.commands.writers import WRITERS

_REACH_OUT = {
    *("curl", "wget", "ssh", "scp", "sftp", "ftp", "rsync", "nc", "ncat", "netcat", "socat", "telnet", "ping", "dig"),
    *("git", "gh", "docker", "podman", "kubectl", "helm", "terraform", "aws", "gcloud", "az", "npx", "uvx", "bunx"),
    # As the subcommands of package managers and the like.
    *("add", "ci", "dlx", "get", "fetch", "download", "update", "upgrade", "push", "publish", "upload", "deploy"),
}
_TAKE_AWAY = {"kill", "pkill", "killall", "systemctl", "crontab", "uninstall", "remove", "delete", "clean", "prune"}
_RISKY = {*_REACH_OUT, *_TAKE_AWAY, *WRAPPERS, *WRITERS}
# Inline code, an address, or a path that is joined to an option and so was not resolved.
_UNREAD = re.compile(r"[(\n]|://|^-\w+(?:[/~]|\.\.)")


def uncertainties(command: str, directory: Path, workspace: Workspace) -> set[str]:
    """The reasons to ask that a reviewer may remove. None, if anything in the line is for the user to judge."""
    findings = analyse(command, directory, workspace)
    objected = [part for part in findings.parts if part.objection]
    stays_inside = all(access.path.is_relative_to(workspace.project) for access in findings.accesses)
    if stays_inside and not findings.doubts and all(map(_is_only_unfamiliar, objected)):
        return {part.objection for part in objected if part.objection}
    return set()


def _is_only_unfamiliar(part: Part) -> bool:
    if not (part.is_unfamiliar and part.is_literal and part.takes_wildcard) or re.search(r"[*?\[{]", part.text):
        return False
    words = part.inner_words
    if words[0].startswith(("/", "~")) or ".." in words[0] or programs.is_known(program_name(words[0])):
        return False
    return not any(program_name(word) in _RISKY or _UNREAD.search(word) for word in words)
