"""The names of keys, which are the same on every system."""

from typing import NamedTuple

MODIFIERS = ("ctrl", "alt", "shift", "cmd")
NAMED = (
    *("enter", "tab", "escape", "space", "backspace", "delete", "home", "end", "pageup", "pagedown"),
    *("left", "up", "right", "down"),
)
FUNCTION_KEYS = tuple(f"f{number}" for number in range(1, 13))
_ALIASES = {"control": "ctrl", "option": "alt", "command": "cmd", "super": "cmd", "meta": "cmd", "win": "cmd"}
_ALIASES |= {"return": "enter", "esc": "escape", "del": "delete", "plus": "+", "minus": "-"}


class Chord(NamedTuple):
    modifiers: tuple[str, ...]
    key: str  # one of the names, or a single character

    def __str__(self) -> str:
        return "+".join([*self.modifiers, self.key])


def parse_chord(text: str) -> Chord:
    """Raises `ValueError`, as a validator does."""
    if len(text) == 1 and text.isprintable():  # alone, a capital is one; "ctrl+S" is only how people write ctrl+s
        return Chord((), "space" if text == " " else text)
    *held, key = (_canonical(each) for each in (f"{text[:-1]}plus" if text.endswith("+") else text).split("+"))
    if not set(held) <= set(MODIFIERS) or not (
        key in (*NAMED, *FUNCTION_KEYS) or (len(key) == 1 and key.isprintable())
    ):
        raise ValueError(
            f"{text!r} is not a key. Give one character, f1 to f12 or one of {', '.join(NAMED)}, "
            f"after any of {', '.join(f'{each}+' for each in MODIFIERS)}"
        )
    return Chord(tuple(each for each in MODIFIERS if each in held), key)


def _canonical(name: str) -> str:
    name = name.strip().lower()
    name = name.replace("_", "").removeprefix("arrow") if len(name) > 1 else name
    return _ALIASES.get(name, name)
