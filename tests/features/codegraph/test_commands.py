import psutil

from support.repository import Repository


def places(rows):
    return [f"{row['path']}:{row['line']} {row['symbol']}" for row in rows]


def test_every_subcommand_answers_with_places(shop):
    repository = Repository(shop.project, shop.home)
    repository.commit()
    shop.daemon()

    def graph(*arguments, **options):
        return places(shop.json("graph", *arguments, **options))

    assert graph("find", "parse") == ["shop/config.py:1 parse", "shop/dates.py:2 parse"]
    assert graph("callers", "parse") == ["shop/cart.py:6 Cart.load", "shop/cart.py:9 Cart.due"]
    assert shop.json("graph", "callers", "dates.parse") == [
        {
            "path": "shop/cart.py", "line": 9, "symbol": "Cart.due", "certain": True,
            "target": {"path": "shop/dates.py", "line": 2, "symbol": "parse"},
        }
    ]  # fmt: skip
    assert graph("callers", "unused") == []
    assert graph("callees", "Cart.load") == ["shop/config.py:1 parse"]
    assert graph("impact", "config.parse") == ["shop/cart.py:6 Cart.load", "tests/test_cart.py:5 test_load"]
    assert graph("tests", "config.parse") == ["tests/test_cart.py:4 test_load"]
    assert graph("search", "calendar", "days") == ["shop/dates.py:2 parse"]
    assert graph("api", "cart.py") == ["shop/cart.py:4 Cart", "shop/cart.py:5 Cart.load", "shop/cart.py:8 Cart.due"]
    assert graph("map")[:2] == ["shop/config.py:1 parse", "shop/dates.py:2 parse"]
    assert graph("find", "Cart.due", cwd=shop.project / "tests") == ["../shop/cart.py:8 Cart.due"]
    assert shop.json("graph", "index")["languages"] == {"python": 5}

    assert graph("tests") == []
    shop.write(
        "shop/cart.py", b"import os\n" + shop.read("shop/cart.py").replace(b"return dates", b"dates") + b"# end\n"
    )
    assert graph("tests") == ["tests/test_cart.py:8 test_due"]
    repository("restore", ".")
    (shop.project / "shop/cart.py").unlink()
    assert graph("tests") == ["tests/test_cart.py:1 (top level)"]
    repository("restore", ".")

    text = shop.cli("graph", "callers", "config.parse").stdout
    assert text == "Callers of parse (shop/config.py:1):\nshop/cart.py:6 Cart.load\n"
    assert "Did you mean shop/config.py:parse or" in shop.cli("graph", "callers", "parsee", status=1).stderr
    assert "Did you mean shop/cart.py:Cart.load" in shop.cli("graph", "callers", "Basket.load", status=1).stderr


def test_names_are_text_and_may_be_written_in_many_ways(shop, ask, client):
    for name in ("shop.cart.Cart.load", "cart.load", "Cart::load", "Cart#load", "LOAD()", "shop/cart.py:6", "oad"):
        assert ask("find", name) == ["shop/cart.py:5 Cart.load"] + ["tests/test_cart.py:4 test_load"] * (name == "oad")
    assert ask("find", f"{shop.project}/shop/cart.py:Cart.due") == ["shop/cart.py:8 Cart.due"]
    for name in ("%", "l_ad", "'; DROP TABLE symbols; --", "\\", "a\0b"):
        assert ask("find", name) == []
    assert ask("search", 'settings" OR (NEAR -x:*') == ["shop/config.py:1 parse"]
    assert "few words" in str(client.refusal("graph.ask", **shop.place, question="search", name="***"))
    assert "at most 1,000" in str(client.refusal("graph.ask", **shop.place, question="find", name="a" * 1001))
    assert "outside the project" in str(client.refusal("graph.ask", **shop.place, question="map", name=".."))


def test_a_map_keeps_to_its_budget_and_starts_with_what_is_used_most(product, client):
    product.write("lib.py", "".join(f"def helper_{number}(first, second): ...\n" for number in range(300)))
    for number in range(3):
        product.write(f"user{number}.py", f"import lib\nlib.helper_250()\nlib.helper_{number}()\n")
    for tokens in (60, 500):
        answer = client.call("graph.ask", **product.place, question="map", tokens=tokens)
        assert answer["rows"][0]["symbol"] == "helper_250"
        assert tokens * 2.5 < len(answer["text"]) <= tokens * 3.5


def test_without_a_daemon_nothing_is_left_running_and_the_index_is_encrypted(shop):
    assert len(shop.json("graph", "find", "parse")) == 2
    assert not [each for each in psutil.process_iter(["cmdline"]) if str(shop.data) in (each.info["cmdline"] or ())]
    (index,) = (shop.data / "graph").glob("*.db")
    assert not any(b"calendar" in path.read_bytes() or b"Cart" in path.read_bytes() for path in index.parent.iterdir())

    index.write_bytes(index.read_bytes()[:4096] + b"rubbish" * 9000)
    assert len(shop.json("graph", "find", "parse")) == 2
    (shop.data / "keys/graph.key").write_bytes(b"short")
    assert len(shop.json("graph", "find", "parse")) == 2


def test_what_is_not_indexed_says_why(shop, client):
    def refusal(**place):
        return str(client.refusal("graph.ask", **shop.place | place, question="find", name="parse"))

    assert "home folder" in refusal(cwd=str(shop.home))
    shop.configure(graph={"maxFiles": 3})
    assert "more than 3 source files" in refusal() and "/graph on" in refusal()
    shop.configure(graph={"maxFiles": 3, "indexing": "off", "projects": {str(shop.project): "on"}})
    assert len(client.call("graph.ask", **shop.place, question="find", name="parse")["rows"]) == 2
    shop.configure(graph={"indexing": "off"})
    assert "/graph auto" in refusal()
    assert "codegraph is off" in shop.cli("graph", "index", env={"MENDCODE_CODEGRAPH": "0"}, status=1).stderr


def test_inherited_members_are_found_and_a_namesake_counts_as_a_user(product, ask):
    product.write("a.py", "class Base:\n    def run(self): ...\nclass Heir(Base): ...\ndef run():\n    Heir().run()\n")
    assert ask("find", "Heir.run") == ["a.py:2 Base.run"]
    assert ask("impact", "run") == ["a.py:5 run"]
