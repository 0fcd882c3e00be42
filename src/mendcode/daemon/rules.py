"""The user's allow, ask and deny rules, such as `shell(git push *)` and `read(secrets/**)`."""

import fnmatch
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from mendcode.api.daemon import Effects, Workspace
from mendcode.system.globs import Glob

EFFECT_NAMES = {"read": "read", "write": "write", "edit": "write", "shell": "command", "bash": "command"}
_SHELL_SYNTAX = re.compile(r"[;&|<>(){}`$\\\n\r]")


class Rule(NamedTuple):
    text: str
    name: str
    pattern: str | None
    globs: tuple[tuple[Path, Glob], ...]  # each with the folder that it is relative to

    @property
    def effect(self) -> str | None:
        return EFFECT_NAMES.get(self.name)


class RuleList:
    """A rule named after an effect covers every tool that has it. Any other name is one tool's."""

    def __init__(self, texts: Iterable[str], workspace: Workspace, *, generous: bool) -> None:
        self.rules = [_parse(text, workspace, generous) for text in texts]
        # Deny and ask rules match generously, allow rules strictly: doubt always counts against the call.
        self._generous = generous

    def covering(self, tool: str, effects: Effects) -> str | None:
        """The first rule that covers any part of a call."""
        found = [
            self.covering_tool(tool, effects),
            *(self.covering_path("read", path) for path in effects.reads),
            *(self.covering_path("write", path) for path in effects.writes),
            self.covering_command(effects.command) if effects.command is not None else None,
        ]
        return next(filter(None, found), None)

    def covering_tool(self, tool: str, effects: Effects) -> str | None:
        paths = (*effects.reads, *effects.writes)
        for rule in self.rules:
            if rule.name != tool.lower() or rule.effect:
                continue
            if rule.pattern is None or (effects.url and _matches_url(effects.url, rule.pattern)):
                return rule.text
            if paths and (any if self._generous else all)(self._covers(rule, path) for path in paths):
                return rule.text
        return None

    def covering_path(self, effect: str, path: Path) -> str | None:
        return next((rule.text for rule in self.rules if rule.effect == effect and self._covers(rule, path)), None)

    def covering_command(self, command: str) -> str | None:
        for rule in self.rules:
            if rule.effect == "command" and (rule.pattern is None or self._covers_command(rule.pattern, command)):
                return rule.text
        return None

    def nearly_covers(self, command: str) -> bool:
        """Whether only the command's shell syntax keeps a rule from covering it."""
        patterns = [rule.pattern for rule in self.rules if rule.effect == "command" and rule.pattern]
        return any(_matches(" ".join(command.split()), pattern) for pattern in patterns)

    def _covers(self, rule: Rule, path: Path) -> bool:
        """A rule for a folder covers what is in it."""
        if rule.pattern is None:
            return True
        for base, glob in rule.globs:
            if path.is_relative_to(base):
                parts = path.relative_to(base).parts
                if any(glob.matches("/".join(parts[:depth])) for depth in range(len(parts) + 1)):
                    return True
        return False

    def _covers_command(self, pattern: str, command: str) -> bool:
        if not self._generous:
            command = command.strip().removesuffix(" 2>&1")  # stderr is merged anyway
            plain = not _SHELL_SYNTAX.search(command)
            return command == pattern.removesuffix(" 2>&1") or (plain and _matches(" ".join(command.split()), pattern))
        # Not a parser: any run of words between two operators counts, which also sees through `env` and `sh -c`.
        if _matches(command.strip(), pattern):
            return True
        for piece in _SHELL_SYNTAX.split(re.sub(r"""\\\n|["'\\]""", "", command)):
            words = " ".join(piece.split())
            if any(_matches(words, start + pattern) for start in ("", "* ", "*/")):
                return True
        return False


class Rules:
    def __init__(self, workspace: Workspace) -> None:
        texts = workspace.settings["permissions"]
        self.allow = RuleList(texts["allow"], workspace, generous=False)
        self.ask = RuleList(texts["ask"], workspace, generous=True)
        self.deny = RuleList(texts["deny"], workspace, generous=True)

    def without_tool(self, tools: Collection[str]) -> list[str]:
        rules = (*self.allow.rules, *self.ask.rules, *self.deny.rules)
        return [rule.text for rule in rules if not rule.effect and rule.name not in tools]


def _matches(text: str, pattern: str) -> bool:
    """Only `*` is special. `npm test *` also matches `npm test`."""
    literal = re.sub(r"[?\[]", r"[\g<0>]", pattern)
    return fnmatch.fnmatchcase(text, literal) or (literal.endswith(" *") and fnmatch.fnmatchcase(text, literal[:-2]))


def _matches_url(url: str, pattern: str) -> bool:
    if pattern.startswith("domain:"):
        return _matches(urlsplit(url).hostname or "", pattern.removeprefix("domain:").lower())
    return _matches(url, pattern)


def _parse(text: str, workspace: Workspace, generous: bool) -> Rule:
    name, _, rest = text.partition("(")
    pattern = rest[:-1].strip() if rest else None
    rule = Rule(text, name.lower(), pattern, ())
    # People paste Claude Code's rules, and a deny rule that silently matched nothing would be the worst outcome.
    if pattern and rule.effect == "command" and pattern.endswith(":*"):
        return rule._replace(pattern=f"{pattern[:-2]} *")
    if pattern is None or rule.effect == "command" or "://" in pattern or pattern.startswith("domain:"):
        return rule
    globs = [(workspace.project, Glob(pattern))]
    # Effects are real paths, so the pattern's fixed start is resolved too. A repository could aim a link
    # anywhere, so an allow rule follows one only when the user wrote the whole path.
    if (is_absolute := pattern.startswith(("/", "~"))) or generous:
        names = pattern.split("/")
        fixed = next((index for index, part in enumerate(names) if re.search(r"[*?\[{]", part)), len(names))
        start = "/".join(names[:fixed]) or ("/" if is_absolute else ".")
        base = workspace.resolve(start if is_absolute else str(workspace.project / start))
        resolved = (base, Glob("./" + "/".join(names[fixed:])))
        globs = [resolved] if is_absolute else [*globs, resolved]
    return rule._replace(globs=tuple(globs))
