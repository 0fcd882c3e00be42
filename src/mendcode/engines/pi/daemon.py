from mendcode.api.daemon import Registry, Workspace
from mendcode.api.daemon.outside import Agent, OutsideEngine, Program, Setup

_PROGRAM = Program(
    "pi",
    "pi",
    ["pi"],
    "Install it with `npm install -g @earendil-works/pi-coding-agent`.",
    "Run `pi` and type /login.",
    ["It does not tell how much of a usage limit is left."],
    ["none", "minimal", "low", "medium", "high", "xhigh"],
    [".pi/settings.json", ".pi/extensions", ".pi/mcp.json"],
    own_login=["ANTHROPIC_OAUTH_TOKEN"],
)


class PiEngine(OutsideEngine):
    def programs(self, workspace: Workspace) -> list[Program]:
        return [_PROGRAM]

    def agent(self, setup: Setup) -> Agent:
        from mendcode.engines.pi.agent import PiAgent

        return PiAgent(setup)


def register(registry: Registry) -> None:
    registry.engine("pi", PiEngine())
