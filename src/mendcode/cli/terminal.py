"""`mendcode [PROMPT]`: the interactive terminal."""

from __future__ import annotations

import contextlib
import os

from mendcode.cli import first_prompt
from mendcode.cli.invocation import Invocation
from mendcode.cli.terminal_host import TerminalHost
from mendcode.client.preferences import Preferences
from mendcode.system.errors import UsageError, UserError
from mendcode.system.files import current_umask, replace_file
from mendcode.system.job_control import exit_on_stop_signals
from mendcode.system.text import one_line
from mendcode.system.tty import Tty


def terminal(invocation: Invocation) -> int:
    exit_on_stop_signals()
    if not os.isatty(1):
        raise UsageError('The output is not a terminal. For a script, use `mendcode run "PROMPT"`.')
    from mendcode.client.workbench import Launch, Workbench
    from mendcode.views import BUILT_IN

    options, early = invocation.options, invocation.first_prompt
    invocation.data.prepare()
    flags = {**invocation.flags, **({"plain": True} if options.plain else {})}
    preferences = Preferences(
        invocation.catalog, invocation.data.root, invocation.directory, invocation.environment, flags
    )
    host = TerminalHost(invocation, options.process or preferences.values["processMode"])
    launch = Launch(
        invocation.directory,
        " ".join(options.prompt),
        options.session,
        options.resume,
        current_umask(),
        options.isolated,
    )
    workbench = Workbench(preferences, host, BUILT_IN, launch)
    preferences.listeners.append(lambda: _save_look(invocation, preferences))
    _save_look(invocation, preferences)
    tty = early.tty if early else Tty()
    try:
        if preferences.values["plain"] or invocation.environment.get("TERM") == "dumb":
            from mendcode.client.plain.screen import run_plain

            if early:
                early.close()
            ending = run_plain(workbench, tty)
        else:
            from mendcode.client.tui.app import run_full_screen

            ending = run_full_screen(workbench, tty, early.finish if early else list)
    finally:
        if early:
            early.finish()
        tty.give_back()
    if workbench.unsaved.strip():
        tty.write(f"Not sent, and no daemon was there to keep it:\n{workbench.unsaved}\n")
    if workbench.chat.id and not options.isolated:
        for work in filter(lambda work: work.get("standing"), workbench.chat.state.background):
            tty.write(f"This session goes on without a terminal: {one_line(work['label'], 200)}\n")
        tty.write(f"Go on with: mendcode --session {workbench.chat.id}\n")
    host.leave("hangup" if tty.is_gone else ending, tty.write)
    if workbench.failure:
        raise workbench.failure
    return 0


def _save_look(invocation: Invocation, preferences: Preferences) -> None:
    """Leave the next start what it needs for its first paint, which comes before the settings are read."""
    if preferences.is_previewing:
        return
    is_plain = preferences.saved("plain")
    text = "plain" if is_plain else " ".join(first_prompt.palette_of(preferences.colours))
    path = invocation.data.root / first_prompt.SAVED_LOOK
    with contextlib.suppress(OSError, UserError):
        if not path.is_file() or path.read_bytes() != text.encode():
            replace_file(path, text.encode(), 0o600)
