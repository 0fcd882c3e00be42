"""`mendcode doctor`."""

import platform
import shutil
from typing import Any

from mendcode import __version__
from mendcode.cli.invocation import Invocation
from mendcode.cli.modes import open_daemon
from mendcode.system.errors import UserError, explain
from mendcode.system.text import byte_size

_LOW_SPACE_BYTES = 100 << 20
_MARKS = {"ok": "ok   ", "warning": "warn ", "error": "ERROR"}


def doctor(invocation: Invocation) -> int:
    caller = invocation.caller()
    checks = [_check("version", "ok", f"mendcode {__version__} on Python {platform.python_version()}")]
    try:
        with open_daemon(invocation, "private") as client:
            daemon = client.connection.call("daemon.status")
            found = client.connection.call("daemon.doctor", caller)
    except (UserError, OSError) as error:
        checks.append(_check("data", "error", explain(error) if isinstance(error, OSError) else str(error)))
    else:
        free = shutil.disk_usage(daemon["dir"]).free
        checks.append(
            _check("data", "ok" if free > _LOW_SPACE_BYTES else "warning", f"{daemon['dir']}, {byte_size(free)} free")
        )
        running = (
            f"running as process {daemon['pid']}" if daemon["socket"] else "not running; each command hosts its own"
        )
        checks += [_check("daemon", "ok", running), *found]
    is_healthy = all(check["status"] != "error" for check in checks)
    lines = [invocation.wrapped(f"{_MARKS[c['status']]} {c['subject']:<12} ", c["text"]) for c in checks]
    invocation.report({"ok": is_healthy, "checks": checks}, "\n".join(lines))
    return 0 if is_healthy else 1


def _check(subject: str, status: str, text: str) -> dict[str, Any]:
    return {"subject": subject, "status": status, "text": text}
