"""What the command line and /mcps both say."""

from collections.abc import Sequence

from mendcode.features.mcp.contract import Details, ServerRow
from mendcode.system.text import counted

PASTE = "If the browser is on another machine, paste the address that it ends at, even if that page does not load."
STATES = {
    "off": "MCP is off",
    "untrusted": "not trusted",
    "inactive": "inactive",
    "stopped": "starts when used",
    "starting": "starting",
    "running": "running",
    "needs_login": "needs a login",
    "failed": "failed",
}


def none(problems: Sequence[str]) -> str:
    if problems:
        return "No MCP server could be read."
    return "No MCP servers. Add one: mendcode mcp add NAME -- COMMAND, or mendcode mcp add NAME --url URL"


def offered(row: ServerRow) -> str:
    if row["tools"] is None:
        return ""
    return counted(row["tools"], "tool") + f", {counted(row['prompts'] or 0, 'prompt')}" * bool(row["prompts"])


def problem(row: ServerRow) -> str:
    """In the words for a person, not for a model."""
    return row["problem"].replace("The user must run", "Run")


def facts(row: Details) -> list[tuple[str, str]]:
    pairs = {
        "state": STATES[row["state"]],
        "problem": problem(row),
        "command" if row["transport"] == "stdio" else "url": row["target"],
        "transport": row["transport"],
        "env": ", ".join(row["env"]),
        "headers": ", ".join(row["headers"]),
        "token in": row["bearer_token_env_var"],
        "auth_status": row["auth_status"],
        "defined in": row["source"],
        "offers": offered(row),
    }
    return [(name, value) for name, value in pairs.items() if value]


def logged_out(name: str, result: dict[str, bool]) -> str:
    if not result["removed"]:
        return f"You were not logged in to {name}."
    return f"Logged out of {name}." + " The server did not confirm that it revoked the tokens." * (
        not result["revoked"]
    )
