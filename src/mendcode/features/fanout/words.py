"""Phrases that the log, the page and the command line share."""

from mendcode.features.fanout.contract import Check

_VERDICTS = {
    "queued": "check queued",
    "running": "check running",
    "passed": "check passed",
    "failed": "check failed",
    "timedOut": "check timed out",
    "stopped": "check stopped",
    "refused": "check could not run",
}


def verdict(check: Check) -> str:
    code = check["exitCode"]
    ending = "" if not code else f" (exit {code})" if code > 0 else f" (signal {-code})"
    return f"{_VERDICTS[check['state']]}{ending}{' on earlier work' * check['isOutdated']}"
