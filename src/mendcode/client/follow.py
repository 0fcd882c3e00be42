"""Following one prompt to the end of its turn."""

import contextlib
from collections.abc import Callable

from mendcode.client.connection import ConnectionLost
from mendcode.client.methods import Client
from mendcode.client.state import TurnState, reduce
from mendcode.protocol.events import Event
from mendcode.protocol.rpc import RpcError
from mendcode.system.console import Interrupts


def follow(
    client: Client, session: str, prompt: str, after: int, interrupts: Interrupts, show: Callable[[Event], None]
) -> TurnState:
    """The first Ctrl+C interrupts the turn and waits for it to wind down; the second stops waiting."""
    state, was_interrupted = TurnState(prompt), False
    try:
        client.subscribe(session, after)
        while state.end is None:
            message = client.connection.notification(interrupts)
            if message is None and was_interrupted:
                return state._replace(end={"status": "interrupted"})
            if message is None:
                was_interrupted = True
                _cancel(client, session, state)
            elif message["method"] == "resync":
                client.subscribe(session, message["params"]["after"])
            else:
                state, shown = reduce(state, message["params"])
                for event in shown:
                    show({"type": event["type"], "session": session} | event)
    except ConnectionLost as error:
        return state._replace(end={"status": "failed", "error": str(error), "errorKind": error.kind})
    except BrokenPipeError:  # whoever read our output has gone
        _cancel(client, session, state)
        raise
    return state


def _cancel(client: Client, session: str, state: TurnState) -> None:
    """A prompt that still waits is withdrawn, since the running turn is somebody else's."""
    if not state.has_started:
        with contextlib.suppress(RpcError):
            client.dequeue({"session": session, "input": state.input})
            return
    client.interrupt({"session": session})
