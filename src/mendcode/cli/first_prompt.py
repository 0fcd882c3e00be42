"""A prompt that shows typing while Textual is imported, which takes ten times longer than starting Python.

It only echoes. What was typed is kept as it was read, and the editor gets it all as keys.
"""

from __future__ import annotations

import _thread
import os

from mendcode.api.ui.themes import THEMES
from mendcode.system import colours
from mendcode.system.tty import Tty, hold_stop_signals

SAVED_LOOK = "first-prompt"  # in the data directory: four colours, or the word "plain"
_SWITCHES = {"-d", "--dangerous", "-c", "--continue", "--prev", "--safe-mode", "--pure", "--isolated"}
_OPTIONS = {"--model", "-m", "--effort", "--engine", "--permission-mode", "--session", "--tier", "--cwd", "--dir"}
_OPTIONS |= {"--process", "--socket"}


class FirstPrompt:
    def __init__(self, palette: list[str]) -> None:
        self.tty = Tty()
        self._palette = palette
        self._typed: list[bytes] = []
        self._wake, self._stop = os.pipe()
        self._is_echoing = _thread.allocate_lock()
        self._is_echoing.acquire()
        hold_stop_signals()
        self.tty.take()
        self._paint(is_first=True)
        _thread.start_new_thread(self._echo, ())

    def finish(self) -> list[bytes]:
        """Stop reading, and return each read so far, once."""
        if self._stop:
            os.close(self._stop)
            self._stop = 0
            self._is_echoing.acquire()
            os.close(self._wake)
        typed, self._typed = self._typed, []
        return typed

    def close(self) -> None:
        self.finish()
        self.tty.give_back()

    def _echo(self) -> None:
        try:
            while self._wake not in self.tty.wait(self._wake) and (data := self.tty.read()):
                self._typed.append(data)
                self._paint(is_first=False)
        finally:
            self._is_echoing.release()

    def _paint(self, *, is_first: bool) -> None:
        bits, (width, height) = colours.depth(os.environ), self.tty.size()
        background = colours.escape(self._palette[0], bits, is_background=True)
        border, accent, text = (colours.escape(colour, bits) for colour in self._palette[1:])
        rule, top = "─" * (width - 2), max(1, height - 3)
        frame = f"\x1b[2J{border}\x1b[{top}H╭{rule}╮\x1b[{top + 2}H╰{rule}╯" if is_first else ""
        shown = _shown(b"".join(self._typed[-200:])[-2000:], max(1, width - 7))
        self.tty.write(
            f"{background}{frame}\x1b[{top + 1};{width}H{border}│\x1b[{top + 1}H│ {accent}❯ {text}"
            f"{' ' * (width - 5)}\x1b[5G{shown}"
        )


def _shown(typed: bytes, width: int) -> str:
    line, is_in_sequence = "", False
    for character in typed.decode(errors="ignore"):
        if character == "\x1b" or is_in_sequence:
            is_in_sequence = character in "[O" or not "@" <= character <= "~"
        elif character in "\x7f\b":
            line = line[:-1]
        elif character.isprintable():
            line += character
    return line[-(width if line.isascii() else width // 2 + 1) :]


def start(argv: list[str]) -> FirstPrompt | None:
    """Only for a command line that plainly opens the terminal. Any other waits for the real parser."""
    given, words = {}, iter(argv)
    for word in words:
        name, has_value, value = word.partition("=")
        if name in _OPTIONS:
            given[name] = value if has_value else next(words, "")
        elif word not in _SWITCHES and (word.startswith("-") or " " not in word):
            return None
    if not (os.isatty(0) and os.isatty(1)) or os.environ.get("TERM") == "dumb" or os.environ.get("MENDCODE_PLAIN"):
        return None
    data = os.path.expanduser(given.get("--dir") or os.environ.get("MENDCODE_V2_DIR") or "~/.mendcode-v2")
    try:
        with open(os.path.join(data, SAVED_LOOK), "rb") as file:
            saved = file.read(200).decode().split()
        if saved == ["plain"]:
            return None
        for colour in saved:
            colours.escape(colour, 8)
    except (OSError, ValueError, IndexError):
        saved = []
    return FirstPrompt(saved if len(saved) == 4 else palette_of(THEMES["mend"]))


def palette_of(theme: dict[str, str]) -> list[str]:
    return [theme[name] for name in ("background", "border", "accent", "text")]
