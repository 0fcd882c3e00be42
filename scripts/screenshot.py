"""Draw what `tmux capture-pane -e -p` prints as a picture.

tmux capture-pane -e -N -p | python scripts/screenshot.py COLUMNS OUT.png
"""

import sys

import pyte
from PIL import Image, ImageDraw, ImageFont

CELL = (10, 20)
MARGIN = 10
BLOCKS = {"▀": (0, 1), "▄": (1, 2), "█": (0, 2)}  # the font's own leave gaps between cells
NAMED = {"black": "000000", "red": "e06c75", "green": "98c379", "brown": "e5c07b", "blue": "61afef"}
NAMED |= {"magenta": "c678dd", "cyan": "56b6c2", "white": "dcdfe4", "brightblack": "6b7280"}


def font(name):
    return ImageFont.truetype(f"DejaVu{name}.ttf", 16.6)


def colour(name, default):
    return "#" + (default if name == "default" else NAMED.get(name, NAMED.get(name.removeprefix("bright"), name)))


def picture(screen):
    (width, height), corner = CELL, screen.buffer[screen.lines - 1][0].bg
    size = (screen.columns * width + 2 * MARGIN, screen.lines * height + 2 * MARGIN)
    image = Image.new("RGB", size, colour(corner, "101010"))
    draw = ImageDraw.Draw(image)
    faces = [font(f"SansMono{style}") for style in ("", "-Bold", "-Oblique", "-BoldOblique")]
    braille = font("Sans")
    for y in range(screen.lines):
        for x in range(screen.columns):
            cell, left, top = screen.buffer[y][x], MARGIN + x * width, MARGIN + y * height
            ink, paper = (colour(cell.fg, "dcdfe4"), colour(cell.bg, "101010"))[:: -1 if cell.reverse else 1]
            draw.rectangle((left, top, left + width - 1, top + height - 1), paper)
            face = braille if "⠀" <= cell.data <= "⣿" else faces[cell.bold + 2 * cell.italics]
            if halves := BLOCKS.get(cell.data):
                draw.rectangle((left, top + halves[0] * 10, left + width - 1, top + halves[1] * 10 - 1), ink)
            else:
                draw.text((left, top), cell.data, ink, face)
            for is_ruled, at in ((cell.underscore, height - 2), (cell.strikethrough, height // 2)):
                if is_ruled:
                    draw.line((left, top + at, left + width, top + at), ink)
    return image


if __name__ == "__main__":
    lines = sys.stdin.read().removesuffix("\n").split("\n")
    captured = pyte.Screen(int(sys.argv[1]), len(lines))
    pyte.Stream(captured).feed("\r\n".join(lines))
    picture(captured).save(sys.argv[2], optimize=True)
