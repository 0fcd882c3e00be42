"""What a program did, and what the model is told of it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mendcode.api.daemon import ToolResult
from mendcode.api.daemon.tools import Used
from mendcode.system.text import clip, one_line

LOG_LINES, LOG_BYTES = 100, 8 << 10
_VALUE_BYTES = 32 << 10
_LIST_BYTES = 6 << 10
_ERROR_BYTES = 500


@dataclass
class Call:
    name: str
    arguments: dict[str, Any]
    has_ended: bool = False
    error: str | None = None
    is_refused: bool = False
    is_awaited: bool = False  # the program had its result before it returned

    def note(self, used: Used) -> None:
        self.has_ended, self.is_refused = True, used.is_refused
        self.error = clip(used.text, _ERROR_BYTES) if used.is_error else None

    def line(self, mask: Callable[[str], str]) -> str:
        subject = one_line(mask(f"{self.name} {next(iter(self.arguments.values()), '')}"), 100)
        if not self.has_ended:
            return f"- {subject}: stopped; it may have partly run"
        return f"- {subject}: {'done' if self.error is None else ' '.join(self.error.split()) or 'failed'}"


@dataclass
class Account:
    source: str
    calls: list[Call] = field(default_factory=list)
    logged: list[str] = field(default_factory=list)
    problem: str = ""
    returned: str | None = None

    def fail(self, problem: str) -> None:
        self.problem = self.problem or problem

    def note_return(self, value: Any) -> None:
        as_json = "" if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        self.returned = value if isinstance(value, str) else as_json

    def result(self, mask: Callable[[str], str]) -> ToolResult:
        logged = clip(mask("\n".join(self.logged[:LOG_LINES])), LOG_BYTES)
        more = f"[Only the first {LOG_LINES} logged lines are kept.]" * (len(self.logged) > LOG_LINES)
        parts = [logged, more, clip(mask(self.returned or ""), _VALUE_BYTES), self.problem, self._listing(mask)]
        text = "\n".join(filter(None, parts)) or "The program returned nothing."
        return ToolResult(text, is_error=bool(self.problem), details={"source": self.source})

    def _listing(self, mask: Callable[[str], str]) -> str:
        """A program must not hide a refusal, which may hold the user's words, nor miss a failure."""
        failed = [each for each in self.calls if each.is_refused or (each.error is not None and not each.is_awaited)]
        title, calls = ("Its calls:", self.calls) if self.problem else ("Calls that did not succeed:", failed)
        return clip("\n".join([title, *(each.line(mask) for each in calls)]), _LIST_BYTES) if calls else ""
