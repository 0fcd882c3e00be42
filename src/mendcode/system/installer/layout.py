"""What an install keeps on disk, and the one step that makes another version current."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.system.errors import UserError
from mendcode.system.files import replace_file
from mendcode.system.installation import IS_WINDOWS, RECORD, current_version, entry_of, own_root, program_in
from mendcode.system.installer import presence
from mendcode.system.lock import DirectoryLock


class Choices(NamedTuple):
    """What the install remembers."""

    source: str = ""
    channel: str = "stable"
    key: str = ""
    identity: str = ""
    requires_signature: bool = False
    launcher: str = ""
    extras: str = ""  # with commas between, as pip takes them


class Version(NamedTuple):
    folder: Path
    tag: str
    checkout: str  # where it came from, unless that was a release
    sha256: str  # of a release's wheel
    database_format: int  # the newest that it opens
    previous: str = ""  # the folder's name of the version that it replaced

    @classmethod
    def read(cls, folder: Path) -> "Version | None":
        try:
            return cls(folder, **_known(cls._fields[1:], folder / RECORD))
        except (OSError, ValueError, TypeError):
            return None

    def save(self) -> None:
        _save(self.folder / RECORD, dict(zip(self._fields[1:], self[1:], strict=True)))

    @property
    def program(self) -> str:
        return program_in(str(self.folder), "mendcode")


class Installation:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.versions = root / "versions"
        self.last_check = root / "last-check"  # the newest tag seen; its time is that of the last attempt
        self._choices, self._lock, self._pointer = root / "install.json", root / "install.lock", root / "current"

    @classmethod
    def running(cls) -> "Installation | None":
        return cls(Path(root)) if (root := own_root()) else None

    @classmethod
    def usual(cls, environment: Mapping[str, str]) -> "Installation":
        if IS_WINDOWS:
            parent = Path(environment.get("LOCALAPPDATA") or Path.home() / "AppData/Local", "Programs")
        else:
            chosen = environment.get("XDG_DATA_HOME", "")
            parent = Path(chosen) if os.path.isabs(chosen) else Path.home() / ".local/share"
        return cls(Path(os.path.realpath(parent / "mendcode")))

    def choices(self) -> Choices:
        try:
            return Choices(**_known(Choices._fields, self._choices))
        except FileNotFoundError:
            return Choices()
        except (ValueError, TypeError):
            raise UserError(f"{self._choices} is damaged. Delete it, and run the installer again.") from None

    def remember(self, choices: Choices) -> None:
        _save(self._choices, choices._asdict())

    def current(self) -> Version | None:
        return Version.read(Path(folder)) if (folder := current_version(str(self.root))) else None

    def previous(self) -> Version | None:
        current = self.current()
        return Version.read(self.versions / current.previous) if current and current.previous else None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.root.mkdir(parents=True, exist_ok=True)
        if not (lock := DirectoryLock(self._lock)).acquire():
            raise UserError(f"Another install or upgrade is at work in {self.root}. Try again when it has ended.")
        try:
            yield
        finally:
            lock.release()

    def switch(self, version: Version) -> None:
        """The record is written first, so the rename also changes what a rollback returns to."""
        is_first = not os.path.lexists(self._pointer)
        if (old := self.current()) and old.folder != version.folder:
            version = version._replace(previous=old.folder.name)
        version.save()
        if IS_WINDOWS:
            # pip's launcher holds its interpreter's path. A running program can be renamed, but not replaced.
            draft = shutil.copy(version.program, self.root / "mendcode.exe.new")
            with contextlib.suppress(FileNotFoundError):
                self.entry.rename(self.root / f"mendcode.exe.{'before-' * is_first}{os.urandom(4).hex()}")
            os.replace(draft, self.entry)
            replace_file(self._pointer, version.folder.name.encode(), 0o644)
        else:
            _link(self._pointer, version.folder.relative_to(self.root))

    def prune(self) -> None:
        """Leaves the current version, the one before it, and any that a process runs from."""
        # By the pointer: a version whose record cannot be read still runs.
        kept = (current_version(str(self.root)), (previous := self.previous()) and str(previous.folder))
        for folder in self.environments():
            if str(folder) not in kept and not presence.is_in_use(folder):
                (folder / RECORD).unlink(missing_ok=True)  # half a version must never be chosen
                presence.remove(folder)
        for launcher in self._old_launchers():
            with contextlib.suppress(OSError):
                launcher.unlink()

    def _old_launchers(self) -> list[Path]:
        return sorted(self.root.glob("mendcode.exe." + "[0-9a-f]" * 8))

    def environments(self) -> list[Path]:
        return sorted(mark.parent for mark in self.versions.glob(f"*/{presence.MARK}"))

    @property
    def entry(self) -> Path:
        return Path(entry_of(str(self.root)))

    def usual_launcher(self) -> Path:
        return self.entry if IS_WINDOWS else Path.home() / ".local/bin/mendcode"

    def owns(self, launcher: Path) -> bool:
        if IS_WINDOWS:
            return launcher == self.entry and self._choices.exists()
        return launcher.is_symlink() and launcher.readlink() == self.entry

    def place(self, launcher: Path) -> None:
        if not self.owns(launcher):
            launcher.parent.mkdir(parents=True, exist_ok=True)
            _link(launcher, self.entry)

    def paths(self) -> list[Path]:
        """All that is ours. The root may hold another program's files too."""
        launcher = self.usual_launcher()
        with contextlib.suppress(UserError):
            launcher = Path(self.choices().launcher or launcher)
        small = [self._pointer, self._choices, self.last_check, *self._old_launchers()]
        paths = [*[launcher] * self.owns(launcher), *small, *self.environments(), self._lock]
        return [path for path in paths if os.path.lexists(path)]


def _link(path: Path, target: Path) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(path)


def _known(fields: tuple[str, ...], path: Path) -> dict[str, Any]:
    """A later version may have written more."""
    return {name: value for name, value in dict(json.loads(path.read_bytes())).items() if name in fields}


def _save(path: Path, values: dict[str, Any]) -> None:
    replace_file(path, json.dumps(values, indent=1).encode() + b"\n", 0o644)
