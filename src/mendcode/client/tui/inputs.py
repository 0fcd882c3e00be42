"""From a terminal's bytes to keys, pastes and mouse reports.

Textual's own decoder takes seconds over a large paste, and knows neither xterm's extended keys nor base-layout keys.
"""

import codecs
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple


class Key(NamedTuple):
    name: str  # such as enter or ctrl+x; for a character, itself
    text: str = ""  # what it types


class Paste(NamedTuple):
    text: str


class Mouse(NamedTuple):
    kind: Literal["down", "drag", "up", "wheel-up", "wheel-down"]
    x: int
    y: int


class Focus(NamedTuple):
    is_in: bool


Input = Key | Paste | Mouse | Focus

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_SEQUENCE = re.compile(r"\x1b(\x1b?)(?:\[([0-?]*)[ -/]*([@-~])|O([@-~]))")
_UNFINISHED = re.compile(r"\x1b\x1b?(?:\[[0-?]{0,64}[ -/]*|O)?\Z")
_TEXT = re.compile(r"[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]+")
# No hand types a line end and more between two reads, so that is a paste from a terminal that does not mark them.
_BURST = re.compile(r"[\r\n]\t*[^\r\n\t]|[^\r\n]{200}")
_QUIET_SECONDS, _PASTE_SECONDS = 0.03, 2.0
_CODES = {9: "tab", 13: "enter", 27: "escape", 8: "backspace", 127: "backspace", 57414: "enter"}
_CODES |= dict(
    enumerate(["left", "right", "up", "down", "pageup", "pagedown", "home", "end", "insert", "delete"], 57417)
)
_KEYPAD = dict(enumerate("0123456789./*-+", 57399))
_LETTERS = {"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end", "M": "enter", "Z": "tab"}
_LETTERS |= {"P": "f1", "Q": "f2", "R": "f3", "S": "f4"}
_TILDES = {1: "home", 2: "insert", 3: "delete", 4: "end", 5: "pageup", 6: "pagedown", 7: "home", 8: "end"}
_TILDES |= {code: f"f{number}" for number, code in enumerate([11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24], 1)}
_MODIFIERS = {2: "alt", 4: "ctrl", 1: "shift", 8: "super"}
# For terminals that report a Cyrillic letter with Ctrl, but not the key's place.
_LATIN = dict(zip("йцукенгшщзфывапролдячсмить", "qwertyuiopasdfghjklzxcvbnm", strict=True))


class Decoder:
    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._rest = ""
        self._pasted: list[str] = []
        self._is_bracketed = False

    @property
    def patience(self) -> float | None:
        """After this many seconds without input, call `flush`."""
        return _PASTE_SECONDS if self._is_bracketed else _QUIET_SECONDS if self._rest or self._pasted else None

    def feed(self, data: bytes) -> list[Input]:
        text, self._rest = self._rest + self._decode(data), ""
        found: list[Input] = []
        at = 0
        while at < len(text):
            if self._is_bracketed:
                at = self._take_paste(text, at, found)
            elif run := _TEXT.match(text, at):
                if self._pasted or _BURST.search(run[0]):
                    self._pasted.append(run[0])
                else:
                    found += map(_plain, run[0])
                at = run.end()
            else:
                found += self._end_paste()
                at = self._take_control(text, at, found)
        return found

    def flush(self) -> list[Input]:
        rest, self._rest = self._rest, ""
        escapes: list[Input] = [] if rest.strip("\x1b") or self._is_bracketed else [Key("escape")] * len(rest)
        self._is_bracketed = False
        return [*self._end_paste(), *escapes]

    def _take_control(self, text: str, at: int, found: list[Input]) -> int:
        if text.startswith(_PASTE_START, at):
            self._is_bracketed = True
            return at + len(_PASTE_START)
        if match := _SEQUENCE.match(text, at):
            if match[1] and (match[3] or match[4]) not in "ABCD":  # Esc, then something else
                found.append(Key("escape"))
                return at + 1
            found += _sequence(match[2] or "", match[3] or match[4], has_alt=bool(match[1]))
            return match.end()
        if _UNFINISHED.match(text, at):
            self._rest = text[at:]
            return len(text)
        if text[at] == "\x1b" and text[at + 1] != "\x1b":
            key = _plain(text[at + 1])
            found.append(_coded(ord(key.text), 0, 2) if key.text else Key(f"alt+{key.name}"))
            return at + 2
        found.append(_plain(text[at]))
        return at + 1

    def _take_paste(self, text: str, at: int, found: list[Input]) -> int:
        if (end := text.find(_PASTE_END, at)) < 0:
            held = next((size for size in range(len(_PASTE_END), 0, -1) if text.endswith(_PASTE_END[:size], at)), 0)
            self._pasted.append(text[at : len(text) - held])
            self._rest = text[len(text) - held :]
            return len(text)
        self._pasted.append(text[at:end])
        self._is_bracketed = False
        found += self._end_paste()
        return end + len(_PASTE_END)

    def _end_paste(self) -> list[Input]:
        pasted, self._pasted = self._pasted, []
        return [Paste("".join(pasted))] if pasted else []


def _plain(character: str) -> Key:
    if (code := ord(character)) in _CODES and code < 128:
        return Key(_CODES[code])
    return Key(f"ctrl+{chr(code + 64).lower()}") if code < 32 else Key(character, character)


def _sequence(parameters: str, final: str, *, has_alt: bool) -> Iterator[Input]:
    fields = [
        [int(part[:9]) if part.isdigit() else 0 for part in f.split(":")] for f in parameters.lstrip("<").split(";")
    ]
    first, second, third = (field[0] for field in [*fields, [0], [0]][:3])
    modifiers = max(0, second - 1) | 2 * has_alt
    if parameters.startswith("<"):
        if first & 64 and first & 3 < 2:
            yield Mouse("wheel-down" if first & 1 else "wheel-up", second - 1, third - 1)
        elif not first & 0b11000011:  # the left button
            yield Mouse("up" if final == "m" else "drag" if first & 32 else "down", second - 1, third - 1)
    elif parameters[:1] in ("?", ">", "="):  # an answer to some program's query
        return
    elif final in "IO":
        yield Focus(final == "I")
    elif final == "u":
        yield _coded(first, [*fields[0], 0, 0][2], modifiers)
    elif final == "~" and first == 27:
        yield _coded(third, 0, modifiers)
    elif name := _TILDES.get(first) if final == "~" else _LETTERS.get(final):
        yield _modified(name, modifiers | (final == "Z"))


def _coded(code: int, base: int, modifiers: int) -> Key:
    if code in _CODES:
        return _modified(_CODES[code], modifiers)
    if not 32 <= code <= 0x10FFFF or (0xD800 <= code <= 0xF8FF and code not in _KEYPAD):
        return Key("unknown")
    character = _KEYPAD.get(code) or chr(code)
    if not modifiers & 0b1110:
        character = character.upper() if modifiers & 1 else character
        return Key(character, character)
    if not character.isascii():
        character = chr(base) if 32 < base < 127 else _LATIN.get(character.lower(), character)
    modifiers = modifiers | character.isupper() if character.isalpha() else modifiers & ~1
    return _modified("space" if character == " " else character.lower(), modifiers)


def _modified(name: str, modifiers: int) -> Key:
    return Key("+".join([*(word for bit, word in _MODIFIERS.items() if modifiers & bit), name]))
