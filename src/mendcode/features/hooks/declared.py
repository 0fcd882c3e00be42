"""Reading hooks.json. An entry that is wrong is left out and named, and the others stand."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.hooks.matching import Condition, Matcher
from mendcode.features.hooks.sources import Source, sources
from mendcode.system import trust
from mendcode.system.config_file import line_of, read_config
from mendcode.system.errors import suggestion
from mendcode.system.paths import real
from mendcode.system.text import one_line

TOOL_EVENTS = ("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure")
_WITHOUT_MATCHER = ("UserPromptSubmit", "Stop")
_OF_SESSIONS = ("SessionStart", "SessionEnd", "SubagentStart", "SubagentStop")
FIRED = (*TOOL_EVENTS, *_WITHOUT_MATCHER, *_OF_SESSIONS, "PreCompact", "PostCompact", "Notification")
_NOT_FIRED = """StopFailure Setup UserPromptExpansion PermissionDenied PostToolBatch
MessageDisplay TaskCreated TaskCompleted TeammateIdle InstructionsLoaded ConfigChange CwdChanged FileChanged
WorktreeCreate WorktreeRemove Elicitation ElicitationResult"""
_EVENTS = {name.lower(): name for name in (*FIRED, *_NOT_FIRED.split())}
_USUAL_SECONDS = 600
_SECONDS = {"UserPromptSubmit": 30, "SessionEnd": 3}  # the user is waiting for these
_MOST_SECONDS = {"SessionEnd": 60}
MAX_HOOKS = 200
_MOST_PROBLEMS = 20
_KINDS = {str: "text in quotes", bool: "true or false", list: "a list in [ ]"}

Keys = Sequence[str | int]


class Hook(NamedTuple):
    source: Source
    event: str
    matcher: Matcher
    condition: Condition | None
    command: str
    arguments: tuple[str, ...] | None  # with these, no shell is involved
    seconds: float
    is_async: bool
    on_failure: str  # "block", "continue", or empty to go by the kind of failure

    @property
    def line(self) -> str:
        return " ".join([self.command, *(self.arguments or ())])

    def __str__(self) -> str:
        return f"{self.event} hook `{one_line(self.line, 80)}`"


class File(NamedTuple):
    source: Source
    hooks: list[Hook]
    problems: list[str]
    held: str  # why none of its hooks run, if none do


def declared(workspace: Workspace) -> list[File]:
    return [_Reader(source).read(workspace) for source in sources(workspace)]


def distrust(workspace: Workspace, source: Source) -> str:
    """As things are now, since a command may have changed a script in mid-turn."""
    state = trust.state_of(workspace.data, source.project, workspace.brings) if source.project else "trusted"
    reasons = {"untrusted": "the project is not trusted", "changed": "the project has changed since you trusted it"}
    return reasons.get(state, "")


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source, self._problems = source, list[str]()

    def read(self, workspace: Workspace) -> File:
        path, project = source = self._source
        try:
            if project and not real(path).is_relative_to(project):
                raise UserError(f"{path} links to a file outside the project.")
            content = read_config(path)
        except UserError as error:
            return File(source, [], [f"{error} None of its hooks run, so none of them guards anything."], "")
        hooks, held = list[Hook](), _held(workspace, source, content)
        for event, keys, groups in self._events(content):
            for hook in self._hooks(event, keys, groups, will_run=not held):
                if len(hooks) == MAX_HOOKS:
                    self._skip(keys, f"a file takes at most {MAX_HOOKS} hooks", "The rest are skipped")
                    return File(source, hooks, self._problems, held)
                hooks.append(hook)
        return File(source, hooks, self._problems, held)

    def _skip(self, keys: Keys, problem: str, outcome: str = "It is skipped") -> None:
        if len(self._problems) < _MOST_PROBLEMS:
            place = f"{self._source.path}:{line_of(self._source.path, keys)}"
            self._problems.append(f"{place}: {problem}{'' if problem.endswith('?') else '.'} {outcome}.")

    def _events(self, content: dict[str, Any], above: Keys = ()) -> Iterator[tuple[str, Keys, Any]]:
        """A whole settings.json has other things beside `hooks`."""
        is_wrapped = not above and "hooks" in map(str.lower, content)
        for name, value in content.items():
            if event := _EVENTS.get(name.strip().lower()):
                yield event, (*above, name), value
            elif is_wrapped and name.lower() == "hooks":
                if isinstance(value, dict):
                    yield from self._events(value, [name])
                elif value is not None:
                    self._skip([name], '`hooks` must be an object of events, such as {"Stop": [ … ]}')
            elif not is_wrapped and name.lower() not in ("$schema", "description", "disableallhooks"):
                hint = suggestion(name, list(_EVENTS.values())) if len(self._problems) < _MOST_PROBLEMS else ""
                self._skip((*above, name), f"`{one_line(name, 60)}` is not an event{'.' * bool(hint)}{hint}")

    def _hooks(self, event: str, keys: Keys, groups: Any, *, will_run: bool) -> Iterator[Hook]:
        for at, group in self._objects(keys, groups):
            try:
                matcher = Matcher("" if event in _WITHOUT_MATCHER else _field(group, "matcher", str) or "")
                if will_run:
                    matcher.matches("")  # which compiles it
            except UserError as error:
                self._skip((*at, "matcher"), str(error), "Its hooks are skipped")
                continue
            for place, entry in self._objects((*at, "hooks"), group["hooks"]) if "hooks" in group else [(at, group)]:
                try:
                    yield _hook(self._source, event, matcher, entry)
                except UserError as error:
                    self._skip(place, str(error), f"This {event} hook is skipped")

    def _objects(self, keys: Keys, value: Any) -> Iterator[tuple[Keys, dict[str, Any]]]:
        """One object is taken for a list of one."""
        for index, each in enumerate(value if isinstance(value, list) else [value] * (value is not None)):
            at = (*keys, index) if isinstance(value, list) else keys
            if isinstance(each, dict):
                yield at, {name.lower(): inner for name, inner in each.items()}
            else:
                self._skip(at, 'expected an object, such as {"type": "command", "command": "./check.sh"}')


def _held(workspace: Workspace, source: Source, content: dict[str, Any]) -> str:
    if any(name.lower() == "disableallhooks" and value is True for name, value in content.items()):
        return "its file sets disableAllHooks"
    return distrust(workspace, source)


def _hook(source: Source, event: str, matcher: Matcher, entry: dict[str, Any]) -> Hook:
    if (kind := _field(entry, "type", str) or "command").strip().lower() != "command":
        raise UserError(f"mendcode runs only hooks of the type `command`, and this one is `{one_line(kind, 30)}`")
    command, arguments = _field(entry, "command", str) or "", _field(entry, "args", list)
    if not command.strip():
        raise UserError("`command` is missing")
    if not all(isinstance(each, str) and "\0" not in each for each in (command, *(arguments or ()))):
        raise UserError("`command` and `args` must be text in quotes, without a NUL")
    seconds = _SECONDS.get(event, _USUAL_SECONDS) if entry.get("timeout") is None else entry["timeout"]
    if type(seconds) not in (int, float) or not 0 < seconds < math.inf:
        raise UserError("`timeout` must be a number of seconds above 0")
    if (condition := _field(entry, "if", str)) and event not in TOOL_EVENTS:
        raise UserError("`if` is only for the events of tools")
    if (on_failure := (_field(entry, "onFailure", str) or "").strip().lower()) not in ("", "continue", "block"):
        raise UserError("`onFailure` must be continue or block")
    return Hook(
        source,
        event,
        matcher,
        Condition(condition) if condition else None,
        command,
        None if arguments is None else tuple(arguments),
        min(seconds, _MOST_SECONDS.get(event, 24 * 3600)),
        is_async=bool(_field(entry, "async", bool) or _field(entry, "asyncRewake", bool)),
        on_failure=on_failure,
    )


def _field(entry: dict[str, Any], name: str, kind: type) -> Any:
    if not isinstance(value := entry.get(name.lower()), kind) and value is not None:
        raise UserError(f"`{name}` must be {_KINDS[kind]}")
    return value
