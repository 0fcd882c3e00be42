"""Texts come with one character for each byte."""

import functools
from typing import Any

from mendcode.features.codegraph import sources
from mendcode.features.codegraph.checking.spans import span_of
from mendcode.features.codegraph.checking.syntax import new_faults
from mendcode.features.codegraph.reading.extraction import extract
from mendcode.features.codegraph.signatures import changed_symbols, withdrawn_names
from mendcode.system.serving import serve

_extract = functools.lru_cache(4)(extract)  # the next edit starts from what this one made


def _source(text: str) -> bytes:
    return sources.as_source(text.encode("latin-1"))


def _span(file: str, text: str, wanted: str) -> tuple[int, int]:
    return span_of(file, _source(text), wanted)


def _edit(file: str, before: str, after: str) -> dict[str, Any]:
    """In a broken file symbols only seem to be gone, so it is not compared."""
    old, new = _source(before), _source(after)
    language = sources.language_for(file, new or old)
    if not language or sources.reason_to_skip(file, new) in ("binary", "minified"):
        return {"faults": [], "mayBreak": False}
    faults = new_faults(language, old, new)
    if faults or not old:
        return {"faults": faults, "mayBreak": False}
    was, now = _extract(language, file, old), _extract(language, file, new)
    changes = [*changed_symbols(language, was.symbols, now.symbols), *withdrawn_names(was.outline, now.outline)]
    return {"faults": [], "mayBreak": bool(changes)}


def _answer(request: dict[str, Any]) -> Any:
    return _span(**request) if request.pop("question") == "span" else _edit(**request)


if __name__ == "__main__":
    serve(_answer)
