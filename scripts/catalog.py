#!/usr/bin/env python3
"""Write src/mendcode/catalog.json from the manifests. Run it with .venv/bin/python after changing one."""

import json
from pathlib import Path

from mendcode.loader import catalog, manifests

Path(catalog.PATH).write_text(json.dumps(manifests.build_catalog(manifests.built_in_manifests()), indent=1) + "\n")
