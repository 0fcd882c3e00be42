"""What can be read from a script without running it. Everything here blocks."""

import collections
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from mendcode.system.scripts.host import ScriptError
from mendcode.system.text import one_line, scrub

COMPUTED = object()  # in place of a value that only running would give
_LANGUAGE = Language(tree_sitter_javascript.language())
_CONSTANTS = {"true": True, "false": False, "null": None}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_MAX_DEPTH = 32


class AgentSite(NamedTuple):
    line: int
    options: dict[str, Any]


class Reading(NamedTuple):
    body: str  # without the `export`, and with every line where it was
    meta: Any
    meta_line: int
    agents: list[AgentSite]
    uses_agents: bool


def read(source: str) -> Reading:
    """Other syntax errors are left to the engine, which describes them better."""
    data = bytearray(source.encode())
    root = Parser(_LANGUAGE).parse(bytes(data)).root_node
    meta, line, constants = {}, 0, dict[str, Node]()
    for statement in root.named_children:
        declaration = statement.child_by_field_name("declaration") or statement
        declared = _constants_of(declaration)
        constants |= declared
        if statement.type == "import_statement":
            raise ScriptError("A workflow imports nothing: agent(), check() and the rest are global.", _line(statement))
        if statement.type != "export_statement" and "meta" in declared and _is_header(declared["meta"]):
            raise ScriptError("Write `export const meta`. Without `export` it would have no effect.", _line(statement))
        if statement.type == "export_statement":
            if [*declared] != ["meta"]:
                raise ScriptError(
                    "Only `export const meta = {…}` can be exported. Write the work at the top level, "
                    "where `await` and `return` are allowed.",
                    _line(statement),
                )
            data[statement.start_byte : statement.start_byte + 6] = b" " * 6
            if not statement.has_error:
                meta, line = _literal(declared["meta"], None), _line(statement)
    nodes = [*_walk(root)]
    # A name that is bound twice may mean something else where it is used.
    counts = collections.Counter(_text(name) for each in nodes for name in _bound_by(each))
    constants = {name: node for name, node in constants.items() if counts[name] == 1}
    sites = [site for each in nodes if each.type == "call_expression" and (site := _agent_site(each, constants))]
    uses_agents = any(each.type == "identifier" and each.text == b"agent" for each in nodes)
    return Reading(data.decode(), meta, line, [] if counts["agent"] else sites, uses_agents)


def _is_header(value: Node) -> bool:
    keys = (each.child_by_field_name("key") for each in value.named_children) if value.type == "object" else ()
    return any(key and _text(key).strip("'\"") in ("budget", "contract", "phases", "args") for key in keys)


def _constants_of(node: Node) -> dict[str, Node]:
    is_constant = node.type == "lexical_declaration" and node.children[0].type == "const"
    parts = ((each.child_by_field_name("name"), each.child_by_field_name("value")) for each in node.named_children)
    return {_text(name): value for name, value in parts if name and value} if is_constant else {}


def _bound_by(node: Node) -> list[Node]:
    """The names that it declares or assigns."""
    if node.type in ("formal_parameters", "array_pattern", "object_pattern", "pair_pattern", "rest_pattern"):
        named = node.named_children
    else:
        fields = ("name", "parameter", "left") if node.type != "binary_expression" else ()
        named = [*filter(None, map(node.child_by_field_name, fields))]
    return [each for each in named if each.type in ("identifier", "shorthand_property_identifier_pattern")]


def _agent_site(call: Node, constants: dict[str, Node]) -> AgentSite | None:
    function, arguments = call.child_by_field_name("function"), call.child_by_field_name("arguments")
    if not (function and arguments and function.text == b"agent") or call.has_error:
        return None
    options = _literal(given[1], constants) if len(given := _parts(arguments)) > 1 else {}
    return AgentSite(_line(call), options) if isinstance(options, dict) else None


def _literal(node: Node, constants: dict[str, Node] | None, depth: int = 0) -> Any:
    """Without `constants`, anything that would have to be computed is an error."""
    text = _text(node) if node.type not in ("object", "array") else ""
    match node.type if depth < _MAX_DEPTH else "":
        case "true" | "false" | "null":
            return _CONSTANTS[text]
        case "number" | "unary_expression" if (number := _number(text)) is not None:
            return number
        case "string" | "template_string" if all(each.type != "template_substitution" for each in node.children):
            return scrub(re.sub(r"(?s)\\(?:u\{(\w{1,6})\}|u(\w{4})|x(\w\w)|(.))", _unescaped, text[1:-1]))
        # Of a call's options only the plain values matter, and following the rest could take for ever.
        case "array" if constants is None:
            return [_literal(each, None, depth + 1) for each in _parts(node)]
        case "object" if constants is None or depth < 2:
            return _object(node, constants, depth)
        case "identifier" | "shorthand_property_identifier" if constants and text in constants:
            is_plain = constants[text].type != "object"
            return _literal(constants[text], constants, depth + 1) if is_plain or not depth else COMPUTED
    if constants is None:
        raise ScriptError(
            f"`meta` is read without running the script, so it holds only literals, not {one_line(_text(node), 40)}",
            _line(node),
        )
    return COMPUTED


def _object(node: Node, constants: dict[str, Node] | None, depth: int) -> Any:
    values: dict[str, Any] = {}
    for member in _parts(node):
        key, value = member.child_by_field_name("key"), member.child_by_field_name("value")
        if key and value and key.type in ("property_identifier", "string"):
            name = _literal(key, None) if key.type == "string" else _text(key)
            values[name] = _literal(value, constants, depth + 2 - (constants is None))
        elif member.type == "shorthand_property_identifier":
            values[_text(member)] = _literal(member, constants, depth + 2)
        else:  # such as a spread, which may replace any of the earlier ones
            values = dict.fromkeys(values, _literal(member, constants, depth + 2))
    return values


def _number(text: str) -> float | None:
    try:
        value = int(text, 0) if text[:2].lower() in ("0x", "0o", "0b") else float(text)
        return int(value) if value == int(value) else value
    except (ValueError, OverflowError):
        return None


def _unescaped(match: re.Match[str]) -> str:
    if match[4]:
        return _ESCAPES.get(match[4], match[4])
    try:
        return chr(int(match[1] or match[2] or match[3], 16))
    except ValueError:  # the engine will refuse it
        return match[0]


def _walk(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def _parts(node: Node) -> list[Node]:
    return [each for each in node.named_children if each.type != "comment"]


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _line(node: Node) -> int:
    return node.start_point[0] + 1
