"""The syntax errors that an edit brought into a file."""

from __future__ import annotations

import ast
import re
import warnings
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from mendcode.features.codegraph.languages import Language

_MOST_FAULTS = 200
_NEWER_PYTHON = re.compile(
    r"""^\s*(?:type \w|(?:async +)?(?:def|class) +\w+\[|except\b[^(]*,)|(?i:\b(?:r?[ft]|[ft]r))["']"""
)


class Fault(NamedTuple):
    line: int
    problem: str


def new_faults(language: Language, before: bytes, after: bytes) -> list[Fault]:
    """One on a line that had one before is old, wherever the line has moved to."""
    faults = _faults(language, after)
    if language.checked_by == "python":
        faults = _with_python(faults, after)
    if not faults:
        return []
    earlier = _faults(language, before)
    earlier = _with_python(earlier, before) if language.checked_by == "python" else earlier
    old_lines, lines = before.split(b"\n"), after.split(b"\n")
    known = Counter(b"".join(old_lines[each.line - 1 : each.line]).strip() for each in earlier)
    found = []
    for fault in faults:
        text = b"".join(lines[fault.line - 1 : fault.line]).strip()
        known[text] -= 1
        found += [fault] * (known[text] < 0)
    # Editing a line that the grammar never understood, such as one with a macro, makes nothing worse.
    return found if len(faults) > len(earlier) or language.checked_by else []


def _faults(language: Language, source: bytes) -> list[Fault]:
    found: dict[int, Fault] = {}
    waiting = [language.parse(source).root_node]
    while waiting and len(found) < _MOST_FAULTS:
        node = waiting.pop()
        inner = [child for child in node.children if child.has_error] if node.has_error else []
        waiting += reversed(inner)
        if node.has_error and not inner:
            line = min(node.start_point[0], source.rstrip().count(b"\n")) + 1
            found.setdefault(line, Fault(line, f"missing {node.type}" if node.is_missing else "invalid syntax"))
    lines = source.split(b"\n") if found and language.misread else []
    return [
        each for each in found.values() if not (lines and re.search(language.misread.encode(), lines[each.line - 1]))
    ]


def _with_python(faults: list[Fault], source: bytes) -> list[Fault]:
    """The grammar overlooks wrong indentation, and our interpreter may be older than the project's, so both count."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError as error:
        is_sure = faults or not _may_be_newer(error)
        return [Fault(error.lineno or 1, error.msg)] if is_sure else []
    except (ValueError, RecursionError, MemoryError):
        return faults
    return []


def _may_be_newer(error: SyntaxError) -> bool:
    """Type parameters, `type` statements, freer f-strings, t-strings, and `except` without brackets."""
    is_newer = _NEWER_PYTHON.search(error.text or "") or "f-string" in error.msg
    return bool(is_newer) and not isinstance(error, IndentationError)
