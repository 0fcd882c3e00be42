"""From pictures to a few pixels in a few colours. Nothing else of the feature imports Pillow."""

import math
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from PIL import Image, ImageChops, ImageDraw, ImageOps

from mendcode.features.pets.pet import CLEAR, MAX_FRAMES, Frame, Poses
from mendcode.system.errors import UserError
from mendcode.system.files import read_limited
from mendcode.system.images import MAX_SOURCE_BYTES, opened_image

SIDE = 16
_LEAST_SIDE = 4  # a plain rectangle is not one pixel enlarged
_COLOURS = 32
_SOURCE_SIDE = 1024  # a larger picture is reduced at once
_WORKING_SIDE = 96  # the background is flooded pixel by pixel, in Python
_DECODED_PIXELS = 40_000_000  # of an animation, whose frames can only be reached in order
_DECODED_FRAMES = 200
_TOLERANCE = 24  # how far from the background's colour a channel may be: enough for JPEG's noise
_FLAT_SHARE = 0.6  # of the edge

_Rgb = tuple[int, int, int]


class _Cutout(NamedTuple):
    frames: list[Image.Image]
    share: float  # of the picture that the figure spans
    is_pixel_art: bool


def pixelated(files: Mapping[str, Path]) -> tuple[dict[str, str], Poses]:
    """The colours, and each pose's frames. The poses keep their sizes relative to each other."""
    cutouts = {pose: _cutout(path) for pose, path in files.items()}
    largest = max(cutout.share for cutout in cutouts.values())
    small = {
        pose: [
            frame if cutout.is_pixel_art else _fitted(frame, round(SIDE * cutout.share / largest))
            for frame in cutout.frames
        ]
        for pose, cutout in cutouts.items()
    }
    width, height = (max(frames[0].size[axis] for frames in small.values()) for axis in (0, 1))
    pixels = {pose: [_pixels(frame, width, height) for frame in frames] for pose, frames in small.items()}
    for pose, frames in pixels.items():
        if not any(any(frame) for frame in frames):
            raise UserError(f"{files[pose]} is too faint or thin for {SIDE} by {SIDE} pixels. Use a bolder picture.")
    reduced = _reduced([pixel for frames in pixels.values() for frame in frames for pixel in frame if pixel])
    marks = dict(zip(dict.fromkeys(reduced.values()), string.ascii_letters, strict=False))

    def rows(frame: Sequence[_Rgb | None]) -> Frame:
        text = "".join(marks[reduced[pixel]] if pixel else CLEAR for pixel in frame)
        return [text[at : at + width] for at in range(0, len(text), width)]

    colours = {mark: f"#{bytes(colour).hex()}" for colour, mark in marks.items()}
    return colours, {pose: [*map(rows, frames)] for pose, frames in pixels.items()}


def _cutout(path: Path) -> _Cutout:
    frames = _frames(path)
    canvas, background = frames[0].size, _background(frames[0])
    boxes = [box for frame in frames if (box := _figure(frame, background).getbbox())]
    if not boxes:
        raise UserError(f"{path} is blank, so there is nothing to make a pet of.")
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    frames = [frame.crop((min(lefts), min(tops), max(rights), max(bottoms))) for frame in frames]
    share, exact = max(frames[0].size) / max(canvas), _as_pixel_art(frames)
    frames = exact or [_fitted(frame, _WORKING_SIDE) for frame in frames]
    return _Cutout([_cleared(frame, background) if background else frame for frame in frames], share, bool(exact))


def _frames(path: Path) -> list[Image.Image]:
    """Of an animation, a few that are evenly spread."""
    frames: list[Image.Image] = []
    with opened_image(read_limited(path, MAX_SOURCE_BYTES), str(path)) as source:
        source.draft(None, (_SOURCE_SIDE, _SOURCE_SIDE))
        count = getattr(source, "n_frames", 1) if source.format in ("GIF", "PNG", "WEBP") else 1
        count = max(1, min(count, _DECODED_FRAMES, _DECODED_PIXELS // (source.width * source.height)))
        for index in range(0, count, math.ceil(count / MAX_FRAMES)):
            source.seek(index)
            frame = ImageOps.exif_transpose(source)
            if frame.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip
                frame = frame.convert("I").point(lambda value: value / 257)
            frame = _fitted(frame.convert("RGBA"), _SOURCE_SIDE)
            frames.append(frame.resize(frames[0].size) if frames else frame)
    return frames


def _background(frame: Image.Image) -> _Rgb | None:
    """The flat colour around the figure, unless the picture is transparent there or has none."""
    width, height = frame.size
    places = [(x, y) for x in range(width) for y in (0, height - 1)]
    places += [(x, y) for y in range(height) for x in (0, width - 1)]
    edge = [cast(tuple[int, ...], frame.getpixel(place)) for place in places]
    if any(pixel[3] < 128 for pixel in edge):
        return None
    [(usual, _)] = Counter(edge).most_common(1)
    near = sum(all(abs(one - other) <= _TOLERANCE for one, other in zip(each, usual, strict=True)) for each in edge)
    return (usual[0], usual[1], usual[2]) if near >= _FLAT_SHARE * len(edge) else None


def _figure(frame: Image.Image, background: _Rgb | None) -> Image.Image:
    """White wherever the frame is neither transparent nor of the background's colour."""
    opaque = frame.getchannel("A").point(lambda alpha: 255 * (alpha >= 128))
    if not background:
        return opaque
    red, green, blue = ImageChops.difference(frame.convert("RGB"), Image.new("RGB", frame.size, background)).split()
    distance = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    return ImageChops.darker(opaque, distance.point(lambda value: 255 * (value > _TOLERANCE)))


def _cleared(frame: Image.Image, background: _Rgb) -> Image.Image:
    """Only what is reached from outside goes, so white eyes stay on a white background."""
    mask = ImageOps.expand(_figure(frame, background), 1)
    ImageDraw.floodfill(mask, (0, 0), 1)
    inside = ImageOps.crop(mask, 1).point(lambda value: 255 * (value != 1))
    frame.putalpha(ImageChops.darker(frame.getchannel("A"), inside))
    return frame


def _as_pixel_art(frames: Sequence[Image.Image]) -> list[Image.Image] | None:
    """The frames at their own size, if they are small enough sprites that were only enlarged."""
    width, height = size = frames[0].size
    for scale in reversed(range(math.ceil(max(size) / SIDE), max(size) // _LEAST_SIDE + 1)):
        if not (width % scale or height % scale):
            small = [frame.resize((width // scale, height // scale), Image.Resampling.NEAREST) for frame in frames]
            again = (frame.resize(size, Image.Resampling.NEAREST) for frame in small)
            if all(one.tobytes() == other.tobytes() for one, other in zip(again, frames, strict=True)):
                return small
    return None


def _fitted(frame: Image.Image, side: int) -> Image.Image:
    if (scale := side / max(frame.size)) >= 1:
        return frame
    return frame.resize((max(1, round(frame.width * scale)), max(1, round(frame.height * scale))), Image.Resampling.BOX)


def _pixels(frame: Image.Image, width: int, height: int) -> list[_Rgb | None]:
    """Row by row, with the figure standing at the bottom."""
    canvas = Image.new("RGBA", (width, height))
    canvas.paste(frame, ((width - frame.width) // 2, height - frame.height))
    data = canvas.tobytes()
    return [(data[at], data[at + 1], data[at + 2]) if data[at + 3] >= 128 else None for at in range(0, len(data), 4)]


def _reduced(pixels: Sequence[_Rgb]) -> dict[_Rgb, _Rgb]:
    """For each colour, the one of the palette that stands for it."""
    distinct = list(dict.fromkeys(pixels))
    if len(distinct) <= _COLOURS:
        return {colour: colour for colour in distinct}
    strip = Image.frombytes("RGB", (len(distinct), 1), b"".join(map(bytes, distinct)))
    data = strip.quantize(_COLOURS, dither=Image.Dither.NONE).convert("RGB").tobytes()
    return {colour: (data[3 * at], data[3 * at + 1], data[3 * at + 2]) for at, colour in enumerate(distinct)}
