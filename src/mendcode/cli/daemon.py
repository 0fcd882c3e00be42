"""`mendcode daemon start|status|stop|restart`."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

from mendcode.cli.invocation import Invocation
from mendcode.cli.modes import ANSWER_SECONDS, connect, open_daemon, own_endpoint, unresponsive
from mendcode.client.connection import ConnectionLost
from mendcode.system.data_directory import DataDirectory
from mendcode.system.detach import terminate
from mendcode.system.errors import UserError
from mendcode.system.lock import DirectoryLock, Holder
from mendcode.system.text import counted

_STOP_SECONDS = 5


def start(invocation: Invocation) -> int:
    if getattr(invocation.options, "foreground", False):
        return _run_in_foreground(invocation)
    with open_daemon(invocation, "resident") as client:
        state = client.connection.call("daemon.status")
    if state["lifetime"] == "hosted":
        raise UserError(
            f"A command or terminal (process {state['pid']}) hosts the daemon. "
            "Try again when it ends, or move the daemon out of it with `mendcode daemon restart`."
        )
    invocation.report(state, _describe(state))
    return 0


def _run_in_foreground(invocation: Invocation) -> int:
    from mendcode.daemon.hosting import Host

    invocation.data.prepare()
    lock, endpoint = DirectoryLock(invocation.data.lock), own_endpoint(invocation)
    if not lock.acquire():
        raise UserError(f"A daemon already runs on {invocation.data.root}. Stop it with `mendcode daemon stop`.")
    host = Host(invocation.data, lock, invocation.catalog, endpoint, verbose=invocation.options.print_logs)
    ready = {"pid": os.getpid(), "socket": endpoint}
    host.run_here("resident", lambda: invocation.report(ready, f"Listening on {endpoint}. Ctrl+C stops the daemon."))
    return 0


def status(invocation: Invocation) -> int:
    lock, deadline = DirectoryLock(invocation.data.lock), time.monotonic() + ANSWER_SECONDS
    while (state := _ask(invocation, "daemon.status", ANSWER_SECONDS)) is None:
        if invocation.options.socket or not lock.is_held():
            invocation.report({"pid": None}, "No daemon is running.")
            return 1
        if time.monotonic() > deadline:
            raise unresponsive(invocation)
        time.sleep(0.02)  # it is starting or stopping
    invocation.report(state, _describe(state))
    return 0


def stop(invocation: Invocation) -> int:
    stopped = _stop(invocation)
    invocation.report({"stopped": stopped}, "Stopped the daemon." if stopped else "No daemon is running.")
    return 0


def restart(invocation: Invocation) -> int:
    _stop(invocation)
    return start(invocation)


def _stop(invocation: Invocation) -> bool:
    """Ask first. A daemon that does not answer, or speaks nothing we know, is found through its lock."""
    lock = DirectoryLock(invocation.data.lock)
    state = _ask(invocation, "daemon.status", _STOP_SECONDS)
    if state:
        lock = DirectoryLock(DataDirectory(Path(state["dir"])).lock)
        _ask(invocation, "daemon.stop", _STOP_SECONDS)
    elif invocation.options.socket or not lock.is_held():
        return False
    holder = lock.holder()
    if _lets_go(lock, holder, _STOP_SECONDS if state else 1):
        return True
    for force in (False, True):
        if holder and holder.is_local:
            terminate(holder.pid, force=force)
            if _lets_go(lock, holder, _STOP_SECONDS):
                return True
    raise UserError(f"The holder of {lock.path} could not be stopped from here. End it on its own host.")


def _lets_go(lock: DirectoryLock, holder: Holder | None, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while lock.is_held() and (not holder or (lock.holder() or holder).pid == holder.pid):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def _ask(invocation: Invocation, method: str, seconds: float) -> dict[str, Any] | None:
    if connection := connect(invocation):
        with contextlib.closing(connection), contextlib.suppress(ConnectionLost, TimeoutError):
            return dict(connection.call(method, timeout=seconds))
    return None


def _describe(state: dict[str, Any]) -> str:
    work = [
        counted(state["keepAlive"]["running"], "running turn"),
        counted(state["backgroundJobs"], "background job"),
        counted(state["clients"], "other client"),
    ]
    return (
        f"The daemon is running (process {state['pid']}, version {state['version']}): {', '.join(work)}.\n"
        f"Socket: {state['socket']}"
    )
