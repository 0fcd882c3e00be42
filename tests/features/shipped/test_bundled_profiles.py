"""The three profiles that come with mendcode."""

import json
import random
import runpy
from contextlib import closing
from pathlib import Path

import pytest

import mendcode
from mendcode.api.ui.look import Look
from mendcode.api.ui.rows import Span, text_of, width_of
from mendcode.api.ui.samples import sample_room, samples
from mendcode.api.ui.slots import CARET, FRAME_COLUMNS, PromptFrame, Room
from mendcode.api.ui.words import MODES
from mendcode.loader.catalog import Catalog
from mendcode.loader.shareable import shareable
from mendcode.system.colours import channels
from mendcode.system.config_file import read_config
from mendcode.system.text import printable
from support.exchange import call
from support.window import READY, Window

BUNDLED = Path(mendcode.__file__).parent / "features/packages/bundled"
SIGNS = {
    "typewriter": ("a work in progress", "*  *  *"),
    "phosphor": ("READY.", "END OF JOB"),
    "cockpit": ("KEYS", "END"),
}
TEXTS = [
    "",
    " ",
    "\x1b[2J\x1b]0;x\x07[red]x",
    "a\nb\r\n\tc",
    "漢字" * 90,
    "👨‍👩‍👧 é ß ﬃ",
    "שלום \u202e",
    "w" * 3000,
    "x\n" * 40,
]
VARIED = {
    "mode": list(MODES),
    "state": ["running", "done", "failed", "refused"],
    "status": ["completed", "failed", "interrupted", "paused"],
    "details": [{}, {"brief": "ok"}, {"exitCode": 2}, {"diff": "@@ -1 +1 @@\n-a\n+b\n"}, {"child": "c"},
                {"markdown": "# A"}],
    "segments": [(), ("tier", "directory", "context", "branch", "model", "mode")],
    "usage": [{}, {"inputTokens": 10**9, "costUsd": 1234.5}],
    "seconds": [None, 0, 90000.5],
    "window": [None, 1000],
    "tokens": [0, 999, 10**7],
    "above": [0, 5000],
    "below": [0, 3],
    "child_of": [None, "p"],
    "recent": [(), samples("home")[0].recent],
}  # fmt: skip
OUTSIDE = ("text", "name", "summary", "title", "directory", "model", "branch", "hint", "error", "cache_miss", "effort")


def view(profile, slot):
    return runpy.run_path(BUNDLED / profile / f"views/{slot}.py")["view"]


def varied(data, chance):
    def other(name, value):
        if name in ("attachments", "badges", "gauges") or (name == "notes" and not hasattr(data, "title")):
            return chance.sample(TEXTS, chance.randrange(3))
        if name == "recent":
            return [each._replace(title=chance.choice(TEXTS)) for each in chance.choice(VARIED[name])]
        choices = TEXTS if name in OUTSIDE else [True, False] if isinstance(value, bool) else VARIED.get(name, [value])
        return chance.choice(choices)

    return data._replace(
        **{name: other(name, value) for name, value in data._asdict().items() if chance.random() < 0.5}
    )


@pytest.mark.parametrize("profile", SIGNS)
def test_its_views_fit_any_width_and_keep_text_text(profile):
    chance = random.Random(0)
    for path in sorted(BUNDLED.glob(f"{profile}/views/*.py")):
        draw = view(profile, slot := path.stem)
        for width in [*range(16, 44), 60, 79, 80, 81, 100, 300] * 2:
            data = varied(chance.choice(samples(slot)), chance)
            if isinstance(data, PromptFrame):
                data = data._replace(rows=[(Span("x" * (width - FRAME_COLUMNS)), CARET)] * chance.randint(1, 3))
            room = sample_room(slot, Room(width, 0, Look(is_compact=chance.random() < 0.5)))
            rows = draw(data, room)
            assert all(width_of(row) <= width for row in rows), (slot, width, data)
            assert all(printable(text) == text and "\n" not in text for text in map(text_of, rows)), (slot, data)
            assert len(rows) <= (room.height or len(rows)), slot
            assert slot != "prompt.frame" or any(CARET in row for row in rows)


@pytest.mark.parametrize("profile", SIGNS)
def test_it_hides_nothing_that_matters_and_none_of_it_is_ignored(profile):
    room = Room(80, 1, Look())
    footer = samples("footer")[0]._replace(mode="full", badges=["sandbox"], is_fast=True, hint="press again to quit")
    shown = text_of(view(profile, "footer")(footer, room)[0]).lower()
    assert all(word in shown for word in ("full", "sandbox", "fast", "press again to quit"))
    failed, done = samples("turn.status")[1], samples("turn.status")[0]
    assert failed.error in "".join(map(text_of, view(profile, "turn.status")(failed, room)))
    assert SIGNS[profile][1] in text_of(view(profile, "turn.status")(done, room)[0])
    assert shareable(Catalog.read(), read_config(BUNDLED / profile / "mendcode.jsonc"), {})[1] == []

    def luminance(colour):
        linear = [
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (c / 255 for c in channels(colour))
        ]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    theme = json.loads((BUNDLED / profile / f"themes/{profile}.json").read_text())
    for ink in ("text", "muted", "accent", "red", "green", "yellow", "blue", "magenta", "cyan"):
        for paper in ("background", "surface", "raised"):
            dark, light = sorted(luminance(theme[each]) for each in (ink, paper))
            assert light / dark >= 4.5, (ink, paper)


@pytest.mark.interop
@pytest.mark.parametrize(
    ("profile", "command"), [("typewriter", "recap"), ("phosphor", "sitrep"), ("cockpit", "standup")]
)
def test_it_draws_a_session_and_gives_way_to_the_agents_change(product, server, profile, command):
    product.cli("profile", "enable", profile)
    assert product.json("view", "list") and "warning" not in product.cli("tier").stderr
    server.script(call("write", path="a.txt", content="a\n"), call("customize_ui", set={"theme": "ember"}), "All set.")
    with closing(Window(product, "-d", size=(140, 40))) as window:
        window.shows(READY, SIGNS[profile][0]).send(f"/{command}").shows("All set.", SIGNS[profile][1])
    assert (BUNDLED / profile / "prompt.md").read_text().strip()[:60] in server.requests[0].system
    assert f"Saved. theme: {profile} → ember." in server.requests[2].results[-1]
