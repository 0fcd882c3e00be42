"""Confining a command: with bubblewrap on Linux, and with Seatbelt on macOS."""

import contextlib
import os
import re
import stat
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mendcode.system.paths import find_program, real

_SEATBELT = "/usr/bin/sandbox-exec"
_MAX_SHOWN_IN_TMP = 30  # each mount costs more than the last: 200 take a quarter of a second
_NIX_PROGRAMS = (Path("/run/current-system"), Path("/run/wrappers"))
# With a process table of its own it cannot read the daemon's environment, or leave through /proc/PID/root.
# It needs no --new-session, having no terminal, and no --die-with-parent, which would end its background jobs.
_APART = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL")
_BASE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_SYSTEM = {"usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "opt", "nix", "dev", "proc", "System", "Library"}
_FRESH = {"tmp", "run"} if sys.platform == "linux" else set()
_PROBE_SECONDS = 10
_BLOCKED = (
    "If the system restricts user namespaces, allow them: `sysctl kernel.unprivileged_userns_clone=1`, an AppArmor "
    "profile for bwrap on Ubuntu, or a looser seccomp profile in a container."
)
_working: set[str] = set()


class Policy(NamedTuple):
    """All else may be read, but not changed. Paths are real paths, and the rule for a deeper one wins."""

    has_network: bool = False
    writable: Sequence[Path] = ()
    read_only: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    needed: Sequence[Path] = ()  # must stay in view, even if they are in /tmp
    shows_tmp: bool = True  # the newest entries of the real one can be read in the fresh one


def apart_from_system() -> list[Path]:
    """What to hide from a command that should see only the system's programs."""
    return [each for each in Path("/").iterdir() if each.name not in _SYSTEM | _FRESH and not each.is_symlink()]


def backend(environment: Mapping[str, str], writable: Sequence[Path] = ()) -> str | None:
    """Never one that a confined command could have written."""
    if sys.platform == "darwin":
        return _SEATBELT if os.path.exists(_SEATBELT) else None
    if sys.platform == "win32":
        return None
    folders = environment.get("PATH", os.defpath).split(os.pathsep)
    safe = [folder for folder in folders if not any(real(folder).is_relative_to(each) for each in writable)]
    return find_program("bwrap", {"PATH": os.pathsep.join(safe)})


def problem(program: str | None) -> str | None:
    """Why it cannot confine a command, found by trying: a program that is there may still be blocked. Slow."""
    if program is None:
        if sys.platform == "darwin":
            return f"{_SEATBELT} is missing."
        if sys.platform == "win32":
            return "There is no sandbox on Windows. It works under WSL 2."
        return "bubblewrap (bwrap) is not on PATH. Install it, for example with `sudo apt install bubblewrap`."
    if program in _working:
        return None
    # Without the mounts that depend on what other programs are doing just now.
    start = (
        wrapper(program, Policy(), Path("/")) if program == _SEATBELT else [program, *_APART, "--unshare-net", *_BASE]
    )
    argv = [*start, "/bin/sh", "-c", "echo confined"]
    try:
        done = subprocess.run(argv, env={}, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)
    except (OSError, subprocess.SubprocessError) as error:
        return f"{program} does not run: {error}"
    if done.stdout.strip() != b"confined":
        said = done.stderr.decode(errors="replace").strip()[:300].rstrip(".") or f"exit code {done.returncode}"
        return f"{program} cannot confine a command ({said}). {_BLOCKED if program != _SEATBELT else ''}".rstrip()
    _working.add(program)
    return None


def wrapper(program: str, policy: Policy, directory: Path) -> list[str]:
    """What goes before a command's own arguments."""
    if program == _SEATBELT:
        profile, paths = seatbelt_profile(policy)
        return [program, "-p", profile, *(f"-D{name}={path}" for name, path in paths.items()), "--"]
    apart = [*_APART, *["--unshare-net"] * (not policy.has_network)]
    start = ["--setenv", "TMPDIR", "/tmp", "--chdir", str(directory)]
    return [program, *apart, *_mounts(policy), *start, "--"]


def _mounts(policy: Policy) -> Iterator[str]:
    yield from _BASE
    # /run holds the sockets of the keyring, systemd and Docker, any of which leads out of the sandbox.
    kinds = dict.fromkeys((real("/tmp"), real("/run")), "fresh")
    for path in [*(_shown_in_tmp(policy.needed) if policy.shows_tmp else ()), real("/etc/resolv.conf"), *_NIX_PROGRAMS]:
        kinds |= {path: "read"} if any(path.is_relative_to(each) for each in kinds) else {}
    kinds |= dict.fromkeys(policy.writable, "write") | dict.fromkeys(policy.read_only, "read")
    kinds |= dict.fromkeys(policy.hidden, "hide")
    # A read-only mount does not stop a connection, so each socket that is still in view is covered.
    kinds |= {path: "hide" for path in _bound_sockets() if _kind_at(path, kinds) in ("read", "write")}
    covered = []
    for path, kind in sorted(kinds.items(), key=lambda pair: len(pair[0].parts)):
        if kind in ("read", "write"):
            yield from ("--bind-try" if kind == "write" else "--ro-bind-try", str(path), str(path))
        elif kind == "hide" and _kind_at(path.parent, kinds) in ("hide", "fresh") and not _holds_any(path, kinds):
            continue
        elif os.path.isdir(path):
            yield from ("--tmpfs", str(path))
            covered += [path] * (kind == "hide")
        elif os.path.exists(path):
            yield from ("--ro-bind", os.devnull, str(path))
    for path in covered:
        yield from ("--remount-ro", str(path))


def _holds_any(folder: Path, paths: Iterable[Path]) -> bool:
    return any(folder in path.parents for path in paths)


def _kind_at(path: Path, kinds: Mapping[Path, str]) -> str:
    return next((kinds[each] for each in (path, *path.parents) if each in kinds), "read")


def _shown_in_tmp(needed: Sequence[Path]) -> list[Path]:
    """/tmp is a fresh one, in which the real one's newest entries can be read."""
    tmp, entries = real("/tmp"), []
    with contextlib.suppress(OSError), os.scandir(tmp) as listing:
        for entry in listing:
            with contextlib.suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                if stat.S_IFMT(status.st_mode) in (stat.S_IFDIR, stat.S_IFREG) and os.access(entry, os.R_OK):
                    entries.append((status.st_mtime, Path(entry.path)))
    newest = [path for _, path in sorted(entries)[-_MAX_SHOWN_IN_TMP:]]
    return [*newest, *(tmp / path.relative_to(tmp).parts[0] for path in needed if tmp in path.parents)]


def _bound_sockets() -> set[Path]:
    with contextlib.suppress(OSError):
        table = os.fsdecode(Path("/proc/net/unix").read_bytes())
        names = set(re.findall(r"(?m)^\S+: (?:\S+ +){6}(/.*)$", table))
        return {real(name) for name in names if _is_socket(name)}
    return set()


def _is_socket(name: str) -> bool:
    with contextlib.suppress(OSError):
        return stat.S_ISSOCK(os.stat(name).st_mode)
    return False


def seatbelt_profile(policy: Policy) -> tuple[str, dict[str, Path]]:
    """The profile and its parameters. Paths go in parameters, so that no name can break out of a string."""
    rules = [
        "(version 1)",
        "(deny default)",
        "(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm)",
        "(allow signal process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        '(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))',
    ]
    if policy.has_network:  # by IP only, so that Unix sockets stay closed, but for the resolver's
        rules += [
            '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
            '(allow network-bind network-inbound (local ip "*:*"))',
            "(allow system-socket)",
            '(allow mach-lookup (global-name "com.apple.trustd.agent"))',
            '(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"))',
        ]
    forms = {
        "write": "(allow file-read* file-write* {})",
        "read": "(allow file-read* {0}) (deny file-write* {0})",
        "hide": "(deny file-read-data file-write* {})",
    }
    kinds = dict.fromkeys(policy.writable, "write") | dict.fromkeys(policy.read_only, "read")
    paths: dict[str, Path] = {}
    # The last rule that matches wins.
    for path, kind in sorted((kinds | dict.fromkeys(policy.hidden, "hide")).items(), key=lambda p: len(p[0].parts)):
        paths[name := f"PATH_{len(paths)}"] = path
        rules.append(forms[kind].format(f'(subpath (param "{name}"))'))
    return "\n".join(rules), paths
