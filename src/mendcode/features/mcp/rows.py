"""A server as it is shown, without anything that may be a key."""

import re
import shlex
from collections.abc import Iterator

from mendcode.features.mcp.contract import ServerRow, State
from mendcode.features.mcp.entries import Entry
from mendcode.system.secrets import MASK, Secrets, looks_random, seems_secret

_REFERENCE = re.compile(r"\$\{\w+\}|\{(env|file):[^}]*\}")


def row_of(entry: Entry, state: State, *, is_logged_in: bool) -> ServerRow:
    with_oauth = "oauth" if is_logged_in else "not_logged_in"
    without = "bearer_token" if entry.has_token and entry.transport != "stdio" else "unsupported"
    return {
        "name": entry.name,
        "transport": entry.transport,
        "target": target_of(entry),
        "env": list(entry.env),
        "headers": [*entry.headers, *entry.header_variables],
        "bearer_token_env_var": entry.bearer_variable or None,
        "source": str(entry.file),
        "state": state,
        "problem": "",
        "auth_status": with_oauth if entry.oauth else without,  # type: ignore[typeddict-item]
        "tools": None,
        "prompts": None,
    }


def target_of(entry: Entry) -> str:
    if entry.transport != "stdio":
        path, mark, query = entry.url.partition("?")
        # Hosted servers often have the account's key as a part of the path.
        path = re.sub(
            r"(?<=[^/]/)[\w=-]{24,}", lambda part: _hidden(part[0]) if looks_random(part[0]) else part[0], path
        )
        text = path + mark + re.sub(r"(?<==)[^&]+", lambda value: _hidden(value[0]), query)
    else:
        text = " ".join(word if MASK in word else shlex.quote(word) for word in _words(entry.command))
    return Secrets().mask(text)


def _words(command: tuple[str, ...]) -> Iterator[str]:
    for before, word in zip(("", *command), command, strict=False):
        if (pair := re.fullmatch(r"([\w-]+(?:=|: ?))(?!//)(.+)", word)) and seems_secret(pair[1], ""):
            yield pair[1] + _hidden(pair[2])
        elif re.fullmatch(r"--?[\w-]+", before) and seems_secret(before, "") and not word.startswith("-"):
            yield _hidden(word)
        else:
            yield word


def _hidden(value: str) -> str:
    return value if _REFERENCE.fullmatch(value) else MASK
