"""What the model may ask for."""

import unicodedata
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from mendcode.api.daemon import Arguments
from mendcode.system.gui.keys import parse_chord

_POINT = {"x", "y"}
# For each action, the arguments that it needs, and those that it may have too.
_ARGUMENTS: dict[str, tuple[set[str], set[str]]] = {
    "click": (_POINT, {"button", "count"}),
    "move": (_POINT, set()),
    "drag": (_POINT | {"to_x", "to_y"}, {"button"}),
    "scroll": (_POINT | {"direction"}, {"count"}),
    "type": ({"text"}, set()),
    "key": ({"key"}, {"count"}),
    "wait": ({"seconds"}, set()),
}
_MAX_CLICKS = 3


class Step(Arguments):
    action: Literal["click", "move", "drag", "scroll", "type", "key", "wait"]
    x: int | None = Field(None, ge=0)
    y: int | None = Field(None, ge=0)
    to_x: int | None = Field(None, ge=0, description="Where a drag ends")
    to_y: int | None = Field(None, ge=0)
    button: Literal["left", "middle", "right"] | None = None
    count: int | None = Field(None, ge=1, le=50, description="Of clicks, notches of the wheel or presses of the key")
    direction: Literal["up", "down", "left", "right"] | None = None
    text: str | None = Field(None, min_length=1, max_length=4000, description="Typed literally; a newline is Enter")
    key: str | None = Field(None, description="Such as enter, pagedown or ctrl+shift+t")
    seconds: float | None = Field(None, gt=0, le=10)

    @field_validator("text")
    @classmethod
    def _typable(cls, text: str | None) -> str | None:
        text = text and text.replace("\r\n", "\n")
        for character in text or "":
            if unicodedata.category(character) in ("Cc", "Cs") and character not in "\n\t":
                raise ValueError(f"{character!r} cannot be typed. Press such a key with the action `key`")
        return text

    @field_validator("key")
    @classmethod
    def _known(cls, key: str | None) -> str | None:
        return None if key is None else str(parse_chord(key))

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed, optional = _ARGUMENTS[self.action]
        given = self.model_dump(exclude_none=True).keys() - {"action"}
        if missing := needed - given:
            raise ValueError(f"{self.action} needs {', '.join(sorted(missing))}")
        if surplus := given - needed - optional:
            raise ValueError(f"{self.action} takes no {', '.join(sorted(surplus))}")
        if self.action == "click" and (self.count or 1) > _MAX_CLICKS:
            raise ValueError(f"a click's count is at most {_MAX_CLICKS}")
        return self

    @property
    def points(self) -> list[tuple[int, int]]:
        return [(x, y) for x, y in ((self.x, self.y), (self.to_x, self.to_y)) if x is not None and y is not None]


class ComputerArguments(Arguments):
    window: str | None = Field(None, min_length=1, description="Its name in an earlier result, or an application's")
    steps: list[Step] = Field([], max_length=20)

    @model_validator(mode="after")
    def _aimed(self) -> Self:
        if self.steps and not self.window:
            raise ValueError("steps need a window. A call without arguments lists the windows")
        return self

    @property
    def has_input(self) -> bool:
        return any(step.action != "wait" for step in self.steps)
