"""Reading commands from JSON and Markdown, in every layer."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.api.daemon import UserError, Workspace
from mendcode.api.daemon.commands import MAX_PROMPT_CHARACTERS
from mendcode.features.custom_commands.template import MAX_INLINE, inline_count
from mendcode.system.authored import as_name, markdown_in
from mendcode.system.config_file import lines_of, read_config
from mendcode.system.errors import explain
from mendcode.system.front_matter import Document, read_document, read_text
from mendcode.system.paths import find_file, real, spellings
from mendcode.system.text import scrub

MAX_COMMANDS = 200
_SETTINGS = ("mendcode.jsonc", "mendcode.json")
_CLAUDE = ".claude/commands"
# The first to define a name has it.
_PROJECT = [".mendcode/commands", ".mendcode/command", *_SETTINGS, _CLAUDE]
_PROJECT += [".opencode/commands", ".opencode/command", "opencode.jsonc", "opencode.json"]
_USER = ["commands", "command", *_SETTINGS]
_FIELDS = {"description", "argument-hint", "agent", "model", "subtask", "allowed-tools", "name"}
_INCLUDE = re.compile(r"\{file:([^{}\n\0]{1,1000})\}")
_MAX_INCLUDES = 20
_MAX_ENTRIES = 2 * MAX_COMMANDS  # of one file, with room for those that are skipped
_MAIN_AGENTS = ("", "build")  # what OpenCode calls its usual one


class Definition(NamedTuple):
    name: str
    template: str
    description: str
    hint: str
    model: str
    agent: str
    is_subtask: bool | None
    files: tuple[Path, ...]  # that it is made of; the first defines it
    is_from_project: bool
    counts_from_zero: bool
    is_packaged: bool


@dataclass
class Found:
    commands: dict[str, Definition] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find(workspace: Workspace) -> Found:
    found, dropped = Found(), dict[str, Definition]()
    layers = [(workspace.project, _PROJECT, True)] * (workspace.project != workspace.data)
    layers += [(package, _USER, False) for package in reversed(workspace.packages)]
    for root, names, is_project in [*layers, (workspace.data, _USER, False)]:
        for name in names:
            is_packaged = root in workspace.packages and not is_project
            for definition in _Source(found, root, name, is_project, is_packaged).definitions():
                if definition.name in found.commands:
                    continue
                if len(found.commands) < MAX_COMMANDS:
                    found.commands[definition.name] = definition
                else:
                    dropped.setdefault(definition.name, definition)
    if dropped:
        first, *rest = dropped.values()
        named = f"/{first.name} and {len(rest):,} more are" if rest else f"/{first.name} is"
        found.skipped.append(f"{first.files[0]}:1: {named} past the limit of {MAX_COMMANDS} commands.")
    return found


@dataclass
class _Source:
    """One folder, or one settings file."""

    found: Found
    root: Path
    name: str
    is_project: bool
    is_packaged: bool

    def definitions(self) -> Iterator[Definition]:
        if ".json" in self.name:
            if path := find_file(self.root, self.name):
                yield from self._from_json(path)
            return
        for folder in filter(Path.is_dir, spellings(self.root, self.name)):
            for path in markdown_in(folder, self.root if self.is_project else None, self.found.skipped):
                try:
                    name = ":".join(path.relative_to(folder).with_suffix("").parts)
                    yield self._definition(name, read_document(path), ())
                except UserError as error:
                    self.found.skipped.append(str(error))

    def _from_json(self, path: Path) -> Iterator[Definition]:
        if self.is_project and not real(path).is_relative_to(self.root):
            self.found.skipped.append(f"{path}:1: it links to a file outside the project.")
            return
        try:
            entries = {key.lower(): value for key, value in read_config(path).items()}.get("command") or {}
            lines = lines_of(path, ["command"]) if entries else {}
            if not isinstance(entries, dict):
                raise UserError(
                    f'{path}:{lines[""]}: `command` must be an object, as in {{"name": {{"template": …}}}}.'
                )
        except UserError as error:
            self.found.skipped.append(str(error))
            return
        if len(entries) > _MAX_ENTRIES:
            self.found.skipped.append(f"{path}:{lines['']}: the commands after its first {_MAX_ENTRIES:,}.")
        for name, entry in itertools.islice(entries.items(), _MAX_ENTRIES):
            try:
                document = _as_document(path, lines[name], name, entry)
                template, included = self._with_files(document, name)
                yield self._definition(name, document._replace(body=template.strip()), included)
            except UserError as error:
                self.found.skipped.append(str(error))

    def _with_files(self, document: Document, name: str) -> tuple[str, tuple[Path, ...]]:
        included, texts = list[Path](), list[str]()

        def text_of(match: re.Match[str]) -> str:
            lead, written = f"{document.where('')}: /{name} names {match[1]}", document.path.parent / match[1].strip()
            # The user's own links may lead anywhere, as to their dotfiles.
            place = real(written) if self.is_project else Path(os.path.normpath(written))
            if match[1].strip().startswith("~") or not place.is_relative_to(self.root):
                raise UserError(f"{lead}, which is outside {self.root}. Move it in.")
            if len(included) == _MAX_INCLUDES:
                raise UserError(f"{lead}, after {_MAX_INCLUDES} other files, which is the limit.")
            included.append(place)
            try:
                texts.append(read_text(place).strip())
            except (OSError, UserError) as error:
                raise UserError(f"{lead}. {explain(error) if isinstance(error, OSError) else error}") from None
            if sum(map(len, texts)) > MAX_PROMPT_CHARACTERS:
                raise UserError(f"{lead}, which takes it over {MAX_PROMPT_CHARACTERS:,} characters. Shorten it.")
            return texts[-1]

        return _INCLUDE.sub(text_of, scrub(document.body)), tuple(included)

    def _definition(self, written: str, document: Document, included: tuple[Path, ...]) -> Definition:
        name, template, where = as_name(written), document.body, document.where("")
        if not name:
            raise UserError(f"{where}: a command's name needs a letter or a digit.")
        if not template:
            raise UserError(f"{where}: /{name} has no text to send.")
        if len(template) > MAX_PROMPT_CHARACTERS:
            raise UserError(f"{where}: /{name} is over {MAX_PROMPT_CHARACTERS:,} characters. Shorten it.")
        if inline_count(template) > MAX_INLINE:
            raise UserError(f"{where}: /{name} has over {MAX_INLINE} inline commands. Join some.")
        agent, subtask, model = document.text("agent"), document.flag("subtask"), document.text("model")
        agent = "" if agent.lower() in _MAIN_AGENTS else agent
        description = document.text("description") or template.partition("\n")[0].lstrip("# ")
        hint, is_claudes = document.text("argument-hint"), self.name == _CLAUDE
        notes = {}
        if self.is_packaged and model:
            model, notes["model"] = "", "runs on the session's model, since a package cannot choose one"
        if self.is_packaged and inline_count(template):
            notes[""] = "is a package's, so its inline shell is sent as text and not run"
        if is_claudes and model and "/" not in model:
            model, notes["model"] = "", f"runs on the session's model, since {model} is not PROVIDER/ID"
        if "allowed-tools" in document.fields:
            notes["allowed-tools"] = "has `allowed-tools`, which is not applied: your own permissions decide"
        if unknown := sorted(set(document.fields) - _FIELDS):
            notes[unknown[0]] = f"has fields that are not used: {', '.join(unknown[:10])}"
        self.found.notes += [f"{document.where(key)}: /{name} {text}." for key, text in notes.items()]
        counts_from_zero = is_claudes and bool(re.search(r"\$0(?![.,]?\d)", template))
        files = (document.path, *included)
        who = model, agent, subtask
        return Definition(
            name, template, description, hint, *who, files, self.is_project, counts_from_zero, self.is_packaged
        )


def _as_document(path: Path, line: int, name: str, entry: Any) -> Document:
    fields: Mapping[str, Any] = entry if isinstance(entry, dict) else {}
    named = {key.lower().replace("_", "-"): value for key, value in fields.items() if value is not None}
    named = {key: str(value) if isinstance(value, bool) else value for key, value in named.items()}
    if not isinstance(template := named.pop("template", None), str):
        raise UserError(f'{path}:{line}: /{name[:60]} needs its text, as in {{"template": "Explain $ARGUMENTS"}}.')
    return Document(path, named, template, dict.fromkeys(["", *named], line))
