#!/usr/bin/env python3
"""Write src/mendcode/catalog.json. Run it with .venv/bin/python after changing a manifest or a tool's definition."""

import json
from pathlib import Path

from mendcode.loader import catalog, generating

Path(catalog.PATH).write_text(json.dumps(generating.built_in_catalog(), indent=1) + "\n")
