"""C's way of declaring, where a name lies inside any number of `*`, `[]` and `()`, which no query can follow."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mendcode.features.codegraph.reading.definitions import Captures, Opening, Settings
from mendcode.features.codegraph.reading.lookup import names_of

if TYPE_CHECKING:
    from tree_sitter import Node

_NAMES = ("identifier", "field_identifier", "type_identifier", "operator_name", "destructor_name")


class _Declared(NamedTuple):
    name: Node | None
    owner: str
    function: Node | None  # the declarator with its parameters
    value: Node | None
    has_own_type: bool  # unlike a pointer to a function


class Declarators:
    def __init__(self, marks: dict[int, Settings], openings: list[Opening], binds: list[tuple[Captures, Settings]]):
        self._marks, self._openings, self._binds = marks, openings, binds

    def read(self, captures: Captures, settings: Settings) -> None:
        """Adds a function to the openings, or a variable or a type to the bindings."""
        declared = _declared(captures["declarator"][0])
        if not declared.name:
            return
        if "whole" in captures:
            settings = settings | self._marks.get(captures["whole"][0].id, {})
        if declared.function and "function" in settings:
            self._add_function(declared, captures, settings)
        elif not declared.owner:
            self._add_variable(declared, captures, settings)

    def _add_function(self, declared: _Declared, captures: Captures, settings: Settings) -> None:
        assert declared.function and declared.name
        whole, kind = captures["whole"][0], settings["function"]
        parameters = declared.function.child_by_field_name("parameters")
        has_body = bool(whole.child_by_field_name("body"))
        if parameters and (kind or has_body):
            found = {"name": [declared.name], "parameters": [parameters]}
            last = declared.function.named_children[-1]
            found |= {"returns": last.named_children} if last.type == "trailing_return_type" else {}
            settings = settings | {"owner": declared.owner, "outside_routines": None}
            self._openings.append(Opening(kind or "function", whole, found, settings))
        for each in parameters.named_children if parameters and has_body else ():
            inner, written = each.child_by_field_name("declarator"), each.child_by_field_name("type")
            if inner and written:
                self.read({"declarator": [inner], "type": [written]}, {})

    def _add_variable(self, declared: _Declared, captures: Captures, settings: Settings) -> None:
        assert declared.name
        found = captures | {"bind": [declared.name]} | ({"value": [declared.value]} if declared.value else {})
        if written := found["type"][0] if "type" in found else None:
            tag, body = written.child_by_field_name("name"), written.child_by_field_name("body")
            if settings.get("listed") == "type" and tag and tag.text == declared.name.text:
                return  # `typedef struct a a;` says nothing new
            found |= {"body": [body]} if body else {}
        if not declared.has_own_type:
            found.pop("type", None)
        self._binds.append((found, settings))


def _declared(node: Node | None) -> _Declared:
    function, value, has_own_type, owner = None, None, True, ""
    while node and node.type.endswith("declarator") and node.type != "structured_binding_declarator":
        if node.type == "function_declarator":
            function, has_own_type = node, False
        elif node.type == "init_declarator":
            value = node.child_by_field_name("value")
        elif node.type not in ("parenthesized_declarator", "attributed_declarator"):
            function = None
        inner = [each for each in node.named_children if each.type.endswith(("declarator", "identifier", "_name"))]
        node = node.child_by_field_name("declarator") or next(iter(inner), None)
    whole = node
    while node and node.type in ("qualified_identifier", "template_function"):
        node = node.child_by_field_name("name")
    if whole and node and whole != node:
        written = (whole.text or b"")[: node.start_byte - whole.start_byte]
        owner = ".".join(names_of(written.decode(errors="replace")))
    is_named = node and node.type in _NAMES and not node.is_missing
    return _Declared(node if is_named else None, owner, function, value, has_own_type)
