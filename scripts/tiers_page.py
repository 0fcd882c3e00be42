"""docs/tiers.md, from the manifests. scripts/catalog.py writes it."""

import tomllib

from mendcode.loader.manifests import build_catalog, built_in_manifests
from mendcode.loader.tiers import TIERS

LEVELS = {"kernel": "Kernel", "included": "On", "opt-in": "Opt-in", "off": "—"}
OPENING = """\
# Tiers and features

A tier chooses the system prompt and which features are on: `minimalist`, `balanced` (the default) or `full`.

```sh
mendcode tier                  # every feature, and why it is on or off
mendcode tier minimalist       # `off` removes the choice
mendcode tier aux_tools on     # an override, in any tier; `default` removes it
```

`/tier` does the same in the terminal. Safe mode decides first, then an override, then a feature's own switch,
then the tier. A feature that you switch on brings what it needs, unless you have switched that off.
In minimalist it brings its slash commands too.
A feature that is off is never imported, and switching one off ends its background work.

| In the table | Means |
|---|---|
| Kernel | On, and no override changes that; its own switch can |
| On | On, unless you switch it off |
| Opt-in | Off until you use its command, its switch or an override |
| — | Off, unless you set its switch or an override |
| Safe | `--safe-mode` leaves it as it is; that mode switches all others off |

A switch is a [setting](settings.md), or a variable. `scripts/catalog.py` writes this page from the features' manifests.

| Feature | Id | Minimalist | Balanced | Full | Safe | Switch or command | Needs |
|---|---|---|---|---|---|---|---|
"""


def tiers_page():
    catalog, pages = build_catalog(built_in_manifests()), {}
    for path, _ in built_in_manifests():
        manifest = tomllib.loads(path.read_text("utf-8"))
        for row in (manifest, *manifest.get("flags", ())):
            pages[row.get("id")] = row.get("manual") or manifest.get("manual")
    lines = []
    for name, row in sorted(catalog["features"].items()):
        if not pages[name]:
            raise SystemExit(f'The manifest of {name} needs its page of the manual, as in: manual = "tools"')
        cells = [
            f"[{row['label']}]({pages[name]}.md)",
            f"`{name}`",
            *(LEVELS[row["tiers"][tier]] for tier in TIERS),
            "yes" if row.get("safe") else "",
            _listed(_switches(row, catalog["settings"])),
            _listed(row.get("requires", ())),
        ]
        lines.append(f"| {' | '.join(cells)} |\n")
    return OPENING + "".join(lines)


def _switches(row, settings):
    for written in row.get("switch", "").split():
        yield written.partition("=")[0] if "|" in written else written
        schema = {"properties": settings}
        for key in written.partition("=")[0].split("."):
            schema = schema.get("properties", {}).get(key, {})
        if "variable" in schema:
            yield schema["variable"]
    if "action" in row:
        yield row["action"]


def _listed(words):
    return ", ".join(f"`{word}`" for word in words)
