import pytest

from mendcode.api.ui import code
from mendcode.api.ui.rows import text_of


def styles(row):
    return {span.text.strip(): span.style for span in row}


def test_tokens_take_the_syntax_colours():
    (row,) = code.highlight('def f(): return int("1") + 2  # why\n', "Python")
    found = styles(row)
    assert [found[each] for each in ("def", "f", "int", '"1"', "+", "2", "# why")] == [
        *("keyword", "function", "type", "string", "operator", "number", "comment italic")
    ]


@pytest.mark.parametrize("language", ["py", "c", "console", "json", "yml", "php", "md", "robotframework", "raw", "?"])
def test_every_character_is_kept(language):
    lines = ["", "  $ a = 'b", "", "/* 日本 */ \\", "x" * 900, "   ", "end"]
    assert [text_of(row) for row in code.highlight("\n".join(lines), language)] == lines


def test_an_unknown_language_does_not_search_for_plugins(monkeypatch):
    monkeypatch.setattr("pygments.lexers.find_plugin_lexers", pytest.fail)
    assert styles(code.highlight("if x", "no-such-language")[0]) == {"if x": "codeText"}
    assert code.language_of("a.no-such-ending") == ""


@pytest.mark.parametrize(("language", "opener", "closer"), [("python", '"""', '"""'), ("c", "/*", "*/")])
def test_a_long_string_or_comment_is_lexed_in_one_piece(language, opener, closer):
    rows = code.highlight("\n".join([opener, *["if x", ""] * 50, closer, "return 1"]), language)
    assert len({row[0].style for row in rows[:-1] if row}) == 1
    assert rows[-1][0].style == "keyword"


@pytest.mark.parametrize(
    ("path", "language"),
    [
        *[("src/a.py", "python"), ("C:\\x\\A.RS", "rust"), ("a.h", "c"), ("a.ts", "typescript"), ("a.sql", "sql")],
        *[("a.xml", "xml"), ("x/Makefile", "make"), ("Dockerfile", "docker"), ("a.py/notes", "")],
    ],
)
def test_language_of(path, language):
    assert code.language_of(path) == language
