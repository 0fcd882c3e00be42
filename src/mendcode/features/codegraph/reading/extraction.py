"""Running a language's query, and turning what it captures into facts."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from tree_sitter import QueryCursor

from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.declarators import Declarators
from mendcode.features.codegraph.reading.definitions import Captures, Definitions, Opening, Settings
from mendcode.features.codegraph.reading.marks import marks_of
from mendcode.features.codegraph.reading.outline import Outline
from mendcode.features.codegraph.reading.recovery import recovered
from mendcode.features.codegraph.reading.references import References
from mendcode.features.codegraph.reading.scopes import (
    BLOCK,
    FILE,
    LITERAL,
    NAMESPACE,
    ROUTINE,
    TYPE,
    Binding,
    Scope,
    ancestors,
)
from mendcode.features.codegraph.reading.words import words_of

if TYPE_CHECKING:
    from tree_sitter import Node

    from mendcode.features.codegraph.languages import Language

# A pattern's role is the first of these captures that it has. They are handled in this order, since each needs the
# names that the ones before it bind.
ROLES = (
    "mark", "declarator", "prefix", "import", "generic", "bind", "local", "assign", "attach", "export", "base",
    "return", "call",
)  # fmt: skip
_EXPANSION = re.compile(r".*(?:[)}`]|\$\w+)")  # of a variable or a command, at the start of a path
_PACKAGE = re.compile(r"(?:go-)?([^/]+?)(?:[-.]go)?(?:[./]v\d+)?$")
_PLAIN_IN_ROUTINES = {"listed", "each", "through", "empty", "hoisted", "paired"}  # settings
_MAX_NESTING = 400  # of nodes. A query's time grows with its square
_CAPTURE = re.compile(r"@([\w.]+)")
_COMMENT = re.compile(r'(?m)("(?:\\.|[^"\\])*")|;.*$')


def extract(language: Language, path: str, source: bytes) -> f.Facts:
    """The source is UTF-8 without a byte order mark."""
    root, source = recovered(language, source)
    patterns = _patterns(language)
    matches: dict[str, list[tuple[Captures, Settings]]] = {role: [] for role in ("named", *ROLES)}
    openings: list[Opening] = []
    cursor = QueryCursor(language.query, match_limit=4096)
    cursor.set_max_start_depth(_MAX_NESTING)
    for index, captures in cursor.matches(root):
        role, settings = patterns[index]
        if role in matches:
            matches[role].append((captures, settings))
        else:
            openings.append(Opening(role.removeprefix("define."), captures[role][0], captures, settings))
    for captures, settings in matches.pop("named"):
        ((role, (node,)),) = captures.items()
        name = node.child_by_field_name("name")
        openings.append(Opening(role.removeprefix("define."), node, {"name": [name]} if name else {}, settings))
    marks = marks_of(matches.pop("mark"))
    declarators = Declarators(marks, openings, matches["bind"])
    for captures, settings in matches.pop("declarator"):
        declarators.read(captures, settings)
    definitions = Definitions(language, path, source, root, marks)
    definitions.read(openings)
    if language.modules == "cargo":  # a `use` may come before its `mod`
        matches["import"].sort(key=lambda match: "file" not in match[1])
    reading = _Reading(definitions)
    matches["bind"].sort(key=lambda match: "weak" in match[1] or "fallback" in match[1])
    for role, found in matches.items():
        handle: Callable[[Node, Captures, Settings], None] = getattr(reading, f"on_{role}")
        for captures, settings in found:
            handle(captures[role][0], captures, settings)
        if role == "assign":
            reading.outline.adopt_owned()
            reading.references.variables.sort()
    entries, published = reading.outline.finish()
    symbols = reading.outline.symbols()
    for scope in definitions.scopes:  # they refer to themselves, and freeing them now is quicker than collecting them
        scope.names, scope.generics, scope.variables = {}, None, None
    return f.Facts(symbols, entries, published, reading.references.found, words_of(source, symbols, definitions.spans))


@functools.cache
def _patterns(language: Language) -> list[tuple[str, Settings]]:
    query, text = language.query, language.query_text.encode()
    found = []
    for index in range(query.pattern_count):
        written = text[query.start_byte_for_pattern(index) : query.end_byte_for_pattern(index)].decode()
        names = _CAPTURE.findall(_COMMENT.sub("", written))
        roles = [name for name in names if name.startswith("define.")] + [role for role in ROLES if role in names]
        if not roles:
            raise ValueError(f"This pattern of {language.name} has no role: {written}")
        settings = query.pattern_settings(index)
        found.append(("named" if "named" in settings else roles[0], settings))
    return found


class _Reading:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions, self._language = definitions, definitions.language
        self._evaluator, self._scope_at = definitions.evaluator, definitions.regions.at
        self._text = definitions.evaluator.text
        self._source = definitions.source
        self._prefixes: dict[int, str] = {}
        self.outline, self.references = Outline(definitions), References(definitions)
        self._refer, self.on_call = self.references.refer, self.references.on_call

    def on_prefix(self, node: Node, captures: Captures, _settings: Settings) -> None:
        self._prefixes[node.id] = self._text(captures["source"][0])

    def _imported(self, node: Node, scope: Scope, settings: Settings) -> tuple[str, f.Expression]:
        written = self._text(node)
        if "file" in settings:
            path = _EXPANSION.sub("", written[:1000], 1) if "$" in written else written
            path = path.replace('"', "").strip("'<>")
            return written, (f.MODULE, (settings["file"] or "") + path) if path.strip("./") else None
        for around in ancestors(node, 12) if self._prefixes else ():
            written = f"{self._prefixes[around.id]}::{written}" if around.id in self._prefixes else written
        return written, self._evaluator.source(written, scope, is_relative="relative" in settings)

    def on_import(self, node: Node, captures: Captures, settings: Settings) -> None:
        scope = self._scope_at(node.start_byte)
        written, target = self._imported(node, scope, settings)
        named = captures.get("name")
        if name := self._text(named[0]) if named else settings.get("name"):
            self._refer(f.IMPORTS, target, node, scope)
            target = self._evaluator.member_of(target, name) if target else None
        self._refer(f.IMPORTS, target, named[0] if named else node, scope)
        home = self._definitions.file if self._language.shares else scope
        if "include" in settings:
            self.outline.add_to_list("", f.INCLUDES, target)
            return
        if "all" in settings:
            owner = f.EXPORTS if "export" in settings else home.key * (home.kind is NAMESPACE)
            self.outline.add_to_list(owner, f.WILDCARDS, target)
            self._evaluator.with_wildcards.add(home)
            return
        words = self._language.words
        parts = [each for each in re.split(r"::|[\\./]", written.strip("'\"")) if words.get(each) != "self"]
        if "alias" in captures:
            name = self._text(captures["alias"][0])
        elif settings.get("binds") == "first" and parts:
            name, target = parts[0], self._evaluator.source(parts[0], scope)
        elif settings.get("binds") == "last" and parts:
            name = parts[-1]
        elif settings.get("binds") == "package" and (package := _PACKAGE.search(written.strip('"`')[-200:])):
            name = package[1]
        if "conditional" in settings and _is_conditional(self._source, node.start_byte):
            target = (f.EITHER, target, None)
        if name and "file" in settings:
            self._evaluator.submodules[name] = target
        if name and "export" in settings:
            self.outline.add(f.EXPORTS, name, Binding(scope, {}, {}, target))
        elif name:
            self._evaluator.imported.add(name)
            home.names.setdefault(name, []).append(Binding(scope, {}, {}, target))

    def on_generic(self, node: Node, captures: Captures, settings: Settings) -> None:
        scope = self._scope_at(captures.get("within", [node])[0].start_byte)
        scope.generics = scope.generics or {}
        scope.generics[self._text(node)] = Binding(scope, captures, settings)

    def on_bind(self, node: Node, captures: Captures, settings: Settings) -> None:
        start, end = node.byte_range
        home = scope = self._scope_at(start)
        if scope.kind is ROUTINE and settings.keys() <= _PLAIN_IN_ROUTINES:
            name = self._source[start:end].decode(errors="replace")
            scope.names.setdefault(name, []).append(Binding(scope, captures, settings))
            return
        value = captures["value"][0] if "value" in captures else None
        while "hoisted" in settings and home.kind is BLOCK and home.parent:
            home = home.parent
        if home.kind is LITERAL and value and self._language.values.get(value.type, ("",))[0] == "foreign":
            return
        home = self._definitions.top if "top" in settings else home
        settings = self._definitions.with_linkage(settings, home) if self._language.includes else settings
        name, binding = self._text(node), Binding(scope, captures, settings)
        if "outer" in settings and home.parent:  # a parameter that also declares a field
            home = home.parent
        if "weak" in settings and any(_is_same_place(each, node) for each in home.names.get(name, ())):
            return
        if "fallback" in settings and (name in home.names or node.parent == home.node):
            return
        home.names.setdefault(name, []).append(binding)
        is_listed = "listed" in settings and not home.is_local and home.kind is not LITERAL
        is_first = len(home.names[name]) == 1 or (self._language.fields_apart and home.kind is TYPE)
        if is_listed and name and is_first and not self._is_labelled(value):
            self._list(name, node, home, binding)

    def _is_labelled(self, value: Node | None) -> bool:
        defined = self._evaluator.defined.get(value.id) if value else None
        return bool(defined and "{}" not in defined[1].rpartition(".")[2])

    def _list(self, name: str, node: Node, home: Scope, binding: Binding) -> None:
        captures, definitions = binding.captures, self._definitions
        whole = captures["whole"][0] if "whole" in captures else node.parent or node
        own = Scope(BLOCK, home, whole, whole.end_byte)
        own.key = definitions.key_for(f"{home.key}.{name}".removeprefix("."), home)
        own.qualified = f"{home.qualified}.{name}".removeprefix(".")
        settings = binding.settings | definitions.marks.get(whole.id, {})
        kind = settings["listed"] or ("field" if home.kind is TYPE else "variable")
        definitions.add_symbol(kind, own, node, name, Opening(kind, whole, captures, settings))
        if home.kind is not TYPE or kind == "type":
            self.outline.variables[f.entry(home.key, name)] = own.key
            self.references.variables += [(whole.start_byte, whole.end_byte, own.key)] * (
                home.kind in (FILE, NAMESPACE)
            )

    def on_local(self, node: Node, captures: Captures, settings: Settings) -> None:
        scope, name = self._scope_at(node.start_byte), self._text(node)
        home = self._evaluator.holder(name, scope) or scope
        home.variables = home.variables or {}
        home.variables.setdefault(name, []).append(Binding(scope, captures, settings))

    def on_assign(self, node: Node, captures: Captures, settings: Settings) -> None:
        home = scope = self._scope_at(node.start_byte)
        name = self._text(node)
        while home.parent and (name not in home.names or home.kind is LITERAL):
            home = home.parent
        if name in home.names:
            home.names[name].append(Binding(scope, captures, settings))
        elif name not in self._language.words:
            self.on_bind(node, captures, settings)

    def on_attach(self, node: Node, captures: Captures, settings: Settings) -> None:
        scope = self._scope_at(node.start_byte)
        if "extension" in settings:
            if name := node.child_by_field_name("name"):
                method = Binding(scope, {}, {}, self._evaluator.defined.get(node.id))
                self.outline.attach(
                    self._evaluator.instance(captures["owner"][0], scope), scope, self._text(name), method
                )
            return
        owner = self._evaluator.value(captures["owner"][0], scope) if "owner" in captures else None
        owner = owner if "owner" in captures else self._evaluator.own_instance(scope)
        self.outline.attach(owner, scope, self._text(node), Binding(scope, captures, settings))

    def on_export(self, node: Node, captures: Captures, settings: Settings) -> None:
        scope = self._scope_at(node.start_byte)
        while scope.parent and (scope.kind is not NAMESPACE or node.parent == scope.node):
            scope = scope.parent
        name = settings.get("name") or self._text(captures.get("alias", [node])[0])
        ready = None if "value" in captures else (f.TOP, self._text(node))
        if scope.kind is FILE:
            self.outline.add(f.EXPORTS, name, Binding(scope, captures, settings, ready))

    def on_base(self, node: Node, captures: Captures, settings: Settings) -> None:
        scope, evaluator = self._scope_at(node.start_byte), self._evaluator
        # A mixin is named inside its class, and a superclass outside.
        around = scope.parent if scope.parent and "owner" not in captures and not settings else scope
        base = (f.CLASS, scope.key) if "own" in settings else evaluator.type_named(node, around)
        if scope.kind is LITERAL and "owner" not in captures:
            self.outline.add_base((f.OBJECT, scope.key), base)
            return
        if "owner" in captures:
            heir = evaluator.value(captures["owner"][0], scope)
        elif self._language.class_side:
            heir = (f.CLASS, scope.key + f.CLASS_SIDE * ("class_side" in settings)) if scope.kind is TYPE else None
        else:
            heir = evaluator.own_instance(scope)
        key = self.outline.add_base(heir, base, is_first="first" in settings) or scope.key
        key = scope.caller if "{}" in key.rpartition(".")[2] else key.removesuffix(f.CLASS_SIDE)
        if base and key and base != (f.CLASS, key):
            line = (evaluator.name_in(node) or node).start_point[0] + 1
            self.references.sites(f.INHERITS, base).append((line, key))

    def on_return(self, node: Node, _captures: Captures, _settings: Settings) -> None:
        routine = scope = self._scope_at(node.start_byte)
        if scope.node.id == node.id and scope.parent:  # the value opens a scope of its own
            routine = scope = scope.parent
        while routine.kind is not ROUTINE and routine.parent:
            routine = routine.parent
        self.outline.returned.setdefault(routine, []).append(Binding(scope, {"value": [node]}, {}))


def _is_conditional(source: bytes, position: int) -> bool:
    return source.rfind(b"#if", 0, position) > source.rfind(b"#endif", 0, position)


def _is_same_place(binding: Binding, node: Node) -> bool:
    return binding.captures.get("bind") == [node]
