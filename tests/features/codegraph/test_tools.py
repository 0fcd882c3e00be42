import pytest

from support.exchange import Reply, call


def edit(path, old, new):
    return call("edit", path=path, old_string=old, new_string=new)


def test_the_tools_answer_and_read_fetches_one_symbol(shop, server):
    found = shop.tools(
        [
            call("graph_find", name="Cart.load"),
            call("graph_callers", name="dates.parse"),
            call("graph_callers", name="Cart.due", callees=True),
            call("graph_file_api", path="shop/cart.py"),
            call("graph_map", path="shop", tokens=50),
            call("graph_impact", name="shop/config.py"),
            call("code_search", query="settings"),
            call("read", path="shop/dates.py:parse"),
            call("read", path="shop/cart.py#Cart.due"),
            call("read", path="shop/cart.py:5-6"),
            call("read", path="shop/cart.py:lod"),
        ],
        flags=(),
    )
    assert found[:4] == [
        "shop/cart.py:5-6 def load(self, text)  in Cart",
        "Callers of parse (shop/dates.py:2):\nshop/cart.py:9 Cart.due",
        "Called by Cart.due (shop/cart.py):\nshop/dates.py:2 parse",
        "4-9 class Cart\n  5-6 def load(self, text)\n  8-9 def due(self, text)\n[9 lines. Other files that use it: 1.]",
    ]
    assert found[4].startswith("shop/config.py\n 1 def parse(text)\n")
    assert "shop/cart.py:6 Cart.load calls parse" in found[5]
    assert found[5].endswith("Tests:\ntests/test_cart.py:4 test_load")
    assert found[6] == "shop/config.py:1-3 def parse(text)"
    assert found[7] == "1\t# Turns text into a calendar day.\n2\tdef parse(text):\n3\t    return text"
    assert found[8] == "8\t    def due(self, text):\n9\t        return dates.parse(text)"
    assert found[9].startswith("5\t    def load") and "7\t" not in found[9]
    assert "has no symbol lod. Did you mean load?" in found[10]


def test_deny_rules_and_masking_hold(shop):
    shop.write("secrets/keys.py", "from shop.config import parse\ndef hidden_plan(): parse('a')\n")
    key = shop.environment["LAB_KEY"]
    shop.write("client.py", f"def connect(token='{key}'): ...\n")
    shop.configure(permissions={"deny": ["read(secrets/**)"]})
    found = shop.tools(
        [
            call("graph_find", name="hidden"),
            call("graph_callers", name="config.parse"),
            call("graph_callers", name="hidden_plna"),
            call("graph_callers", name="other.hidden_plan"),
            call("graph_map"),
            call("code_search", query="plan"),
            call("graph_file_api", path="secrets/keys.py"),
            call("graph_file_api", path="keys.py"),
            call("read", path="secrets/keys.py:hidden_pla"),
            call("graph_find", name="connect"),
            edit("shop/config.py", "def parse", "def read"),
        ]
    )
    told = "\n".join(found).replace("other.hidden_plan", "")
    assert "hidden_plan" not in told and "secrets/keys.py:" not in told and key not in told
    assert "def connect(token=" in found[9] and "shop/cart.py:6" in found[10]


def test_an_edit_names_new_syntax_errors_and_the_callers_left_behind(shop):
    shop.write("web.ts", "export function total(price: number) {}\ntotal(1)\n")
    shop.write("old.js", "let a = = 1\nlet b = 2\n")
    shop.daemon()
    shop.cli("graph", "index")
    found = shop.tools(
        edit("shop/config.py", "parse(text)", "parse(text: str, strict=False) -> str"),
        edit("shop/config.py", "strict=False", "strict"),
        edit("shop/dates.py", "def parse", "def read"),
        edit("shop/cart.py", "    def due(self, text):", "    def due(self, text:"),
        edit("shop/cart.py", "def due(self, text:", "def due(self, text):"),
        edit("shop/cart.py", "        return config", "    return config"),
        edit("web.ts", "price: number", "price: string"),
        edit("web.ts", "price: string) {}\ntotal(1)", "price: string, tax: number) {}\ntotal('1', 2)"),
        edit("web.ts", "function total", "function sum"),
        edit("old.js", "let a", "let c = 3\nlet a"),
        call("write", path="new.js", content="function f() {\n  return g(1;\n}\n"),
        call("write", path="newer.py", content="type Pair[T] = tuple[T, T]\n"),
    )
    assert [each.split("\n")[1:] for each in found] == [
        [],
        ["parse is now `def parse(text: str, strict) -> str`. Check its calls at shop/cart.py:6."],
        ["parse is gone from shop/dates.py, but is still used at shop/cart.py:9."],
        ["New syntax error at shop/cart.py:8: '(' was never closed."],
        [],
        ["New syntax error at shop/cart.py:6: expected an indented block after function definition on line 5."],
        ["total is now `function total(price: string)`. Check its calls at web.ts:2."],
        [],
        ["total is gone from web.ts, but is still used at web.ts:2."],
        [],
        ["Likely a new syntax error at new.js:2: missing )."],
        [],
    ]


def test_a_move_that_keeps_the_name_importable_leaves_nobody_behind_but_a_deletion_does(shop):
    shop.write("shop/days.py", "def parse(text): ...\n")
    shop.daemon()
    shop.cli("graph", "index")
    moved, deleted = shop.tools(
        edit("shop/dates.py", "def parse(text):\n    return text", "from shop.days import parse"),
        call("apply_patch", patch="*** Begin Patch\n*** Delete File: shop/config.py\n*** End Patch"),
    )
    assert "\n" not in moved
    assert deleted.endswith("parse is gone from shop/config.py, but is still used at shop/cart.py:6.")


def test_graph_context_gives_a_map_once_and_the_users_of_each_edit(shop, server):
    shop.configure(tierOverrides={"graph_context": True})
    _, edited = shop.tools(call("graph_find", name="Cart"), edit("shop/config.py", "strip", "lower"))
    assert edited.split("\n")[1:] == [
        "What uses the edited code:",
        "Directly:",
        "shop/cart.py:6 Cart.load calls parse",
        "2 steps away:",
        "tests/test_cart.py:5 test_load calls Cart.load",
    ]
    server.script(Reply(calls=call("graph_find", name="Cart").calls))
    shop.run("again", "--continue")
    assert str(server.requests[-1].body).count("most used symbols") == 1


def test_a_turn_that_does_not_use_the_graph_starts_no_index(shop, server):
    shop.tools(
        call("read", path="shop/cart.py:Cart"),
        edit("shop/config.py", "strip", "lower"),
        call("write", path="notes.txt", content="a"),
    )
    assert not (shop.data / "graph").exists()
    assert "most used symbols" not in str(server.requests[-1].body)


def test_withdrawn_exports_and_inherited_constructors_are_reported_and_harmless_changes_are_not(product):
    product.write("a.js", "export function f() {}\nexport default function g() {}\n")
    product.write("b.js", "import x, { f } from './a'\nf(); x()\n")
    product.write("m.py", "def dumps(a): ...\nclass Base:\n    def __init__(self): ...\nclass Heir(Base): ...\n")
    product.write("n.py", "from m import dumps, Heir\ndumps(Heir())\n")
    product.daemon()
    product.cli("graph", "index")
    found = product.tools(
        edit("a.js", "function g", "function h"),
        edit("a.js", "export function f", "function f"),
        edit("m.py", "def dumps(a): ...", "from json import dumps"),
        edit("m.py", "__init__(self)", "__init__(self, size)"),
        edit("n.py", "dumps(Heir())", 'print("test", a=1, 2)'),
        call("write", path="c.tsx", content='export type * from "./a"\nconst p = <a href="?a=1&b=2">This & that</a>\n'),
    )
    assert [each.split("\n")[1:] for each in found] == [
        [],
        ["a.js no longer offers f, which is imported at b.js:1."],
        [],
        ["Base.__init__ is now `def __init__(self, size)`. Check its calls at n.py:2."],
        ["New syntax error at n.py:2: positional argument follows keyword argument."],
        [],
    ]


@pytest.mark.interop
def test_a_file_that_crashes_its_grammar_costs_only_itself(shop):
    nested = "".join(" " * depth + "if x:\n" for depth in range(520)) + " " * 520 + '"a"\n'
    shop.write("deep.py", "def f(): ...\n" + nested + "\n" * 3000)
    edited, found = shop.tools(edit("deep.py", "def f", "def g"), call("graph_find", name="Cart"))
    assert edited.startswith("Changed deep.py") and found == "shop/cart.py:4-9 class Cart"
