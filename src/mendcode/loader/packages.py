"""The installed packages that are on, and the settings that they lay over the user's."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from mendcode.loader import schema
from mendcode.loader.catalog import Catalog
from mendcode.system.config_file import read_config
from mendcode.system.errors import UserError
from mendcode.system.paths import find_file


def enabled(data: Path, disabled: Collection[str]) -> tuple[Path, ...]:
    """Their folders. A later one wins."""
    if not os.path.isdir(root := data / "packages"):
        return ()
    names = (name for name in sorted(os.listdir(root)) if not name.startswith(".") and name not in disabled)
    return tuple(root / name for name in names if (root / name).is_dir())


def layers(catalog: Catalog, folders: Collection[Path], warnings: list[str]) -> list[tuple[str, dict[str, Any], Path]]:
    """Each layer's name, values and file. A broken package must not stop the command that removes it."""
    found = []
    for folder in folders:
        if path := find_file(folder, "mendcode.jsonc", "mendcode.json"):
            try:
                content, _ = schema.split(read_config(path), catalog.schema, "shareable")
                found.append((f"package {folder.name}", schema.check(content, catalog.schema, "", []), path))
            except UserError as error:
                warnings.append(f"The settings of the package {folder.name} are ignored: {error}")
    return found
