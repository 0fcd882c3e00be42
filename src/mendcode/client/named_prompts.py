"""The custom commands, skills and other prompts that the daemon offers here. They are asked for when wanted."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.client.terminal import Daemon
from mendcode.client.chat import Chat

_CODE = r"```.*?(?:```|\Z)|`[^`\n]*`"
_NAMED = re.compile(rf"{_CODE}|(?<!\S)/([\w:-]+)(?!\S)", re.DOTALL)


class NamedPrompts:
    def __init__(self, daemon: Daemon, chat: Chat) -> None:
        self._daemon, self._chat = daemon, chat
        self._listed: Sequence[dict[str, Any]] = ()
        self._directory = chat.directory

    @property
    def known(self) -> Sequence[dict[str, Any]]:
        return self._listed if self._directory == self._chat.directory else ()

    @property
    def anywhere(self) -> dict[str, dict[str, Any]]:
        """Those that may be named after other text."""
        return {each["name"]: each for each in self.known if each["mayFollowText"]}

    async def refresh(self, *, may_start: bool = False) -> None:
        directory = self._chat.directory
        listed = await self._daemon.call("commands.discover" if may_start else "commands.list", **self._chat.place())
        self._listed, self._directory = listed, directory


def names_in(typed: str) -> list[str]:
    """A question with a name inside it is about that command."""
    return [] if typed.rstrip().endswith("?") else [each[1].lower() for each in _NAMED.finditer(typed) if each[1]]


def arguments_around(prompt: Mapping[str, Any], text: str) -> str:
    """The text without the name. If the command says what arguments it takes, they are what follows its name."""
    match = next(each for each in _NAMED.finditer(text) if (each[1] or "").lower() == prompt["name"])
    before, after = text[: match.start()].strip(), text[match.end() :].strip()
    return " ".join(filter(None, [after, before] if prompt["hint"] or prompt["words"] else [before, after]))
