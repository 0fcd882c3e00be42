"""Lines that tell of a failure, whichever tool printed them. These only ever make more stay."""

import re
from collections.abc import Iterable

_START = 400  # characters of a line that are looked at

# A tool's own word that something failed.
_VERDICT = re.compile(
    r" *+(?:--- FAIL|FAIL|[✕×●] |panic: |fatal: |error(?:\[\w+\])?: |Traceback |npm (?:error|ERR!)|CONFLICT )"
    r"|E {3}|ERROR: \w++ \(|_{3,}+ \S|---- \S|.*(?: FAILED\b| panicked at |error TS\d)"
)
# What logs and messages say too.
_ALARM = re.compile(r"FAIL|ERROR|FATAL|Error\b|Exception\b|error:|[1-9]\d{0,8} (?:failed|errors?)\b|Segmentation fault")


def is_verdict(line: str) -> bool:
    return bool(_VERDICT.match(line, 0, _START))


def is_alarm(line: str) -> bool:
    return bool(_ALARM.search(line, 0, _START))


def shows_failure(lines: Iterable[str]) -> bool:
    return any(is_verdict(line) or is_alarm(line) for line in lines)
