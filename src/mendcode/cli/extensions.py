"""`mendcode extension`."""

import contextlib
import functools
import sys
from collections.abc import Sequence

from mendcode.api.client.own_code import Kind, Piece
from mendcode.cli.invocation import Invocation
from mendcode.client import crash
from mendcode.client.own_code import entries
from mendcode.client.preferences import Preferences
from mendcode.loader.homes import why_no_code
from mendcode.loader.manifests import NAMED_PARTS
from mendcode.loader.own_code import failures
from mendcode.loader.own_code.guards import Guard
from mendcode.system.errors import UserError
from mendcode.system.paths import project_root


def list_extensions(invocation: Invocation) -> int:
    """It loads those that are on, so that it can tell of errors before a session meets them."""
    preferences = preferences_of(invocation)
    with contextlib.redirect_stdout(sys.stderr):
        _try_all(preferences)
    preferences.reload()
    empty = "There are no extensions. `mendcode extension scaffold NAME` writes one."
    return report(invocation, entries.pieces(preferences), empty)


def reload(invocation: Invocation) -> int:
    invocation.data.check_ours()
    failures.forget(invocation.data.root)
    status = list_extensions(invocation)
    invocation.reload_settings()
    return status


def scaffold_extension(invocation: Invocation) -> int:
    return scaffold(invocation, "extensions", invocation.options.name, is_folder=invocation.options.folder)


def scaffold(invocation: Invocation, kind: Kind, name: str, *, is_folder: bool = False) -> int:
    from mendcode.client.own_code import scaffolds
    from mendcode.views import BUILT_IN

    invocation.data.prepare()
    settings, root = invocation.settings(), invocation.data.root
    if invocation.options.project:
        root = project_root(invocation.directory, invocation.environment.get("HOME")) / ".mendcode"
    path = scaffolds.write(kind, name, root, settings.catalog, BUILT_IN, is_folder=is_folder)
    invocation.reload_settings()
    invocation.report({"path": str(path)}, str(path))
    if invocation.options.project:
        invocation.tell("It runs once you trust the project as it is now: mendcode trust")
    elif off := why_no_code(settings.values):
        invocation.warn([f"It is not loaded: {off}."])
    return 0


def preferences_of(invocation: Invocation) -> Preferences:
    invocation.data.check_ours()
    where = invocation.data.root, invocation.directory
    return Preferences(invocation.catalog, *where, invocation.environment, invocation.flags)


def report(invocation: Invocation, pieces: Sequence[Piece], last_line: str, *, always: bool = False) -> int:
    """Fails if one of them has."""
    lines, width = [], max((len(each.name) for each in pieces), default=0)
    for each in pieces:
        about = [f"{each.path} ({each.layer})", ", ".join(each.offers), each.reason]
        lines.append(invocation.wrapped(f"{each.state:<7} {each.name:<{width}}  ", "\n".join(filter(None, about))))
    rows = [each._asdict() | {"path": str(each.path)} for each in pieces]
    invocation.report(rows, "\n".join([*lines, *[last_line] * (always or not lines)]))
    return int(any(each.state == "failed" for each in pieces))


def guard_of(preferences: Preferences, feature: str) -> Guard:
    def fail(error: BaseException) -> UserError:
        source = preferences.catalog.running[feature].source
        assert source
        return failures.record(preferences.data, feature, source, error, crash.secrets_of(preferences).mask)

    return Guard(fail)


def run_command(invocation: Invocation, feature: str, entry: str) -> int:
    """An extension's own subcommand. It may leave with `sys.exit`, as scripts do."""
    guard = guard_of(preferences_of(invocation), feature)
    with guard.loading():
        function = invocation.catalog.entry(entry)
    with guard.running():
        try:
            return int(function(invocation) or 0)
        except SystemExit as leaving:
            if isinstance(leaving.code, str):
                raise UserError(leaving.code) from None
            return int(leaving.code or 0)
        finally:
            sys.stdout.flush()


def _try_all(preferences: Preferences) -> None:
    if not (on := [name for name in preferences.catalog.running if preferences.states[name].on]):
        return
    from mendcode.loader.features import Loader

    loader = Loader(catalog := preferences.catalog, None, functools.partial(guard_of, preferences))
    for name in on:
        with contextlib.suppress(UserError):
            if loader.has_daemon_half(name):
                loader.load(name)
            with guard_of(preferences, name).loading():
                for entry, _ in entries.declared(catalog, name, NAMED_PARTS):
                    catalog.entry(entry)
