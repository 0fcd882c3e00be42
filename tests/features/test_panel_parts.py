import random
import time
from pathlib import Path

from mendcode.api.ui.look import Look
from mendcode.api.ui.rows import text_of, width_of
from mendcode.api.ui.slots import CardItem, CardMeter, CardSeries, CardValue, Orbit, PanelCard, Room
from mendcode.features.panel.cards.wording import clock
from mendcode.features.panel.presets import KINDS, PRESETS
from mendcode.features.panel.touches import Touches, touches_of
from mendcode.loader.catalog import Catalog
from mendcode.system.diff import unified_diff
from mendcode.views import BUILT_IN

HOME = Path("/project")
TEXTS = ["a.py", "src/deep/er/file.py", "日本語のファイル.md", "x" * 200, "\x1b[31mred\nline", "👩‍👩‍👧", "", "é́"]


def finished(name, text="", **more):
    return {"type": "tool.finished", "at": 1000, "name": name, "text": text, **more}


def edited(before, after, name="a.py"):
    encoded = [None if each is None else "".join(f"{row}\n" for row in each).encode() for each in (before, after)]
    diff, added, removed = unified_diff(name, *encoded)
    return finished("edit", details={"diff": diff}), added, removed


def test_the_manifest_names_the_presets_and_cards_that_there_are():
    settings = Catalog.read().schema["properties"]
    assert settings["panel"]["enum"] == ["off", *PRESETS]
    assert settings["panelWidgets"]["propertyNames"]["enum"] == list(KINDS)


def test_a_line_that_was_read_is_followed_through_later_edits():
    for seed in range(150):
        chance, touches, sums = random.Random(seed), Touches(), [0, 0]
        lines = [f"-- line {number}" for number in range(40)]  # removed, each looks like a file's heading
        kept = lines[at := chance.randrange(1, 40)]
        events = [
            finished("read", f"{at + 1}\t{kept}", summary=f"a.py:{at + 1}", details={"files": {"/project/a.py": ""}})
        ]
        for turn in range(3):
            after = [row for row in lines if row == kept or chance.random() > 0.1]
            for number in range(chance.randrange(1, 4)):
                after.insert(chance.randrange(len(after) + 1), f"++ new {turn} {number}")
            event, *counts = edited(lines, after)
            events, lines, sums = [*events, event], after, [a + b for a, b in zip(sums, counts, strict=True)]
        for event in events:
            for touch in touches_of(event, HOME):
                touches.add(touch)
        [file] = touches.files.values()
        assert (file.state, [file.added, file.removed]) == ("changed", sums), seed
        assert lines[file.marks[0].first - 1] == kept, seed
        assert lines.index("++ new 2 0") + 1 in {n for each in file.marks for n in range(each.first, each.last + 1)}


def test_a_moment_weeks_away_is_not_given_as_a_weekday():
    for days, form in ((2, "%a %H:%M"), (20, "%b %d")):
        moment = int(time.time()) + days * 86_400
        assert clock(moment * 1000) == time.strftime(form, time.localtime(moment))


def test_what_counts_as_a_touch(tmp_path):
    def touched(event):
        return [(Path(each.path).name, each.state, list(each.lines)) for each in touches_of(event, tmp_path)]

    (tmp_path / "b c.py").touch()
    assert touched(finished("read", "1\tx", summary="b c.py")) == [("b c.py", "read", [])]  # another engine's
    assert not touched(finished("read", summary="."))
    assert not touched(finished("read", summary="b c.py", error=True))
    assert not touched(finished("shell", "a.py:1 x", details={"files": 3, "diff": None}))
    assert [each[:2] for each in touched(edited(["x"], None)[0])] == [("a.py", "deleted")]
    broken = edited(["x"], ["y"], "a.py\nb")[0]
    broken["details"]["files"] = {str(tmp_path / "a.py\nb"): ""}
    assert touched(broken) == [("a.py\nb", "changed", [(1, 1)])]
    moved = finished("apply_patch", details={"diff": "--- a.py\n+++ b.py\n"})  # as Codex tells it
    assert touched(moved) == [("a.py", "deleted", []), ("b.py", "changed", [])]
    text = "Callers of price (b c.py:9):\nd.py:5,7 ring\n[Showing 1 of 2.]"
    assert touched(finished("graph_callers", text)) == [("b c.py", "found", [(9, 9)]), ("d.py", "found", [(5, 5)])]


def test_any_card_fits_its_room_and_a_selected_star_is_named():
    for seed in range(120):
        chance = random.Random(seed)
        states = ("changed", "deleted", "read", "found", "running", "unheard of")
        items = [
            CardItem(
                *chance.choices(TEXTS, k=2),
                chance.choice(states),
                ("command", str(at)),
                chance.randrange(2) * bool(at),
                chance.choice((0, 0, 0.5, 1)),
            )
            for at in range(chance.choice((0, 1, 5, 200 if seed % 4 == 1 else 9)))
        ]
        parts = [(text, chance.random() / 2, "1k") for text in chance.choices(TEXTS, k=chance.randrange(8))]
        card = PanelCard(
            "any", *chance.choices(TEXTS, k=2), "info", [CardValue(*chance.choices(TEXTS, k=2))],
            [CardMeter(chance.choice(TEXTS), chance.random() * 1.2, "9%", parts=parts)],
            [CardSeries("a", chance.choices((0, 1, 9.5), k=chance.randrange(60)), chance.choice(TEXTS))],
            items, selected=chance.randrange(len(items)) if items else None,
            orbit=Orbit(chance.uniform(0, 7), chance.uniform(0.2, 1), chance.choice((1, 3.375))) if seed % 2 else None,
        )  # fmt: skip
        room = Room(chance.randrange(14, 100), chance.randrange(1, 40), Look())
        rows = BUILT_IN["panel.widget"](card, room)
        assert max(map(width_of, rows)) <= room.width, seed
        assert not any(char in text_of(row) for row in rows for char in "\x1b\n"), seed
        if card.orbit and room.height > 3:
            assert len(rows) == room.height, seed
            if items and room.height > 12:
                assert any(span.action == items[card.selected].action for row in rows for span in row), seed
