import os
import random
import re
import stat
import struct

import pytest
from PIL import Image

from mendcode.features.files.edit import find_splices
from mendcode.features.files.text_file import TextFile
from mendcode.system.diff import unified_diff
from support.exchange import Reply, call

BOM = b"\xef\xbb\xbf"

# name: (the file, old_string, new_string, the file afterwards)
EDITS = {
    "crlf": (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n"),
    "crlf_given": (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
    "mixed": (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nB\nc\n", b"a\r\nB\nc\r\nd\n"),
    "mixed_insert": (b"a\r\nb\nc\r\n", "a\nb\n", "new\na\nb\n", b"new\r\na\r\nb\nc\r\n"),
    "bom": (BOM + b"one\n", "one", "two", BOM + b"two\n"),
    "cp1252": (b"x = 1\n" + b"#\n" * 898 + b"\x99\n", "x = 1", "x = 2", b"x = 2\n" + b"#\n" * 898 + b"\x99\n"),
    "gb2312": ("a\n汉字\n".encode("gb2312"), "a", "b", "b\n汉字\n".encode("gb2312")),
    "cp850_context": (b"caf\x82\nold\n", "caf\ufffd\nold", "caf\ufffd\nnew", b"caf\x82\nnew\n"),
    "spaces_for_tabs": (
        b"if a:\n\tb()\n",
        "if a:\n    b()",
        "if a:\n    if c:\n        b()",
        b"if a:\n\tif c:\n\t\tb()\n",
    ),
    "two_for_tab": (b"\t\tb()\n", "  b()", "  if c:\n    b()", b"\t\tif c:\n\t\t\tb()\n"),
    "tab_too_many": (b"\tx\n\ty\n", "\t\tx\n\t\ty", "\t\tx\n\t\t\tz", b"\tx\n\t\tz\n"),
    "tabs_for_spaces": (b"def f():\n  x\n", "def f():\n\tx", "def f():\n\tif y:\n\t\tx", b"def f():\n  if y:\n    x\n"),
    "loose_keeps_rest": ("“k” \n‘a’  \nb\nz \n".encode(), "'a'\nb", "'a'\nc", "“k” \n‘a’  \nc\nz \n".encode()),
    "loose_within_line": ("x = “hi” + y\n".encode(), '"hi"', '"ho"', b'x = "ho" + y\n'),
    "only_a_quote": (b"it's\n", "it's", "it’s", "it’s\n".encode()),
    "straight_by_curly": ("“prose”\nx\n".encode(), "x", 'print("x")', '“prose”\nprint("x")\n'.encode()),
    "no_final_newline": (b"a\nb", "a", "A", b"A\nb"),
    "loose_at_bare_end": (b"a\n\tb", "    b\n", "    c\n", b"a\n\tc"),
    "odd_separators": ("a\fb\u2028c\rd\nx\n".encode(), "x", "y", "a\fb\u2028c\rd\ny\n".encode()),
    "delete_line": (b"a\r\n\tb\r\nc\r\n", "  b\n", "", b"a\r\nc\r\n"),
}

# name: (the file, old_string, new_string, what the model is told)
REFUSED_EDITS = {
    "twice": (b"x\nx\n", "x", "y", "more than once (lines 1, 2)"),
    "overlapping": (b"aaa\n", "aa", "b", "more than once"),
    "loose_twice": (b"\tx\n\ty\n\n\t\tx\n\t\ty\n", "    x\n    y", "z", "more than once (lines 1, 4)"),
    "uneven_indent": (b"a\n\tb\nc\n", "a\nb\n    c", "z", "2: →b"),
    "near_miss": (b"\ttotal = count + 1 \n", "total = cuont + 1", "z", "1: →total = count + 1·"),
    "no_change": (b"a\n", "a", "a", "Nothing would change"),
    "not_utf8": (b"x \x99\n", "x", "é", "is not UTF-8"),
    "binary": (b"a\0b", "a", "c", "binary"),
    "empty_old": (b"a\n", "", "b", "old_string is empty"),
}


def edit(path, old, new, **more):
    return call("edit", path=path, old_string=old, new_string=new, **more)


def test_edits_change_only_what_was_asked(product):
    for name, (content, *_) in EDITS.items():
        product.write(name, content)
    results = product.tools([edit(name, old, new) for name, (_, old, new, _) in EDITS.items()])
    assert [result for result in results if not result.startswith("Changed")] == []
    assert {name: product.read(name) for name in EDITS} == {name: case[3] for name, case in EDITS.items()}


def test_a_refused_edit_says_why_and_changes_nothing(product):
    for name, (content, *_) in REFUSED_EDITS.items():
        product.write(name, content)
    results = product.tools([edit(name, old, new) for name, (_, old, new, _) in REFUSED_EDITS.items()])
    for (name, (content, _, _, said)), result in zip(REFUSED_EDITS.items(), results, strict=True):
        assert said in result, name
        assert product.read(name) == content


@pytest.mark.parametrize("seed", range(4))
def test_any_exact_edit_leaves_every_other_byte_alone(seed):
    chance = random.Random(seed)
    atoms = [b"a", b"b ", b"\t", b"\x99", "é“".encode(), b"\x0c", "\u2028".encode(), b"\rz"]
    for _ in range(300):
        endings = chance.choice([[b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])

        def noise(endings=endings):
            return b"".join(chance.choices(atoms + endings * 3, k=chance.randrange(12)))

        before, after = chance.choice([b"", BOM]) + noise(), noise()
        old = b"<" + noise() + b">"
        new = "".join(chance.choices(["x", " ", "\n"], k=chance.randrange(6)))
        file = TextFile(before + old + after, "f")
        wanted = old.decode("utf-8", "surrogateescape").replace("\r\n", "\n")
        result = file.spliced(find_splices(file.text, wanted, new, every=False)[0])
        assert result.startswith(before) and result.endswith(after)
        middle = result[len(before) : len(result) - len(after)]
        assert middle.replace(b"\r\n", b"\n") == new.encode()
        if len(endings) == 1 and "\n" in file.text:
            assert middle == new.encode().replace(b"\n", endings[0])


@pytest.mark.parametrize("seed", range(4))
def test_an_edit_in_another_indentation_gives_what_the_exact_edit_would(seed):
    chance = random.Random(seed)
    for _ in range(200):
        real, given = chance.sample(["\t", "  ", "    "], 2)
        if "\t" not in (real, given):
            continue
        depths = [1, 2, *chance.choices([1, 2, 3], k=3)]
        changed = [
            (chance.randint(1, 3), f"new{n}") if chance.random() < 0.5 else (d, f"line{n}")
            for n, d in enumerate(depths)
        ]
        extra = chance.choice([0, 1])

        def written(rows, unit, shift=0):
            return "\n".join(unit * (depth + shift) + text for depth, text in rows)

        rows = [(depth, f"line{n}") for n, depth in enumerate(depths)]
        file = TextFile(f"top\n{written(rows, real)}\nend\n".encode(), "f")
        splices, _ = find_splices(file.text, written(rows, given, extra), written(changed, given, extra), every=False)
        assert file.spliced(splices).decode() == f"top\n{written(changed, real)}\nend\n"


def test_replace_all(product):
    product.write("f", b"x\r\ny\r\nx\r\n")
    assert "Replaced 2" in product.tools(edit("f", "x\n", "z\nz\n", replace_all=True))[0]
    assert product.read("f") == b"z\r\nz\r\ny\r\nz\r\nz\r\n"


def test_the_diff_is_of_the_real_file(product):
    product.write("f", "".join(f"{n}\n" for n in range(1, 9)) + "\t‘a’ \n\tb")
    product.tools(edit("f", "  'a'\n  b", "  'a'\n  c"))
    [diff] = [event["details"]["diff"] for event in product.last_run["events"] if event["type"] == "tool.finished"]
    bare = "\\ No newline at end of file\n"
    assert diff == f"--- f\n+++ f\n@@ -7,4 +7,4 @@\n 7\n 8\n \t‘a’ \n-\tb\n{bare}+\tc\n{bare}"


@pytest.mark.parametrize("seed", range(4))
def test_any_diff_turns_the_old_file_into_the_new(seed):
    chance = random.Random(seed)
    for size in [*range(1, 40), 3000]:
        old = [chance.choice(["same", f"line {n}"]) for n in range(size)]
        new = list(old)
        for _ in range(3):
            at = chance.randrange(size)
            new[at : at + chance.randrange(3)] = chance.choices(["same", "fresh", "line 1"], k=chance.randrange(3))
        diff, added, removed = unified_diff(
            "f", *("".join(f"{line}\n" for line in each).encode() for each in (old, new))
        )
        rebuilt, taken = [], 0
        for line in diff.splitlines()[2:]:
            if hunk := re.match(r"@@ -(\d+),(\d+)", line):
                start = int(hunk[1]) - bool(int(hunk[2]))
                rebuilt, taken = rebuilt + old[taken:start], start
            else:
                assert line[0] == "+" or old[taken] == line[1:]
                rebuilt, taken = rebuilt + [line[1:]] * (line[0] != "-"), taken + (line[0] != "+")
        assert rebuilt + old[taken:] == new and added + removed < 50


def test_write_keeps_the_bom_and_line_endings_and_creates_folders(product):
    product.write("old", BOM + b"a\r\n")
    read, *_ = product.tools(
        call("read", path="old"), call("write", path="old", content="x\ny\n"), call("write", path="a/b/new", content="")
    )
    assert (read, product.read("old"), product.read("a/b/new")) == ("1\ta", BOM + b"x\r\ny\r\n", b"")


def test_a_write_without_content_is_not_an_empty_write(product):
    product.write("f", "keep")
    results = product.tools(
        [call("write", path="f"), call("write", path="f", content=None), call("edit", path="f", old_string="keep")]
    )
    assert ["`content` is required" in results[0], "`content` is required" in results[1]] == [True, True]
    assert "`new_string` is required" in results[2]
    assert product.read("f") == b"keep"


def test_modes_and_links_survive(product):
    product.write("script", "a").chmod(0o755)
    product.write("private", "a").chmod(0o600)
    product.write("locked", "a").chmod(0o444)
    os.link(product.write("one", "a long line"), product.project / "two")
    product.write("target", "a")
    (product.project / "link").symlink_to("target")
    results = product.tools(
        [edit(name, "a", "b") for name in ("script", "private", "link", "locked")], edit("one", " long line", "")
    )
    assert [stat.S_IMODE((product.project / name).stat().st_mode) for name in ("script", "private")] == [0o755, 0o600]
    assert (product.project / "link").is_symlink() and product.read("target") == b"b"
    assert "read-only" in results[3] and product.read("locked") == b"a"
    assert product.read("two") == b"a"
    assert not list(product.project.glob(".mendcode*"))


def test_a_new_file_obeys_its_folders_default_acl(product, missing):
    entries = [(0x01, 7), (0x04, 7), (0x20, 0)]  # owner, group and others, in the kernel's format
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", tag, rights, -1) for tag, rights in entries)
    try:
        os.setxattr(product.project, "system.posix_acl_default", acl)
    except OSError:
        missing("A file system with ACLs")
    product.tools(call("write", path="folder/f", content=""))
    assert [stat.S_IMODE((product.project / name).stat().st_mode) for name in ("folder", "folder/f")] == [0o770, 0o660]


def test_a_changed_file_is_not_overwritten_even_after_a_restart(product):
    touched, changed = product.write("touched", "a\n"), product.write("changed", "a\nb\n")
    product.tools([call("read", path="touched"), call("read", path="changed")])
    os.utime(touched, (1, 1))
    changed.write_text("a\nb\ntheirs\n")
    overwrite = call("write", path="changed", content="mine\n")
    results = product.tools(
        call("write", path="touched", content="1"),
        call("write", path="touched", content="2"),
        overwrite,
        edit("changed", "a\n", "A\n"),
        overwrite,
        flags=("-d", "--continue"),
    )
    assert product.read("touched") == b"2"
    assert "Read it again first" in results[2] and "Read it again first" in results[4]
    assert "has changed in other ways" in results[3]
    assert changed.read_text() == "A\nb\ntheirs\n"
    product.tools(call("read", path="changed"), overwrite, flags=("-d", "--continue"))
    assert changed.read_text() == "mine\n"


@pytest.mark.interop
def test_edits_to_one_file_apply_in_order_and_none_is_lost_across_sessions(product, server):
    product.write("f", "start\n")
    product.tools([edit("f", "start", "one"), edit("f", "one", "two")])
    assert product.read("f") == b"two\n"

    product.write("shared", "".join(f"<{who}{n}>\n" for who in "abc" for n in range(15)) + "x" * 200_000)
    (product.project / "alias").symlink_to("shared")

    def reply(request):
        who = request.prompts[0]
        calls = [edit("alias" if who == "a" else "shared", f"<{who}{n}>", "done").calls[0] for n in range(15)]
        return "ok" if request.results else Reply(calls=calls)

    server.fallback = reply
    product.daemon()
    client = product.connect()
    for who in "abc":
        product.prompt(client, who)
    assert [client.until("turn.finished")["status"] for _ in "abc"] == ["completed"] * 3
    assert product.read("shared").count(b"done") == 45


def test_read_numbers_lines_pages_and_lists(product):
    product.write("f", "a\fb\u2028c\r\nd\x85\n".encode() + b"\x99")
    product.write("many", "".join(f"line {n}\n" for n in range(1, 3001)))
    product.write("dir/empty", "")
    results = product.tools(
        [
            call("read", path="f"),
            call("read", path="many", offset=10, limit=2),
            call("read", path="many"),
            call("read", path="many", offset=4000),
            call("read", path="."),
            call("read", path="dir/empty"),
            call("read", path="mnay"),
        ]
    )
    assert results[0] == "1\ta\fb\u2028c\n2\td\x85\n3\t\ufffd"
    assert results[1] == "10\tline 10\n11\tline 11\n[There is more. Continue with offset 12.]"
    assert results[2].endswith("2000\tline 2000\n[There is more. Continue with offset 2001.]")
    assert "only 3,000 lines" in results[3]
    assert results[4:] == ["dir/\nf\nmany", "(empty file)", "mnay does not exist. Did you mean many?"]


def test_read_is_bounded_on_anything(product):
    os.mkfifo(product.project / "fifo")
    os.truncate(product.write("one_line", "x" * 10_000), 2 << 30)
    product.write("wide", ("y" * 3000 + "\n") * 100)
    product.write("binary", b"\x7fELF\0\0")
    (product.project / "loop").symlink_to("loop")
    names = ("fifo", "/dev/zero", "one_line", "wide", "binary", "loop", "a\0b")
    fifo, device, one_line, wide, binary, loop, nul = product.tools([call("read", path=name) for name in names])
    assert "not a regular file" in fifo and "not a regular file" in device
    assert len(one_line) < 5000 and "reading stops after 64 MiB" in one_line
    assert len(wide) < 52_000 and "Continue with offset 18" in wide
    assert "binary (6 bytes)" in binary and "symbolic links" in loop and "NUL" in nul
    assert "loop" in product.tools(call("read", path="."))[0].split("\n")
    assert "not a regular file" in product.tools(call("write", path="fifo", content="x"))[0]


def test_an_image_is_read_as_an_image_within_the_limits(product, server):
    Image.frombytes("RGB", (2400, 1600), random.Random(1).randbytes(2400 * 1600 * 3)).save(
        product.project / "noise.bmp"
    )
    product.write("broken.png", b"\x89PNG\r\n\x1a\n" + b"\0" * 50)
    results = product.tools(
        [call("read", path="noise.bmp"), call("read", path="broken.png")], flags=("--model", "messages/m")
    )
    source = server.requests[-1].history[-1]["content"][0]["content"][1]["source"]
    assert source["media_type"] == "image/jpeg" and len(source["data"]) < 1_400_000
    assert "not a readable image" in results[1]
