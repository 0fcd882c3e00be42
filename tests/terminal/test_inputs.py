"""From a terminal's bytes to keys, and from keys to text."""

import random

import pytest

from mendcode.api.ui.rows import text_of, width_of
from mendcode.api.ui.slots import CARET
from mendcode.client.mentions import FileIndex
from mendcode.client.tui.editor import Editor
from mendcode.client.tui.inputs import Decoder, Key, Mouse, Paste

KEYS = {
    "\r": "enter",
    "\n": "ctrl+j",
    "\x1b[13;2u": "shift+enter",
    "\x1b[27;2;13~": "shift+enter",
    "\x1b\r": "alt+enter",
    "\x1b[Z": "shift+tab",
    "\x1b[9;2u": "shift+tab",
    "\x1bOA": "up",
    "\x1b[1;5F": "ctrl+end",
    "\x1b[99;5u": "ctrl+c",
    "\x1b[99;69u": "ctrl+c",  # with Caps Lock
    "\x1b[1089::99;5u": "ctrl+c",  # a Cyrillic layout, with the key's place
    "\x1b[27;5;1089~": "ctrl+c",  # and without
    "\x1b[27;2;89~": "Y",
    "\x1br": "alt+r",
    "\x1b": "escape",
}


def decoded(*reads):
    decoder = Decoder()
    return [each for data in reads for each in decoder.feed(data)] + decoder.flush()


@pytest.mark.parametrize(("sent", "name"), KEYS.items())
def test_a_key_is_the_same_whole_or_byte_by_byte(sent, name):
    data = sent.encode()
    assert [key.name for key in decoded(data)] == [key.name for key in decoded(*(bytes([b]) for b in data))] == [name]


def test_an_input_methods_commit_is_typed_once():
    data = "日本語".encode()
    assert "".join(key.text for key in decoded(data[:4], data[4:])) == "日本語"


def test_a_paste_is_whole_wherever_the_reads_end_and_its_keys_do_nothing():
    data = "a\x1b[200~é\r\x03\x1b[A\x1b[201~\x1b[<0;5;2M".encode()
    for at in range(len(data)):
        assert decoded(data[:at], data[at:]) == [Key("a", "a"), Paste("é\r\x03\x1b[A"), Mouse("down", 4, 1)]


def test_no_bytes_break_the_decoder():
    pieces = [
        b"\x1b",
        b"[",
        b"O",
        b"<",
        b";",
        b":",
        b"9" * 30,
        b"27",
        b"u",
        b"~",
        b"M",
        b"\xff",
        b"\xe6",
        b"200~",
        b"0",
    ]
    dice = random.Random(1)
    for _ in range(2000):
        decoder = Decoder()
        for _ in range(3):
            decoder.feed(b"".join(dice.choices(pieces, k=dice.randrange(8))))
        decoder.flush()
        assert decoder.feed(b"\x03")[-1] == Key("ctrl+c")


def typed(editor, *names):
    for name in names:
        editor.key(Key(name, name if len(name) == 1 else ""))
    return editor.text


def test_editing_by_character_word_and_line():
    assert typed(Editor("a👨‍👩‍👧e\u0301"), "backspace", "left", "delete") == "a"
    assert typed(Editor("one two three"), "alt+b", "ctrl+w", "end", " ", "ctrl+y") == "one three two "
    assert typed(Editor("abc\nde", is_multiline=True), "up", "ctrl+k", "ctrl+k") == "abde"
    assert typed(Editor("x [Pasted #1: 12 lines]"), "backspace") == "x "
    assert typed(Editor("keep"), "ctrl+u", "ctrl+_") == "keep"


def test_any_editing_leaves_rows_that_fit_with_one_caret():
    names = [*"a 日🙂", "left", "right", "up", "down", "backspace", "delete", "ctrl+w", "ctrl+u", "ctrl+y", "ctrl+_"]
    dice = random.Random(2)
    for _ in range(60):
        editor, width = Editor(is_multiline=True), dice.randrange(4, 20)
        for _ in range(80):
            editor.insert(dice.choice(["\n", "\t", "long" * 9])) if dice.random() < 0.2 else typed(
                editor, dice.choice(names)
            )
            rows = editor.rows(width, 4)
            assert len(rows) <= 4 and max(map(width_of, rows)) <= width
            [row] = [row for row in rows if CARET in row]
            assert editor.text[: editor.cursor].replace("\t", " ").endswith(text_of(row[: row.index(CARET)]))


def test_a_mention_prefers_the_name_then_the_path_then_scattered_letters():
    index = FileIndex(
        ["lib/m_a_i_n.c", "main/util.py", "src/domain.py", "deep/er/Main.py", "İ.txt", "other.py", "a[b].c"]
    )
    assert index.search("main", 9) == ["main/", "deep/er/Main.py", "src/domain.py", "main/util.py", "lib/m_a_i_n.c"]
    assert index.search("[b]", 9) == ["a[b].c"] and index.search("i.t", 1) == ["İ.txt"]
