"""What a feature offers. Its manifest names the same things, so that it is imported only when one is needed."""

from __future__ import annotations

import importlib
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from mendcode.api.daemon.context import Context
from mendcode.api.daemon.engines import Engine
from mendcode.api.daemon.hooks import Point
from mendcode.api.daemon.place import Place
from mendcode.api.daemon.tools import ToolSource, ToolSpec
from mendcode.protocol.methods import Access

if TYPE_CHECKING:
    from mendcode.api.daemon.models import Provider

F = TypeVar("F")


class Finding(NamedTuple):
    """One line of `mendcode doctor`."""

    subject: str
    status: Literal["ok", "warning", "error"]
    text: str


class Method(NamedTuple):
    """An RPC method on one session. `params` is a TypedDict that has a `session` key.

    If it also has `environment`, `umask` or `flags`, they make the workspace of that one call. With `headless`, nobody
    answers questions in a turn that the call wakes.
    """

    name: str
    params: type
    handler: Callable[[Context, Any], Awaitable[Any]]
    access: Access = "local"
    mutates: bool = False


class PlaceMethod(NamedTuple):
    """An RPC method that needs no session. `params` extends `protocol.methods.Place`."""

    name: str
    params: type
    handler: Callable[[Place, Any], Awaitable[Any]]
    mutates: bool = False
    takes_secret: bool = False  # so no receipt is kept, and the method must be safe to repeat
    access: Access = "local"  # the least trusted client that may call it


def deferred(package: str | None, entry: str) -> Callable[..., Any]:
    """A function that is imported when it is first called. Give `__package__` and `module:function`."""
    module, _, function = entry.partition(":")
    return lambda *given: getattr(importlib.import_module(f"{package}.{module}"), function)(*given)


@dataclass
class Registry:
    tools: dict[str, ToolSpec[Any]] = field(default_factory=dict)
    engines: dict[str, Engine] = field(default_factory=dict)
    providers: dict[str, Provider] = field(default_factory=dict)
    methods: dict[str, Method | PlaceMethod] = field(default_factory=dict)
    hooks: dict[str, list[tuple[int, Any]]] = field(default_factory=dict)
    checks: list[Callable[[Place], Iterable[Finding]]] = field(default_factory=list)
    warm_ups: list[Callable[[Place], object]] = field(default_factory=list)
    source: ToolSource | None = None
    tool_modules: dict[str, str] = field(default_factory=dict)  # by the name of each tool that is deferred

    def tool_source(self, source: ToolSource) -> None:
        self.source = source

    def tool(self, tool: ToolSpec[Any]) -> None:
        self.tools[tool.name] = tool

    def deferred_tools(self, package: str | None, module: str, *names: str) -> None:
        """The module's `TOOLS`, imported when one of them is first needed rather than with the feature's hooks."""
        self.tool_modules |= dict.fromkeys(names, f"{package}.{module}")

    def engine(self, name: str, engine: Engine) -> None:
        self.engines[name] = engine

    def provider(self, api: str, provider: Provider) -> None:
        """Serve the providers whose `api` setting is this name."""
        self.providers[api] = provider

    def method(self, method: Method | PlaceMethod) -> None:
        self.methods[method.name] = method

    def hook(self, point: Point[F], handler: F, *, order: int = 0) -> None:
        """Handlers with a higher `order` run later."""
        self.hooks.setdefault(point.name, []).append((order, handler))

    def check(self, check: Callable[[Place], Iterable[Finding]]) -> None:
        self.checks.append(check)

    def warm_up(self, load: Callable[[Place], object]) -> None:
        """Loads what a turn will need, while a terminal's first prompt is typed. It must not use the network."""
        self.warm_ups.append(load)
