"""Where the editor's turns run, and with which environment, flags and MCP servers."""

import json
from collections.abc import Sequence
from typing import Any, Self

from mendcode.api.client import CommandLine, UserError
from mendcode.api.client.link import Link
from mendcode.features.acp_server.editor import Json
from mendcode.features.acp_server.params import McpServer
from mendcode.features.mcp.contract import SERVERS_VARIABLE
from mendcode.protocol.rpc import RpcError
from mendcode.system.files import current_umask

_OF_NEW_SESSIONS = ("model", "effort", "engine")


class Place:
    """A directory, with the options that a new session would have; after `of`, a session."""

    def __init__(self, command: CommandLine, link: Link, cwd: str) -> None:
        caller = command.caller()
        self._link, self._environment, self._umask = link, caller["environment"], current_umask()
        self._flags = {name: value for name, value in caller["flags"].items() if name not in _OF_NEW_SESSIONS}
        options = {name: value for name, value in caller["flags"].items() if name in _OF_NEW_SESSIONS}
        self._where: Json = {"cwd": cwd, "options": options}
        self._servers: dict[str, str] = {}

    def of(self, session: Json) -> Self:
        self._where = {"session": session["id"]}
        return self

    def call(self, method: str, /, **params: Any) -> Any:
        return self._link.call(method, **self._params() | params)

    def try_call(self, method: str) -> Any:
        return self._link.try_call(method, **self._params())

    def require_model(self) -> None:
        if problem := self.call("workspace.describe")["problem"]:
            raise RpcError("auth", problem)

    def drop_mode_flag(self) -> None:
        """The command line's mode holds until one is chosen in the session."""
        self._flags.pop("permissionMode", None)

    def offer_servers(self, servers: Sequence[McpServer]) -> list[str]:
        """They travel in the environment, which the daemon keeps only in memory. Returns warnings."""
        self._servers = {}
        if not servers:
            return []
        entries = {server["name"]: _entry(server) for server in servers}
        self._servers = {SERVERS_VARIABLE: json.dumps({"mcpServers": entries})}
        try:
            self.call("mcp.list")
        except UserError as error:
            if "is switched off" not in str(error):
                raise
            return [f"MCP is off, so the editor's servers are not used: {', '.join(entries)}. See `mendcode tier`."]
        return []

    def _params(self) -> Json:
        environment = self._environment | self._servers
        return {**self._where, "environment": environment, "umask": self._umask, "flags": self._flags}


def _entry(server: McpServer) -> Json:
    """As in mcp.json."""
    pairs = {"env": server.get("env"), "headers": server.get("headers")}
    tables = {key: {pair["name"]: pair["value"] for pair in given} for key, given in pairs.items() if given}
    return {key: server.get(key) for key in ("type", "command", "args", "url")} | tables
