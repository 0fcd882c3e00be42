"""`ui.undo` takes a place, and takes back the agent's last change to the screen's settings."""

from typing import TypedDict


class Undone(TypedDict):
    text: str  # what was put back, and what was left because it has changed since
