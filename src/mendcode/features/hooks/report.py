"""What /hooks and /doctor say."""

import time
from collections.abc import Iterator
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Finding, Place, Workspace
from mendcode.features.hooks import left_behind
from mendcode.features.hooks.declared import FIRED, File, Hook, declared
from mendcode.features.hooks.sources import OWN_FILE, PROJECT_FILE
from mendcode.system.text import counted

_MOST_RESULTS = 1000
_NOT_FIRED = "mendcode has no such event yet"


class Results:
    """How each hook last went, in any session of this daemon."""

    def __init__(self) -> None:
        self._last: dict[object, dict[str, Any]] = {}

    def note(self, hook: Hook, outcome: str, seconds: float, *, is_failure: bool) -> None:
        self._last.pop(_key(hook), None)
        self._last[_key(hook)] = {"text": outcome, "failed": is_failure, "seconds": seconds, "at": time.time()}
        if len(self._last) > _MOST_RESULTS:
            del self._last[next(iter(self._last))]

    def of(self, hook: Hook) -> dict[str, Any] | None:
        return self._last.get(_key(hook))

    async def close(self) -> None:
        self._last.clear()


def _key(hook: Hook) -> object:
    return hook.source.path, hook.event, hook.matcher.text, hook.line


def held_notice(file: File) -> str:
    if not (file.hooks and "trusted" in file.held):
        return ""
    said = f"{file.source.path} has {counted(len(file.hooks), 'hook')}. None runs, because {file.held}."
    return f"{said} Review them with /hooks, then /trust or `mendcode trust`."


async def listing(place: Place) -> dict[str, Any]:
    workspace, results = place.workspace, place.shared(Results)
    files = await anyio.to_thread.run_sync(declared, workspace)
    hooks = [
        {
            "event": hook.event,
            "matcher": hook.matcher.text,
            "if": hook.condition.text if hook.condition else "",
            "command": hook.line,
            "timeout": hook.seconds,
            "async": hook.is_async,
            "file": str(file.source.path),
            "idleBecause": file.held if hook.event in FIRED else _NOT_FIRED,
            "last": results.of(hook),
        }
        for file in files
        for hook in file.hooks
    ]
    problems = [*(problem for file in files for problem in file.problems), *left_behind.hints(workspace, files)]
    places = [str(workspace.data / OWN_FILE), PROJECT_FILE]
    return dict(place.mask.deep({"hooks": hooks, "problems": problems, "places": places}))


def findings(workspace: Workspace) -> Iterator[Finding]:
    for file in (files := declared(workspace)):
        path = file.source.path
        yield from (Finding("hooks", "warning", problem) for problem in file.problems)
        if file.held and file.hooks:
            yield Finding("hooks", "warning", held_notice(file) or f"No hook of {path} runs, because {file.held}.")
        elif running := sum(hook.event in FIRED for hook in file.hooks):
            yield Finding("hooks", "ok", f"{counted(running, 'hook')} in {path}")
        if idle := [*dict.fromkeys(hook.event for hook in file.hooks if hook.event not in FIRED)]:
            yield Finding("hooks", "warning", f"{path}: hooks for {', '.join(idle)} never run: {_NOT_FIRED}.")
    yield from (Finding("hooks", "warning", hint) for hint in left_behind.hints(workspace, files))
