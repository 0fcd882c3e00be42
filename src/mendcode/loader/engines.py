"""Which engine and which model the settings choose. Each decides the other.

A model of any engine but the default one is named `ENGINE/ID`, and an engine of a family `FAMILY:NAME`.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from mendcode.loader.catalog import Catalog


def with_choices(
    catalog: Catalog, settings: Mapping[str, Any], choices: Iterable[tuple[Mapping[str, Any], bool]]
) -> dict[str, Any]:
    """Each choice may have an `engine` and a `model`, and says whether the two were meant together. Later ones win.

    In a settings file they are not: its model may be there for the day when the engine is changed back.
    """
    usual = engine = catalog.defaults["engine"]
    models: dict[str, str] = {}
    for choice, is_pair in choices:
        engine = (named := choice.get("engine", "").strip().lower()) or engine
        if model := choice.get("model"):
            owner = engine if named and is_pair else _owner(catalog, settings, model, engine)
            models[owner] = model if owner == usual else _qualified(owner, model)
            engine = named or owner
    model = models.get(engine) or (None if engine == usual else _qualified(engine, engine))
    rest = {key: value for key, value in settings.items() if key != "model"}
    return rest | {"engine": engine} | ({"model": model} if model else {})


def _owner(catalog: Catalog, settings: Mapping[str, Any], model: str, current: str) -> str:
    if (first := model.partition("/")[0].lower()) == current:
        return current
    if first in map(str.lower, settings.get("providers", ())):
        return str(catalog.defaults["engine"])
    return first if first.partition(":")[0] in catalog.offered("engines") else current


def _qualified(engine: str, model: str) -> str:
    first, _, rest = model.partition("/")
    return f"{engine}/{(rest if first.lower() == engine else model) or 'default'}"
