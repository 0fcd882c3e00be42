"""The first half of a scan: finding what differs from the index, by status alone."""

import contextlib
import functools
import os
import stat
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from mendcode.api.daemon import Workspace
from mendcode.features.undo.ignores import Ignores, Rules
from mendcode.features.undo.repository import Repository
from mendcode.features.undo.store import Store
from mendcode.features.undo.versions import ABSENT, SEPARATOR, Limits, Version, is_real_folder, stamp_of
from mendcode.system.errors import UserError
from mendcode.system.folder_stamps import open_folder, summarise, summarise_on_two_cores, summary_of
from mendcode.system.folder_watch import FolderWatch
from mendcode.system.paths import on_shared_file_system, real

_MOST_AT_HOME = 1000  # other programs write all over a real home directory
_SECONDS = 20
_SHARED_FROM = 10_000  # files, from which a second process saves more than its start costs
_FINE_TICK, _COARSE_TICK = 50_000_000, 2_100_000_000  # nanoseconds within which two writes may get the same times


class Abandoned(Exception):
    """Nobody needs the scan any more."""


class Folder(NamedTuple):
    id: int
    summary: int  # of its own status and its entries'; 0 when those cannot be trusted to show the next change
    rules: int  # the mark of the rules by which all its names were judged
    names: bytes  # joined by slashes, after a "." for itself
    children: bytes  # the names of the subfolders that are captured
    has_links: bool


class Suspect(NamedTuple):
    name: bytes
    status: os.stat_result | None  # None: it is gone
    old: Version
    stamp: int = 0  # 0: look at it again next time
    excluded: str = ""  # the kind that it gets without being read
    is_quiet: bool = False  # it differs only because undo has started or stopped covering it


class Difference(NamedTuple):
    path: bytes
    folder: Folder
    suspects: list[Suspect]


class Project:
    """A project's index. Only a line for each folder is in memory."""

    def __init__(self, store: Store, workspace: Workspace) -> None:
        self.store, self.environment = store, workspace.environment
        self.root, self.data = os.fsencode(workspace.project), os.fsencode(workspace.data)
        self.limits = Limits.of(workspace.settings)
        self.repository = Repository(workspace.project, workspace.environment)
        self.is_shared = on_shared_file_system(workspace.project)  # so a change may come unannounced
        self.linked: set[bytes] = set()  # folders with a file that can change through another name, unannounced
        rows = store.rows(f"SELECT path, {', '.join(Folder._fields)} FROM folders WHERE root = ?", self.root)
        self.folders = {row[0]: Folder(*row[1:]) for row in rows}
        self.watch = FolderWatch()
        if self.is_shared:
            self.watch.close()

    def entries(self, folder: bytes) -> dict[bytes, tuple[int, Version]]:
        if not (known := self.folders.get(folder)):
            return {}
        rows = self.store.rows("SELECT name, stamp, shape, digest FROM entries WHERE folder = ?", known.id)
        return {name: (stamp, Version.unpacked(shape, digest)) for name, stamp, shape, digest in rows}


class Survey:
    """With `rejudges`, changed ignore rules also apply to known names. Never while a command's changes are due."""

    def __init__(self, project: Project, is_wanted: Callable[[], bool], *, rejudges: bool) -> None:
        self._project, self._is_wanted, self._rejudges = project, is_wanted, rejudges
        self._ignores = Ignores(project.root, project.environment)
        self._started, self._deadline = time.time_ns(), time.monotonic() + _SECONDS
        self._visited: set[bytes] = set()
        self._new: set[bytes] = set()  # folders that did not exist before, unlike those that were never read
        self._count = 0
        self._summaries: dict[bytes, int] = {}
        home = project.environment.get("HOME")
        self._is_home = bool(home and real(home).is_relative_to(Path(os.fsdecode(project.root))))
        self.differences: list[Difference] = []

    @functools.cached_property
    def tracked(self) -> dict[bytes, bytes]:
        return self._project.repository.tracked()

    def known_inodes(self) -> set[int]:
        """Of all that was captured and may have moved. Only before the index is brought up to date."""
        inodes, waiting = set[int](), list[bytes]()
        for path, _, suspects in self.differences:
            for name, status, old, *_ in suspects:
                inodes.add(old.inode)
                is_in_place = status and stat.S_ISDIR(status.st_mode) and status.st_ino == old.inode
                if old.kind == "folder" and not is_in_place:
                    waiting.append(os.path.join(path, name))
        while waiting:
            for name, (_, old) in self._project.entries(folder := waiting.pop()).items():
                inodes.add(old.inode)
                waiting += [os.path.join(folder, name)] * (old.kind == "folder")
        return inodes

    def run(self, changed: Mapping[bytes, bool] | None) -> None:
        project = self._project
        if project.root == project.data:
            raise UserError("The project is mendcode's data directory.")
        self._summaries = self._summarise_ahead() if changed is None else {}
        starts = {project.root: True} if changed is None else dict.fromkeys(project.linked, False) | dict(changed)
        for start, is_deep in sorted(starts.items()):
            if start == project.root or (start in project.folders and is_real_folder(start)):
                waiting = [start]
                while waiting:
                    if (folder := waiting.pop()) not in self._visited:
                        children = self._visit(folder)
                        waiting += [child for child in children if is_deep or child not in project.folders]
        # A file that has gained a name may have been written through it.
        if changed is not None and any(s.status and _is_linked(s.status) for d in self.differences for s in d.suspects):
            self._visited, self.differences, self._count = set(), [], 0
            self.run(None)

    def _summarise_ahead(self) -> dict[bytes, int]:
        project = self._project
        listings = [(path, folder.names) for path, folder in project.folders.items() if folder.summary]
        if project.is_shared or sum(names.count(b"/") for _, names in listings) < _SHARED_FROM:
            return {}
        self._check_limits(0)
        for path, _ in listings:
            project.watch.add(path)
        return {path: summary for path, summary in summarise_on_two_cores(listings).items() if summary}

    def _visit(self, path: bytes) -> list[bytes]:
        project = self._project
        self._visited.add(path)
        if path not in self._summaries:
            project.watch.add(path)
        if not ((folder := project.folders.get(path)) and self._is_unchanged(path, folder)):
            try:
                names = os.listdir(path)
                self._check_limits(len(names))
                statuses = _statuses(path, names)
            except OSError as error:
                if path != project.root:
                    return []
                if not isinstance(error, FileNotFoundError):
                    raise
                statuses = {}
            difference = self._compare(path, statuses)
            if difference.suspects or difference.folder != folder:
                self.differences.append(difference)
            folder = difference.folder
        (project.linked.add if folder.has_links else project.linked.discard)(path)
        return [os.path.join(path, name) for name in folder.children.split(b"/")] if folder.children else []

    def _is_unchanged(self, path: bytes, folder: Folder) -> bool:
        """Nearly all the time of a snapshot goes here. A folder's own status shows that it has the same names."""
        if not folder.summary or self._project.is_shared:
            return False
        if (self._summaries.get(path) or summarise(path, folder.names)) != folder.summary:
            return False
        names = folder.names.split(b"/")
        if self._rejudges and folder.rules != self._ignores.rules(path, names).mark:
            return False
        self._check_limits(len(names) - 1)
        return True

    def _check_limits(self, more: int) -> None:
        self._count += more
        if not self._is_wanted():
            raise Abandoned
        if self._is_home and self._count > _MOST_AT_HOME:
            raise UserError(f"The project is a home directory with more than {_MOST_AT_HOME:,} files.")
        if self._count > (most := self._project.limits.files):
            raise UserError(f"The project has more than {most:,} files (undo.maxFiles).")
        if time.monotonic() > self._deadline:
            raise UserError(f"Listing the project's files took more than {_SECONDS} s.")

    def _compare(self, path: bytes, statuses: dict[bytes, os.stat_result]) -> Difference:
        names, summary, own = b"/".join(statuses), summary_of([*statuses.values()]), statuses.pop(b".", None)
        summary = summary if own and not self._is_racy(own) else 0
        rules = self._ignores.rules(path, statuses)
        known, entries = self._project.folders.get(path), self._project.entries(path)
        is_unread = not known and path not in self._new
        rejudges = not known or (self._rejudges and known.rules != rules.mark)
        suspects, children, prefix = [], [], os.path.join(path, b"")
        for name, status in statuses.items():
            old_stamp, old = entries.pop(name, (0, ABSENT))
            stamp, is_folder = stamp_of(status), stat.S_ISDIR(status.st_mode)
            if name.lower() == b".git" or prefix + name == self._project.data:
                excluded = "git" if name.lower() == b".git" else "data"
            elif rejudges or old == ABSENT or (old.kind != "ignored" and is_folder != (old.kind == "folder")):
                excluded = "ignored" if self._is_ignored(prefix + name, is_folder, rules) else ""
            else:
                excluded = "ignored" if old.kind == "ignored" else ""
            is_rejudged = rejudges and old != ABSENT and (old.kind == "ignored") != (excluded == "ignored")
            if is_folder and not excluded:
                children.append(name)
                if old.kind not in ("folder", "ignored") and not is_unread:
                    self._new.add(prefix + name)
            if stamp != old_stamp or is_rejudged:
                if not (is_folder or excluded) and self._is_racy(status):
                    stamp = summary = 0
                suspects.append(Suspect(name, status, old, stamp, excluded, is_unread or is_rejudged))
        suspects += [Suspect(name, None, old) for name, (_, old) in entries.items()]
        mark = known.rules if known and not rejudges else rules.mark
        has_links = any(map(_is_linked, statuses.values()))
        folder = Folder(known.id if known else 0, summary, mark, names, b"/".join(children), has_links)
        return Difference(path, folder, suspects)

    def _is_ignored(self, path: bytes, is_folder: bool, rules: Rules) -> bool:
        """What git tracks is not ignored. Asking it would slow a step, so that waits for the next turn's snapshot."""
        if not self._rejudges or not rules.sources:
            return rules.ignore(path, is_folder)
        if path in (self._tracked_folders if is_folder else self.tracked):
            return False
        return rules.ignore(path, is_folder) or self._is_in_ignored_folder(path)

    def _is_in_ignored_folder(self, path: bytes) -> bool:
        """One that is read only for the tracked files in it."""
        folder = os.path.dirname(path)
        if folder == self._project.root or folder not in self._tracked_folders:
            return False
        return self._ignores.rules(os.path.dirname(folder)).ignore(folder, True) or self._is_in_ignored_folder(folder)

    @functools.cached_property
    def _tracked_folders(self) -> set[bytes]:
        folders: set[bytes] = set()
        for path in self.tracked:
            while (path := path.rpartition(SEPARATOR)[0]) and path not in folders:
                folders.add(path)
        return folders

    def _is_racy(self, status: os.stat_result) -> bool:
        tick = _FINE_TICK if status.st_mtime_ns % 1_000_000_000 else _COARSE_TICK
        return status.st_ctime_ns > self._started - tick or 0 <= self._started - status.st_mtime_ns < tick


def _statuses(path: bytes, names: list[bytes]) -> dict[bytes, os.stat_result]:
    statuses, descriptor = {}, open_folder(path)
    try:
        for name in (b".", *names):
            with contextlib.suppress(FileNotFoundError):
                statuses[name] = os.lstat(os.path.join(path, name) if descriptor is None else name, dir_fd=descriptor)
    finally:
        if descriptor is not None:
            os.close(descriptor)
    return statuses


def _is_linked(status: os.stat_result) -> bool:
    return status.st_nlink > 1 and stat.S_ISREG(status.st_mode)
