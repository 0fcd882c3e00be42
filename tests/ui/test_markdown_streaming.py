import random
import tracemalloc

import pytest
from markdown_it import MarkdownIt

from mendcode.api.ui import code, markdown
from mendcode.api.ui.look import Look
from mendcode.api.ui.markdown import cache, document, inline, nodes, parser
from mendcode.api.ui.rows import text_of, width_of

LOOK = Look()
LINES = [
    *["", "", "", "", " ", "text", "more **bold", "end** `a", "# head", "===", "---", "***", "-", "#x", "a\tb\r"],
    *["- a", "- b | c", "  - d", "* e", "1. f", "7. g", "2) h", "   i", "    j", "\tk", "- [x] l", "- - -", "  "],
    *["```", "```py", "  ```", "````", "~~~", "```a|b", "- ```", "> ```", "> m", ">", "> - n", "> [!NOTE]"],
    *["| o | p |", "|-|-|", "-|-", "q | r", "[s]: https://t.u", "[s]:", "[s] [^v]", '"title', 'end"', "[w", "x]: y"],
    *["[^v]: z", "<div>", "שלום (a)", "日本語 \x1b[1m", "a\u2028b", "https://a.b/c_d"],
]


def documents(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        yield chance, "\n".join(chance.choices(LINES, k=chance.randint(1, 14)))


def stream(text, width=40):
    return markdown.render(text, width, LOOK, is_streaming=True)


def cold(text, width=40, **options):
    document.forget()
    return markdown.render(text, width, LOOK, **options)


def spy(monkeypatch, module, name):
    seen, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda text, *rest: seen.append(text) or real(text, *rest))
    return seen


@pytest.fixture(autouse=True)
def empty_caches():
    document.forget()


def test_any_chunking_ends_in_the_rows_of_a_cold_render():
    for chance, text in documents(1, 400):
        width, at = chance.choice([10, 24, 60]), 0
        while at < len(text):
            at += chance.choice([1, 2, 5, 20])
            last = stream(text[:at], width)
            assert all(width_of(row) <= width for row in last), text[:at]
        assert markdown.render(text, width, LOOK) == cold(text, width), text
        assert last == cold(text, width, is_streaming=True), text


def test_blocks_are_those_that_markdown_it_finds_in_the_whole_text():
    stock = MarkdownIt("commonmark", {"html": False}).enable("table")
    kinds = {"fence": "code", "code_block": "code", "hr": "rule", "list_item": "item", "blockquote": "quote"}
    for _, text in documents(2, 600):
        text = text.replace("[^v]:", "").replace("\x1b", "").replace("\r", "")  # stock has no footnotes
        found = [each for _, node in nodes.parse(text) for each in nodes.walk(node) if each.kind != "definition"]
        names = [token.type.removesuffix("_open") for token in stock.parse(text) if token.nesting >= 0]
        expected = [kinds.get(name, name) for name in names if name in (*kinds, "paragraph", "heading", "table")]
        assert [node.kind for node in found] == expected, text


def test_settled_rows_are_the_same_objects_up_to_the_final_call():
    text = "# Title\n\nsome *text*\n\n```py\nx = 1\n```\n\n- a\n- b\n\nthe end"
    before = stream(text[:-9])
    for after in (stream(text), markdown.render(text, 40, LOOK), markdown.render(text, 40, LOOK)):
        assert all(old is new for old, new in zip(before, after, strict=False))


@pytest.mark.parametrize("block", ["- item *{}*\n", "paragraph *{}*\n\n", "## {}\ntext\n"])
def test_only_the_end_is_parsed_again(block, monkeypatch):
    text = "".join(block.format(at) for at in range(200))
    parsed = spy(monkeypatch, parser, "block_tokens")
    for at in range(0, len(text), 30):
        stream(text[:at])
    markdown.render(text, 40, LOOK)
    assert max(map(len, parsed)) < 100


@pytest.mark.parametrize("indent", ["", "  "])
def test_only_the_end_of_a_long_code_block_is_lexed_again(indent, monkeypatch):
    lines = ["```python", *(f"x = {at}" if at % 5 else "" for at in range(400)), "```"]
    text = "- step\n" + "".join(f"{indent}{each}\n" for each in lines)
    lexed = spy(monkeypatch, code, "highlight_piece")
    for at in range(0, len(text), 100):
        lexed.clear()
        stream(text[:at])
        assert len("".join(lexed)) < 400
    rows = markdown.render(text, 40, LOOK)
    assert len("".join(lexed)) < 800
    assert rows == cold(text)


def test_a_late_definition_reaches_settled_blocks():
    text = "see [a]\n\nmore\n\nand more\n\n"
    assert text_of(stream(text)[0]) == "see [a]"
    assert text_of(stream(text + "[a]: https://b")[0]) == "see [a]"
    assert text_of(stream(text + "[a]: https://b.c\n")[0]) == "see a (https://b.c)"


def test_streams_may_interleave_and_change_width():
    texts = ["".join(f"start\n\n{word} {at} is a few words\n\n" for at in range(9)) for word in ("one", "two")]
    results = {}
    for at in range(0, 300, 13):
        for text in texts:
            results[text[:at], 12 + at % 3] = stream(text[:at], 12 + at % 3)
    assert all(rows == cold(*key, is_streaming=True) for key, rows in results.items())


@pytest.mark.parametrize(
    ("text", "unseen"),
    [
        ("a **bold** and *it* and ***both*** or ~~old~~ `x y` end", "*~`"),
        ("see [the guide](https://a.b/c) now", "[]"),
        ("text\n\n## Head\n\n- [x] a\n- b\n\n> [!NOTE]\n> c", "#-[]!>"),
        ("text\n\n| a | `b` |\n|---|---|\n| **c** | d |\n", "|-*`"),
        ("text\n```python\nx\n```\nend", "`"),
    ],
)
def test_half_arrived_syntax_is_never_seen(text, unseen):
    for at in range(len(text) + 1):
        assert not set(unseen) & set("".join(map(text_of, stream(text[:at])))), text[:at]


@pytest.mark.parametrize("text", ["2 * 3 is snake_case", "items[0", "use *.py or _", "`a*b` and `[c`"])
def test_ordinary_marks_are_not_completed(text):
    assert stream(text + " x") == cold(text + " x")


def test_a_diagram_is_not_laid_out_until_its_fence_closes():
    text = "```mermaid\ngraph LR\nA --> B\n"
    assert "A --> B" in text_of(stream(text)[2])
    assert "►" in "".join(map(text_of, stream(text + "```\n")))


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(cache, "_MAX_BYTES", 100_000)
    stream("*imports*")
    tracemalloc.start()
    for at in range(250):
        stream(f"{at} " + "word " * 200 + "\n\nnext\n")
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 400_000


def test_a_long_paragraph_is_parsed_by_the_line_without_changing_its_meaning(monkeypatch):
    chance = random.Random(3)
    words = [*["a", "*b*", "`c*`", "d_e", "[f](http://g)"] * 5, "**h", "i**", "_j", "k_", "`", "[l", "m](n)", "o\\"]
    texts = ["\n".join("x " + " ".join(chance.choices(words, k=2)) for _ in range(8)) for _ in range(100)]
    by_line = [cold(text) for text in texts]
    stream("a *b*\n" * 50)
    parsed = spy(monkeypatch, parser, "inline_tokens")
    stream("a *b*\n" * 50 + "c *d*")
    assert parsed == ["c *d*"]
    monkeypatch.setattr(inline, "_MANY_LINES", 100)
    assert by_line == [cold(text) for text in texts]


def test_drawing_other_messages_does_not_cost_a_growing_block_its_work(monkeypatch):
    text = "```python\n" + "x = 1\n\n" * 100
    stream(text)
    for at in range(6):
        markdown.render(f"```\n{at}\n" + "y\n" * 60 + "```", 40, LOOK)
    lexed = spy(monkeypatch, code, "highlight_piece")
    stream(text + "z = 2")
    assert len("".join(lexed)) < 100


def test_a_text_that_starts_like_a_stream_is_parsed_for_itself():
    stream("title\n# next\n")
    assert markdown.render("title\n===\n", 40, LOOK) == cold("title\n===\n")
