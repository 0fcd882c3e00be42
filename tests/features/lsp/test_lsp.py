import json
import sys
from pathlib import Path

import pytest
from ty import find_ty_bin

from support.exchange import call
from support.product import KEY, eventually, is_alive

WORDS = "fine crash hang babble refuse shapeless racing loading many"


def lsp(operation, path, line=None, symbol=None):
    return call("lsp", operation=operation, path=path, line=line, symbol=symbol)


def toy(symbol, operation="definition"):
    return lsp(operation, "a.toy", 1, symbol)


@pytest.fixture
def heard(product):
    """Sets the scripted server up, and gives what it has received."""
    log = product.root / "heard"
    command = [sys.executable, "-S", str(Path(__file__).with_name("scripted_server.py")), str(log)]
    product.configure(lsp={"servers": {"toy": {"command": command, "extensions": ["TOY"]}}})
    product.write("a.toy", f"😀😀 {WORDS}\n")
    product.daemon()
    product.cli("trust")
    return lambda: [json.loads(line) for line in log.read_text().split("\n")[:-1]]


def test_ty_answers_in_a_trusted_project_and_follows_edits(product):
    (product.bin / "ty").symlink_to(find_ty_bin())
    product.write("shapes.py", 'def area(side: int) -> int:\n    """Of a square."""\n    return side * side\n')
    main = "my app #é/main.py"
    product.write(
        main, '\ufefffrom shapes import area\r\nprint("😀😀😀😀😀😀", area("x"))\r\nfrom vault import PIN\r\n'
    )
    product.write("vault.py", f"from shapes import area\nPIN = 8642\narea(1)  # {KEY}\n")
    product.daemon()
    [refusal] = product.tools(lsp("diagnostics", main), flags=())
    assert "not trusted" in refusal and "/trust" in refusal
    assert "lsp" not in json.dumps(product.server.requests[0].body["tools"])
    assert "ty; unused until the project is trusted" in product.cli("doctor").stdout

    product.cli("trust")
    wrong, defined, used, hover, misplaced, _, mended, _, broken, _, found = product.tools(
        lsp("diagnostics", main),
        lsp("definition", main, 2, "area"),
        lsp("references", "shapes.py", 1, "shapes.area"),
        lsp("hover", main, 2, "area()"),
        lsp("hover", main, 3, "area"),
        call("shell", command="sed -i 's/side: int/side/' shapes.py"),
        lsp("diagnostics", main),
        call("shell", command="mv vault.py kept.txt"),
        lsp("diagnostics", main),
        call("shell", command="mv kept.txt vault.py"),
        lsp("definition", main, 3, "PIN"),
    )
    assert wrong.startswith(f"{main}:2: error: ") and wrong.endswith("[invalid-argument-type]")
    assert defined == "shapes.py:1: def area(side: int) -> int:"
    places = [f"{main}:1", f"{main}:2", "shapes.py:1", "vault.py:1", "vault.py:3"]
    assert [row.split(": ")[0] for row in used.split("\n")] == places and KEY not in used
    assert "side: int" in hover and "Of a square." in hover
    assert misplaced == "area is not on line 3. The nearest lines that have it: 1, 2."
    assert mended == f"No problems in {main}."
    assert broken.startswith(f"{main}:3: error: ") and "`vault`" in broken
    assert found == "vault.py:2: PIN = 8642"

    product.configure(permissions={"deny": ["read(vault.py)"]})
    direct, used, hover = product.tools(
        lsp("diagnostics", "vault.py"), lsp("references", main, 1, "area"), lsp("hover", main, 3, "PIN")
    )
    assert "denies" in direct
    assert "vault" not in used and used.endswith("[Left out: 2 places in files that you may not read.]")
    assert hover == "PIN is defined in a file that you may not read."


@pytest.mark.interop
def test_pushed_diagnostics_and_what_the_server_is_told(product, heard):
    product.write("big.toy", "bad start\n" + "filler\n" * 50_000)
    big, _, edited, hover, raced, loaded, many, lacking = product.tools(
        lsp("diagnostics", "big.toy"),
        call("shell", command="printf 'ok\\nbad end' > big.toy"),
        lsp("diagnostics", "big.toy"),
        toy("fine", "hover"),
        toy("racing"),
        toy("loading"),
        toy("many"),
        toy("fine", "references"),
    )
    assert (big, edited) == ("big.toy:1: error: é bad start [7]", "big.toy:2: error: é bad end [7]")
    assert hover == "let fine\n\nIts story."
    assert raced == loaded == f"a.toy:1: 😀😀 {WORDS}"
    assert many.endswith("\njar:lib!/A.class:100\n[Showing 100 of 150.]")
    assert lacking == "The language server toy does not offer references."
    replies = {each["id"]: each for each in heard() if "method" not in each}
    assert replies[1]["result"] == [None, None] and replies["odd"]["error"]["code"] == -32601
    [pid] = {each["pid"] for each in heard()}

    product.connect().call("git.warp", session=product.last_run["session"], target=str(product.write("b/c", "").parent))
    eventually(lambda: not is_alive(pid))
    product.tools(toy("fine"))
    pid = heard()[-1]["pid"]
    product.cli("tier", "lsp", "off")
    eventually(lambda: not is_alive(pid))
    assert [each["method"] for each in heard()[-2:]] == ["shutdown", "exit"]


def test_faults_are_explained_and_no_server_is_left_behind(product, heard):
    settings = product.settings["lsp"]
    product.write("a.go", "package a\n")
    product.write("a.txt", "words\n")
    missing, unknown, vague, crashed, babbled, refused, shapeless, fine = product.tools(
        lsp("diagnostics", "a.go"),
        lsp("diagnostics", "a.txt"),
        lsp("hover", "a.toy"),
        *map(toy, ["crash", "babble", "refuse", "shapeless", "fine"]),
    )
    assert "is on PATH" in missing and "gopls" in missing
    assert "lsp.servers" in unknown
    assert vague == "hover needs `line` and `symbol`."
    assert "exited with code 1" in crashed and crashed.endswith("out of cheese")
    assert "broke the protocol (a header without Content-Length)" in babbled
    assert refused.endswith("refused textDocument/definition: no such luck")
    assert "does not follow the protocol" in shapeless
    assert fine.startswith("a.toy:1: ")
    lasting = heard()[-1]["pid"]

    product.configure(lsp=settings | {"timeoutSeconds": 0.5})
    assert "did not answer in 0.5 s, and was stopped" in product.tools(toy("hang"))[0]
    product.configure(lsp=settings | {"idleSeconds": 0.1})
    assert product.tools(toy("fine")) == [fine]
    eventually(lambda: {each["pid"] for each in heard() if is_alive(each["pid"])} == {lasting})

    product.configure(sandbox={"mode": "workspace-write"})
    before = len(heard())
    assert "approval" in product.tools(toy("fine"), flags=())[0] and len(heard()) == before
    product.cli("daemon", "stop")
    eventually(lambda: not is_alive(lasting))
