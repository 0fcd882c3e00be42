"""Which settings are the screen's, and how the model is told of them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mendcode.api.daemon import Place
from mendcode.features.ui_tool import bindings
from mendcode.features.ui_tool.changes import Keys, Layers
from mendcode.system.authored import as_name
from mendcode.system.colours import LIGHT_THEMES, MARKDOWN_COLOURS, PALETTE, SYNTAX_COLOURS, THEMES

COLOUR_SLOTS = (*PALETTE, *MARKDOWN_COLOURS, *SYNTAX_COLOURS)
ELSEWHERE = (
    "Where no setting fits, read the manual with mendcode_docs (through tool_call if need be): the topic `views` "
    "redraws any part of the screen, `extensions` adds commands and tools, `profiles` switches a whole look, and "
    "`appearance#colours` makes a theme."
)
_HOW = (
    'To change some, call again with {"set": {"NAME": VALUE}}. null resets one; an object is merged by key; a list is '
    'replaced whole. The user sees a preview, and keeps or discards it. {"undo": true} takes back the last change.'
)
# That feature is off until a pet is chosen, so it cannot be asked.
_BUILT_IN_PETS = Path(__file__).parents[1] / "pets" / "built_in"
_BESIDES_THE_PAGE = ("markdownColors", "bell", "desktopNotices")
_MORE_THAN_LOOKS = ("processMode", "quotaRefresh")  # on the page, but one risks turns and the other spends quota


def offered(place: Place) -> dict[Keys, Mapping[str, Any]]:
    return dict(_rows(place.settings_schema, ()))


def _rows(schema: Mapping[str, Any], above: Keys) -> Iterator[tuple[Keys, Mapping[str, Any]]]:
    for name, spec in schema.get("properties", {}).items():
        keys = (*above, name)
        if spec.get("perArea") or keys[0] in _MORE_THAN_LOOKS:
            continue
        if spec.get("page", "").startswith("customize/") or keys[0] in _BESIDES_THE_PAGE:
            yield keys, spec
        else:
            yield from _rows(spec, keys)


def themes(place: Place) -> list[str]:
    workspace = place.workspace
    packaged = [folder for folder in workspace.packaged("themes") if folder.parent not in workspace.set_aside]
    return list(dict.fromkeys([*THEMES, *_stems([workspace.data / "themes", *packaged], ".json")]))


def pets(place: Place) -> list[str]:
    folders = [_BUILT_IN_PETS, place.workspace.data / "pets", *place.workspace.packaged("pets")]
    return list(dict.fromkeys(filter(None, map(as_name, _stems(folders, ".toml")))))


def _stems(folders: Sequence[Path], suffix: str) -> list[str]:
    files = (path for folder in folders for path in folder.glob("[!.]*"))
    return sorted(path.stem.lower() for path in files if path.suffix.lower() == suffix)


def listing(place: Place) -> str:
    layers = Layers(place)
    special: dict[Keys, str] = {
        ("theme",): f"{' | '.join(themes(place))} ({' and '.join(LIGHT_THEMES)} are light)",
        ("pet",): " | ".join(["false", *pets(place)]),
        ("markdownColors",): f'{{SLOT: "#rrggbb" or a name such as cyan}}; the slots are {" ".join(COLOUR_SLOTS)}',
        ("keys",): bindings.described(place.user_settings.usual_keys()),
    }
    lines = []
    for keys, spec in offered(place).items():
        value = json.dumps(layers.effective(keys), ensure_ascii=False)
        fixed = f" (set by {source})" if (source := layers.source_above(keys)) else ""
        about = ": ".join(filter(None, (spec.get("title"), spec.get("description"))))
        lines.append(f"{'.'.join(keys)} = {value}{fixed} · {about} · {special.get(keys) or _choices(spec)}")
    return "\n".join([*lines, "", _HOW, ELSEWHERE])


def _choices(spec: Mapping[str, Any]) -> str:
    kinds: str | Sequence[str] = spec.get("type", "any")
    if "enum" in spec:
        return " | ".join(map(str, spec["enum"]))
    if kinds == "array":
        return f"a list of {_choices(spec['items'])}"
    if "properties" in spec:
        return "{" + ", ".join(f"{name}: {_choices(inner)}" for name, inner in spec["properties"].items()) + "}"
    kind = kinds if isinstance(kinds, str) else " or ".join(kinds)
    return kind + (f", such as {', '.join(map(str, spec['examples']))}" if "examples" in spec else "")
