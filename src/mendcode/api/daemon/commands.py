"""A prompt with a name, which the user sends as `/name arguments`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from mendcode.api.daemon.family import NO_BOUNDS, Bounds, Brief
from mendcode.api.daemon.place import Place

MAX_PROMPT_CHARACTERS = 32_000


class InlineCall(NamedTuple):
    """A tool call whose result is part of a prompt. It is checked and run as the model's are, before any request."""

    tool: str
    arguments: Mapping[str, Any]
    written: str  # stands for the result where nothing is run


class Prompt(NamedTuple):
    parts: Sequence[str | InlineCall]
    mentioning: str = ""  # text whose `@paths` are attached, if the read rules allow it
    model: str | None = None  # for this turn alone
    is_from_project: bool = False  # so it attaches nothing from outside, and its model is trusted as the project is
    most_characters: int = MAX_PROMPT_CHARACTERS
    refusal: str = ""  # why it can be shown here, but not sent
    agent: str = ""  # who runs it, as the `agent` hook knows them
    is_subtask: bool | None = None  # whether a child session does; without a choice, one does for an agent
    child: Brief | None = None  # the child that runs it
    bounds: Bounds = NO_BOUNDS  # for this turn alone


class PromptCommand(NamedTuple):
    name: str
    description: str
    prompt: Callable[[Place, str], Awaitable[Prompt]]  # gets the arguments; raises `UserError` to refuse them
    kind: str = "command"  # or bundled, skill, prompt
    hint: str = ""  # its arguments
    source: str = ""  # where it is defined
    words: Mapping[str, str] = {}  # first arguments that the menu offers, with their help
    is_listed: bool = True
    mention: str = ""  # a word, such as `$name`, that the prompt completes
    may_follow_text: bool = False  # `the parser /name` runs it too
