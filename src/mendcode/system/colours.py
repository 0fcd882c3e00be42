"""The built-in themes, and their colours as the terminal at hand can show them."""

from collections.abc import Mapping

NAMED = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
COLOUR_PATTERN = rf"#[0-9a-f]{{6}}|default|dim|reverse|(bright_)?({'|'.join(NAMED)})"
_CUBE = (0, 95, 135, 175, 215, 255)

PALETTE = (
    *("background", "surface", "raised", "border", "text", "muted", "accent"),
    *("red", "green", "yellow", "blue", "magenta", "cyan", "addedBackground", "removedBackground"),
)
_BUILT_IN = {
    "mend": "#14161b #1d2027 #2f3440 #454b59 #dde1e8 #9199a8 #f0b45a "
    "#f2777a #8fcf8a #e8c872 #7fb4f5 #c9a0f0 #6fd0cc #17301f #3a1c20",
    "midnight": "#0d1324 #161e35 #263256 #3a4873 #d5def5 #8b99c0 #7aa7ff "
    "#ff7d92 #8fdca0 #f0cd7c #7aa7ff #bf9cff #6bd9ee #112f2b #381a2e",
    "forest": "#151b18 #1e2722 #2f3d35 #46584d #dbe4d6 #93a493 #a3d078 "
    "#ee8578 #a3d078 #e3c778 #86b9d6 #d3a0c6 #7fcfb3 #1b3520 #3b201e",
    "ember": "#1c1614 #28201c #40322b #5c4a40 #ecdfd2 #ab9888 #ff9160 "
    "#ff7b72 #b5c970 #f2c261 #8fb8d0 #e39bb8 #8ecbb0 #26311a #42201c",
    "contrast": "#000000 #121212 #3a3a3a #a8a8a8 #ffffff #d0d0d0 #ffd700 "
    "#ff8787 #5fff87 #ffd700 #87d7ff #ffafff #5fffff #003a10 #4a0000",
    "paper": "#faf7f0 #f0ebdf #e0d8c5 #b9b09c #2b2925 #686256 #a14e08 "
    "#b3261e #2c6e2f #7d5c00 #1d5cab #823d9e #086a70 #dff0d8 #fadfda",
    "daylight": "#ffffff #f2f4f7 #dce2ec #b3bcc9 #1c2128 #586270 #0b5fd0 "
    "#c0222f #16702f #7d5a00 #0b5fd0 #7a3fd0 #066b7d #dcf7e3 #ffe5e3",
    # The terminal's own colours, so it suits a dark or light one, and keeps a transparent background.
    "terminal": "default default reverse bright_black default dim yellow "
    "red green yellow blue magenta cyan default default",
}
THEMES = {name: dict(zip(PALETTE, colours.split(), strict=True)) for name, colours in _BUILT_IN.items()}
LIGHT_THEMES = ("paper", "daylight")

# The Markdown renderer's colour slots, each with the colour that it has unless `markdownColors` or a theme sets it.
MARKDOWN_COLOURS = {
    "body": "text",
    "heading1": "accent",
    "heading2": "accent",
    "heading3": "blue",
    "headingBackground": "raised",
    "strong": "text",
    "emphasis": "text",
    "struck": "muted",
    "link": "blue",
    "linkTarget": "muted",
    "inlineCode": "cyan",
    "codeText": "text",
    "codeBackground": "surface",
    "codeHeader": "muted",
    "quote": "muted",
    "quoteBar": "border",
    "bullet": "accent",
    "taskDone": "green",
    "taskOpen": "muted",
    "tableBorder": "border",
    "tableHeader": "accent",
    "rule": "border",
    "footnote": "magenta",
    "note": "blue",
    "tip": "green",
    "important": "magenta",
    "warning": "yellow",
    "caution": "red",
}
SYNTAX_COLOURS = {
    "keyword": "magenta",
    "string": "green",
    "number": "yellow",
    "comment": "muted",
    "function": "blue",
    "type": "cyan",
    "operator": "text",
}


def depth(environment: Mapping[str, str]) -> int:
    """Bits of colour: 24, 8, 4, or 0 under NO_COLOR."""
    term = environment.get("TERM", "")
    if environment.get("NO_COLOR"):
        return 0
    if "WT_SESSION" in environment:  # Windows Terminal
        return 24
    if environment.get("COLORTERM", "").lower() in ("truecolor", "24bit") or term.endswith(
        ("-direct", "kitty", "ghostty", "alacritty", "wezterm")
    ):
        return 24
    return 4 if term in ("linux", "ansi") or term.startswith("vt") or term.endswith("-16color") else 8


def channels(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


def nearest_of_256(colour: str, *, keeps_hue: bool = False) -> int:
    """A faint tint is nearest to a grey. With `keeps_hue` it becomes the faintest colour of its kind instead."""
    rgb = channels(colour)
    if keeps_hue and max(rgb) > min(rgb):
        low, high = (4, 5) if min(rgb) > 127 else (0, 1)
        steps = [high if value == max(rgb) else low for value in rgb]
        return 16 + 36 * steps[0] + 6 * steps[1] + steps[2]
    steps = [min(range(6), key=[abs(level - value) for level in _CUBE].__getitem__) for value in rgb]
    grey = min(23, max(0, round((sum(rgb) / 3 - 8) / 10)))
    cube_error = sum((_CUBE[step] - value) ** 2 for step, value in zip(steps, rgb, strict=True))
    grey_error = sum((8 + 10 * grey - value) ** 2 for value in rgb)
    return 232 + grey if grey_error < cube_error else 16 + 36 * steps[0] + 6 * steps[1] + steps[2]


def escape(colour: str, bits: int, *, is_background: bool = False) -> str:
    """The sequence that selects a #rrggbb colour. Any other is left as the terminal has it."""
    layer = 48 if is_background else 38
    if bits < 8 or not colour.startswith("#"):
        return f"\x1b[{layer + 1}m"
    if bits == 8:
        return f"\x1b[{layer};5;{nearest_of_256(colour)}m"
    return f"\x1b[{layer};2;{';'.join(map(str, channels(colour)))}m"
