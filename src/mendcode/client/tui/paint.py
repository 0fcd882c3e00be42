"""From rows to Textual's strips, in the theme's colours."""

import re
from collections.abc import Mapping
from typing import Any

from rich.color import Color, ColorSystem
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from mendcode.api.ui.rows import Row, cells, head, literal
from mendcode.system.colours import nearest_of_256

ATTRIBUTES = ("bold", "dim", "italic", "underline", "strike", "reverse")
# Without colours, what a colour would say is said by an attribute.
_COLOURLESS = {"muted": "dim", "border": "dim", "raised": "reverse", "accent": "bold"}
_LITERAL = re.compile("#[0-9a-fA-F]{6}")
_MAX_STYLES = 2048  # literal colours make them countless


class Painter:
    def __init__(self, colours: Mapping[str, str], bits: int) -> None:
        self._colours, self._bits = colours, bits
        self._styles: dict[str, Style] = {}
        self._looks: dict[Style, Style] = {}

    def strip(self, row: Row, width: int) -> Strip:
        """Exactly as wide as the screen, and literal, whatever a view returned."""
        segments: list[Segment] = []
        room = width
        for text, words, _ in (*row, (" " * width, "", None)):
            if not text:
                continue
            if not text.isprintable():
                text = literal(text).replace("\n", " ")
            if (size := cells(text)) > room:
                text = text[:room] if text.isascii() else head(text, room)
                text, size = text + " " * (room - cells(text)), room
            style = self._styles.get(words) or self._style(words)
            if segments and segments[-1][1] is style:
                text = segments.pop()[0] + text
            segments.append(Segment(text, style))
            if not (room := room - size):
                break
        return Strip(segments, width)

    def _style(self, words: str) -> Style:
        attributes: dict[str, Any] = {}
        names = {"color": "text", "bgcolor": "background"}
        for word in words.split():
            if word in ATTRIBUTES:
                attributes[word] = True
            elif (name := word.removeprefix("on:")) in self._colours or _LITERAL.fullmatch(name):
                names["bgcolor" if word.startswith("on:") else "color"] = name
        for layer, name in names.items():
            colour = self._colours.get(name, name) if self._bits else _COLOURLESS.get(name, "default")
            if colour.startswith("#") and self._bits == 8:
                colour = f"color({nearest_of_256(colour, keeps_hue=name in ('addedBackground', 'removedBackground'))})"
            elif colour.startswith("#") and self._bits == 4:
                colour = f"color({Color.parse(colour).downgrade(ColorSystem.STANDARD).number})"
            attributes |= {colour: True} if colour in ATTRIBUTES else {layer: colour} if colour != "default" else {}
        if len(self._styles) >= _MAX_STYLES:
            self._styles, self._looks = {}, {}
        style = Style(**attributes)
        self._styles[words] = self._looks.setdefault(
            style, style
        )  # one for each look, so that neighbouring spans merge
        return self._styles[words]
