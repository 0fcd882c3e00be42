"""What follows /fanout: `[MODEL,MODEL…] [--check COMMAND] [PROMPT]`. The prompt stays exactly as typed."""

import re
from typing import NamedTuple

from mendcode.system.errors import UsageError

_MODELS = re.compile(r"[^\s,]+(?:,\s*[^\s,]+/[^\s,]+|,[^\s,]*)+")
_CHECK = re.compile(r"""--check(?:=|\s+)(?:"([^"]*)"|'([^']*)'|(?!["'])(\S+))(?!\S)""")
_OPTION = re.compile(r"--[a-z][\w-]*")
_USAGE = 'Write it as: /fanout a/x,b/y --check "pytest -q" fix the bug'


class Request(NamedTuple):
    models: list[str]
    check: str | None
    prompt: str


def split_models(text: str) -> list[str]:
    return [name for each in text.split(",") if (name := each.strip())]


def parse(text: str) -> Request:
    models, check, rest = list[str](), None, text.strip()
    while True:
        if check is None and (found := _CHECK.match(rest)):
            check = found[1] or found[2] or found[3] or ""
        # A prompt may start with "Hello, world" or with a path, but hardly with a slash and a comma together.
        elif not models and (found := _MODELS.match(rest)) and "/" in found[0] and len(split_models(found[0])) > 1:
            models = split_models(found[0])
        else:
            break
        rest = rest[found.end() :].lstrip()
    if option := _OPTION.match(rest):
        cause = "--check takes one command, in quotes" if option[0] == "--check" else f"There is no {option[0][:40]}"
        raise UsageError(f"{cause}. {_USAGE}")
    if check is None and (found := _CHECK.search(rest)) and found.end() == len(rest) and not found[3]:
        # Only in quotes, since a prompt may well end in `black --check src`.
        check, rest = found[1] or found[2] or "", rest[: found.start()].rstrip()
    return Request(models, check, rest)
