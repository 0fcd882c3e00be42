import random

import pytest
from rich.cells import cell_len

from mendcode.api.ui import rows
from mendcode.api.ui.rows import WRAPPED_AT_SPACE, WRAPPED_IN_WORD, Span, text_of, width_of

WORDS = ["a", "word", "x" * 30, "日本語のテキスト。", "한국어", "e\u0301e\u0301", "👨‍👩‍👧", "❤️", "f(x,y)", "—"]


def texts(wrapped):
    return [text_of(row) for row in wrapped]


def joined(wrapped):
    return "".join(text_of(row) + " " * (WRAPPED_AT_SPACE in row) for row in wrapped)


@pytest.mark.parametrize("cut", [rows.wrap, rows.fold, lambda spans, width: rows.wrap(spans, width, by_word=False)])
def test_wrapped_rows_fit_and_join_up_again(cut):
    chance = random.Random(1)
    for _ in range(400):
        spans = [Span(chance.choice(["", " "]) + chance.choice(WORDS), str(at)) for at in range(chance.randint(1, 12))]
        width = chance.randint(2, 30)
        wrapped = cut(spans, width)
        assert all(cell_len(text) <= width for text in texts(wrapped))
        assert joined(wrapped) == text_of(spans)
        assert all(row[-1] in (WRAPPED_AT_SPACE, WRAPPED_IN_WORD) for row in wrapped[:-1])
        assert not any(text.startswith(("\u0301", "\u200d", "\ufe0f")) for text in texts(wrapped))
        assert all(span.text in spans[int(span.style)].text for row in wrapped for span in row if span.text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one two three", ["one two", "three"]),
        ("12345678   next", ["12345678", "next"]),
        ("12345678   ", ["12345678"]),
        ("  indent word", ["  indent", "word"]),
        ("a 12345678", ["a", "12345678"]),
        ("a 1234567890", ["a 123456", "7890"]),
        ("a 日本語です", ["a 日本語", "です"]),
        ("日本語だ。次", ["日本語", "だ。次"]),
    ],
)
def test_where_prose_breaks(text, expected):
    assert texts(rows.wrap([Span(text)], 8)) == expected


def test_a_word_that_crosses_spans_moves_whole():
    assert texts(rows.wrap([Span("say "), Span("bold", "bold"), Span("ly")], 8)) == ["say", "boldly"]


def test_code_keeps_its_spaces():
    assert texts(rows.fold([Span("return  value")], 10)) == ["return  ", "value"]
    assert texts(rows.wrap([Span("return  value")], 10, by_word=False)) == ["return  va", "lue"]


def test_spans_without_text_survive_wrapping():
    first, last = Span("", "first"), Span("", "last")
    wrapped = rows.wrap([first, Span("one two three"), last], 8)
    assert (wrapped[0][0], wrapped[-1][-1]) == (first, last)


def test_clip_pad_and_spread_count_cells():
    row = [Span("ab"), Span("日本語", "bold")]
    assert text_of(rows.clip(row, 6)) == "ab日…"
    for width in range(12):
        assert width_of(rows.clip(row, width, "...")) <= width
        assert width_of(rows.pad(row, width)) == width
        assert width_of(rows.spread(row, [Span("right")], width)) == width


def test_head_keeps_marks_with_their_letter():
    assert rows.head("e\u0301" * 5, 2) == "e\u0301" * 2
    assert rows.head("👨‍👩‍👧x", 2) == "👨‍👩‍👧"
    assert rows.head("1️⃣", 1) == ""


def test_outside_text_cannot_drive_the_terminal():
    assert rows.literal("a\x1b[31m\tb\u202e\r\n\ud800") == "a    b\n\ufffd"
    assert rows.line("a\nb").text == "a b"
