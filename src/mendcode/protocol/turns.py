"""Every legal change of a session's state."""

from typing import Literal

State = Literal["idle", "running", "waiting", "stopping"]
Trigger = Literal["start", "ask", "answered", "interrupt", "finish"]

_TRANSITIONS: dict[tuple[State, Trigger], State] = {
    ("idle", "start"): "running",
    ("running", "ask"): "waiting",
    ("running", "interrupt"): "stopping",
    ("running", "finish"): "idle",
    # Calls that run in parallel may each ask; "answered" means that no request is left.
    ("waiting", "ask"): "waiting",
    ("waiting", "answered"): "running",
    ("waiting", "interrupt"): "stopping",
    # Once interrupted, a turn can only finish, whatever its tools do while they unwind.
    ("stopping", "ask"): "stopping",
    ("stopping", "answered"): "stopping",
    ("stopping", "interrupt"): "stopping",
    ("stopping", "finish"): "idle",
}


def advance(state: State, trigger: Trigger) -> State:
    try:
        return _TRANSITIONS[state, trigger]
    except KeyError:
        raise RuntimeError(f"a session that is {state} cannot take '{trigger}'") from None
