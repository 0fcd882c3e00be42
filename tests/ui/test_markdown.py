import subprocess
import sys

import pytest

from mendcode.api.ui import markdown
from mendcode.api.ui.look import Look
from mendcode.api.ui.markdown import document
from mendcode.api.ui.rows import WRAPPED_AT_SPACE, WRAPPED_IN_WORD, text_of, width_of
from mendcode.api.ui.themes import MARKDOWN_COLOURS, PALETTE, SYNTAX_COLOURS

TABLE = "| Name | N |\n|---|--:|\n| a | 10 |\n| b | 2 |"
DIAGRAM = "```mermaid\ngraph LR\n  A[Prompt] --> B[Model] --> C[Answer]\n```"
CALLOUTS = "".join(f"> [!{kind}]\n> text\n\n" for kind in ("NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION"))
EVERYTHING = f"""# One
## Two
### Three

plain **strong** *em* ~~old~~ `code` [link](https://example.com/a/long/path) 日本語のテキスト👍[^1]

- [x] done
- [ ] open
  1. nested
     > quoted
     > ```python
     > def f(x): return "a long line of code" + 1
     > ```

123456789. שלום עולם

{TABLE}

---

{CALLOUTS}{DIAGRAM}

[^1]: note
"""


def draw(text, width=40, **look):
    return markdown.render(text, width, Look(**look))


def shown(text, width=40, **look):
    return [text_of(row).rstrip() for row in draw(text, width, **look)]


def copied(rows):
    ends = [" " if WRAPPED_AT_SPACE in row else "" if WRAPPED_IN_WORD in row else "\n" for row in rows]
    texts = ["".join(span.text for span in row if "gutter" not in span.style) for row in rows]
    return "".join(text + end for text, end in zip(texts, ends, strict=True)).strip("\n")


def actions(rows, kind):
    return [(s.text, s.action[1]) for row in rows for s in row if s.action and s.action[0] == kind and s.text]


@pytest.mark.parametrize(
    "look",
    [
        {},
        {"heading_style": "banner", "table_style": "grid", "copy_hints": "all"},
        {"heading_style": "underline", "table_style": "rules", "is_compact": True},
        {"heading_style": "uppercase", "table_style": "minimal"},
        {"renderer": "markdown"},
        {"renderer": "plain"},
    ],
)
def test_rows_fit_every_width(look):
    for width in (10, 11, 12, 13, 17, 25, 40, 76):
        rows = draw(f"\n\n{EVERYTHING}\n\n", width, **look)
        assert max(map(width_of, rows)) <= width
        assert text_of(rows[0]).strip() and text_of(rows[-1]).strip()


def test_every_colour_slot_is_used_and_no_other_names():
    rows = draw(EVERYTHING, 76, heading_style="banner")
    words = {word.removeprefix("on:") for row in rows for span in row if span.text for word in span.style.split()}
    assert set(MARKDOWN_COLOURS) <= words
    assert words <= {*MARKDOWN_COLOURS, *SYNTAX_COLOURS, *PALETTE, "gutter", "bold", "italic", "underline", "strike"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("one\ntwo\r\n\r\n\r\nthree", ["one", "two", "", "three"]),
        ("<div>a<br>b</div>", ["<div>a<br>b</div>"]),
        ("a &#27;[31m \x1b[31mb &#x202e;&amp;", ["a \ufffd[31m b &"]),
        ("1. a\n1. b\n   - c\n     - d\n\n1. e", ["1. a", "2. b", "   ◦ c", "     ▪ d", "", "3. e"]),
        ("- [x] a\n- [ ] b\n- [y] c", ["✓ a", "○ b", "• [y] c"]),
        ("> a\n>\n> > b", ["│ a", "│", "│ │ b"]),
        ("> [!tip]\n> a", ["┃ ✦ Tip", "┃ a"]),
        ("a[^1][^2] b[^n] [^a-z]\n\n[^n]: c\n\nd", ["a¹ ² b[n] [^a-z]", "", "[n] c", "", "d"]),
        ("[TODO]: later", ["[TODO]: later"]),
    ],
)
def test_blocks(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize(
    ("look", "expected"),
    [
        ({"heading_style": "bold"}, ["Use x"]),
        ({"heading_style": "banner"}, ["▌ Use x"]),
        ({"heading_style": "underline"}, ["Use x", "━" * 12]),
        ({"heading_style": "uppercase"}, ["USE x"]),
        ({"renderer": "markdown"}, ["# Use x"]),
        ({"renderer": "plain"}, ["# Use `x`"]),
    ],
)
def test_headings(look, expected):
    assert shown("# Use `x`", 12, **look) == expected


@pytest.mark.parametrize(
    ("text", "visible", "url"),
    [
        ("[a](https://b.c)", "a (https://b.c)", "https://b.c"),
        ("[https://bank.com](https://b.c)", "https://bank.com (https://b.c)", "https://b.c"),
        ("[a][R]\n\n[r]: https://b.c", "a (https://b.c)", "https://b.c"),
        ("![a](https://b.c/i.png)", "a (https://b.c/i.png)", "https://b.c/i.png"),
        ("<me@b.c>", "me@b.c", "mailto:me@b.c"),
        ("(see https://b.c/__x__/y_(z)).", "(see https://b.c/__x__/y_(z)).", "https://b.c/__x__/y_(z)"),
        ("**http://b.c**", "http://b.c", "http://b.c"),
        ("https://\u0430.com", "https://\u0430.com (https://xn--80a.com)", "https://xn--80a.com"),
        ("[a](file:///etc/x)", "a (file:///etc/x)", None),
        ("[a](javascript:x)", "a (javascript:x)", None),
    ],
)
def test_links_show_their_target_and_open_only_the_web_and_mail(text, visible, url):
    assert shown(text, 80) == [visible]
    assert {target for _, target in actions(draw(text, 80), "open")} == ({url} if url else set())


def test_a_selection_gets_clean_text():
    sentence = "a sentence that is long enough to wrap more than once"
    assert copied(draw(f"> {sentence}", 20)) == sentence
    source = f"if x:\n\n    print('{sentence}',   日本語)"
    for renderer in ("full", "markdown"):
        assert copied(draw(f"```python\n{source}\n```", 20, renderer=renderer)) == source
    assert copied(draw(TABLE)).split() == ["Name", "N", "a", "10", "b", "2"]


def test_a_code_block_is_a_panel_that_copies_its_source_with_tabs():
    rows = draw("```make title=x\nall:\n\techo\n```", 20, copy_hints="code")
    assert [text_of(row).rstrip() for row in rows] == [" make          copy", " all:", "     echo", ""]
    for row in rows:
        assert width_of(row) == 20
        assert all("on:codeBackground" in span.style for span in row if span.text)
        assert ("", "code-block", ("copy", "all:\n\techo")) in row


@pytest.mark.parametrize(("hints", "expected"), [("off", ""), ("code", "ab"), ("auto", "bg"), ("all", "ab|qg")])
def test_copy_hints(hints, expected):
    rows = draw(f"```\na\n```\n```\nb\nb\n```\n{TABLE}\n\n> q\n\n{DIAGRAM}", 76, copy_hints=hints)
    assert "".join(source[0] for _, source in actions(rows, "copy")) == expected
    assert {span.action[1][0] for row in rows for span in row if span.style == "code-block"} == {"a", "b", "g"}


def test_code_blocks():
    text = "```py\na\n```\n\n- x\n  ~~~\n  b\n  ~~~\n\ny\n\n    c\n\n```sh\nd"
    assert markdown.code_blocks(text) == [("py", "a"), ("", "b"), ("", "c"), ("sh", "d")]


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("box", "╭──────┬────╮/│ Name │  N │/├──────┼────┤/│ a    │ 10 │/│ b    │  2 │/╰──────┴────╯"),
        ("grid", "┌──────┬────┐/│ Name │  N │/╞══════╪════╡/│ a    │ 10 │/├──────┼────┤/│ b    │  2 │/└──────┴────┘"),
        ("rules", "━━━━━━━━━━━/ Name    N/───────────/ a      10/ b       2/━━━━━━━━━━━"),
        ("minimal", "Name   N/────  ──/a     10/b      2"),
    ],
)
def test_table_styles(style, expected):
    assert shown(TABLE, table_style=style) == expected.split("/")


def test_a_narrow_table_wraps_and_then_becomes_records():
    text = "| Key | Meaning |\n|-|:-:|\n| k | several short words |"
    assert shown(text, 22)[3:5] == ["│ k   │   several    │", "│     │ short words  │"]
    assert shown(text, 16) == ["Key: k", "Meaning: several", "short words"]


def test_cells_keep_bars_breaks_and_surplus():
    text = "a | b\n-|-\n`x|y` | 1<br>2\np \\| q | r | s\nonly"
    assert shown(text, table_style="minimal", is_compact=True)[2:] == ["x|y    1", "       2", "p | q  r | s", "only"]


def test_a_diagram_is_drawn_turned_to_fit_or_shown_as_source():
    assert any("Prompt" in row and "Answer" in row and "►" in row for row in shown(DIAGRAM, 76))
    assert any("▼" in row for row in shown(DIAGRAM, 20))
    large = "graph TD\n" + "\n".join(f"A{at} --> B{at}" for at in range(40))
    for source in ("nonsense here", large):
        assert copied(draw(f"```mermaid\n{source}\n```", 76)) == source
    assert "-->" in copied(draw(DIAGRAM, 76, renderer="markdown"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("אבג abc def 12 דה", "הד abc def 12 גבא"),
        ("אב (גד) 3.5%", "3.5% (דג) בא"),
        ("אב f(x)", "f(x) בא"),
        ("א\u05b8ב", "בא\u05b8"),
        ("- אב", "בא •"),
        ("12. אב", "בא .12"),
        ("> אב", "בא │"),
    ],
)
def test_right_to_left_text_is_reordered_and_aligned(text, expected):
    (row,) = draw(text, 30)
    assert (text_of(row).lstrip(), width_of(row)) == (expected, 30)


def test_right_to_left_text_wraps_first_and_keeps_its_logical_order():
    rows = draw("אבגד הוזח טיכל", 10)
    assert [text_of(row).strip() for row in rows] == ["חזוה דגבא", "לכיט"]
    assert [span.action[1] for row in rows for span in row if span.style == "logical"] == ["אבגד הוזח", "טיכל"]
    assert shown("say אב גד now") == ["say דג בא now"]
    assert shown("אב גד", reorders_rtl=False) == ["אב גד"]
    assert copied(draw("```\nאב\n```")) == "אב"


@pytest.mark.parametrize(
    "text",
    [
        "> " * 500 + "end",
        "- " * 500 + "end",
        "[" * 2000 + "end",
        "*a " * 5000 + "end",
        "![" * 200 + "end" + "](a)" * 200,
    ],
    ids=lambda text: text[:4],
)
def test_absurd_input_loses_nothing(text):
    rows = draw(text, 10)
    assert "end" in copied(rows)
    assert max(map(width_of, rows)) <= 10


def test_past_the_limit_text_is_shown_as_written_but_code_stays_whole(monkeypatch):
    monkeypatch.setattr(document, "_MAX_CHARACTERS", 20)
    source = "\n".join(["line"] * 9)
    rows = draw(f"**a**\n\n```\n{source}\n```\n\n**b**")
    assert (text_of(rows[0]), text_of(rows[-1])) == ("a", "**b**")
    assert actions(rows, "copy") == [("copy", source)]


def test_libraries_are_imported_only_when_needed():
    script = """
import sys
from mendcode.api.ui import code, diff, look, markdown
for text in ("All done.", "- **a**\\n```\\nb\\n```"):
    markdown.render(text, 40, look.Look())
    print([name for name in ("markdown_it", "pygments", "termaid", "textual", "rich.console") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["[]", "['markdown_it']"]
