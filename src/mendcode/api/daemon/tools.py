"""A tool is an async function with an argument model and declared effects."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict

from mendcode.api.daemon.context import Context

MAX_NESTED_BYTES = 1 << 20  # of a result that goes to `use_tool`


class Arguments(BaseModel):
    """Unknown arguments are refused: ignoring a misspelt one would do something the model did not ask for."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class OpenArguments(Arguments):
    """For a tool that checks its own: whatever the model wrote, nulls included."""

    model_config = ConfigDict(extra="allow")


A = TypeVar("A", bound=Arguments)
# From a call's arguments to the calls of plainer tools that it amounts to, each a name and arguments.
Equivalents = Callable[[Mapping[str, Any]], Sequence[tuple[str, Mapping[str, Any]]]]


class Target(NamedTuple):
    """Something that a call reaches which is no file, command, address or service, such as an application.

    Beside a `url` it only words the approval: rules then match the address, and not `name`.
    """

    name: str  # the rule `TOOL(PATTERN)` matches it, or what comes before a slash in it, in any case
    grant: str  # completes "Allow … for the session"
    concern: str  # completes "This asks because …"
    question: str = "Use this tool?"  # the approval's heading


class Effects(NamedTuple):
    """What a call will do, which is all that the permission check sees. Paths are real paths."""

    reads: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    command: str | None = None
    url: str | None = None
    directory: str | None = None  # where the command runs, if not in the session's own
    is_confined: bool = False  # the command runs in the OS sandbox, or not at all
    is_private: bool = False  # the URL's host is, or resolves to, a private or loopback address
    # It is handed to a program that is not ours. This is its name in rules, `PREFIX__SERVICE__TOOL`; a rule
    # for `PREFIX__SERVICE` covers it too.
    service: str | None = None
    may_write: bool = False  # the service or the target may change anything
    target: Target | None = None

    @property
    def is_change(self) -> bool:
        return bool(self.writes) or self.command is not None or self.may_write


class Picture(NamedTuple):
    """An image for the model. The kernel scales it down to what providers accept."""

    name: str
    data: bytes


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool = False
    pictures: tuple[Picture, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # stored for screens and folds; not sent to the model
    summary: str = ""  # for the call's card, if running it told more than its arguments do


class Used(NamedTuple):
    """From `use_tool`."""

    text: str  # masked
    is_error: bool
    is_refused: bool  # by a rule, the mode, a hook or the user. That is an error too


@dataclass(frozen=True, eq=False)
class ToolSpec(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    schema: Mapping[str, Any] | None = field(default=None, kw_only=True)  # shown in place of the arguments' own

    @cached_property
    def definition(self) -> dict[str, Any]:
        """The name, description and JSON Schema that a model sees."""
        if self.schema is not None:
            return {"name": self.name, "description": self.description, "parameters": self.schema}
        schema = self.arguments.model_json_schema()
        return {"name": self.name, "description": self.description, "parameters": _plain(schema, schema)}


@dataclass(frozen=True, eq=False)
class Tool(ToolSpec[A]):
    """Raise `UserError` from any of the functions to give the model an error result."""

    run: Callable[[Context, A], Awaitable[ToolResult]]
    summary: Callable[[A], str]  # one line for a person
    effects: Callable[[Context, A], Effects] = lambda _context, _arguments: Effects()
    preview: Callable[[Context, A], Awaitable[str]] | None = None  # a diff to show with an approval
    parallel: bool = False  # changes nothing, so it may run beside its neighbours in a reply
    equivalents: Equivalents | None = None  # so that what guards those tools guards this one too
    detail: Callable[[Context, A], str] | None = None  # all that a call with a `target` will do, for its approval


@dataclass(frozen=True, eq=False)
class Relay(ToolSpec[A]):
    """A tool that names another call. That call is checked and run as if the model had made it."""

    target: Callable[[A], tuple[str, dict[str, Any]]]


class Found(NamedTuple):
    tools: Sequence[Tool[Any]]
    problems: Sequence[str] = ()  # why some are missing
    guides: Mapping[str, str] = {}  # how to use the tools whose names start with the key


class ToolSource(NamedTuple):
    """Tools that no manifest can name. Their names start with the feature's `toolPrefix`."""

    # Those to put in a new session's list. It must start nothing.
    listed: Callable[[Context], Sequence[Tool[Any]]]
    # All of them, for a search.
    search: Callable[[Context], Awaitable[Found]]
    # Gets a name, and whether it may start programs or use the network to learn about it. Raises `UserError`.
    find: Callable[[Context, str, bool], Awaitable[Tool[Any]]]


def _plain(node: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    """Without references, null unions and titles, which cost tokens and which some providers refuse."""
    node = dict(node)
    if len(choices := [each for each in node.get("anyOf", ()) if each.get("type") != "null"]) == 1:
        node = choices[0] | {key: value for key, value in node.items() if key != "anyOf"}
    if reference := node.pop("$ref", None):
        node = root["$defs"][reference.rpartition("/")[2]] | node
    if "properties" in node:
        node["properties"] = {name: _plain(each, root) for name, each in node["properties"].items()}
    if "items" in node:
        node["items"] = _plain(node["items"], root)
    return {key: value for key, value in node.items() if key not in _NOISE or (key == "default" and value)}


_NOISE = ("title", "$defs", "default", "additionalProperties", "minimum", "exclusiveMinimum", "minLength", "minItems")
