"""From an entry and an environment to exactly what is started or connected to."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from mendcode.features.mcp.entries import Entry, OAuth, Transport
from mendcode.features.mcp.keys import keys_in, with_options
from mendcode.system.errors import UserError, explain
from mendcode.system.files import read_limited
from mendcode.system.package_variables import PACKAGE_VARIABLE, is_for_package, variable_prefix
from mendcode.system.secrets import seems_secret

_REFERENCES = {
    "claude": re.compile(r"\$\{(?:env:)?(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}"),
    "opencode": re.compile(r"\{env:(?P<name>[^}]+)(?P<default>)\}|\{file:(?P<file>[^}]+)\}"),
}
_NETWORK = re.compile(r"(?i)(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)")
# These differ between two windows of one desktop, and say nothing to a server.
_OF_THE_WINDOW = re.compile(
    r"_|(OLD)?PWD|SHLVL|COLUMNS|LINES|WINDOW(ID)?|STY|GPG_TTY|SSH_(TTY|CLIENT|CONNECTION)|COLOR\w+|SECURITYSESSIONID"
    r"|(TERM|TMUX|ITERM|KITTY|WEZTERM|ALACRITTY|KONSOLE|GNOME_TERMINAL|GHOSTTY|ZELLIJ|WT|STARSHIP|ATUIN)(_\w+)?"
)
_MAX_FILE_BYTES = 64 << 10


class Launch(NamedTuple):
    transport: Transport
    argv: tuple[str, ...] = ()
    directory: str = ""
    env: Mapping[str, str] = {}
    unset: tuple[str, ...] = ()  # the variables that it must not inherit
    url: str = ""
    headers: Mapping[str, str] = {}
    oauth: OAuth | None = None
    inherited: Mapping[str, str] = {}  # the part of the caller's environment that can matter to it
    secrets: tuple[str, ...] = ()

    @property
    def mark(self) -> str:
        """The same for the same configuration, whatever else the environment holds."""
        return _digest(self._replace(inherited={}))

    @property
    def identity(self) -> str:
        """The same for two sessions that may share one server."""
        return _digest(self)


def _digest(launch: Launch) -> str:
    return hashlib.sha256(json.dumps(launch, sort_keys=True).encode()).hexdigest()


def launch_of(entry: Entry, project: Path, variables: Mapping[str, str], withheld: Collection[str]) -> Launch:
    filler = _Filler(entry, project, variables, withheld)
    if entry.transport == "stdio":
        words = [filler.path(entry.command[0]), *map(filler.text, entry.command[1:])]
        argv = tuple(filler.named(*each) for each in with_options(words))
        env = {name: filler.named(name, filler.text(value)) for name, value in entry.env.items()}
        inherited = {name: value for name, value in variables.items() if not _OF_THE_WINDOW.fullmatch(name)}
        directory = os.path.normpath(project / filler.path(entry.cwd))
        env = {"CLAUDE_PROJECT_DIR": str(project)} | env
        unset: tuple[str, ...] = ()
        if package := entry.package:
            env |= {PACKAGE_VARIABLE: str(package)}
            keys = (name for name, value in variables.items() if seems_secret(name, value) and name not in env)
            unset = tuple(sorted(name for name in keys if not is_for_package(name, package.name)))
        return Launch("stdio", argv, directory, env, unset, inherited=inherited, secrets=tuple(filler.secrets))
    headers = {name: filler.text(value) for name, value in entry.headers.items()}
    headers |= {name: filler.variable(variable, "") for name, variable in entry.header_variables.items()}
    if entry.bearer_variable:
        headers = {name: value for name, value in headers.items() if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {filler.variable(entry.bearer_variable, None).strip()}"
    headers = {name: filler.named(name, value.strip()) for name, value in headers.items() if value.strip()}
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise UserError(f"its header {name} must be one line of ASCII")
    if oauth := entry.oauth:
        secret = filler.named("secret", filler.text(oauth.client_secret))
        oauth = oauth._replace(client_id=filler.text(oauth.client_id), client_secret=secret)
    return Launch(
        entry.transport,
        url=checked_url(filler.named("", filler.text(entry.url))),
        headers=headers,
        oauth=oauth,
        inherited={name: value for name, value in variables.items() if _NETWORK.fullmatch(name)},
        secrets=tuple(filler.secrets),
    )


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url:
        raise UserError("its `url` must look like https://example.org/mcp")
    return url


class _Filler:
    """Fills in variables, and notes the values that must be masked."""

    def __init__(self, entry: Entry, project: Path, variables: Mapping[str, str], withheld: Collection[str]) -> None:
        self._entry, self._withheld = entry, withheld
        self._variables = {**variables, "CLAUDE_PROJECT_DIR": str(project), "workspaceFolder": str(project)}
        self._variables |= {PACKAGE_VARIABLE: str(entry.package)} if entry.package else {}
        self.secrets: list[str] = []

    def text(self, written: str) -> str:
        pattern = _REFERENCES.get(self._entry.dialect)
        return pattern.sub(self._replacement, written) if pattern else written

    def path(self, written: str) -> str:
        text, home = self.text(written), self._variables.get("HOME")
        return home + text[1:] if home and (text == "~" or text.startswith("~/")) else text

    def variable(self, name: str, default: str | None) -> str:
        if (package := self._entry.package) and not is_for_package(name, package.name):
            if default is None:
                raise UserError(f"a package's server cannot read {name}, only {variable_prefix(package.name)}…")
            return default
        if name in self._withheld and default is None:
            raise UserError(f"{name} is for a model provider's key, which no server gets. Use another variable")
        if (value := self._variables.get(name)) is None and default is None:
            raise UserError(f"the variable {name} is not set. Export it, or store it with `mendcode env set {name}`")
        return self.named(name, value) if value else default or ""

    def named(self, name: str, value: str) -> str:
        self.secrets += keys_in(name, value)
        return value

    def _replacement(self, match: re.Match[str]) -> str:
        if match["name"]:
            return self.variable(match["name"], match["default"])
        try:
            content = read_limited(self._entry.file.parent / self.path(match["file"]), _MAX_FILE_BYTES)
        except OSError as error:
            raise UserError(f"a file that it names cannot be read ({explain(error)})") from None
        return self.named(match["file"], content.decode("utf-8-sig", "replace").strip())
