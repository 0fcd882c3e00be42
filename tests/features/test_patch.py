import stat

from support.exchange import call, patch


def test_one_patch_adds_updates_moves_and_deletes(product):
    product.write("two.py", "def a():\r\n    x = 1\r\n\r\ndef b():\r\n    x = 1\r\n")
    product.write("run.sh", "old\n").chmod(0o755)
    product.write("gone", "x\n")
    product.write("bare", "a\nb")
    product.write("tabs", "if x:\n\ty\n")
    [result] = product.tools(
        patch(
            *("*** Add File: new/file.txt", "+one", "+two"),
            *("*** Update File: two.py", "@@ def b():", "-    x = 1", "+    x = 2", ""),
            *("*** Update File: run.sh", "*** Move to: bin/run.sh", "@@", "-old", "+new"),
            "*** Delete File: gone",
            *("*** Update File: bare", "@@", " b", "+c", "*** End of File"),
            *("*** Update File: tabs", " if x:", "-    y", "+    z"),
        )
    )
    assert product.read("new/file.txt") == b"one\ntwo\n"
    assert product.read("two.py") == b"def a():\r\n    x = 1\r\n\r\ndef b():\r\n    x = 2\r\n"
    assert (product.read("bin/run.sh"), product.read("bare"), product.read("tabs")) == (
        b"new\n",
        b"a\nb\nc",
        b"if x:\n\tz\n",
    )
    assert stat.S_IMODE((product.project / "bin/run.sh").stat().st_mode) == 0o755
    assert not (product.project / "gone").exists() and not (product.project / "run.sh").exists()
    assert "Created new/file.txt (+2 -0)" in result and "Deleted gone" in result


def test_a_patch_that_fails_anywhere_changes_nothing(product):
    product.write("a", "1\n")
    product.write("b", "x\ny\nx\n")
    product.write("locked", "l").chmod(0o444)
    good = ("*** Update File: a", "-1", "+2")
    results = product.tools(
        [
            patch(*good, "*** Update File: b", "-absent", "+z"),
            patch(*good, "*** Update File: b", "-x", "+z"),
            patch(*good, "*** Delete File: absent"),
            patch(*good, "*** Move to: b"),
            patch(*good, "stray line"),
            patch(*good, "*** Add File: locked", "+x"),
            call("apply_patch", patch="*** Begin Patch\n*** Update File: a\n-1\n+2"),
        ]
    )
    said = [
        "Hunk 1 of b",
        "more than one place",
        "does not exist",
        "already exists",
        "Line 5",
        "read-only",
        "End Patch",
    ]
    assert [words in result for words, result in zip(said, results, strict=True)] == [True] * 7, results
    assert (product.read("a"), product.read("b")) == (b"1\n", b"x\ny\nx\n")


def test_repeated_hunks_apply_in_order(product):
    product.write("f", "x\n\ny\nx\n\ny\n")
    product.tools(patch("*** Update File: f", "@@", "-x", "+1", "", " y", "@@", "-x", "+2", "", " y"))
    assert product.read("f") == b"1\n\ny\n2\n\ny\n"


def test_deleting_a_link_leaves_its_target(product):
    (product.project / "link").symlink_to(product.write("target", "keep"))
    product.tools(patch("*** Delete File: link"))
    assert [path.name for path in product.project.iterdir()] == ["target"]


def test_every_path_of_a_patch_is_checked(product):
    product.write("a", "1\n")
    [result] = product.tools(patch("*** Update File: a", "*** Move to: ../out", "-1", "+2"), flags=())
    assert "outside the project" in result and product.read("a") == b"1\n"


# name: (the file, the hunks, the file afterwards)
PLACED = {
    "same_anchor": ("run:\n a\n b\n", ["@@ run:", "- a", "+ A", "@@ run:", "- b", "+ B"], "run:\n A\n B\n"),
    "next_anchor": ("run:\n a\nrun:\n b\n", ["@@ run:", "- a", "+ A", "@@ run:", "- b", "+ B"], "run:\n A\nrun:\n B\n"),
    "open_anchor": ("def f(a):\n x\n", ["@@ def f(", "- x", "+ y"], "def f(a):\n y\n"),
    "stray_blank": ("a\n", ["", "+c", " a"], "c\na\n"),
    "whole_words": (
        "def load_all():\n x\ndef load(y):\n x\n",
        ["@@ def load", "- x", "+ z"],
        "def load_all():\n x\ndef load(y):\n z\n",
    ),
    "blank_context": ("import a\n\ncode\n", ["@@", "", "+import b"], "import a\n\nimport b\ncode\n"),
    "final_return": ("x\ny\r", ["-x", "+z"], "z\ny\r"),
    "bare_crlf": ("x\r\ny", [" y", "+z"], "x\r\ny\r\nz"),
}


def test_a_hunk_lands_where_it_is_meant(product):
    for name, (content, _, _) in PLACED.items():
        product.write(name, content)
    product.tools([patch(f"*** Update File: {name}", *hunks) for name, (_, hunks, _) in PLACED.items()])
    assert {name: product.read(name).decode() for name in PLACED} == {name: case[2] for name, case in PLACED.items()}


def test_a_hunk_that_could_be_meant_for_two_functions_is_refused(product):
    product.write("spaces", "def a():\n  x \ndef b():\n  x\n")
    product.write("twins", "run:\n a\n b\nrun:\n b\n")
    spaces, twins, _ = product.tools(
        patch("*** Update File: spaces", "@@ def a():", "-  x", "+  y"),
        patch("*** Update File: twins", "@@ run:", "- a", "+ A", "@@ run:", "- b", "+ B"),
        patch("*** Add File: script", "", "+#!/bin/sh"),
    )
    assert "(lines 2, 4)" in spaces and "(lines 3, 5)" in twins and product.read("script") == b"#!/bin/sh\n"


def test_replacing_a_link_never_writes_through_it(product):
    (product.project / "link").symlink_to(product.write("target", "keep"))
    [result] = product.tools(patch("*** Delete File: link", "*** Add File: link", "+new"))
    assert "is a link" in result and product.read("link") == b"keep"
