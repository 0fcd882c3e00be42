"""Which differences between two versions of a file can break its users."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mendcode.features.codegraph.languages import Language
from mendcode.features.codegraph.reading import facts as f

_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]+\]|\{[^{}]*\}|<[^<>]*>")
_OPTIONAL = re.compile(r"^(?:[*&]|params )|\.\.\.|^[\w$]+(?:\?|:\s*\d)|(?<![=!<>])=(?![=>])")
_DEFAULT = re.compile(r"\s=\s.*")
_ROUTINES = ("function", "method", "macro", "declaration")


class Parameter(NamedTuple):
    name: str
    type: str
    is_optional: bool
    is_keyword: bool  # it stands after a `*`, so only its name places it


def changed_symbols(
    language: Language, old: Sequence[f.Symbol], new: Sequence[f.Symbol]
) -> Iterator[tuple[f.Symbol, f.Symbol | None]]:
    """Each old symbol with what it is now, or None if it is gone."""
    now: dict[str, list[f.Symbol]] = {}
    for symbol in new:
        now.setdefault(symbol.key, []).append(symbol)
    reported: set[str] = set()
    for symbol in old:
        if symbol.key in reported or symbol.reach == f.LOCAL or symbol.kind == "test":
            continue
        if symbol.key not in now and symbol.name not in language.constructors:  # a class can still be made without
            reported.add(symbol.key)
            yield symbol, None
        elif symbol.key in now and not any(_accepts(language, symbol, each) for each in now[symbol.key]):
            reported.add(symbol.key)
            yield symbol, now[symbol.key][-1]


def withdrawn_names(old: Mapping[str, f.Expression], new: Mapping[str, f.Expression]) -> list[str]:
    """What could be imported from the file, and cannot now."""
    gone = (entry.partition(" ") for entry in old.keys() - new.keys())
    return sorted({name for owner, _, name in gone if owner in ("", f.EXPORTS) and name.isidentifier()})


def _accepts(language: Language, old: f.Symbol, new: f.Symbol) -> bool:
    """Whether every call that suited the old one suits the new."""
    if old.kind not in _ROUTINES or new.kind not in _ROUTINES:
        return True
    if ("async" in old.signature.partition("(")[0].split()) != ("async" in new.signature.partition("(")[0].split()):
        return False
    (was, returned), (now, returns) = _parts(language, old.parameters), _parts(language, new.parameters)
    if language.checks_types and returned and returns and returned != returns:
        return False
    before, after = ([each for each in listed if not each.is_keyword] for listed in (was, now))
    by_name = {each.name: each for each in now}
    pairs = [*zip(before, after, strict=False), *((each, by_name.get(each.name)) for each in was if each.is_keyword)]
    known = {each.name for each in was}
    added = [*after[len(before) :], *(each for each in now if each.is_keyword and each.name not in known)]
    return (
        len(after) >= len(before)
        and all(each.is_optional for each in added)
        and all(other and _stands_for(language, each, other, known) for each, other in pairs)
    )


def _stands_for(language: Language, old: Parameter, new: Parameter, old_names: set[str]) -> bool:
    """Where calls cannot name a parameter it may be renamed, but not moved."""
    is_same = old.name == new.name or (bool(language.parameter_name) and new.name not in old_names)
    return is_same and (new.is_optional or not old.is_optional) and (old.type == new.type or not old.type)


def _parts(language: Language, parameters: str) -> tuple[list[Parameter], str]:
    listed, _, result = f"\n{parameters}".partition("\n-> ")
    found: list[Parameter] = []
    is_keyword = False
    for text in filter(None, listed.split("\n")):
        flat, count = text, 1
        while count:
            flat, count = _BRACKETED.subn("_", flat)
        declared = _DEFAULT.sub("", text) if language.checks_types and "=" in flat else text
        named = re.search(language.parameter_name, declared) if language.parameter_name else None
        name = named[0] if named else re.split("[:=]", flat)[0].strip(" ?")
        kind = (declared[: named.start()] + declared[named.end() :] if named else declared).strip(" ?")
        is_keyword |= text[0] == "*"
        if text not in ("*", "/"):
            found.append(Parameter(name, kind * language.checks_types, bool(_OPTIONAL.search(flat)), is_keyword))
    return found, result
