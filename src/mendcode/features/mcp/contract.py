"""The `mcp.*` methods."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from mendcode.protocol.methods import Place

# Holds what an mcp.json would, for the turns of the client that sets it.
SERVERS_VARIABLE = "MENDCODE_MCP_SERVERS"

State = Literal["off", "untrusted", "inactive", "stopped", "starting", "running", "needs_login", "failed"]
AuthStatus = Literal["unsupported", "not_logged_in", "bearer_token", "oauth"]


class Listed(Place, total=False):
    check: bool  # start the active servers first


class Named(Place):
    name: str


class Shown(Named, total=False):
    check: bool


class Activate(Named):
    active: bool


class Login(Named, total=False):
    scopes: list[str]


class PendingLogin(Place):
    login: str
    callback: NotRequired[str]  # the address that the browser ended at


class ServerRow(TypedDict):
    """No value of a variable or a header is in it."""

    name: str
    transport: str
    target: str  # the command or the address
    env: list[str]
    headers: list[str]
    bearer_token_env_var: str | None
    source: str
    state: State
    problem: str
    auth_status: AuthStatus
    may_log_in: bool  # even one that has not asked for a login may offer more with one
    tools: int | None  # None until it has been started once
    prompts: int | None


class Overview(TypedDict):
    servers: list[ServerRow]
    problems: list[str]


class Details(ServerRow):
    toolList: list[dict[str, Any]]  # each `name`, `description` and `readOnly`
    promptList: list[dict[str, Any]]  # each `name`, `description` and `hint`
    log: list[str]
