"""One short answer from a process of its own, which has no tools and keeps no session."""

import asyncio

import anyio

from mendcode.api.daemon.context import Completion
from mendcode.api.daemon.outside import signals
from mendcode.api.daemon.outside.program import Agent, Message, Setup
from mendcode.api.daemon.outside.starting import start
from mendcode.protocol.events import Usage, add_usage
from mendcode.system.errors import UserError
from mendcode.system.text import scrub


async def complete(setup: Setup, agent: Agent, executable: str, model: str, text: str) -> Completion:
    workspace, queue = setup.place.workspace, asyncio.Queue[signals.Signal]()
    said, usage = list[str](), Usage()
    start(setup, agent, executable, queue.put_nowait)
    try:
        await agent.open()
        await agent.choose(None if (own := model.partition("/")[2]) == "default" else own, "low")
        await agent.prompt(Message(text))
        with anyio.move_on_after(workspace.settings["engines"]["silenceSeconds"]):
            while True:
                match await queue.get():
                    case signals.Delta("text", piece):
                        said.append(piece)
                    case signals.Retrying():
                        said.clear()
                    case signals.Gate() as gate:
                        agent.send(gate.reply("There are no tools here. Just answer."))
                    case signals.Replied(counts) if counts:
                        usage = add_usage(usage, counts)
                    case signals.Spent(dollars):
                        usage["costUsd"] = dollars
                    case signals.Ended(None):
                        return Completion(setup.place.mask(scrub("".join(said))), usage, model)
                    case signals.Ended(error) if error:
                        raise error
        raise UserError(f"{setup.program.label} did not answer.")
    finally:
        await agent.wire.close()
