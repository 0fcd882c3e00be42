"""From the driver's screenshot to what the model may see of it."""

import io
from collections.abc import Callable, Sequence

from PIL import Image, ImageChops

from mendcode.features.computer.seen import Scale
from mendcode.system.gui.window import Point, Window
from mendcode.system.images import fit_image


def censored(
    data: bytes, screen: Point, stacks: Sequence[Sequence[Window]], is_shown: Callable[[Window | None], bool]
) -> tuple[bytes, Scale]:
    """Black wherever any of the stacks has something that is not to be shown. None stands for the background. Slow."""
    image = Image.open(io.BytesIO(data))
    scale = Scale(screen, image.size)
    for stack in stacks:
        mask = Image.new("RGB", image.size, "white" if is_shown(None) else "black")
        for window in stack:
            if window.box:
                left, top, width, height = scale.in_picture(window.box)
                mask.paste("white" if is_shown(window) else "black", (left, top, left + width, top + height))
        image = ImageChops.darker(image, mask)  # type: ignore[assignment]
    image.save(encoded := io.BytesIO(), "PNG")
    # The kernel would do this later, and any change of size there would put every coordinate off.
    fitted, _ = fit_image(encoded.getvalue(), "The screenshot")
    return fitted, Scale(screen, Image.open(io.BytesIO(fitted)).size)
