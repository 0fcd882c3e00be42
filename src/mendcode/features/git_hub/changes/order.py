"""The suggested order of review, judged by file names alone."""

import re
from collections.abc import Sequence

from mendcode.features.git_hub.changes.shapes import File

GROUPS = ("Source", "Tests", "Configuration", "Docs", "Generated and binary")
_PATTERNS = {  # the first that matches decides
    4: r"""(^|/)(dist|vendor|node_modules|generated|__generated__|__snapshots__|snapshots)/
        | (\.lock|\.lockb|-lock\.json|-lock\.yaml|(^|/)go\.sum|\.min\.\w+|\.map|\.snap|\.pb\.\w+|_pb2\.pyi?)$
        | [._]generated\.\w+$
        | \.(png|jpe?g|gif|webp|ico|pdf|zip|gz|tar|jar|woff2?|[ot]tf|mp[34]|wasm|so|dll|exe|bin|db|pyc)$""",
    1: r"""(^|/)(tests?|specs?|__tests__|testdata|e2e)/ | (^|/)(test_[^/]*|conftest\.py)$ | [._-](tests?|spec)\.\w+$
        | (?-i:[a-z]Tests?)\.\w+$""",
    3: r"(^|/)docs?/ | \.(mdx?|rst|adoc)$ | (^|/)(readme|changelog|changes|license|notice|authors)(\.txt)?$",
    2: r"""(^|/)\. | \.(env|toml|ya?ml|jsonc?|ini|cfg|conf|properties)$
        | (^|/)(dockerfile|makefile|go\.mod|(requirements|constraints)[^/]*\.txt)$""",
}


def group_of(path: str) -> int:
    flags = re.VERBOSE | re.IGNORECASE
    return next((group for group, pattern in _PATTERNS.items() if re.search(pattern, path, flags)), 0)


def suggested(files: Sequence[File]) -> list[File]:
    return sorted(files, key=lambda file: group_of(file["path"]))
