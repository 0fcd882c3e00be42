"""What a feature's `daemon.py` builds on. It defines `register(registry: Registry)`."""

from mendcode.api.daemon import hooks
from mendcode.api.daemon.context import Completion, Context, Log, Question
from mendcode.api.daemon.engines import Engine, ModelFacts, Part, Turn, TurnPaused
from mendcode.api.daemon.hooks import CompactionRequest
from mendcode.api.daemon.place import Place
from mendcode.api.daemon.registry import Finding, Method, PlaceMethod, Registry, deferred
from mendcode.api.daemon.tools import (
    Arguments,
    Effects,
    Found,
    OpenArguments,
    Picture,
    Relay,
    Target,
    Tool,
    ToolResult,
    ToolSource,
    ToolSpec,
)
from mendcode.api.daemon.workspace import Workspace
from mendcode.system.child import Child
from mendcode.system.errors import UserError

__all__ = [
    "Arguments",
    "Child",
    "CompactionRequest",
    "Completion",
    "Context",
    "Effects",
    "Engine",
    "Finding",
    "Found",
    "Log",
    "Method",
    "ModelFacts",
    "OpenArguments",
    "Part",
    "Picture",
    "Place",
    "PlaceMethod",
    "Question",
    "Registry",
    "Relay",
    "Target",
    "Tool",
    "ToolResult",
    "ToolSource",
    "ToolSpec",
    "Turn",
    "TurnPaused",
    "UserError",
    "Workspace",
    "deferred",
    "hooks",
]
