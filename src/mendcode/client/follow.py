"""Sending one prompt and following it to the end of its turn."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from mendcode.client.connection import ConnectionLost
from mendcode.client.methods import Accepted, Client
from mendcode.client.state import TurnState, reduce
from mendcode.protocol.events import Event
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.protocol.methods import Prompt


class Exchange:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._accepted: Accepted | None = None
        self._is_cancelled = False

    def send(self, prompt: Prompt, request_id: str | None, command: str | None = None) -> Accepted:
        try:
            self._accepted = self._client.prompt({**prompt, "follow": True}, request_id, command)
        except UserError as error:
            if error.kind == "interrupted":
                raise KeyboardInterrupt from None
            raise
        if self._is_cancelled:
            self.cancel()
        return self._accepted

    def cancel(self) -> None:
        """Withdraw the prompt or interrupt its turn, and nobody else's. A signal handler may call it."""
        self._is_cancelled = True
        with contextlib.suppress(ConnectionLost):
            if not self._accepted:
                self._client.connection.notify("session.withdraw", {})
            elif self._accepted["input"]:
                ours = {"session": self._accepted["session"], "input": self._accepted["input"]}
                self._client.connection.notify("session.interrupt", ours)

    def follow(self, show: Callable[[Event], None]) -> TurnState:
        assert self._accepted, "send comes first"
        session, state = self._accepted["session"], TurnState(self._accepted["input"] or "")
        if not state.input:  # a hook consumed it
            return state._replace(end={"status": "completed"})
        try:
            self._client.subscribe(session, self._accepted["after"], unless_followed=True)
            while state.end is None:
                message = self._client.connection.notification()
                if message["method"] == "resync":
                    self._client.subscribe(session, message["params"]["after"])
                    continue
                state, shown = reduce(state, message["params"])
                for event in shown:
                    show({"type": event["type"], "session": session} | event)
        except ConnectionLost as error:
            text = f"{error} Go on with: mendcode run --session {session}"
            return state._replace(end={"status": "failed", "error": text, "errorKind": error.kind})
        except UserError as error:
            if error.kind != "refused":  # by another machine, where the turn goes on
                raise
            return state._replace(end={"status": "failed", "error": str(error), "errorKind": error.kind})
        except KeyboardInterrupt:  # the user will not wait for the turn to wind down
            return state._replace(end={"status": "interrupted"})
        except OSError:  # nobody can see the output
            self.cancel()
            raise
        return state
