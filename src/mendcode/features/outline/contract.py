"""`outline.read` takes a session, and optionally a `focus`: words that make an older message worth its room."""

from typing import TypedDict

READ = "outline.read"


class Outline(TypedDict):
    """Made without a model, and without secrets. All but `excerpt` are Markdown sections, and may be empty."""

    excerpt: str  # of the conversation, for a model to read; it fits the session's own
    requests: str  # the user's
    facts: str  # what a compaction would keep, such as changed files and open to-dos
    ending: str  # the latest steps and the last answer, for when no model retells them
