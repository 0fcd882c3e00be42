"""The installed packages on disk. A change is whole or not at all, and loses nothing that is only here."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from mendcode.api.daemon import UserError
from mendcode.features.packages import catalogs, sources
from mendcode.features.packages.contents import MANIFEST, Contents, find, from_folder, hash_of, is_left_out, write
from mendcode.features.packages.contract import is_address
from mendcode.features.packages.manifest import Manifest, manifest_of
from mendcode.system import package_records
from mendcode.system.errors import NotFoundError, explain, suggestion
from mendcode.system.lock import exclusive
from mendcode.system.package_records import Record
from mendcode.system.paths import real
from mendcode.system.text import one_line

_NEW, _OLD, _KEPT = ".new", ".old", ".removed"


def lookup(data: Path, name: str) -> Path | None:
    return next((each for each in package_records.folders_in(data) if each.name.lower() == name.strip().lower()), None)


def require(data: Path, name: str) -> Path:
    if not (folder := lookup(data, name)):
        names = [each.name for each in package_records.folders_in(data)]
        hint = suggestion(name, names) or (f" There are: {', '.join(names)}." if names else "")
        raise NotFoundError(f"No package called {one_line(name, 60)!r} is installed.{hint}")
    return folder


def read(folder: Path) -> tuple[sources.Package, str]:
    """With what is wrong with it: a broken one must still be listed, switched off and removed."""
    record, manifest, problem = package_records.read(folder), Manifest(folder.name), ""
    contents: Contents = {}
    try:
        contents = from_folder(folder, follows_links=True)
        manifest = (
            manifest_of(contents, str(folder))._replace(name=folder.name) if find(contents, MANIFEST) else manifest
        )
    except UserError as error:
        problem = str(error)
    return sources.Package(manifest, contents, record.source, tuple(record.rows.split())), problem


def has_own_work(folder: Path) -> bool:
    """Whether it was saved, written or edited here. A link's files are elsewhere, and stay there."""
    record, (package, problem) = package_records.read(folder), read(folder)
    is_as_installed = record.source and not problem and hash_of(package.contents) == record.hash
    return not folder.is_symlink() and (not is_as_installed or _has_hidden_files(folder))


def is_only_copy(folder: Path) -> bool:
    """Unless the very same files can be had again from where they came."""
    if folder.is_symlink() or has_own_work(folder):
        return not folder.is_symlink()
    record = package_records.read(folder)
    catalog, _, name = record.source.rpartition("::")
    if is_address(catalog or record.source) and not record.source.startswith("file:"):
        return False
    origin = (catalogs.SHIPPED / catalog / name) if catalog else Path(record.source)
    if not origin.is_absolute() or real(origin).is_relative_to(real(folder)):
        return True
    with contextlib.suppress(UserError):
        return hash_of(sources.from_path(origin)) != record.hash
    return True


def _has_hidden_files(folder: Path) -> bool:
    names = (name for _, folders, files in os.walk(folder) for name in (*folders, *files))
    return any(is_left_out(name) and name not in ("__pycache__", ".DS_Store") for name in names)


@contextlib.contextmanager
def _changing(root: Path) -> Iterator[None]:
    try:
        root.mkdir(0o700, exist_ok=True)
        with exclusive(root.parent / "settings.lock"):
            _recover(root)
            yield
    except OSError as error:
        raise UserError(f"The packages could not be changed. {explain(error)}") from None


def repair(data: Path) -> None:
    """After a crash between the two renames of an update."""
    if any((data / "packages" / _OLD).glob("*")):
        with _changing(data / "packages"):
            pass


def _recover(root: Path) -> None:
    for old in (root / _OLD).glob("*"):
        if os.path.lexists(root / old.name):
            _keep(old, root)
        else:
            old.rename(root / old.name)
    shutil.rmtree(root / _NEW, ignore_errors=True)


def _next_rank(root: Path) -> int:
    return 1 + max((package_records.read(each).rank for each in package_records.folders_in(root.parent)), default=0)


def _keep(folder: Path, root: Path) -> Path:
    (root / _KEPT).mkdir(exist_ok=True)
    return folder.rename(root / _KEPT / f"{folder.name}-{time.strftime('%Y%m%d')}-{os.urandom(2).hex()}")


def _discard(folder: Path, root: Path) -> None:
    """Out of the way first, so that half a package is never loaded."""
    if folder.is_symlink():
        folder.unlink()
    else:
        shutil.rmtree(folder.rename(root / _NEW), ignore_errors=True)


def add(folder: Path, package: sources.Package, *, on: bool) -> None:
    with _changing(root := folder.parent):
        if folder.is_dir():
            raise UserError(f"{folder} exists already. Remove it first: mendcode profile remove {folder.name}")
        if os.path.lexists(folder):
            raise UserError(f"{folder} is in the way, and is no package. Delete it.")
        try:
            write(package.contents, root / _NEW)
            record = Record(on, _next_rank(root), package.source, hash_of(package.contents), " ".join(package.rows))
            package_records.write(folder, record)  # first, or one that is meant to be off would be on for a moment
            (root / _NEW).rename(folder)
        finally:
            shutil.rmtree(root / _NEW, ignore_errors=True)


def replace(folder: Path, package: sources.Package) -> Path | None:
    """It stays on or off as it was. Returns where the old one is kept, if it had to be."""
    with _changing(root := folder.parent):
        is_kept, record, old = has_own_work(folder), package_records.read(folder), root / _OLD / folder.name
        new = record._replace(source=package.source, hash=hash_of(package.contents), rows=" ".join(package.rows))
        try:
            write(package.contents, root / _NEW)
            old.parent.mkdir(exist_ok=True)
            package_records.write(folder, new)
            folder.rename(old)
            (root / _NEW).rename(folder)
        except OSError:
            _recover(root)
            package_records.write(folder, record)
            raise
        if is_kept:
            return _keep(old, root)
        _discard(old, root)
        return None


def switch(folder: Path, *, on: bool) -> None:
    with _changing(folder.parent):
        record = package_records.read(folder)
        rank = _next_rank(folder.parent) if on else record.rank
        package_records.write(folder, record._replace(on=on, rank=rank, ceded=""))


def remove(folder: Path) -> Path | None:
    """Returns where it is kept, if it had to be."""
    with _changing(root := folder.parent):
        kept = _keep(folder, root) if is_only_copy(folder) else None
        if not kept:
            _discard(folder, root)
        package_records.path_of(folder).unlink(missing_ok=True)
        return kept
