"""The user's allow, ask and deny rules, such as `shell(git push *)` and `read(secrets/**)`."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from mendcode.api.daemon import Effects, UserError, Workspace
from mendcode.daemon.commands.words import program_name, subcommand_starts, word_runs
from mendcode.system import addresses
from mendcode.system.globs import Glob
from mendcode.system.paths import main_checkout
from mendcode.system.secret_files import is_secret_name

_BY_HOST = ("domain:", "private:")
EFFECT_NAMES = {"read": "read", "write": "write", "edit": "write", "shell": "command", "bash": "command"}
_MAX_MENTIONS = 16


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
        self._commands = [(rule.text, rule.pattern) for rule in self.rules if rule.effect == "command" and rule.pattern]

    def covering(self, tool: str, effects: Effects) -> str | None:
        """The first rule that covers the tool or any declared path."""
        found = [
            self.covering_tool(tool, effects),
            *(self.covering_path("read", path) for path in effects.reads),
            *(self.covering_path("write", path) for path in effects.writes),
        ]
        return next(filter(None, found), None)

    def covering_tool(self, tool: str, effects: Effects) -> str | None:
        paths = (*effects.reads, *effects.writes)
        for rule in self.rules:
            if rule.effect == "command" and rule.pattern is None and effects.command is not None:
                return rule.text
            if effects.service and rule.pattern is None and self._covers_service(rule.name, tool, effects.service):
                return rule.text
            if rule.name != tool.lower() or rule.effect:
                continue
            if effects.url and self._covers_url(rule, effects.url, is_private=effects.is_private):
                return rule.text
            target = not effects.url and effects.target
            if target and rule.pattern and _covers_target(rule.pattern, target.name):
                return rule.text
            if rule.pattern is None and not effects.url:
                return rule.text
            if rule.pattern and paths and (any if self._generous else all)(self._covers(rule, path) for path in paths):
                return rule.text
        return None

    def covering_path(self, effect: str, path: Path) -> str | None:
        return next((rule.text for rule in self.rules if rule.effect == effect and self._covers(rule, path)), None)

    def naming_secret(self, kinds: Collection[str], path: Path) -> str | None:
        """A rule, for one of these effects or tools, whose author plainly meant this secret file."""
        for rule in self.rules:
            if rule.pattern and (rule.effect or rule.name) in kinds:
                last = rule.pattern.rpartition("/")[2]
                if (last == path.name or is_secret_name(last.replace("*", ""))) and self._covers(rule, path):
                    return rule.text
        return None

    def spelling_out(self, command: str) -> str | None:
        plain = command.strip().removesuffix(" 2>&1")  # stderr is merged anyway
        rules = (text for text, pattern in self._commands if pattern.removesuffix(" 2>&1") == plain)
        return None if plain.endswith("*") else next(rules, None)

    def matching(self, command: str) -> str | None:
        """By a wildcard, or for deny and ask rules in any way."""
        rules = (each for each in self._commands if self._generous or "*" in each[1])
        return next((text for text, pattern in rules if _matches(command, pattern)), None)

    def matching_line(self, line: str) -> str | None:
        rules = (text for text, pattern in self._commands if re.search("[;&|<>]", pattern) and _matches(line, pattern))
        return next(rules, None)

    def covering_words(self, words: Sequence[str], *, anywhere: bool) -> str | None:
        """Sees through a program's folder and its global options. With `anywhere`, also through any wrapper."""
        line = " ".join([program_name(words[0]), *words[1:]]) if words else ""
        for text, pattern in self._commands:
            if _matches(line, pattern) or _matches(" ".join(words), pattern):
                return text
            if anywhere and any(_matches(line, start + pattern) for start in ("* ", "*/")):
                return text
            program = pattern.partition(" ")[0]
            starts = [at for at, word in enumerate(words if anywhere else words[:1]) if program_name(word) == program]
            for start in starts[:_MAX_MENTIONS]:
                rests = (words[at:] for at in subcommand_starts(words, start + 1))
                if any(_matches(" ".join([program, *rest]), pattern) for rest in rests):
                    return text
        return None

    def covering_text(self, text: str) -> str | None:
        """For text that is not understood: any run of words between two operators counts."""
        if not self._commands:
            return None
        runs = [*word_runs(text), *word_runs(text, ";&|<>(){}`$\n\r")]
        clues = [max(re.split(r"[* ]", pattern), key=len) for _, pattern in self._commands]
        likely = (words for words in runs if any(clue in word for clue in clues for word in words))
        found = (self.covering_words(words, anywhere=True) for words in likely)
        return self.matching(text.strip()) or next(filter(None, found), None)

    def read_names(self) -> list[str]:
        """Patterns for the names of the files and folders at which a read rule can begin to apply."""
        names = []
        for rule in self.rules:
            if rule.effect == "read":
                last = re.sub(r"(/\*\*|/)+$", "", rule.pattern or "*").rpartition("/")[2]
                names += ["*" if re.search(r"[{}\[]", last) else last, *(base.name for base, _ in rule.globs)]
        return names

    def _covers_service(self, name: str, tool: str, service: str) -> bool:
        """A wildcard in an allow rule must come after the service's name, so that none allows one added later."""
        group = "__".join(service.lower().split("__")[:2])
        if "*" in name and not (self._generous or name.startswith(f"{group}__")):
            return False
        return any(_matches(each.lower(), name) for each in (group, service, tool))

    def _covers_url(self, rule: Rule, url: str, *, is_private: bool) -> bool:
        if rule.pattern is None:
            return self._generous or not is_private
        host = urlsplit(url).hostname or ""
        if is_private and not (self._generous or rule.pattern.startswith("private:") or addresses.is_private(host)):
            return False  # the rule was written for a site that looked public
        if rule.pattern.startswith(_BY_HOST):
            named = rule.pattern.partition(":")[2].lower().strip("[]")
            if self._generous and _matches(addresses.usual_spelling(host), addresses.usual_spelling(named)):
                return True
        elif self._generous:
            return _matches(url, rule.pattern) or _matches(_as_served(url), _as_served(rule.pattern))
        elif not _matches(url, rule.pattern) or ".." in unquote(urlsplit(url).path).split("/"):
            return False
        else:  # an asterisk in the host must not match a path on some other host
            authority = rule.pattern.split("://")[-1].partition("/")[0].rpartition("@")[2]
            named = re.sub(r":[\d*]+$", "", authority).lower().strip("[]")
        return host == named if is_private and not self._generous else _matches(host, named)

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


class Rules:
    def __init__(self, workspace: Workspace) -> None:
        texts = workspace.settings["permissions"]
        self.allow = RuleList(texts["allow"], workspace, generous=False)
        self.ask = RuleList(texts["ask"], workspace, generous=True)
        self.deny = RuleList(texts["deny"], workspace, generous=True)

    def without_tool(self, tools: Collection[str]) -> list[str]:
        rules = (*self.allow.rules, *self.ask.rules, *self.deny.rules)
        return [rule.text for rule in rules if not rule.effect and rule.name not in tools]


def _as_served(url: str) -> str:
    """An address, or a pattern for one, as a server is likely to understand it."""
    if not (parts := re.fullmatch(r"([^/]*)://(\[[^/]*]|[^/:]*)([^/]*)([^?]*)(.*)", url)):
        return url
    scheme, host, port, path, query = parts.groups()
    path = path and posixpath.normpath("/" + unquote(path).lstrip("/")).rstrip("/") + "/" * path.endswith("/")
    return f"{scheme.lower()}://{addresses.usual_spelling(host.strip('[]'))}{port}{path}{unquote(query)}"


def _covers_target(pattern: str, name: str) -> bool:
    return any(_matches(each.lower(), pattern.lower()) for each in (name, name.partition("/")[0]))


def _matches(text: str, pattern: str) -> bool:
    """Only `*` is special. `npm test *` also matches `npm test`."""
    literal = re.sub(r"[?\[]", r"[\g<0>]", pattern)
    return fnmatch.fnmatchcase(text, literal) or (literal.endswith(" *") and fnmatch.fnmatchcase(text, literal[:-2]))


def _parse(text: str, workspace: Workspace, generous: bool) -> Rule:
    name, _, rest = text.partition("(")
    pattern = rest[:-1].strip() if rest else None
    rule = Rule(text, name.lower(), pattern, ())
    # People paste Claude Code's rules, and a deny rule that silently matched nothing would be the worst outcome.
    if pattern and rule.effect == "command" and pattern.endswith(":*"):
        return rule._replace(pattern=f"{pattern[:-2]} *")
    if pattern is None or rule.effect == "command" or "://" in pattern or pattern.startswith(_BY_HOST):
        return rule
    pattern = pattern.replace(os.sep, "/")
    # What was forbidden in the main checkout, or in a parent's, stays so from a worktree.
    others = [main_checkout(workspace.project), workspace.origin or workspace.project] if generous else []
    roots = dict.fromkeys([workspace.project, *others])
    globs = (each for root in roots for each in _globs(pattern, root, workspace, generous))
    return rule._replace(pattern=pattern, globs=tuple(globs))


def _globs(pattern: str, root: Path, workspace: Workspace, generous: bool) -> list[tuple[Path, Glob]]:
    globs = [(root, Glob(pattern))]
    # Effects are real paths, so the pattern's fixed start is resolved too. A repository could aim a link
    # anywhere, so an allow rule follows one only when the user wrote the whole path.
    if (is_absolute := pattern.startswith(("/", "~")) or os.path.isabs(pattern)) or generous:
        names = pattern.split("/")
        fixed = next((index for index, part in enumerate(names) if re.search(r"[*?\[{]", part)), len(names))
        start = "/".join(names[:fixed]) or ("/" if is_absolute else ".")
        try:
            base = workspace.resolve(f"{start}/" if is_absolute else str(root / start))
        except UserError:  # a place that no tool may use, such as another network share
            base = root / start
        resolved = (base, Glob("./" + "/".join(names[fixed:])))
        globs = [resolved] if is_absolute else [*globs, resolved]
    return globs
