"""From what the user wrote to a package's contents."""

import os
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread

from mendcode.api.daemon import Place, UserError
from mendcode.features.packages import catalogs, remote
from mendcode.features.packages.archives import MAX_ARCHIVE_BYTES, from_archive
from mendcode.features.packages.contents import MANIFEST, Contents, from_folder
from mendcode.features.packages.contract import is_address, is_name
from mendcode.features.packages.manifest import Manifest, manifest_of
from mendcode.system.errors import NotFoundError, explain, suggestion
from mendcode.system.files import read_limited
from mendcode.system.paths import find_file
from mendcode.system.text import one_line


class Package(NamedTuple):
    manifest: Manifest
    contents: Contents
    source: str
    rows: tuple[str, ...] = ()
    location: str = ""  # where a catalog's entry led


async def read(place: Place, written: str) -> Package:
    """A bare name means a catalog's entry first, so that a project's folder cannot pose as an official package."""
    if not (written := written.strip()):
        raise NotFoundError("Say which package: a name, a folder, an archive or a pinned address.")
    catalog, _, name = written.rpartition("::")
    if catalog in ("bundled", "official", *place.workspace.settings.get("packageCatalogs", ())):
        return await _from_catalog(place, await _entry(place, name.lower(), catalog))
    if is_name(written):
        try:
            entry = await _entry(place, written.lower(), "")
        except NotFoundError:
            if not os.path.exists(place.workspace.resolve(written)):
                raise
        else:
            return await _from_catalog(place, entry)
    return await _from_location(place, written)


async def _entry(place: Place, name: str, catalog: str) -> catalogs.Entry:
    known, problems = catalogs.shipped(), list[str]()
    if not any(each.name == name and catalog in ("", each.catalog) for each in known):
        known += await catalogs.added(place, problems, catalog)
    found = {each.catalog: each for each in known if each.name == name and catalog in ("", each.catalog)}
    if len(found) > 1:
        raise UserError(f"Several catalogs have {name}. Say which: {' or '.join(e.source for e in found.values())}")
    if not found:
        hint = suggestion(name, [each.name for each in known]) or " `mendcode profile search` lists them."
        raise NotFoundError(" ".join([f"There is no package {one_line(name, 60)!r} to install.{hint}", *problems[:2]]))
    return next(iter(found.values()))


async def _from_catalog(place: Place, entry: catalogs.Entry) -> Package:
    if row := catalogs.lacking(place, entry.rows):
        how = (
            "Start without --safe-mode."
            if place.workspace.settings["safeMode"]
            else f"Switch it on: mendcode tier {row} on"
        )
        raise UserError(f"That package is not offered while the feature {row} is off. {how}")
    package = await _from_location(place, entry.location)
    if package.manifest.name != entry.name:
        raise UserError(f"{entry.catalog} lists {entry.name}, but that package calls itself {package.manifest.name}.")
    location = entry.location if is_address(entry.location) else ""
    return package._replace(source=entry.source, rows=entry.rows, location=location)


async def _from_location(place: Place, location: str) -> Package:
    if is_address(location):
        contents = await remote.fetch(place, location)
    else:
        location = str(path := place.workspace.resolve(location))
        contents = await anyio.to_thread.run_sync(from_path, path)
    return Package(manifest_of(contents, location), contents, location)


def from_path(path: Path) -> Contents:
    if os.path.isdir(path):
        # Looking first saves reading all of a home directory that was named by mistake.
        return from_folder(path) if find_file(path, MANIFEST) else {}
    try:
        return from_archive(read_limited(path, MAX_ARCHIVE_BYTES), str(path))
    except FileNotFoundError:
        raise NotFoundError(f"There is no folder or archive {path}.") from None
    except OSError as error:
        raise UserError(f"The package cannot be read. {explain(error)}") from None
