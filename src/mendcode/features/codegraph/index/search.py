"""Finding symbols by the words in their names, comments and code."""

import re

from mendcode.features.codegraph.index.store import SYMBOL_BITS
from mendcode.features.codegraph.index.symbols import Definition, Symbols
from mendcode.features.codegraph.reading.words import split
from mendcode.system.errors import UsageError

_FILLERS = re.compile(
    r"an?|and|are|at|be|by|code|do|does|for|from|how|i[nst]|o[fnr]|that|the|this|to|we|wh(?:at|en|ere|ich|o|y)|with"
)
_MOST_WORDS = 12
_COMMON = 1500  # symbols. Ranking more than that takes longer than an answer may
_CANDIDATES = 150


def search(symbols: Symbols, query: str, folder: str, limit: int) -> list[Definition]:
    """Those with every word come first, then those with the rarest."""
    words = list(dict.fromkeys(split(query[:1000].encode(errors="replace")).lower().split()))
    words = ([each for each in words if not _FILLERS.fullmatch(each)] or words)[:_MOST_WORDS]
    if not words:
        raise UsageError("Give a few words to look for, such as: retry failed request.")
    store = symbols.store
    counting = f"SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT {_COMMON})"
    counts = {term: store.column(counting, term)[0] for term in (f'"{each}"' for each in words)}
    terms = sorted((term for term, count in counts.items() if count), key=counts.__getitem__)
    rare = [term for place, term in enumerate(terms, 1) if sum(map(counts.__getitem__, terms[:place])) < _COMMON]
    every = " ".join(terms)
    attempts = [
        f"name: ({every})",
        every,
        *(" ".join(terms[:size]) for size in range(len(terms) - 1, 1, -1)),
        " OR ".join(rare),
    ]
    inside = [each.id for each in store.files.values() if f"{each.path}/".startswith(folder)] if folder else None
    found: dict[int, Definition] = {}
    for attempt in filter(None, dict.fromkeys(attempts if terms else ())):
        if len(found) >= limit:
            break
        ranked = [
            (score / (1 + symbols.is_in_tests(each.file)), each) for score, each in _ranked(symbols, attempt, inside)
        ]
        found |= {each.id: each for _, each in sorted(ranked) if each.id not in found}
    return list(found.values())[:limit]


def _ranked(symbols: Symbols, match: str, files: list[int] | None) -> list[tuple[float, Definition]]:
    among = "" if files is None else f"AND rowid >> {SYMBOL_BITS} IN ({','.join(map(str, files))})"
    matches = f"SELECT rowid, bm25(words, 8, 2, 1) AS score FROM words WHERE words MATCH ? {among} LIMIT {_COMMON}"
    query = f"SELECT score, symbols.* FROM (SELECT * FROM ({matches}) ORDER BY score LIMIT {_CANDIDATES}) AS best"
    rows = symbols.store.rows(f"{query} JOIN symbols ON id = best.rowid", match)
    return [(row[0], Definition._make(row[1:])) for row in rows]
