"""`--connect`: a command that acts on another machine's daemon."""

from __future__ import annotations

import asyncio
import contextlib
import getpass
import ntpath
import posixpath
import shlex
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.cli.invocation import Invocation
from mendcode.client.remote.bridge import Route
from mendcode.client.remote.connection import RemoteConnection
from mendcode.client.remote.machine import Machine
from mendcode.system.errors import UsageError, UserError
from mendcode.system.machines import NAME, SignIn, address_of
from mendcode.system.secrets import TOKEN_VARIABLE

if TYPE_CHECKING:
    from mendcode.client.connection import Connection

_ONLY_HERE = ("tier", "safe_mode", "isolated", "socket", "process", "print_logs")


class RemoteInvocation(Invocation):
    def check(self, words: str, command: Mapping[str, Any]) -> None:
        if not command.get("remote"):
            raise UsageError(
                f"`mendcode {words}` does not work with --connect. Run it on that machine, or leave out --connect "
                "to run it on this one."
            )
        for name in (name for name in _ONLY_HERE if getattr(self.options, name)):
            raise UsageError(f"--{name.replace('_', '-')} is for this machine's daemon, so not for --connect.")
        if (self.options.cwd or "").startswith("~"):
            raise UsageError("With --connect, --cwd is a folder of that machine. Write it without the ~.")

    @cached_property
    def sign_in(self) -> SignIn:
        """A name has its own token. Another machine's, left in the variable, must not be sent to it."""
        written, allows_plain = self.options.connect.strip(), self.options.insecure
        token = "" if NAME.fullmatch(written.lower()) else self.environment.get(TOKEN_VARIABLE, "").strip()
        if not token:
            from mendcode.system.sign_ins import SignIns

            if saved := (sign_ins := SignIns(self.data.root)).find(written):
                return asyncio.run(sign_ins.read(saved, allows_plain=allows_plain))
        address = address_of(written, allows_plain=allows_plain)
        return SignIn(address.url, address, token or self._ask_for_token(address.url))

    def _ask_for_token(self, url: str) -> str:
        if self.can_ask:
            with contextlib.suppress(EOFError):
                return getpass.getpass(f"Token for {url}: ").strip()
        advice = _advice(self).get("noToken", f"Set {TOKEN_VARIABLE} to one that was made on that machine.")
        raise UsageError(f"There is no token for {url}. {advice.replace('{url}', url)}")

    @cached_property
    def machine(self) -> Machine:
        return reach(self.sign_in, self, {})

    @cached_property
    def directory(self) -> Path:
        return folder_on(self.machine, self.options.cwd)

    @property
    def program(self) -> str:
        return program_for(self.sign_in)

    def require(self, feature: str) -> None:
        """That machine's settings decide."""

    @contextlib.contextmanager
    def calling(self, *, is_long: bool = False) -> Iterator[Connection]:
        with contextlib.closing(RemoteConnection(self.machine, self.tell)) as connection:
            yield connection


def reach(sign_in: SignIn, invocation: Invocation, hello: Mapping[str, bool]) -> Machine:
    address, route, environment = sign_in.address, Route(), invocation.environment
    if address.is_secure or not address.is_loopback:
        from mendcode.system import http

        roots = environment.get("SSL_CERT_FILE") or None, environment.get("SSL_CERT_DIR") or None
        tls = http.trusting(*roots) if address.is_secure else None
        route = Route(tls, http.proxy_for(http.parse_url(address.url), environment))
    return Machine(sign_in, route, hello, lambda: _advice(invocation))


def _advice(invocation: Invocation) -> Mapping[str, str]:
    """Of the features that the user's own settings leave on. A fault in those must not hide the failure in hand."""
    from mendcode.loader.settings import load_settings
    from mendcode.loader.tiers import advice_of, resolve_features

    data = invocation.data.root
    try:
        settings = load_settings(
            invocation.catalog, data, data, invocation.environment, {"extensions": False}, None, data
        )
    except UserError:
        return {}
    return advice_of(settings.catalog, resolve_features(settings.catalog, settings.values))


def folder_on(machine: Machine, written: str | None) -> Path:
    """Only a name: this machine's files must not be asked about it."""
    usual = machine.greeting["cwd"]
    paths = posixpath if usual.startswith("/") else ntpath
    if "\0" in (folder := paths.normpath(paths.join(usual, written or ""))):
        raise UserError("That is not a valid path.")
    return Path(folder)


def program_for(sign_in: SignIn) -> str:
    """The start of a command line that reaches the same machine."""
    return f"mendcode --connect {shlex.quote(sign_in.name)}{' --insecure' * sign_in.address.is_exposed}"
