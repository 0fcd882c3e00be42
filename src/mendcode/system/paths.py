"""Where a project starts and ends."""

import contextlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from mendcode.system.errors import UsageError, UserError

if sys.platform == "win32":
    from mendcode.system.windows import programs, spelling


def real(path: str | Path) -> Path:
    """The path with every link followed. Unlike `Path.resolve`, a link loop does not raise."""
    if sys.platform == "win32":
        path = spelling.plain(os.fspath(path))
    return Path(os.path.realpath(path))


def with_home(name: str, home: str | None) -> str:
    """Only `~` is a home: `~bob` is a name like any other."""
    return home + name[1:] if home and (name == "~" or name.startswith(("~/", f"~{os.sep}"))) else name


def located(name: str, directory: Path) -> Path:
    """The real path for a name that the model wrote, unless merely looking there could do harm."""
    if sys.platform == "win32":
        name = spelling.with_drive(name)
        if reason := spelling.objection(str(directory / name), str(directory)):
            raise UserError(f"{name} cannot be used: {reason}.")
    return real(directory / name)


def is_link(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32":  # also a junction, or any other kind that stands for another name
        return bool(entry.stat(follow_symlinks=False).st_reparse_tag & 0x2000_0000)
    return entry.is_symlink()


def in_bash(name: str, directory: str) -> str | None:
    """The absolute path that a command means by a name. None when that cannot be known, or must not be looked at."""
    if sys.platform == "win32":
        whole = spelling.from_bash(name, directory)
        return None if whole is None or spelling.objection(whole, directory) else whole
    return os.path.join(directory, name)


def as_program(word: str) -> str:
    """The name by which a command's first word is known, whatever folder and spelling it has."""
    if sys.platform == "win32":
        return os.path.basename(spelling.plain(word)).lower().removesuffix(".exe")
    return word.rpartition("/")[2]


def as_variable(name: str) -> str:
    """The spelling that an environment variable has in `os.environ`."""
    return name.upper() if sys.platform == "win32" else name


def working_directory(path: str | None) -> Path:
    try:
        directory = real(os.path.expanduser(path) if path else os.getcwd())
    except FileNotFoundError:
        raise UsageError("The current directory no longer exists. Change directory, or pass --cwd.") from None
    except ValueError:
        raise UsageError(f"{path!r} is not a valid path.") from None
    if not directory.is_dir():
        raise UsageError(f"{directory} is not a directory. Pass an existing one with --cwd.")
    try:
        str(directory).encode()
    except UnicodeEncodeError:
        raise UsageError(f"The name of {str(directory)!a} is not valid UTF-8. Rename the directory.") from None
    return directory


def project_root(directory: Path, home: str | None) -> Path:
    """The enclosing git work tree, else the directory. A dotfiles repository at home does not count."""
    ceiling = real(home) if home else None
    for folder in (directory, *directory.parents):
        if folder in (ceiling, folder.parent):
            break
        if os.path.exists(folder / ".git"):
            return folder
    return directory


def main_checkout(project: Path) -> Path:
    """For a linked git worktree, the checkout that it was made from; otherwise the project itself.

    Any folder can claim to be a worktree, so the repository has to name it too.
    """
    with contextlib.suppress(OSError, ValueError, UserError):
        record = _linked(project / ".git")
        if record.parts[-3:-1] == (".git", "worktrees") and _linked(record / "gitdir") == project / ".git":
            return record.parents[2]
    return project


def _linked(file: Path) -> Path:
    if not file.is_file():
        raise FileNotFoundError(file)
    with file.open("rb") as opened:
        return located(os.fsdecode(opened.read(4096)).removeprefix("gitdir: ").rstrip("\r\n"), file.parent)


def find_file(folder: Path, *names: str) -> Path | None:
    """The first of the names that is a regular file in the folder, in any letter case."""
    try:
        entries = os.listdir(folder)
    except OSError:
        return None
    for name in names:
        spellings = sorted((entry for entry in entries if entry.lower() == name.lower()), key=lambda e: e != name)
        for entry in spellings:
            if os.path.isfile(folder / entry):
                return folder / entry
    return None


def spellings(folder: Path, relative: str) -> list[Path]:
    """Whatever exists below the folder under that path, in any letter case. The exact spelling is first."""
    found = [folder]
    for part in relative.split("/"):
        parents, found = found, []
        for parent in parents:
            with contextlib.suppress(OSError):
                names = (name for name in os.listdir(parent) if name.lower() == part.lower())
                found += [parent / name for name in sorted(names, key=lambda name: (name != part, name))]
    return found


def search_path(environment: Mapping[str, str]) -> list[str]:
    """An empty entry means the current directory, except on Windows, whose PATH often ends with one."""
    folders = environment.get("PATH", "").split(os.pathsep)
    return [each.strip('"') for each in folders if each] if sys.platform == "win32" else folders


def find_program(name: str, environment: Mapping[str, str], *, scripts: bool = False) -> str | None:
    """On the given PATH. Relative entries are skipped, since they would find a repository's own file.

    With `scripts`, also one that only bash can start, which on Windows is any without an ending.
    """
    if sys.platform == "win32":
        return programs.find_program(name, environment, scripts=scripts)
    folders = [folder for folder in environment.get("PATH", os.defpath).split(os.pathsep) if os.path.isabs(folder)]
    candidates = (os.path.join(folder, name) for folder in folders)
    return next((path for path in candidates if os.access(path, os.X_OK) and os.path.isfile(path)), None)


def fallback_shell() -> str:
    """For when PATH has no bash."""
    if sys.platform == "win32":
        raise UserError("Commands need bash, which was not found. Install Git for Windows: `winget install Git.Git`.")
    return find_program("bash", {}) or "/bin/sh"


def without_project(environment: Mapping[str, str], project: Path) -> dict[str, str]:
    """For finding a program that we run unasked: an activated `.venv` puts the project's own files on PATH."""
    if real(environment.get("HOME") or "/").is_relative_to(project):  # then those are the user's own
        return dict(environment)
    folders = environment.get("PATH", os.defpath).split(os.pathsep)
    kept = (each for each in folders if not any(path.is_relative_to(project) for path in (Path(each), real(each))))
    return {**environment, "PATH": os.pathsep.join(filter(os.path.isabs, kept))}


_SHARED_FILE_SYSTEMS = ("nfs", "cifs", "smb", "9p", "virtiofs", "vboxsf", "fakeowner", "afs", "ceph", "lustre", "fuse.")


def on_shared_file_system(path: Path, mount_table: str = "/proc/self/mounts") -> bool:
    """Whether another kernel may see the path, so that shared memory and locks cannot be relied on."""
    if sys.platform == "win32":
        return real(path).drive.startswith("\\\\")
    try:
        rows = [line.split() for line in Path(mount_table).read_text(errors="replace").splitlines()]
    except OSError:
        return False
    target = f"{real(path)}/"
    kinds = {row[1].replace("\\040", " ").rstrip("/") + "/": row[2] for row in rows}
    nearest = max((point for point in kinds if target.startswith(point)), key=len, default=None)
    return nearest is not None and kinds[nearest].startswith(_SHARED_FILE_SYSTEMS)
