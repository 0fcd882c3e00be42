"""A server as it is shown, without anything that may be a key."""

import shlex

from mendcode.features.mcp.contract import ServerRow, State
from mendcode.features.mcp.entries import Entry
from mendcode.features.mcp.keys import with_options, without_keys
from mendcode.system.secrets import MASK, Mask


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
        "may_log_in": bool(entry.oauth),
        "tools": None,
        "prompts": None,
    }


def target_of(entry: Entry) -> str:
    if entry.transport != "stdio":
        text = without_keys("", entry.url)
    else:
        words = (without_keys(*each) for each in with_options(entry.command))
        text = " ".join(word if MASK in word else shlex.quote(word) for word in words)
    return Mask({})(text)
