"""`mendcode [PROMPT]`: the interactive terminal."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from mendcode.cli import first_prompt
from mendcode.cli.invocation import Invocation
from mendcode.cli.modes import TERMINAL
from mendcode.cli.terminal_host import TerminalHost
from mendcode.client.preferences import Preferences
from mendcode.system.errors import UsageError, UserError
from mendcode.system.files import current_umask, replace_file
from mendcode.system.job_control import exit_on_stop_signals
from mendcode.system.paths import working_directory
from mendcode.system.text import one_line, printable
from mendcode.system.tty import Tty

if TYPE_CHECKING:
    from mendcode.cli.remote import RemoteInvocation
    from mendcode.client.workbench import Ending, Launch, Workbench
    from mendcode.system.machines import SignIn


def terminal(invocation: Invocation) -> int:
    exit_on_stop_signals()
    if not os.isatty(1):
        raise UsageError('The output is not a terminal. For a script, use `mendcode run "PROMPT"`.')
    invocation.data.prepare()
    stays, early = _Stays(invocation), invocation.first_prompt
    workbench = stays.first()
    tty = early.tty if early else Tty()
    try:
        ending = _show(workbench, tty, early)
        while ending == "quit" and (following := workbench.successor):
            for host in stays.hosts:
                if host is not following.daemon.host:
                    host.step_away()
            following.launch = following.launch._replace(draft=workbench.screen.draft)
            if (was := workbench.remote) and (now := following.remote) and was.sign_in.address == now.sign_in.address:
                following.launch = following.launch._replace(session=workbench.chat.id, is_continued=True)
            ending = _show(workbench := following, tty, None)
    finally:
        if early:
            early.finish()
        tty.give_back()
    _say_goodbye(workbench, tty)
    for host in stays.hosts:
        host.leave("hangup" if tty.is_gone else ending, tty.write)
    if workbench.failure:
        raise workbench.failure
    return 0


class _Stays:
    """Makes a workbench for each machine that the terminal goes to, so that nothing of one is left on the next."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation, self._options = invocation, invocation.options
        self._plain = {"plain": True} if invocation.options.plain else {}
        self.hosts: list[TerminalHost] = []

    def first(self) -> Workbench:
        invocation, options = self._invocation, self._options
        sign_in = None if options.connect is None else cast("RemoteInvocation", invocation).sign_in
        workbench = self._on(sign_in, options.cwd, invocation.flags)
        workbench.launch = workbench.launch._replace(
            prompt=" ".join(options.prompt), session=options.session, resumes=options.resume
        )
        return workbench

    def _next(self, sign_in: SignIn | None) -> Workbench:
        """The command line's folder and choices were meant for the machine that it named."""
        is_as_started = not sign_in and self._options.connect is None
        return (
            self._on(None, self._options.cwd, self._invocation.flags) if is_as_started else self._on(sign_in, None, {})
        )

    def _on(self, sign_in: SignIn | None, folder: str | None, flags: Mapping[str, Any]) -> Workbench:
        from mendcode.client.workbench import Launch

        here = working_directory(None if sign_in else folder)
        launch = Launch(here, "", None, False, current_umask(), self._options.isolated and not sign_in)
        flags = {**flags, **self._plain}
        workbench = self._remote(sign_in, folder, flags, launch) if sign_in else self._local(flags, launch)
        workbench.prepare_successor = self._next
        workbench.preferences.listeners.append(lambda: _save_look(self._invocation, workbench.preferences))
        _save_look(self._invocation, workbench.preferences)
        return workbench

    def _local(self, flags: Mapping[str, Any], launch: Launch) -> Workbench:
        from mendcode.client.workbench import Workbench
        from mendcode.views import BUILT_IN

        own = self._invocation if self._options.connect is None else self._invocation.without_connect()
        preferences = Preferences(own.catalog, own.data.root, launch.directory, own.environment, flags)
        self.hosts.append(TerminalHost(own, self._options.process or preferences.values["processMode"]))
        return Workbench(preferences, self.hosts[-1], BUILT_IN, launch)

    def _remote(self, sign_in: SignIn, folder: str | None, flags: Mapping[str, Any], launch: Launch) -> Workbench:
        from mendcode.api.client.terminal import Remote
        from mendcode.cli.remote import folder_on, reach
        from mendcode.client.remote.preferences import RemotePreferences
        from mendcode.client.remote.workbench import RemoteWorkbench
        from mendcode.views import BUILT_IN

        own = self._invocation
        machine = reach(sign_in, own, TERMINAL)
        remote = Remote(sign_in, machine.greeting["access"], launch.directory)
        preferences = RemotePreferences(own.catalog, own.data.root, own.environment, flags, remote)
        return RemoteWorkbench(preferences, machine, BUILT_IN, launch._replace(directory=folder_on(machine, folder)))


def _show(workbench: Workbench, tty: Tty, early: first_prompt.FirstPrompt | None) -> Ending:
    if workbench.preferences.values["plain"] or workbench.environment.get("TERM") == "dumb":
        from mendcode.client.plain.screen import run_plain

        if early:
            early.close()
        return run_plain(workbench, tty)
    from mendcode.client.tui.app import run_full_screen

    return run_full_screen(workbench, tty, early.finish if early else list)


def _say_goodbye(workbench: Workbench, tty: Tty) -> None:
    program, lines = "mendcode", [workbench.unsaved] if workbench.unsaved else []
    if workbench.remote:
        from mendcode.cli.remote import program_for

        program = program_for(workbench.remote.sign_in)
    if workbench.chat.id and not workbench.launch.is_isolated:
        for work in filter(lambda work: work.get("standing"), workbench.chat.state.background):
            lines.append(f"This session goes on without a terminal: {one_line(work['label'], 200)}")
        if workbench.chat.id.isalnum():  # another machine chose it, and the line is for a shell
            lines.append(f"Go on with: {program} --session {workbench.chat.id}")
    for line in lines:
        tty.write(printable(line) + "\n")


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
