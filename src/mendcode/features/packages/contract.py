"""The methods `packages.*`. Each takes `protocol.methods.Place`, and the parameters named here."""

import re
from typing import Any, Literal, TypedDict

from mendcode.protocol import methods

# `show` and `preview` only look: the first prefers an installed package, the second a source of that name.
Action = Literal["show", "preview", "install", "enable", "disable", "update", "remove", "save", "new"]
Level = Literal["info", "warning"]


class Search(methods.Place, total=False):
    """`packages.search` gives `Found`. It fetches the https indexes that the user has added."""

    words: str


class Target(methods.Place):
    target: str  # a name, or a source


class _Action(Target):
    action: Action


class Request(_Action, total=False):
    """`packages.preview` gives the `Preview` of an action, and changes nothing."""

    source: str  # to update from
    off: bool  # install it switched off


class Change(Request):
    """`packages.change` gives an `Outcome`. It is refused unless the contents still have the hash."""

    hash: str


class Export(Target, total=False):
    """`packages.export` gives an `Outcome`."""

    output: str


class Override(TypedDict):
    name: str
    value: Any
    yours: Any  # what it is without any package


class Installed(TypedDict):
    """`packages.list` gives a list of these."""

    name: str
    version: str
    description: str
    path: str
    source: str
    on: bool
    reason: str  # why it is off although it was not switched off, or why its look is not shown
    ownsLook: bool
    overrides: list[Override]
    holds: dict[str, list[str]]  # the names of its commands, skills and so on, by kind
    problem: str


class Offer(TypedDict):
    name: str
    version: str
    description: str
    catalog: str  # bundled, official, or where the user's is
    source: str  # what to install
    installed: str | None  # the version


class Found(TypedDict):
    offers: list[Offer]
    problems: list[str]


class Section(TypedDict):
    title: str
    level: Level
    rows: list[tuple[str, str]]  # each a label, which may be empty, and a text


class Capabilities(TypedDict):
    declared: list[str]
    found: dict[str, list[str]]  # for network, processes, files and environment: where, or which names
    undeclared: list[str]
    unscanned: list[str]


class Preview(TypedDict):
    action: Action  # as it would be done: enabling a bundled profile installs it
    name: str
    version: str
    description: str
    source: str
    hash: str
    files: list[str]
    holds: dict[str, list[str]]
    overrides: list[Override]
    ignored: list[str]
    runsCode: bool
    capabilities: Capabilities | None  # None where `package_capabilities` is off
    changes: dict[str, list[str]]  # the files `added`, `changed` and `removed`
    sections: list[Section]  # all of this, for a person
    text: str  # the same, as plain text
    question: str  # nothing if there is nothing to do
    isWeighty: bool  # a person who gave the command should still be asked


class Outcome(TypedDict):
    name: str
    path: str
    hash: str
    text: str


def is_name(target: str) -> bool:
    """Rather than a path or an address."""
    return bool(re.fullmatch(r"\w[\w-]*", target))


def is_address(target: str) -> bool:
    return bool(re.match(r"(?i)[a-z][a-z0-9+.-]+(://|::)|[\w.-]+@[\w.-]+:", target))
