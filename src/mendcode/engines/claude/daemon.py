from collections.abc import Mapping
from typing import Any

from mendcode.api.daemon import Context, Registry, Workspace, hooks
from mendcode.api.daemon.outside import Agent, OutsideEngine, Program, Setup

# It compacts this far below the window that it is given, and takes only windows within these bounds.
RESERVE_TOKENS, _LEAST_WINDOW, _MOST_WINDOW = 33_000, 100_000, 1_000_000
_PROGRAM = Program(
    "claude",
    "Claude Code",
    ["claude"],
    "Install it with `npm install -g @anthropic-ai/claude-code`.",
    "Run `claude` and type /login.",
    ["Its .claude/settings.local.json is not read."],
    ["low", "medium", "high", "xhigh", "max"],
    [".claude/settings.json", ".claude/skills", ".claude/agents", ".mcp.json"],
    own_login=["CLAUDE_CODE_OAUTH_TOKEN"],
    tells_limits=True,
)


class ClaudeEngine(OutsideEngine):
    def programs(self, workspace: Workspace) -> list[Program]:
        return [_PROGRAM]

    def agent(self, setup: Setup) -> Agent:
        from mendcode.engines.claude.agent import ClaudeAgent

        point = self.compacts_at(setup.place.workspace)
        return ClaudeAgent(setup, point and point + RESERVE_TOKENS)

    def compacts_at(self, workspace: Workspace) -> int | None:
        if "claude_compact" not in workspace.features or not (point := workspace.settings.get("compactAtTokens")):
            return None
        return int(min(max(point + RESERVE_TOKENS, _LEAST_WINDOW), _MOST_WINDOW)) - RESERVE_TOKENS


def register(registry: Registry) -> None:
    registry.engine("claude", ClaudeEngine())
    registry.hook(hooks.LEND, _lend)


def _lend(context: Context, engine: str, tools: Mapping[str, Mapping[str, Any]]) -> list[str]:
    is_on = engine == "claude" and "harness_tools" in context.workspace.features
    return [name for name, entry in tools.items() if is_on and entry.get("lent")]
