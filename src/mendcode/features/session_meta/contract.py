"""The `meta` methods. Each takes a `session`."""

from typing import TypedDict

FEATURE = "session_meta"
PIN = "meta.pin"  # with `pinned`
SETTLE = "meta.settle"  # with `settled`
LINK = "meta.link"  # with `pullRequest`: a URL, a number or null. Without it, nothing changes
RETITLE = "meta.retitle"
SUMMARY = "meta.summary"


class Standing(TypedDict):
    """Of every method but `meta.summary`."""

    id: str
    title: str
    pinned: bool
    settled: bool
    pullRequest: str | None  # a URL that ends in the number, or `#NUMBER`
    changed: bool
    text: str  # for the user


class Summary(TypedDict):
    id: str
    text: str  # Markdown
    problem: str | None  # why no model wrote it, so that it only quotes the log
