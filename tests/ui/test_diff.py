import random

import pytest

from mendcode.api.ui import code, diff
from mendcode.api.ui.rows import WRAPPED_IN_WORD, text_of, width_of
from mendcode.system.diff import unified_diff
from mendcode.system.text import clip

NUMBERED = "".join(f"line {at}\n" for at in range(1, 41))


def made(before, after, name="a.py"):
    return unified_diff(name, *(None if each is None else each.encode() for each in (before, after)))[0]


def shown(unified, width=60, **options):
    return [text_of(row).rstrip() for row in diff.render(unified, width, **options)]


def copied(rows):
    return "".join(
        "".join(span.text for span in row if "gutter" not in span.style) + "\n" * (WRAPPED_IN_WORD not in row)
        for row in rows
    )


def test_numbers_signs_and_the_gap_between_hunks():
    assert shown(made(NUMBERED, NUMBERED.replace("line 1\n", "").replace("line 40", "last"))) == [
        *("  1 - line 1", "  1   line 2", "  2   line 3", "  3   line 4", "  ⋮"),
        *(" 36   line 37", " 37   line 38", " 38   line 39", " 40 - line 40", " 39 + last"),
    ]


def test_changed_lines_are_coloured_across_the_width_with_their_changed_words_marked():
    removed, added = diff.render(made("return count + 1\n", "return total + 1\n"), 40)
    for row, background, word in ((removed, "on:removedBackground", "count"), (added, "on:addedBackground", "total")):
        assert width_of(row) == 40
        assert all(background in span.style for span in row)
        assert [span.text for span in row if "bold" in span.style] == [word]
        assert "keyword" in row[1].style


def test_only_several_files_are_named():
    both = made("a\n", None, "old.txt") + made(None, "b\n", "new.txt") + made(None, "\0", "x.bin")
    assert [" ".join(row.split()) for row in shown(both)] == [
        *("old.txt", "1 - a", "", "new.txt", "1 + b", "", "x.bin", "Binary file changed")
    ]


def test_content_that_looks_like_a_header_is_content():
    unified = made("-- x\n", "++ y\n@@ -1 +1 @@\n")
    assert copied(diff.render(unified, 60)) == "-- x\n++ y\n@@ -1 +1 @@\n"
    assert diff.counts(unified) == (2, 1)


def test_nothing_is_invisible():
    rows = diff.render(made(None, "a\x1b[2Kb\rc\u202e\u200b\u2028\U000e0041\u3164\r\n"), 80)
    assert copied(rows) == "a\\x1b[2Kb\\rc\\u202e\\u200b\\u2028\\U000e0041\\u3164\n"


def test_a_change_of_only_tabs_or_line_ends_is_spelt_out():
    assert copied(diff.render(made("\ta\nb\r\n", "    a\nb\n"), 40)) == "\\ta\nb\\r\n    a\nb\n"
    assert "No newline at end of file" in shown(made("a\n", "a"))[-1]


def test_a_clipped_diff_shows_all_that_is_left_and_invents_no_numbers():
    rows = shown(clip(made(None, NUMBERED), 150) + made(None, "next\n", "b.py"))
    note = next(at for at, row in enumerate(rows) if "bytes left out" in row)
    assert rows[note + 1].strip().startswith("…")
    assert rows[-4:] == ["    + line 40", "", "b.py", "  1 + next"]


def test_every_line_is_whole_at_any_width():
    chance = random.Random(2)
    pool = ["", "-- a", "++ b", "日本語" * 9, "x = 'y' * 3  " * 8, '"""', "\\ no", "[1 bytes left out]", "  z"]
    for _ in range(60):
        before, after = ("".join(chance.choice(pool) + "\n" for _ in range(6)) for _ in "ab")
        unified, added, removed = unified_diff("a.py", before.encode(), after.encode())
        width = chance.randint(10, 70)
        rows = diff.render(unified, width)
        assert all(width_of(row) <= width for row in rows)
        assert copied(rows).split("\n")[:-1] == [each[1:] for each in unified.split("\n")[3:-1]]
        assert diff.counts(unified) == (added, removed)


@pytest.mark.parametrize("limit", [0, 1, 7])
def test_a_limit_bounds_the_rows_and_the_work(limit, monkeypatch):
    unified = made(None, "x" * 20_000 + "\n" + NUMBERED * 10)
    whole, lexed, highlight = shown(unified), [], code.highlight
    monkeypatch.setattr(code, "highlight", lambda text, language: lexed.append(text) or highlight(text, language))
    assert shown(unified, limit=limit) == whole[:limit]
    assert len("".join(lexed)) < 2500
