"""`mendcode storage`."""

from mendcode.cli.invocation import Invocation
from mendcode.cli.modes import open_daemon
from mendcode.system.errors import UsageError, UserError
from mendcode.system.lock import DirectoryLock
from mendcode.system.text import byte_size, counted


def storage(invocation: Invocation) -> int:
    if invocation.options.compact != invocation.options.offline:
        raise UsageError("Compaction needs the daemon stopped: run `mendcode storage --compact --offline`.")
    if invocation.options.compact:
        return _compact(invocation)
    with open_daemon(invocation, "private") as client:
        usage = client.connection.call("daemon.storage")
    counts = ", ".join(counted(usage[f"{noun}s"], noun) for noun in ("session", "event", "blob"))
    lines = [
        f"Directory     {usage['dir']}",
        f"Database      {byte_size(usage['databaseBytes'])}: {counts}; {byte_size(usage['reclaimableBytes'])} unused",
        f"Saved output  {byte_size(usage['scratchBytes'])}",
        f"Logs          {byte_size(usage['logBytes'])}",
        *(f"Kept copy     {path}" for path in usage["keptCopies"]),
    ]
    invocation.report(usage, "\n".join(lines))
    return 0


def _compact(invocation: Invocation) -> int:
    from mendcode.store.compact import compact

    invocation.require("storage_compact")
    database, lock = invocation.data.database, DirectoryLock(invocation.data.lock)
    if not database.exists():
        raise UserError(f"There is no database in {invocation.data.root} yet.")
    if not lock.acquire():
        raise UserError("The daemon is running. Stop it with `mendcode daemon stop`, then compact.")
    try:
        kept = compact(database)
    finally:
        lock.release()
    before, after = kept.stat().st_size, database.stat().st_size
    invocation.report(
        {"bytesBefore": before, "bytesAfter": after, "kept": str(kept)},
        f"Compacted the database from {byte_size(before)} to {byte_size(after)}.\n"
        f"The old file is kept as {kept}; delete it to free its space.",
    )
    return 0
