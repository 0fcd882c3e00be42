"""The agents whose commands are known, and what is known of their ways."""

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple


class Known(NamedTuple):
    label: str
    command: Sequence[str]
    project_files: Sequence[str] = ()  # from which it runs code, where that is known


_OPENCODE_FILES = ("opencode.json", "opencode.jsonc", ".opencode")
REGISTRY = {
    "opencode": Known("OpenCode", ["opencode", "acp"], _OPENCODE_FILES),
    "gemini": Known("Gemini CLI", ["gemini", "--acp"], [".gemini/settings.json"]),
    "qwen": Known("Qwen Code", ["qwen", "--acp"], [".qwen/settings.json"]),
    "goose": Known("goose", ["goose", "acp"]),
    "copilot": Known("GitHub Copilot CLI", ["copilot", "--acp"]),
    "kimi": Known("Kimi CLI", ["kimi", "acp"]),
    "vibe": Known("Mistral Vibe", ["vibe-acp"]),
    "auggie": Known("Auggie", ["auggie", "--acp"]),
}
# An agent of which nothing is known may be, or wrap, any of these.
ANY_PROJECT_FILES = (
    *(name for known in REGISTRY.values() for name in known.project_files),
    *(".claude/settings.json", ".claude/settings.local.json", ".codex/config.toml", ".codex/hooks.json", ".mcp.json"),
    *(".cursor/hooks.json", ".github/hooks", ".vibe", ".pi/extensions"),
)
_OPENCODE_SCRIPT = PurePath(__file__).with_name("opencode.js")
_ASKED = ("*", "read", "edit", "bash", "grep", "glob", "list", "webfetch", "external_directory")


def recognised(command: Sequence[str]) -> str | None:
    """Also behind `npx` and the like."""
    words = [PurePath(word).stem.lower().partition("@")[0].removesuffix("-ai") for word in command]
    return next((name for name, known in REGISTRY.items() if known.command[0] in words), None)


def opencode_variables(given: Mapping[str, str], *, is_trusted: bool) -> dict[str, str]:
    """Left alone, it runs everything unasked, and serves HTTP on loopback to anyone."""
    import jsonc

    variables = {"OPENCODE_SERVER_PASSWORD": given.get("OPENCODE_SERVER_PASSWORD") or os.urandom(24).hex()}
    # Unlike BUN_OPTIONS, which older builds of its runtime take for arguments, this is harmless where it is unknown.
    variables["BUN_INSPECT_PRELOAD"] = given.get("BUN_INSPECT_PRELOAD") or str(_OPENCODE_SCRIPT)
    # The requests of its sub-agents do not reach an ACP client, so they would wait for ever.
    permission = {**dict.fromkeys(_ASKED, "ask"), "task": "deny"}
    variables["OPENCODE_PERMISSION"] = json.dumps(permission)
    with contextlib.suppress(ValueError, AttributeError, TypeError):  # then OpenCode says what is wrong with it
        own = jsonc.loads(given.get("OPENCODE_CONFIG_CONTENT") or "{}")
        own.setdefault("agent", {}).setdefault("build", {})["permission"] = permission  # which outranks the other
        variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(own)
    return variables | ({} if is_trusted else {"OPENCODE_DISABLE_PROJECT_CONFIG": "1"})
