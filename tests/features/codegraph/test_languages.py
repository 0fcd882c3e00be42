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
    place = product.place | {"cwd": str(product.project / sample.stem)}

    def ask(question, name, **given):
        return client.call("graph.ask", **place, question=question, name=name, **given)["rows"]

    for path, text in files.items():
        product.write(f"{sample.stem}/{path}", text)
        (product.project / sample.stem / path).chmod(0o755)
    edges, definitions = seen(ask, files)
    expected = marked(files, MARK)
    assert not edges ^ expected, f"missing: {sorted(expected - edges)}\nunmarked: {sorted(edges - expected)}"
    assert not marked(files, DEFINES) - definitions, sorted(definitions)

    for path, text in files.items():
        product.write(f"{sample.stem}/{path}", codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    assert seen(ask, files) == (edges, definitions)


def test_every_language_has_a_sample():
    sampled = {language_of(path) for sample in SAMPLES for path in files_of(sample)}
    assert sampled >= set(languages().values())
