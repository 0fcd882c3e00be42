"""Errors meant for a person."""

import errno


class UserError(Exception):
    """The message names the cause and the fix, and is shown without a traceback."""

    kind = "failed"


class UsageError(UserError):
    """The caller asked for something that makes no sense; a command exits with 2."""

    kind = "usage"


class NotFoundError(UserError):
    kind = "not_found"


def suggestion(word: str, known: list[str], likeness: float = 0.6) -> str:
    """A sentence naming the closest known word, or nothing."""
    import difflib

    close = difflib.get_close_matches(word[:100], known, n=1, cutoff=likeness)
    return f" Did you mean {close[0]}?" if close else ""


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def explain(error: OSError) -> str:
    where = f": {error.filename}" if error.filename else ""
    advice = ". The disk is full; free some space" if is_disk_full(error) else ""
    return f"{error.strerror or error}{where}{advice}"
