"""The real command line, with this feature added to the catalog."""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))

from mendcode.cli.dispatch import dispatch
from mendcode.loader.catalog import Catalog
from mendcode.loader.manifests import build_catalog, built_in_manifests

manifests = [*built_in_manifests(), (Path(__file__).with_name("feature.toml"), "support.probe")]
sys.exit(dispatch(Catalog(build_catalog(manifests)), sys.argv[1:], dict(os.environ), reads_input=False))
