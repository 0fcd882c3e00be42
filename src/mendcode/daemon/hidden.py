"""The hidden values that apply in one place: its commands get them, and nothing else does."""

import itertools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mendcode.protocol.events import Block, Event
from mendcode.store.vault import Holder, Vault
from mendcode.system.errors import UsageError, UserError
from mendcode.system.key_shapes import find_keys
from mendcode.system.paths import main_checkout
from mendcode.system.secrets import MASK, Mask, Secrets, is_maskable, looks_random, marker, markers_in

MAX_VALUE_BYTES = 32 << 10
MAX_HELD_BYTES = 256 << 10  # for one holder. A process's whole environment has to fit in about 1 MiB
_MAX_PASTED = 50
# The model never sees a value, so one like these in its words is there by chance.
_GUESSABLE = re.compile(r".{0,7}|[A-Za-z_ .-]{0,11}|[\d.:]{0,15}")
# With these, a value from a repository's .env would decide which code a harmless command runs.
_CONTROLLING = re.compile(
    r"PATH|HOME|PWD|IFS|ENV|CDPATH|GLOBIGNORE|SHELL(OPTS)?|PS4|TMPDIR|POSIXLY_CORRECT|(BASH|LD_|DYLD_|XDG_|MENDCODE_)\w*"
    r"|GIT_(?!\w*(TOKEN|PASSWORD|KEY|USER)\w*)\w+|\w*PAGER|LESS\w*|RIPGREP_CONFIG_PATH|GCONV_PATH|\w*_OPTIONS|PERL5\w+"
    r"|PYTHON(PATH|HOME|STARTUP|USERBASE|WARNINGS)|RUBY(OPT|LIB)"
)
_CONTENT = (
    "arguments",
    "text",
    "summary",
    "command",
    "preview",
    "error",
    "title",
    "reason",
    "detail",
    "details",
    "allowed",
    "refused",
)


def problem_with(name: str, value: str) -> str | None:
    """Why it cannot be stored. What is not a name may be a value in the wrong place, so it is not repeated."""
    if not re.fullmatch(r"[A-Za-z_]\w{0,127}", name, re.ASCII):
        return "A name is letters, digits and _, and does not start with a digit."
    if _CONTROLLING.fullmatch(name):
        return f"{name} changes how programs run, so it cannot be a hidden value. Set it in your shell."
    if not value.strip():
        return f"The value of {name} is empty."
    if "\0" in value or len(value.encode(errors="replace")) > MAX_VALUE_BYTES:
        return f"The value of {name} is over 32 KiB or holds a NUL."
    return None


class Hidden:
    def __init__(self, vault: Vault, secrets: Secrets, project: Path | None, session: str | None) -> None:
        self._vault, self._secrets = vault, secrets
        self.project, self._session = project and main_checkout(project), session
        self._built_from: tuple[object, object] = (None, None)

    def holders(self) -> list[Holder]:
        """A later one's value wins."""
        narrower = [Holder("project", str(self.project or "")), Holder("session", self._session or "")]
        return [Holder("global"), *(holder for holder in narrower if holder.owner)]

    def holder(self, scope: str) -> Holder:
        for holder in self.holders():
            if holder.scope == scope:
                return holder
        raise UsageError("Name the session that the value is for, with --session ID.")

    def variables(self) -> dict[str, str]:
        contents = self._vault.contents()
        return {name: value for holder in self.holders() for name, value in contents.get(holder, {}).items()}

    def put(self, scope: str, values: Mapping[str, str]) -> None:
        holder = self.holder(scope)
        together = {**self._vault.contents().get(holder, {}), **values}
        if sum(len(name) + len(value.encode()) for name, value in together.items()) > MAX_HELD_BYTES:
            raise UsageError(f"The {scope} values would come to more than 256 KiB. Remove some first.")
        self._vault.put(holder, dict(values))

    def mask(self) -> Mask:
        self._refresh()
        return self._mask

    def model_mask(self) -> Mask:
        """For what the model writes. A key that it makes up, say for a test, is no secret."""
        self._refresh()
        return self._model_mask

    def _refresh(self) -> None:
        contents = self._vault.contents()
        if self._built_from == (contents, self._secrets.markers):
            return
        for name, value in (pair for values in contents.values() for pair in values.items()):
            if value not in self._secrets.markers and is_maskable(name, value):
                self._secrets.add(value, marker(name))
        here = (pair for holder in self.holders() for pair in contents.get(holder, {}).items())
        own = {value: marker(name) for name, value in here if is_maskable(name, value)}
        elsewhere = {value: mark for value, mark in self._secrets.markers.items() if looks_random(value)}
        self._mask = Mask(elsewhere | own)
        self._model_mask = Mask({v: mark for v, mark in own.items() if not _GUESSABLE.fullmatch(v)}, shapes=False)
        self._built_from = contents, self._secrets.markers

    def move(self, project: Path) -> None:
        if (project := main_checkout(project)) != self.project:
            self.project, self._built_from = project, (None, None)

    def capture(self, text: str) -> tuple[str, list[str]]:
        """The user's text with a marker for each key in it, and the names under which new ones are now kept."""
        variables, new, last = self.variables(), dict[str, str](), 0
        for start, end, kind in sorted(find_keys(text), key=lambda found: (found.start, -found.end)):
            value = text[start:end]
            if start >= last and value not in (*variables.values(), *new.values()) and len(new) < _MAX_PASTED:
                names = (f"PASTED_{kind}" + f"_{number}" * (number > 1) for number in itertools.count(1))
                new[next(name for name in names if name not in variables and name not in new)] = value
            last = max(last, end)
        self.put("session", new)
        return self.mask()(text), list(new)

    def refuse_markers(self, arguments: Mapping[str, Any], *, is_command: bool) -> None:
        """Written back, a marker would take the place of the real value. File tools check `MASK` themselves."""
        used = markers_in(json.dumps(arguments, ensure_ascii=False, default=str))
        known = {*self._secrets.markers.values(), *map(marker, self.variables()), MASK} if used else set()
        if live := used & (known if is_command else known - {MASK}):
            raise UserError(
                f"Not run: {min(live)} stands for a hidden value, and would be written in place of it. "
                'Leave that part of the text alone, or use the value in a shell command as "$NAME".'
            )

    def masked(self, event: Event) -> Event:
        """Only what can hold outside text: an id or a hash that happened to contain a value must stay whole."""
        if "blocks" in event:
            return event | {"blocks": [self._masked_block(block) for block in event["blocks"]]}
        if not (fields := [name for name in _CONTENT if name in event]):
            return event
        mask = self.mask()
        return event | {name: mask.deep(event[name]) for name in fields}

    def _masked_block(self, block: Block) -> Block:
        masked, mask = block.copy(), self.model_mask()
        if "text" in block:
            masked["text"] = mask(block["text"])
        if "arguments" in block:
            masked["arguments"] = mask.deep(block["arguments"])
        if masked != block and block["type"] == "reasoning":
            masked.pop("echo", None)  # its signature no longer fits, and it may repeat the text
        return masked


def told_to_model(names: list[str]) -> str:
    return (
        f"Commands get these hidden values as environment variables: {', '.join(names)}. "
        f'You see {marker("NAME")} wherever one appears. Use one as "$NAME" in the shell, and never try to reveal it.'
    )
