"""The packages that can be installed by name: those that ship with mendcode, and those of the user's catalogs."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import anyio.to_thread

from mendcode.api.daemon import Place, UserError
from mendcode.features.packages import manifest, remote
from mendcode.features.packages.catalog_places import checked_index, is_index
from mendcode.features.packages.contents import MANIFEST
from mendcode.system.config_file import parse_config
from mendcode.system.errors import explain
from mendcode.system.files import read_limited
from mendcode.system.paths import find_file
from mendcode.system.text import one_line

SHIPPED = Path(__file__).parent
_OWN_ROWS = ("autoresearch", "web_routing")
_MAX_ENTRIES, _MAX_INDEX_BYTES, _INDEX_SECONDS, _MAX_PROBLEMS = 2000, 1 << 20, 15, 10


class Entry(NamedTuple):
    name: str
    version: str
    description: str
    catalog: str
    location: str  # a folder, or a pinned address
    rows: tuple[str, ...] = ()  # of the tier table, which must be available

    @property
    def source(self) -> str:
        """By which it is found again, also when it has moved on."""
        return f"{self.catalog}::{self.name}"


def shipped() -> list[Entry]:
    def rows(entry: Entry) -> tuple[str, ...]:
        return "official_packages", *(row for row in _OWN_ROWS if row == entry.name.replace("-", "_"))

    bundled, official = ([*_in_folder(SHIPPED / name, name, [])] for name in ("bundled", "official"))
    return [*bundled, *(entry._replace(rows=rows(entry)) for entry in official)]


def lacking(place: Place, rows: tuple[str, ...]) -> str | None:
    return next((row for row in reversed(rows) if not place.is_available(row)), None)


async def added(place: Place, problems: list[str], only: str = "") -> list[Entry]:
    """A catalog that cannot be read does not hide the others."""
    catalogs = [each for each in place.workspace.settings.get("packageCatalogs", ()) if only in ("", each)]
    results = {catalog: list[Entry]() for catalog in catalogs}

    async def read(catalog: str) -> None:
        try:
            results[catalog] = await (_of_index if is_index(catalog) else _of_folder)(place, catalog, problems)
        except UserError as error:
            problems.append(str(error))

    async with anyio.create_task_group() as group:
        for catalog in results:
            group.start_soon(read, catalog)
    del problems[_MAX_PROBLEMS:]
    return [entry for entries in results.values() for entry in entries]


async def _of_folder(place: Place, catalog: str, problems: list[str]) -> list[Entry]:
    # A relative one must not mean a different folder in each project.
    folder = place.workspace.resolve(catalog if catalog.startswith("~") else str(place.workspace.data / catalog))
    if not folder.is_dir():
        raise UserError(f"The catalog {catalog} is not a folder. Remove it: /marketplace remove {catalog}")
    return await anyio.to_thread.run_sync(lambda: [*_in_folder(folder, catalog, problems)])


def _in_folder(folder: Path, catalog: str, problems: list[str]) -> Iterator[Entry]:
    for package in sorted(folder.glob("[!.]*"))[:_MAX_ENTRIES]:
        try:
            if path := find_file(package, MANIFEST):
                yield Entry(
                    *manifest.parsed(read_limited(path, manifest.MAX_BYTES), str(path))[:3], catalog, str(package)
                )
        except (UserError, OSError) as error:
            problems.append(explain(error) if isinstance(error, OSError) else str(error))


async def _of_index(place: Place, url: str, problems: list[str]) -> list[Entry]:
    data, listed = await remote.download(place, checked_index(url), _MAX_INDEX_BYTES, _INDEX_SECONDS), None
    with contextlib.suppress(UserError, UnicodeDecodeError):
        listed = _lower(parse_config(data.decode("utf-8-sig"), Path("index"))).get("packages")
    if not isinstance(listed, list) or len(listed) > _MAX_ENTRIES:
        raise UserError(f'{url} is not an index: JSON with a list of up to {_MAX_ENTRIES:,} "packages".')
    entries = []
    for number, given in enumerate(listed, 1):
        try:
            entries.append(_entry(_lower(given), url))
        except UserError as error:
            problems.append(f"Entry {number} of {url} is skipped. {error}")
    return entries


def _lower(given: Any) -> dict[str, Any]:
    return {key.lower(): value for key, value in given.items()} if isinstance(given, dict) else {}


def _entry(given: dict[str, Any], url: str) -> Entry:
    name, version, description, source = fields = [
        given.get(key, "") for key in ("name", "version", "description", "source")
    ]
    if not all(isinstance(each, str) for each in fields) or not source.lower().startswith(("https://", "http://")):
        raise UserError("It needs a `name` and an https `source`, as text.")
    checked_index(remote.pinned(source).url)  # an index must not reach into this machine's files or plain http
    if source.lower().startswith("http://") and url.lower().startswith("https://"):
        raise UserError("Its `source` must be https.")
    return Entry(manifest.checked_name(name), one_line(version, 30), one_line(description, 300), url, source)
