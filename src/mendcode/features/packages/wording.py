"""Packages in words, for the command line, the terminal and the model alike."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.features.packages.contract import Installed, Offer, Override, Section
from mendcode.system.text import counted, exact, one_line

KINDS = {"output-styles": "styles", "mcp": "MCP servers"}
_MOST_NAMES = 12


def literal(text: str) -> str:
    """So that a package cannot draw rows of its own."""
    return exact(text).replace("\n", "\\n")


def few(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _value(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_value, value)) or "none"
    if isinstance(value, dict) and "name" in value:
        traits = [key for key, on in value.items() if on is True] + [f"/{each}" for each in value.get("aliases", ())]
        return f"/{value['name'].lstrip('/')} ({', '.join(traits)})"
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def override(each: Override) -> str:
    is_told = each["yours"] not in (None, [], each["value"]) and each["name"] != "slashCommands"
    return one_line(_value(each["value"]), 300) + f"  (yours: {one_line(_value(each['yours']), 60)})" * is_told


def holding(holds: Mapping[str, Sequence[str]]) -> str:
    counts = (counted(len(names), KINDS.get(kind, kind).removesuffix("s")) for kind, names in holds.items())
    return ", ".join(counts).replace("1 prompt", "a prompt")


def state(row: Installed) -> str:
    return "broken" if row["problem"] else "off" if not row["on"] else "set aside" if row["reason"] else "on"


def facts(row: Installed) -> list[tuple[str, str]]:
    changed = [each["name"] for each in row["overrides"] if each["value"] != each["yours"]]
    labelled = [
        ("problem", row["problem"]),
        ("note", row["reason"]),
        ("overrides" if row["on"] and not row["reason"] else "would set", few(changed)),
        ("adds", holding(row["holds"])),
    ]
    return [(label, text) for label, text in labelled if text]


def listing(rows: Sequence[Installed]) -> str:
    lines = []
    for row in rows:
        lines += [f"{row['name']} {row['version']}".strip() + f"  [{state(row)}]  {row['description']}".rstrip()]
        lines += [f"  {label:<10} {text}" for label, text in facts(row)]
    return "\n".join(lines) or "No package is installed. `mendcode profile search` lists some to try."


def offer_state(offer: Offer) -> str:
    if offer["installed"] is None:
        return offer["version"]
    return "installed" if offer["installed"] == offer["version"] else f"{offer['installed']} → {offer['version']}"


def offers(found: Sequence[Offer]) -> str:
    lines, width = [], max((len(each["name"]) for each in found), default=0)
    for catalog in dict.fromkeys(each["catalog"] for each in found):
        lines.append(catalog)
        rows = (each for each in found if each["catalog"] == catalog)
        lines += [f"  {each['name']:<{width}}  {offer_state(each):<9}  {each['description']}" for each in rows]
    return "\n".join(lines) or "Nothing matches."


def label_width(section: Section) -> int:
    return min(24, max(len(label) for label, _ in section["rows"]))


def as_text(sections: Sequence[Section]) -> str:
    lines = []
    for section in sections:
        width = label_width(section)
        lines += ["", section["title"]]
        lines += [f"  {label:<{width}}  {text}" if label else f"  {text}" for label, text in section["rows"]]
    return "\n".join(lines[1:])
