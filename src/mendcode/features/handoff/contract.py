"""`handoff.start` takes a `session` and a `goal`. Both events are in the new session's log."""

from typing import TypedDict

START = "handoff.start"
RECEIVED = "handoff.received"  # with the session that it is `from`, the Markdown `digest`, and a `text`
MAX_GOAL_CHARACTERS = 20_000


class Handoff(TypedDict):
    id: str  # the new session's
    title: str
    origin: str
    goal: str  # masked
    digest: str
    problem: str | None  # why the digest has no notes by a model
