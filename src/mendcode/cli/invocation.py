"""One run of one command: its options, its environment and its output."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast, overload

from mendcode.loader.catalog import Catalog
from mendcode.system.data_directory import DataDirectory
from mendcode.system.paths import project_root, working_directory
from mendcode.system.text import printable

if TYPE_CHECKING:
    from mendcode.cli.first_prompt import FirstPrompt
    from mendcode.client.connection import Connection
    from mendcode.loader.settings import Settings
    from mendcode.protocol.methods import Caller, Flags


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


class Invocation:
    def __init__(
        self,
        catalog: Catalog,
        options: Namespace,
        environment: Mapping[str, str],
        *,
        reads_input: bool,
        first_prompt: FirstPrompt | None = None,
    ) -> None:
        self.catalog = catalog
        self.options = options
        self.environment = environment
        self.reads_input = reads_input
        self.first_prompt = first_prompt
        self.on_tell: Callable[[str], None] = tell
        self.data = DataDirectory.choose(options.dir, environment)
        self.wants_json: bool = options.format == "json"
        self._has_connected = False

    @cached_property
    def directory(self) -> Path:
        return working_directory(self.options.cwd)

    @cached_property
    def flags(self) -> Flags:
        from mendcode.loader.schema import check_flags

        given = {
            "model": self.options.model,
            "effort": self.options.effort,
            "engine": self.options.engine,
            "tier": self.options.tier,
            "permissionMode": "full" if self.options.dangerous else self.options.permission_mode,
            "safeMode": self.options.safe_mode or None,
            "extensions": False if self.options.pure else None,
        }
        return cast("Flags", check_flags(self.catalog.schema, given))

    @property
    def program(self) -> str:
        """The start of a command line that reaches the same daemon."""
        return "mendcode"

    def without_connect(self) -> Invocation:
        options = Namespace(**vars(self.options) | {"connect": None, "cwd": None})
        return Invocation(self.catalog, options, self.environment, reads_input=self.reads_input)

    def caller(self) -> Caller:
        return {"cwd": str(self.directory), "environment": dict(self.environment), "flags": self.flags}

    def settings(self) -> Settings:
        from mendcode.loader.settings import load_settings

        self.data.check_ours()
        project = project_root(self.directory, self.environment.get("HOME"))
        return load_settings(self.catalog, self.data.root, project, self.environment, self.flags, None, self.directory)

    def require(self, feature: str) -> None:
        from mendcode.loader.tiers import require

        settings = self.settings()
        require(settings.catalog, settings.values, feature)

    def is_on(self, feature: str) -> bool:
        from mendcode.loader.tiers import resolve_features

        settings = self.settings()
        return resolve_features(settings.catalog, settings.values)[feature].on

    def setting(self, name: str) -> Any:
        return self.settings().values.get(name)

    def packages(self) -> Sequence[Path]:
        return self.settings().packages

    def save(self, keys: Sequence[str], value: Any) -> None:
        from mendcode.cli.saving import save

        save(self, keys, value)

    def reload_settings(self) -> None:
        from mendcode.cli.saving import tell_daemon

        tell_daemon(self)

    def call(self, method: str, /, **params: Any) -> Any:
        with self.calling() as connection:
            return connection.call(method, params)

    @contextlib.contextmanager
    def calling(self, *, is_long: bool = False) -> Iterator[Connection]:
        from mendcode.cli.modes import open_daemon

        with open_daemon(self, "shared" if is_long else "private") as client:
            yield client.connection

    @overload
    def connect(self, *, may_start: Literal[True]) -> Connection: ...

    @overload
    def connect(self, *, may_start: bool) -> Connection | None: ...

    def connect(self, *, may_start: bool) -> Connection | None:
        from mendcode.cli import modes

        if not may_start:
            return modes.attach(self, {})
        fallback: modes.Fallback = "resident" if self.options.process == "daemon" else "until-idle"
        # Replacing the daemon on a later connection would undo a handover.
        connection, _ = modes.reach(self, fallback, {}, may_replace=not self._has_connected)
        self._has_connected = True
        return connection

    def confirm(self, question: str) -> bool:
        if not self.can_ask:
            return True
        print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def report(self, value: Any, text: str) -> None:
        """Print a command's result: the value as JSON, or the text for a person."""
        if self.wants_json:
            print(json.dumps(value), flush=True)
        elif text:
            print(printable(text), flush=True)

    def tell(self, text: str) -> None:
        self.on_tell(text)

    def wrapped(self, head: str, text: str) -> str:
        """A row whose text wraps under itself, on a terminal."""
        import shutil
        import textwrap

        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
        wrapper = textwrap.TextWrapper(max(20, width - len(head)), break_long_words=False, break_on_hyphens=False)
        return head + f"\n{' ' * len(head)}".join(part for line in text.split("\n") for part in wrapper.wrap(line))

    def warn(self, warnings: Sequence[str]) -> None:
        for warning in warnings:
            self.tell(f"warning: {warning}")

    def invoke(self, argv: Sequence[str], variables: Mapping[str, str] | None = None) -> int:
        from mendcode.cli.dispatch import dispatch

        environment = {**self.environment, **(variables or {})}
        return dispatch(self.catalog, ["--dir", str(self.data.root), *argv], environment, reads_input=False)

    @property
    def can_ask(self) -> bool:
        return self.reads_input and os.isatty(0)
