"""One server, as Claude Code, Codex or OpenCode writes it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mendcode.system.errors import UserError, suggestion

Dialect = Literal["claude", "codex", "opencode"]
Transport = Literal["stdio", "http", "sse"]
_TRANSPORTS: dict[str, Transport] = {"stdio": "stdio", "local": "stdio", "sse": "sse"}
_TRANSPORTS |= dict.fromkeys(["http", "streamablehttp", "remote"], "http")
_OTHER_SPELLINGS = {"environment": "env", "httpheaders": "headers", "transport": "type", "scope": "scopes"}
_OTHER_SPELLINGS |= {"serverurl": "url", "httpurl": "url"}  # in snippets for Windsurf and Gemini CLI
_KEYS = ["type", "command", "args", "env", "cwd", "url", "headers", "oauth", "enabled", "disabled", "description"]
_KEYS += ["bearerTokenEnvVar", "envHttpHeaders", "envVars", "enabledTools", "disabledTools", "scopes"]
_KEYS += ["timeout", "startupTimeoutSec", "startupTimeoutMs", "toolTimeoutSec", "oauthResource"]
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_MAX_SECONDS = 86_400


class OAuth(NamedTuple):
    client_id: str = ""
    client_secret: str = ""
    issuer: str = ""
    resource: str = ""
    scopes: tuple[str, ...] = ()
    port: int = 0


class Entry(NamedTuple):
    """Variables in its texts are not yet filled in."""

    name: str
    file: Path
    dialect: Dialect
    is_from_project: bool
    transport: Transport
    command: tuple[str, ...]
    env: Mapping[str, str]
    cwd: str
    url: str
    headers: Mapping[str, str]
    header_variables: Mapping[str, str]  # for a header, the variable that holds its value
    bearer_variable: str
    oauth: OAuth | None  # None where it cannot apply
    is_enabled: bool
    start_seconds: float | None
    call_seconds: float | None
    only_tools: tuple[str, ...] | None
    hidden_tools: tuple[str, ...]
    package: Path | None = None  # the folder of the one that brings it

    @property
    def has_token(self) -> bool:
        names = (*self.headers, *self.header_variables)
        return bool(self.bearer_variable) or any(name.lower() == "authorization" for name in names)

    def offers(self, tool: str) -> bool:
        return tool not in self.hidden_tools and (self.only_tools is None or tool in self.only_tools)


def plain_key(key: str) -> str:
    key = re.sub(r"[\s_-]", "", key).lower()
    return _OTHER_SPELLINGS.get(key, key)


class _Fields:
    """Read in any letter case, and with or without underscores. No message repeats a value, which may be a key."""

    def __init__(self, given: Any) -> None:
        if not isinstance(given, Mapping):
            raise UserError('it must be an object, such as {"command": "npx", "args": ["-y", "some-server"]}')
        self._values = {plain_key(key): value for key, value in given.items() if value is not None}

    def get(self, key: str) -> Any:
        return self._values.get(plain_key(key))

    def text(self, key: str) -> str:
        return _text(self._values.get(plain_key(key), ""), key).strip()

    def texts(self, key: str) -> tuple[str, ...]:
        if not isinstance(values := self._values.get(plain_key(key), []), list):
            raise UserError(f'`{key}` must be a list, such as ["one", "two"]')
        return tuple(_text(each, key) for each in values)

    def names(self, key: str) -> tuple[str, ...]:
        """A list, or one text with commas or spaces."""
        return tuple(re.findall(r"[^\s,]+", self.text(key))) if isinstance(self.get(key), str) else self.texts(key)

    def table(self, key: str) -> dict[str, str]:
        if not isinstance(values := self.get(key) or {}, Mapping):
            raise UserError(f'`{key}` must be an object, such as {{"NAME": "value"}}')
        return {name.strip(): _text(value, key) for name, value in values.items() if value is not None}

    def flag(self, key: str, default: bool) -> bool:
        if not isinstance(value := self._values.get(key, default), bool):
            raise UserError(f"`{key}` must be true or false")
        return value

    def number(self, key: str, most: int) -> float:
        """0 when it is not given."""
        value = self._values.get(plain_key(key), 0)
        value = float(value) if isinstance(value, str) and re.fullmatch(r"[0-9]+(\.[0-9]+)?", value) else value
        if type(value) not in (int, float) or not 0 <= value <= most:
            raise UserError(f"`{key}` must be a number from 0 to {most:,}")
        return float(value)


def _text(value: Any, key: str) -> str:
    if isinstance(value, bool | int | float):  # people leave the quotes off a port or a switch
        return str(value).lower()
    if not isinstance(value, str) or re.search("[\0\ud800-\udfff]", value):
        raise UserError(f"`{key}` must hold plain text in quotes")
    return value


def parse(name: str, given: Any, file: Path, dialect: Dialect, *, is_from_project: bool) -> Entry:
    fields = _Fields(given)
    if not name.strip() or not name.isprintable() or len(name) > 100:
        raise UserError("a name must be one line of up to 100 characters")
    if fields.get("headersHelper"):
        raise UserError("`headersHelper` is not supported. Put the token in a variable, and ${NAME} in `headers`")
    program = fields.texts("command") if isinstance(fields.get("command"), list) else (fields.text("command"),)
    command, url = (*program, *fields.texts("args")) if any(program[:1]) else (), fields.text("url")
    transport = _transport(fields.text("type"), has_command=bool(command), has_url=bool(url))
    env, headers, header_variables = fields.table("env"), fields.table("headers"), fields.table("envHttpHeaders")
    if not all(re.fullmatch(r"[^=\0\ud800-\udfff]+", each) for each in env):
        raise UserError("a name in `env` is empty or has = in it")
    if not all(map(_HEADER.fullmatch, (*headers, *header_variables))):
        raise UserError("a header's name must look like X-Api-Key")
    if not re.fullmatch(r"(?:[A-Za-z_]\w*)?", bearer := fields.text("bearerTokenEnvVar")):
        raise UserError("`bearerTokenEnvVar` must be a variable's name, such as MCP_TOKEN, and not the token")
    # OpenCode's `timeout` is for listing tools, and Claude Code ignores one under a second.
    timeout = fields.number("timeout", _MAX_SECONDS * 1000) // 1000 if dialect == "claude" else 0
    start = fields.number("startupTimeoutSec", _MAX_SECONDS)
    entry = Entry(
        name, file, dialect, is_from_project, transport, command, env, fields.text("cwd"), url, headers,
        header_variables, bearer, None,
        is_enabled=fields.flag("enabled", True) and not fields.flag("disabled", False),
        start_seconds=start or fields.number("startupTimeoutMs", _MAX_SECONDS * 1000) / 1000 or None,
        call_seconds=fields.number("toolTimeoutSec", _MAX_SECONDS) or timeout or None,
        only_tools=None if fields.get("enabledTools") is None else fields.names("enabledTools"),
        hidden_tools=fields.names("disabledTools"),
    )  # fmt: skip
    if transport == "stdio" or entry.has_token or fields.get("oauth") is False:
        return entry
    return entry._replace(oauth=_oauth(fields))


def _transport(written: str, *, has_command: bool, has_url: bool) -> Transport:
    if not written and has_command == has_url:
        raise UserError("it needs either a `command` or a `url`")
    if not (transport := _TRANSPORTS.get(plain_key(written or ("http" if has_url else "stdio")))):
        raise UserError(f"the type {written[:30]!r} is not supported. Use stdio, http or sse")
    if not (has_command if transport == "stdio" else has_url):
        raise UserError(f"the type {written} needs a `{'command' if transport == 'stdio' else 'url'}`")
    return transport


def _oauth(outer: _Fields) -> OAuth:
    if not isinstance(given := outer.get("oauth") or {}, Mapping | bool):
        raise UserError('`oauth` must be false, or an object such as {"clientId": "…"}')
    fields = _Fields({} if given is True else given)
    return OAuth(
        fields.text("clientId"),
        fields.text("clientSecret"),
        fields.text("issuer"),
        outer.text("oauthResource"),
        fields.names("scopes") or outer.names("scopes"),
        int(fields.number("callbackPort", 65535)),
    )


def ignored_keys(given: Mapping[str, Any]) -> list[str]:
    """A sentence for each."""
    known = set(map(plain_key, _KEYS))
    return [f"`{key[:60]}` is ignored.{suggestion(key, _KEYS)}" for key in given if plain_key(key) not in known]
