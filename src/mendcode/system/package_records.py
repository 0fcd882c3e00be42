"""What is noted about an installed package. It is kept beside the packages, so that no switch rewrites the settings."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mendcode.system.errors import UserError
from mendcode.system.files import read_limited, replace_file
from mendcode.system.lock import exclusive

_MAX_BYTES = 64 << 10


class Record(NamedTuple):
    """The defaults are those of a folder that was put there by hand."""

    on: bool = True
    rank: int = 0  # higher if it was switched on later
    source: str = ""
    hash: str = ""  # of the contents as they were installed
    rows: str = ""  # of the tier table, between spaces: it is off where one of them cannot be had
    ceded: str = (
        ""  # a line for each setting that the user has chosen since switching it on, which it then leaves alone
    )


def path_of(folder: Path) -> Path:
    return folder.parent / ".records" / f"{folder.name}.json"


def read(folder: Path) -> Record:
    """Damage leaves a package off, since it may be code that the user had switched off."""
    try:
        fields = json.loads(read_limited(path_of(folder), _MAX_BYTES).decode("utf-8-sig"))
        record = Record(**{name: fields[name] for name in Record._fields if name in fields})
    except FileNotFoundError:
        return Record()
    except (OSError, UserError, ValueError, TypeError, RecursionError):
        return Record(on=False)
    return record if "on" in fields and [*map(type, record)] == [*map(type, Record())] else Record(on=False)


def write(folder: Path, record: Record) -> None:
    replace_file(path_of(folder), json.dumps(record._asdict()).encode(), 0o600)


def cede(folder: Path, keys: Sequence[str], *, is_ceded: bool = True) -> None:
    with exclusive(folder.parent.parent / "settings.lock"):
        record, name = read(folder), ".".join(keys)
        others = [each for each in record.ceded.splitlines() if each != name]
        if (ceded := "\n".join([*others, *[name] * is_ceded])) != record.ceded:
            write(folder, record._replace(ceded=ceded))


def folders_in(data: Path) -> list[Path]:
    """On or off, by name."""
    return sorted(path for path in (data / "packages").glob("[!.]*") if path.is_dir())
