import pytest

from support.packaging import files_of, write
from support.window import READY

VIEW = "from mendcode.api.ui.rows import Span\n\ndef view(data, room):\n    return [(Span('{} footer'),)]\n"


def look(product, name):
    files = {"mendcode.json": {"theme": "paper"}, "views/footer.py": VIEW.format(name), f"commands/{name}.md": "Hello"}
    return write(product.project / name, files_of(name, files))


def test_a_look_comes_and_goes_in_a_running_terminal(product, window):
    before, terminal = (product.data / "mendcode.json").read_bytes(), window(size=(100, 34))
    look(product, "first")
    terminal.send("/pkg install ./first").shows("Install first and switch it on?", "Runs code with your rights")
    terminal.press("y").shows("first footer", "Installed first")
    product.cli("profile", "install", look(product, "second"))
    terminal.shows("second footer").send("/packages ").shows("set aside", "second has the look", "paper  (yours: mend)")
    terminal.press("none").shows("Nothing matches").press("ctrl+u").shows("ctrl+r update", "Type to search")
    terminal.press("enter").shows("first footer", "taken the look over from second").press("enter").shows(
        "second footer"
    )
    terminal.press("escape").shows(READY, without="Profiles and packages")
    assert (product.data / "mendcode.json").read_bytes() == before
    terminal.send("/theme ember").shows("Your choice replaces that of second")
    terminal.send("/profile disable second").shows("second is off.", without="second footer")


@pytest.mark.interop
def test_the_marketplace_and_the_list_in_plain_mode(product, window):
    terminal = window("--plain", size=(120, 80), wait="mendcode")
    terminal.press("/marketplace preview typewriter\n").shows("Runs code with your rights", "views")
    terminal.press("/marketplace review\n").shows("focused-review").press("1\n").shows(
        "Install focused-review and switch"
    )
    assert not (product.data / "packages").exists()
    terminal.press("2\n").shows("Installed focused-review").press("/packages\n").shows("Save my set-up")
    terminal.press("1\n").shows("focused-review is off.")
