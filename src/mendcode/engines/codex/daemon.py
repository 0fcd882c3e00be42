from mendcode.api.daemon import Registry, Workspace
from mendcode.api.daemon.outside import Agent, OutsideEngine, Program, Setup

_PROGRAM = Program(
    "codex",
    "Codex",
    ["codex"],
    "Install it with `npm install -g @openai/codex`.",
    "Run `codex login`.",
    ["It tells no prices, so only a cap in tokens holds, and no rule stops its provider's web search."],
    ["low", "medium", "high", "xhigh"],
    [".codex/config.toml", ".codex/hooks.json", ".codex/rules"],
    tells_limits=True,
)


class CodexEngine(OutsideEngine):
    needs_bridge = True  # its hook asks through it

    def programs(self, workspace: Workspace) -> list[Program]:
        return [_PROGRAM]

    def agent(self, setup: Setup) -> Agent:
        from mendcode.engines.codex.agent import CodexAgent

        return CodexAgent(setup)


def register(registry: Registry) -> None:
    registry.engine("codex", CodexEngine())
