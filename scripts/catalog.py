#!/usr/bin/env python3
"""Write src/mendcode/catalog.json, docs/settings.schema.json and docs/tiers.md.

Run it with .venv/bin/python after changing a manifest or a tool's definition.
"""

import json
from pathlib import Path

from tiers_page import tiers_page

from mendcode.loader import catalog, generating
from mendcode.loader.editor_schema import editor_schema

Path(catalog.PATH).write_text(json.dumps(generating.built_in_catalog(), indent=1) + "\n")
schema = editor_schema(catalog.Catalog.read())
(Path(__file__).parents[1] / "docs/settings.schema.json").write_text(json.dumps(schema, indent=1) + "\n")
(Path(__file__).parents[1] / "docs/tiers.md").write_text(tiers_page(), "utf-8")
