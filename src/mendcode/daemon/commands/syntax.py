"""The part of bash that is understood. Everything else is `Unreadable`."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Unreadable(Exception):
    """Its text completes "the command has …"."""


class Budget:
    """Analysis runs on the event loop. It counts processor time, so that a busy machine gets the same answers."""

    def __init__(self, seconds: float) -> None:
        self._end = time.thread_time() + seconds

    @property
    def is_spent(self) -> bool:
        return time.thread_time() > self._end

    def check(self) -> None:
        if self.is_spent:
            raise Unreadable("too much to check")


class Piece(NamedTuple):
    kind: Literal["text", "variable", "output", "pipe"]  # the last two are $(…) and <(…)
    text: str
    is_quoted: bool
    script: Script = ()


class Word(NamedTuple):
    source: str
    pieces: tuple[Piece, ...]

    @property
    def is_literal(self) -> bool:
        return all(piece.kind == "text" for piece in self.pieces)


class Redirect(NamedTuple):
    operator: str  # without its descriptor; a here-document's target is its text
    target: Word


@dataclass
class Simple:
    words: list[Word] = field(default_factory=list)  # leading assignments included
    redirects: list[Redirect] = field(default_factory=list)


@dataclass
class Block:
    kind: Literal["subshell", "group", "if", "for"]
    body: Script  # of an `if`, its conditions and branches in order
    variable: str = ""
    values: tuple[Word, ...] = ()
    redirects: list[Redirect] = field(default_factory=list)


@dataclass
class Pipeline:
    operator: str  # && or || joins it to the one before
    stages: list[Simple | Block] = field(default_factory=list)
    is_negated: bool = False


class Statement(NamedTuple):
    pipelines: tuple[Pipeline, ...]
    is_background: bool = False


Script = tuple[Statement, ...]
