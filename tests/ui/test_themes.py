import pytest

from mendcode.api.ui.themes import MARKDOWN_COLOURS, THEMES


def luminance(colour):
    parts = [value / 255 for value in bytes.fromhex(colour[1:])]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("name", sorted(THEMES.keys() - {"terminal"}))
def test_text_has_the_contrast_that_wcag_aa_asks_for(name):
    theme = THEMES[name]
    inks = ("text", "muted", "accent", "red", "green", "yellow", "blue", "magenta", "cyan")
    pairs = [(ink, paper) for ink in inks for paper in ("background", "surface")]
    for ink, paper in [*pairs, *(("text", each) for each in ("raised", "addedBackground", "removedBackground"))]:
        dark, light = sorted(luminance(theme[each]) + 0.05 for each in (ink, paper))
        assert light / dark >= 4.5, (ink, paper)


def test_markdown_has_28_slots_and_each_follows_the_palette():
    assert len(MARKDOWN_COLOURS) == 28 and set(MARKDOWN_COLOURS.values()) <= THEMES["mend"].keys()
