import pytest

from support.exchange import call
from support.repository import Repository
from support.window import READY

SOURCE = "".join(f"value_{number} = {number}\n" for number in range(1, 301))
WIDE = (130, 30)
IN_VIEWER = "tab returns to the prompt"


@pytest.mark.interop
def test_clicked_paths_open_beside_the_conversation_and_keys_go_to_one_side(product, server, window):
    deep = "src/a-folder-with-a-long-name/and-another-one-inside-it/and-a-third-for-good-measure/deep.py"
    files = {
        "src/app.py": SOURCE,
        "my notes.md": "Dear diary\n",
        deep: "bottom = 1\n",
        "a/twin.py": "",
        "b/twin.py": "b",
    }
    (repository := Repository(product.project, product.home)).commit(files)
    edited = SOURCE.replace("value_100 = 100", "changed = 0").replace("value_200 = 200\n", "") + "last = 1\n"
    product.write("src/app.py", edited)
    server.script(
        call("read", path=deep),
        call("shell", command="grep -Hn value_150 src/*.py"),
        "See [the diary](my%20notes.md), twin.py and src/gone.py.",
        call("shell", command="rm -r b"),
    )
    only = window(size=WIDE).send("go").shows("◆ Done")
    only.click("src/app.py:150").shows("◆ src/app.py · 3 changes", "150   value_150", IN_VIEWER, "◆ Done")
    only.press("]").shows("200 - value_201", "Change 2 of 3").press("]").shows("300 + last = 1")
    only.press("]").shows("100 ~ changed = 0").press("[").shows("Change 3 of 3")
    only.send("/VALUE").shows("VALUE: no match").press("escape").shows(without="no match")
    only.send(":20").shows(" 20   value_20").send("/value_25").shows("value_25: 1 of 11")
    only.press("n").shows("2 of 11", "value_250").press("N", "N").shows("11 of 11", "value_259")
    assert only.press("y").copies() == "src/app.py:258"
    x, y = only.place_of("value_259")
    assert only.drag((x, y), (x + 8, y + 1)).copies() == "value_259 = 259\nvalue_260"

    product.write("src/app.py", edited.replace("= 259", "= 'fresh'"))
    only.shows("258 ~ value_259 = 'fresh'", "4 changes")
    repository.commit()
    only.shows("258   value_259", without="changes")
    (product.project / "src/app.py").unlink()
    only.shows("src/app.py · deleted", "'fresh'")

    only.click("src/a-folder").shows("deep.py", "1   bottom = 1")  # its row is cut short
    only.click("the diary").shows("◆ my notes.md", "Dear diary").press("backspace").shows("bottom = 1")
    only.click("twin.py").shows("Which twin.py?").press("down", "enter").shows("◆ b/twin.py")
    only.click("src/gone.py").shows("There is no file src/gone.py.", READY, "◇ b/twin.py")

    only.send("again").shows("Run this command?").press("ctrl+x", "w").shows("needs your answer; tab shows it")
    only.answer("1", "/").shows("enter done").press("escape", "tab").shows("Run this command?", "◇ b/twin.py")
    assert (product.project / "b").exists()
    only.click("✕").shows("Run this command?", without="b/twin.py")


@pytest.mark.interop
def test_odd_files_on_a_narrow_screen(product, window):
    product.write("odd.txt", "\ufeffa\tb\r\n漢字😀\tc\r\n\x1b]0;owned\x07\u202e\r\n".encode() + b"caf\xe9\r\n")
    product.write("wide.txt", "sixteen\n".encode("utf-16"))
    product.write("min.js", "a=b(c);" * 100_000 + "x = needle + 1")
    product.write("big.log", "".join(f"entry {number}\n" for number in range(1, 150_001)))
    product.write("dot.gif", b"GIF89a\2\0\1\0\0\0\0,\0\0\0\0\2\0\1\0\0\2\0;")
    product.write("-odd/\x1b[31m\udcff.bin", b"\0\1")
    only = window().send("/open odd.txt").shows("1   a   b", "2   漢字😀  c", r"\x1b]0;owned\x07\u202e", "caf�", "CRLF")
    assert READY not in only.text and b"\x1b]0;owned" not in only.output

    def reopen(argument):
        return only.press("q").shows(READY).send(f"/open {argument}")

    reopen("@WIDE.txt ").shows("1   sixteen", "UTF-16")  # the space keeps Enter from choosing in the list
    reopen("dot.gif").shows("A GIF image, 2 by 1 pixels")
    reopen("min.js").shows("1   a=b(c);").send("/needle").shows("needle: 1 of 1", "needle + 1").press("escape")
    reopen("big.log").shows("of 100000+").press("G").shows("entry 100000").press("enter").shows("100001   entry 100001")
    only.send(":7").shows("7   entry 7\n").send(":999999").shows("big.log has only 150,000 lines.")
    only.send(":140000").shows("140000   entry 140000").send(":999999").shows("The last line is 150,000")
    reopen("-odd").shows(r"\x1b[31m\xff.bin").press("down", "enter").shows("A binary file, 2 bytes.")
    reopen("dot.gf").shows("There is no file dot.gf. Did you mean dot.gif?")
    only.press("ctrl+x", "o").shows("Open a file", "min.js").press("wide").shows(without="min.js")
    only.press("enter").shows("sixteen").press("tab").shows(READY, without="sixteen")
    only.resize(*WIDE)
    only.shows(READY, "sixteen", "tab to the viewer").send("/tier file_viewer off")
    only.shows("off (/tier file_viewer default leaves it to the tier)", without="sixteen")


def test_without_path_click_a_tool_row_expands(product, server, window):
    product.configure(pathClick=False)
    product.write("notes.txt", "first note\n")
    server.script(call("read", path="notes.txt"))
    window().send("go").shows("◆ Done").click("notes.txt").shows("first note", READY)


def test_the_plain_screen_asks_for_each_move(product, window):
    Repository(product.project, product.home).commit({"app.py": SOURCE})
    product.write("app.py", SOURCE.replace("= 250", "= 0"))
    only = window("--plain", size=(130, 60), wait="Type a message")
    for typed, said in [
        ("/open app.py:10", "lines 10 to 29 of 300"),
        ("", "49: value_49 = 49"),
        ("/value_12", "lines 120 to 139"),
        ("]", "250 changed: value_250 = 0"),
    ]:
        only.write(f"{typed}\n")
        only.shows(said).until(lambda: only.text.rstrip().endswith("q to close."))
