import io
import random
import sys

import pytest
from PIL import Image

from mendcode.features.computer.picture import censored
from mendcode.system.errors import UserError
from mendcode.system.gui import macos, terminals
from mendcode.system.gui.display import display_of
from mendcode.system.gui.keys import FUNCTION_KEYS, NAMED, parse_chord
from mendcode.system.gui.window import Box, Window
from mendcode.system.images import fit_image
from support.desktop import act, click, key, look, typed
from support.exchange import call

linux = pytest.mark.skipif(sys.platform != "linux", reason="X11's messages")


@linux
def test_it_is_off_until_switched_on_and_then_names_what_is_missing(product, server):
    product.configure(tier="full")
    product.run()
    assert "computer" not in server.requests[-1].tools
    product.cli("tier", "computer", "on")
    assert "DISPLAY is not set" in product.cli("doctor").stdout
    assert "display :77" in product.cli("doctor", env={"DISPLAY": ":77"}).stdout
    assert "DISPLAY is not set" in product.tools(look(), flags=())[0] and "computer" in server.requests[-1].tools


def test_bad_arguments_are_explained(product):
    product.configure(tierOverrides={"computer": True})
    calls = {
        "steps need a window": call("computer", steps=[typed("a")]),
        "click needs y": act("a#1", {"action": "click", "x": 1}),
        "type takes no x": act("a#1", typed("a") | {"x": 1}),
        "at most 3": act("a#1", click(1, 1, count=4)),
        "cannot be typed": act("a#1", typed("\x1b[A")),
        "'hyper+x' is not a key": act("a#1", key("hyper+x")),
        "'' is not a key": act("a#1", key("")),
    }
    for expected, told in zip(calls, product.tools(list(calls.values())), strict=True):
        assert expected in told


@pytest.mark.parametrize(
    ("platform", "environment", "expected"),
    [
        ("win32", {}, "no driver for Windows"),
        ("darwin", {"SSH_TTY": "/dev/ttys001"}, "SSH login"),
        ("linux", {"DISPLAY": ":0", "WAYLAND_DISPLAY": "wayland-0"}, "Wayland session"),
        ("linux", {"DISPLAY": "localhost:10.0"}, "over the network"),
    ],
)
def test_a_desktop_that_cannot_be_driven(platform, environment, expected):
    with pytest.raises(UserError, match=expected):
        display_of(environment, platform)


def test_names_of_keys():
    written = {"Shift+Control+T": "ctrl+shift+t", "ctrl++": "ctrl++", "+": "+", "A": "A", "ArrowUp": "up", "_": "_"}
    written |= {"ctrl+_": "ctrl+_", "Return": "enter", " ": "space", "İ": "İ"}
    assert {text: str(parse_chord(text)) for text in written} == written
    assert all(str(parse_chord(text)) == text for text in written.values())


def test_a_picture_too_heavy_for_the_kernel_keeps_the_size_that_the_model_is_told():
    noise = Image.frombytes("RGB", (1000, 700), random.Random(1).randbytes(2_100_000))
    noise.save(encoded := io.BytesIO(), "PNG", compress_level=0)
    data, scale = censored(encoded.getvalue(), (2000, 1400), [], lambda _window: True)
    assert fit_image(data, "it")[0] == data and Image.open(io.BytesIO(data)).size == scale.picture


def test_terminals_in_a_process_table_of_macos():
    table = terminals.from_ps("""
        1     0 ??       /sbin/launchd
       10     1 ??       /Applications/Launcher.app/Contents/MacOS/Launcher
       20    10 ??       /Applications/iTerm.app/Contents/MacOS/iTerm2
       21    20 ttys000  -zsh
       22    21 ttys000  /usr/bin/python3 -P /Users/a/.local/bin/mendcode
       30    10 ??       /Applications/kitty.app/Contents/MacOS/kitty
       31    30 ttys001  vim mendcode
       40     1 ??       /Applications/Zed.app/Contents/MacOS/zed
       41    40 ??       /Users/a/.local/bin/mendcode acp
       50    21 ttys000  ./my-app
       51    50 ttys000  ./my-app --renderer
    """)
    windows = [Window(pid, "app", "mendcode - notes", pid, pid, None) for pid in (10, 20, 30, 40, 50, 0)]
    judged = [(each.is_terminal, bool(each.danger)) for each in terminals.judged(windows, table, {})]
    assert judged == [(False, False), (True, True), (True, False), (False, True), (False, False), (False, False)]


def test_the_window_list_and_key_codes_of_macos():
    def entry(number, owner, layer, size, **more):
        bounds = {"X": 0.0, "Y": 0.0, "Width": float(size[0]), "Height": float(size[1])}
        facts = {"Number": number, "OwnerName": owner, "OwnerPID": 7, "Layer": layer, "Bounds": bounds, "Alpha": 1}
        return {f"kCGWindow{name}": value for name, value in (facts | more).items()}

    listed = [
        entry(1, "Text Edit", 101, (90, 200)),
        entry(2, "Dock", 20, (1440, 900)),
        entry(3, "Text Edit", 0, (50, 50), Alpha=0),
        entry(4, "Text Edit", 0, (600, 400), Name="Notes"),
        entry(5, "Window Server", 2147483630, (20, 20), Name="Cursor"),
        entry(6, "Cursor", 0, (800, 600), Name="Cursor"),
    ]
    assert macos.windows_in(listed, (1440, 900)) == [
        Window(6, "cursor", "Cursor", 7, 7, Box(0, 0, 800, 600)),
        Window(4, "text-edit", "Notes", 7, 7, Box(0, 0, 600, 400)),
        Window(1, "text-edit", "", 7, 7, Box(0, 0, 90, 200), "menu"),
    ]
    # From HIToolbox's Events.h.
    codes = {"a": 0x00, "b": 0x0B, "5": 0x17, "p": 0x23, "l": 0x25, "\\": 0x2A, ".": 0x2F, "`": 0x32, "f12": 0x6F}
    assert codes.items() <= macos._CODES.items() and {*NAMED, *FUNCTION_KEYS} <= macos._CODES.keys()
