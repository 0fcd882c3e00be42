"""Each sample is a small project, whose comments say what its lines refer to.

    ==== PATH        starts a file
    -> PATH:SYMBOL   a certain call of it is on this line
    ~> PATH:SYMBOL   a guessed one
    <: PATH:SYMBOL   this line inherits from it
    :: KIND SYMBOL   this line defines it

Every call that the graph finds must be marked, so a false edge fails too.
"""

import codecs
import re
from pathlib import Path

import pytest

from mendcode.features.codegraph.index.questions import Questions
from mendcode.features.codegraph.languages import language_of, languages

SAMPLES = sorted((Path(__file__).parent / "samples").glob("*.txt"))
MARK = re.compile(r"(?<!\S)(->|~>|<:) ([\w./-]+\.\w+:\S+)")
DEFINES = re.compile(r"(?<!\S):: (\w+) (\S+)")


def files_of(sample):
    names_and_texts = re.split(r"(?m)^==== (.+)\n", sample.read_text("utf-8"))[1:]
    return dict(zip(names_and_texts[::2], names_and_texts[1::2], strict=True))


def marked(files, pattern):
    return {
        (path, number, *found)
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        for found in pattern.findall(line)
    }


def seen(ask, files):
    edges, definitions = set(), set()
    for path in filter(language_of, files):
        for symbol in ask("api", path):
            definitions.add((path, symbol["line"], symbol["kind"], symbol["symbol"]))
            name = f"{path}:{symbol['symbol']}"
            if symbol["kind"] != "declaration":
                edges |= {(r["path"], r["line"], "->" if r["certain"] else "~>", name) for r in ask("callers", name)}
            if symbol["kind"] in ("class", "struct", "interface", "trait", "module", "function"):
                users = ask("impact", name, depth=1)
                edges |= {(r["path"], r["line"], "<:", name) for r in users if r["relation"] == "inherits"}
    return edges, definitions


@pytest.fixture(scope="module")
def shared(tmp_path_factory, launcher):
    from support.product import Product
    from support.server import ModelServer

    server = ModelServer()
    product = Product(tmp_path_factory.mktemp("t").resolve(), server, launcher)
    product.daemon()
    yield product, product.connect()
    product.close()
    server.close()


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_has_exactly_the_marked_edges_however_its_files_are_saved(shared, sample):
    (product, client), files = shared, files_of(sample)
    folder = product.project / "sample"  # the same for all, so that one indexer serves them
    for old in [path for path in folder.rglob("*") if path.is_file()]:
        old.unlink()
    place = product.place | {"cwd": str(folder)}

    def ask(question, name, **given):
        return client.call("graph.ask", **place, question=question, name=name, **given)["rows"]

    for path, text in files.items():
        product.write(f"sample/{path}", text)
        (folder / path).chmod(0o755)
    edges, definitions = seen(ask, files)
    expected = marked(files, MARK)
    assert not edges ^ expected, f"missing: {sorted(expected - edges)}\nunmarked: {sorted(edges - expected)}"
    assert not marked(files, DEFINES) - definitions, sorted(definitions)

    for path, text in files.items():
        product.write(f"sample/{path}", codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    assert seen(ask, files) == (edges, definitions)


def test_every_language_has_a_sample():
    sampled = {language_of(path) for sample in SAMPLES for path in files_of(sample)}
    assert sampled >= set(languages().values())


@pytest.mark.parametrize(
    ("sample", "path", "old", "new", "expected"),
    [
        ("go", "dates/dates.go", "text string", "text string, zone int", {"broken.go:5", "cart.go:17"}),
        ("go", "dates/dates.go", "text string", "text string, zones ...int", set()),
        ("rust", "src/cart/store.rs", "flush(&self)", "flush(&self, all: impl Iterator<Item = u8>)",
         {"src/cart/mod.rs:12", "tests/broken.rs:7", "tests/broken.rs:8"}),
        ("java", "shop/Dates.java", "public static void parse(String text) {}", "",
         {"shop/Cart.java:4", "shop/Cart.java:10"}),
        ("java", "shop/Dates.java", "String text", "String written", set()),
        ("c", "include/shop/cart.h", "int size)", "int size, int spare)", {"include/shop/limits.h:2", "broken.c:8"}),
    ],
)  # fmt: skip
def test_an_edit_leaves_its_callers_behind(tmp_path, sample, path, old, new, expected):
    files, project = files_of(SAMPLES[0].with_stem(sample)), tmp_path / "project"
    for name, text in (files | {path: files[path].replace(old, new)}).items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, "utf-8")
    questions = Questions(tmp_path, project, tmp_path / "none", lambda _done: None)
    rows = questions.answer("review", 1000, {"before": {path: files[path]}, "with_users": False})["rows"]
    questions.index.tree.close()
    assert {f"{user['path']}:{user['line']}" for row in rows for user in row["users"]} == expected
