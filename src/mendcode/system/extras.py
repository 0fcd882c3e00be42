"""Heavy dependencies, which a user installs only when they want what needs them."""

import importlib
import importlib.util

from mendcode.system.errors import UserError


def is_installed(module: str) -> bool:
    """Without importing it."""
    importlib.invalidate_caches()  # it may have come since this process started
    return importlib.util.find_spec(module) is not None


def require(extra: str, module: str, purpose: str) -> None:
    """`purpose` starts the sentence, as in "Reading a PDF"."""
    if not is_installed(module):
        raise UserError(f"{purpose} needs the extra `{extra}`. Install it with: mendcode extra add {extra}")
