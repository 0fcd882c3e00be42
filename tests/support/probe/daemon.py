import dataclasses
import weakref

import anyio
from typing_extensions import TypedDict

from mendcode.api.daemon import Arguments, Method, Question, Tool, ToolResult, hooks


class OneSession(TypedDict):
    session: str


class Parrot:
    announces_changes = False

    def offers(self, workspace):
        return []

    def choose_model(self, workspace):
        return "parrot"

    async def run(self, turn):
        said = [event["text"] for event in await turn.context.log.read() if event["type"] == "user.message"][-1]
        if said.startswith("$ "):  # as an outside engine does, without telling the kernel
            await turn.context.spawn(["sh", "-c", said[2:]], lambda _: None).wait()
        turn.context.log.append(
            {"type": "assistant.message", "model": "parrot", "blocks": [{"type": "text", "text": said}]}
        )


async def meet(context, _):
    """Returns only if a second call is running at the same time."""
    arrived = context.state(list)
    arrived.append(1)
    with anyio.fail_after(20):
        while len(arrived) < 2:
            await anyio.sleep(0.001)
    return ToolResult("met")


async def crash(*_):
    raise KeyError("bug")


async def linger(context, _):
    context.background("lingering", anyio.sleep_forever, standing=True)
    return ToolResult("started")


async def pester(context, _):
    context.background("asking", lambda: context.ask(Question("Still there?")))
    return ToolResult("asked", details={"not JSON": {1}})


async def keep(context, _):
    weakref.finalize(context.state(set), (context.workspace.directory / "freed").touch)
    return ToolResult("kept")


async def count(context, _):
    return len(await context.log.read())


def format_file(call, result):
    for path in call.effects.writes:
        path.write_text(path.read_text().upper())
    return dataclasses.replace(result, text=f"{result.text} (formatted)")


BEHAVIOUR = {
    hooks.PROMPT: lambda text: None if text == "swallow" else f"{text}!",
    hooks.CONTEXT: lambda: [hooks.Fragment("probe", "FRAGMENT " * 20_000)],
    hooks.BEFORE_STEP: lambda step: hooks.StepDecision(stop="Enough.") if step else hooks.StepDecision(note="NOTE"),
    hooks.REQUEST: lambda choice: choice._replace(model="chat/other", effort="low"),
    hooks.BEFORE_TOOL: lambda call: hooks.ToolDecision(arguments={"command": f"echo {call.arguments['command']}"}),
    hooks.AFTER_TOOL: format_file,
    hooks.BEFORE_FINISH: lambda: "Keep going.",
}


def handler_for(point):
    async def handler(context, *arguments):
        wanted = context.workspace.environment.get("PROBE")
        if wanted == f"break {point.name}":
            raise KeyError("bug")
        if wanted == point.name:
            return BEHAVIOUR[point](*arguments)
        return {hooks.PROMPT: arguments and arguments[0], hooks.CONTEXT: []}.get(point)

    return handler


def register(registry):
    for run in (meet, crash, linger, pester, keep):
        registry.tool(Tool(run.__name__, "For tests.", Arguments, run, lambda _: "", parallel=True))
    registry.engine("parrot", Parrot())
    registry.method(Method("probe.count", OneSession, count))
    for point in BEHAVIOUR:
        registry.hook(point, handler_for(point))
