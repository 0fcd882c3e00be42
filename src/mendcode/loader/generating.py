"""The content of `catalog.json`."""

from typing import Any

from mendcode.loader.catalog import Catalog
from mendcode.loader.features import Loader
from mendcode.loader.manifests import build_catalog, built_in_manifests


def built_in_catalog() -> dict[str, Any]:
    """With each tool's definition, so that a request can list a tool without importing it or building its schema."""
    content = build_catalog(built_in_manifests())
    loader = Loader(Catalog(content))
    return content | {"definitions": {name: loader.definition(name) for name in loader.catalog.offered("tools")}}
