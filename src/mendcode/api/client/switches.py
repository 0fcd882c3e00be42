"""A feature whose switch is a list is switched item by item."""

import re
from collections.abc import Mapping
from typing import Any

from mendcode.system.errors import UsageError


def switched_list(
    schema: Mapping[str, Any], values: Mapping[str, Any], switch: str, item: str, *, on: bool
) -> list[str] | None:
    """What to save as the switch."""
    if (items := schema.get(switch, {}).get("items")) is None:
        raise UsageError("That feature is switched as a whole. Say just on, off or default.")
    if not re.search(items.get("pattern", ""), item):
        raise UsageError(f"Name it as in: {items['examples'][0]}.")
    others = [each for each in values.get(switch, ()) if each.lower() != item.lower()]
    return [*others, *[item] * on] or None


def refuse_to_override(name: str, switch: str) -> UsageError:
    """For a part of the kernel."""
    way = f" The setting `{switch}` switches it." if switch else ""
    return UsageError(f"{name} is part of the kernel, and is on in every tier.{way}")
