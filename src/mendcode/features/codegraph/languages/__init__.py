"""A language is `NAME.toml` and the queries that it names. docs/graph-languages.md describes both."""

from __future__ import annotations

import functools
import importlib
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import tree_sitter

FOLDER = Path(__file__).parent
Shape = tuple[Any, ...]  # its name, then operands: each a field's name or a named child's position


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    family: str  # languages of one family can call each other
    grammar: str
    extensions: frozenset[str]
    queries: tuple[str, ...]
    values: Mapping[str, Shape] = field(default_factory=dict)
    types: Mapping[str, Shape] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)
    generics: Mapping[str, str] = field(default_factory=dict)
    members: Mapping[str, str] = field(default_factory=dict)
    interpreters: frozenset[str] = frozenset()
    constructors: frozenset[str] = frozenset()
    own_self: frozenset[str] = frozenset()
    blanks: frozenset[str] = frozenset()
    modules: str = ""
    shares: str = ""
    checked_by: str = ""
    returns: str = "return_type"
    private_prefix: str = ""
    parameter_name: str = ""
    misread: str = ""
    public_pattern: str = ""
    exports: bool = False
    extends: bool = False
    globals: bool = False
    implicit_self: bool = False
    nested_namespaces: bool = False
    calls_skip_locals: bool = False
    checks_types: bool = True
    class_side: bool = False
    compiled: bool = False
    dotted_calls: bool = False
    fields_apart: bool = False
    implicit_interfaces: bool = False
    includes: bool = False
    open_members: bool = False
    overloads: bool = False
    reopens: bool = False

    @functools.cached_property
    def syntax(self) -> tree_sitter.Language:
        import tree_sitter

        module, _, function = self.grammar.partition(":")
        return tree_sitter.Language(getattr(importlib.import_module(module), function or "language")())

    @functools.cached_property
    def query(self) -> tree_sitter.Query:
        import tree_sitter

        return tree_sitter.Query(self.syntax, self.query_text)

    @property
    def query_text(self) -> str:
        return "".join((FOLDER / name).read_text("utf-8") for name in self.queries)

    def parse(self, source: bytes) -> tree_sitter.Tree:
        import tree_sitter

        for pattern in sorted(self.blanks):
            source = re.sub(pattern.encode(), _blanked, source)
        return tree_sitter.Parser(self.syntax).parse(source)


def _blanked(match: re.Match[bytes]) -> bytes:
    """With spaces for the first group, so that everything else stays where it is."""
    start, end = (each - match.start() for each in match.span(1))
    return match[0][:start] + b" " * (end - start) + match[0][end:]


@functools.cache
def languages() -> dict[str, Language]:
    written = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in sorted(FOLDER.glob("*.toml"))}

    def whole(name: str) -> dict[str, Any]:
        own = dict(written[name])
        base: dict[str, Any] = whole(own.pop("like")) if "like" in own else {"family": name}
        return base | {key: base.get(key, {}) | each if isinstance(each, dict) else each for key, each in own.items()}

    return {name: _language(name, {"queries": [f"{name}.scm"]} | whole(name)) for name in written}


def _language(name: str, data: dict[str, Any]) -> Language:
    def shape(text: str) -> Shape:
        return tuple(int(word) if word.lstrip("-").isdigit() else word for word in text.split())

    for key, value in data.items():
        if key in ("values", "types"):
            data[key] = {node: shape(text) for node, text in value.items()}
        elif isinstance(value, dict):  # written as a meaning with its words
            data[key] = {word: meaning for meaning, words in value.items() for word in words}
        elif isinstance(value, list):
            data[key] = tuple(value) if key == "queries" else frozenset(value)
    return Language(name, **data)


@functools.cache
def _by_extension() -> dict[str, Language]:
    return {extension: language for language in languages().values() for extension in language.extensions}


def language_of(path: str) -> Language | None:
    _, dot, extension = path.rpartition(".")
    return _by_extension().get(extension.lower()) if dot else None


def language_of_script(start: bytes) -> Language | None:
    """By the `#!` line of a file without an extension."""
    start = start.removeprefix(b"\xef\xbb\xbf")
    line = start.partition(b"\n")[0].decode(errors="replace") if start.startswith(b"#!") else ""
    programs = {word.rpartition("/")[2].rstrip("0123456789.") for word in line.split()}
    return next((language for language in languages().values() if programs & language.interpreters), None)
