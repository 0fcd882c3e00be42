"""The compaction card, the context page and the footer, at sizes and with text that a session rarely gives."""

import pytest

from mendcode.api.ui.look import Look
from mendcode.api.ui.rows import text_of, width_of
from mendcode.api.ui.slots import Compaction, Footer, Room
from mendcode.features.context_map import page
from mendcode.views import BUILT_IN

WIDTHS = (20, 36, 54, 66, 76, 196)
AWKWARD = "店\x1b[2J[red]\n" + "long " * 60


def shown(rows, width):
    text = "\n".join(map(text_of, rows))
    assert max(map(width_of, rows)) <= width and "\x1b" not in text and text.count("\n") == len(rows) - 1, text
    return text


def test_the_card_fits_and_counts_what_it_leaves_out():
    kept = {"Your requests": [AWKWARD, "b"], "Changed files": [f"file{n}.py" for n in range(40)], "Empty": []}
    card = Compaction("auto", 150_000, 15_000, AWKWARD, "digest", kept)
    for width in WIDTHS:
        for data in (card, card._replace(is_expanded=True), card._replace(after=None), card._replace(before=0)):
            assert "Empty" not in shown(BUILT_IN["compaction.card"](data, Room(width, 0, Look())), width)
    text = shown(BUILT_IN["compaction.card"](card, Room(76, 0, Look())), 76)
    assert "90% freed" in text and "no usable summary" in text and "file3.py  +36 more" in text
    grown = shown(BUILT_IN["compaction.card"](card._replace(before=1718, after=1774), Room(76, 0, Look())), 76)
    assert "Nothing was freed" in grown and "%" not in grown


@pytest.mark.parametrize(
    ("window", "point", "free", "reserved"),
    [(1000, 800, 120, 40), (1000, None, 160, 0), (None, 400, 100, 0), (None, None, 0, 0), (150, 100, 0, 0)],
)
def test_the_grid_is_to_scale(window, point, free, reserved):
    parts = [
        {"kind": "system", "name": "", "tokens": 50},
        {"kind": "of another engine", "name": AWKWARD, "tokens": 150},
    ]
    contents = {"model": AWKWARD, "contextWindow": window, "compactAt": point, "tokens": 200, "parts": parts}
    for width in WIDTHS[1:]:
        shown(page.drawn(contents, width), width)
    grid = "".join(row[:40] for row in shown(page.drawn(contents, 76), 76).split("\n"))
    assert [grid.count(glyph) for glyph in "■·╱"] == [200 - free - reserved, free, reserved]


def test_the_footer_gives_up_the_provider_and_the_gauges_before_the_branch():
    segments, model = ["mode", "model", "branch", "context"], "anthropic/claude-sonnet-5-5"
    data = Footer(segments, model, "", "smart", "main", "~", "full", 12_300, 200_000, gauges=["compacts in ~9 turns"])
    wide, usual, narrow = (shown(BUILT_IN["footer"](data, Room(w, 1, Look())), w) for w in (100, 82, 60))
    assert model in wide and "anthropic" not in usual and "compacts" in usual and "compacts" not in narrow
    assert all("main" in text and "12.3k of 200k (6%)" in text for text in (wide, usual, narrow))
