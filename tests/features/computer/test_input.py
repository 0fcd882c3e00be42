"""What real programs get."""

import psutil
import pytest

from support.crew import Crew
from support.desktop import act, box_of, click, key, last_picture, look, middle_of, typed
from support.product import eventually, running

pytestmark = pytest.mark.interop
RED, GREEN, BLUE, YELLOW = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)
DRIVER = "mendcode.features.computer.driver"
WAIT = {"action": "wait", "seconds": 1}
TEXT = "--help -x $(id) `a` \\n 'q' \"Q\" <|>\nsecond\tline é É ß Жж 日本 🙂\n"


def results(product, server, *replies):
    server.script(*replies)
    product.run("go", "-d")
    return server.requests[-1].results


def after(action, reply):
    """The user does something while the model thinks."""
    return lambda _request: (action(), reply)[1]


@pytest.mark.parametrize("is_managed", [True, False])
def test_text_is_typed_literally_into_a_covered_window_and_the_focus_returns(product, new_desktop, is_managed):
    desktop = new_desktop(is_managed=is_managed)
    notes = desktop.terminal("notes")
    cover = desktop.pad("cover", "900x600+0+0")
    desktop.user("windowfocus", "--sync", desktop.window("cover"))
    listed, done = product.tools(look(), act("notes#1", typed(TEXT), typed("x\r\ny")))
    assert [line.split()[0] for line in listed.split("\n")[1:]] == ["cover#1", "notes#1"]
    assert done.startswith("Did 2 steps.") and "cover" not in done
    eventually(lambda: len(notes()) >= len(TEXT) + 3)
    assert notes() == f"{TEXT}x\ny" and cover() == []
    eventually(lambda: desktop.focused() == "cover")


@pytest.mark.parametrize("layout", ["de", "ru"])
def test_neither_the_layout_nor_caps_lock_changes_the_text(product, desktop, layout):
    notes = desktop.terminal("notes")
    desktop.user("key", "Shift_L")  # the server gives this device a layout of its own at its first key
    desktop.run("setxkbmap", layout)
    desktop.user("key", "66")
    product.tools(look(), act("notes#1", typed(text := "Yz@ü/д")))
    desktop.user("key", "38")
    eventually(lambda: len(notes()) > len(text))
    assert notes() == text + {"de": "A", "ru": "Ф"}[layout]


def test_borrowed_keys_are_used_again_by_later_calls(product, desktop):
    notes, text = desktop.terminal("notes"), "".join(map(chr, range(0x4E00, 0x4E28)))

    def once_read(count):
        return after(lambda: eventually(lambda: len(notes()) == count), act("notes#1", typed(text[count : count + 10])))

    results(product, product.server, look(), *map(once_read, range(0, 40, 10)))
    eventually(lambda: len(notes()) == 40)
    assert notes() == text


def test_the_pointer_and_keys(product, desktop):
    pad = desktop.pad()
    desktop.user("mousemove", 900, 650)
    steps = [
        click(150, 160, button="middle"),
        {"action": "drag", "x": 160, "y": 170, "to_x": 400, "to_y": 350},
        {"action": "scroll", "x": 170, "y": 180, "direction": "down", "count": 2},
        click(180, 190, count=2),
        key("Ctrl+Shift+S"),
        key("Page_Down", count=2),
    ]
    assert product.tools(look(), act("pad#1", *steps))[1].startswith("Did 6 steps.")
    expected = ["down 2 150 160", "up 2 150 160", "down 1 160 170", "up 1 400 350"]
    expected += ["down 5 170 180", "up 5 170 180"] * 2
    expected += ["down 1 180 190", "up 1 180 190", "double 180 190", "up 1 180 190"]
    expected += ["key Control_L 0", "key Shift_L 4", "key S 5", "key Next 0", "key Next 0"]
    eventually(lambda: len(pad()) >= len(expected))
    assert pad() == expected
    assert desktop.user("getmouselocation").startswith("x:900 y:650 ")


def test_a_point_in_the_scaled_picture_is_hit_even_after_the_window_moved(product, server, new_desktop):
    desktop = new_desktop(size="3000x1600")
    pad = desktop.pad(geometry="400x300+2400+1200")

    def at_the_spot(request):
        picture, window = last_picture(request), desktop.window("pad")
        assert picture.size == (1440, 768)
        desktop.user("windowmove", "--sync", window, 700, 500)
        return act("pad#1", click(*middle_of(picture, RED)))

    assert results(product, server, look(), at_the_spot)[1].startswith("Did 1 step.")
    eventually(lambda: "spot" in pad())


def test_a_window_s_picture_shows_it_and_its_menu_and_nothing_else(product, server, desktop):
    pad = desktop.pad()
    desktop.pad("cover", "900x600+0+0", "#ffff00")
    desktop.focus("cover")

    def choose(request):
        picture = last_picture(request)
        assert box_of(picture, GREEN) and not box_of(picture, YELLOW) and picture.getpixel((990, 690)) == (0, 0, 0)
        x, y = middle_of(picture, BLUE)
        assert x > box_of(picture, GREEN)[2]
        return act("pad#1", click(x, y))

    told = results(product, server, look(), act("pad#1", click(480, 300, button="right"), WAIT), choose)
    assert box_of(last_picture(server.requests[1]), YELLOW) and told[2].startswith("Did 1 step.")
    eventually(lambda: "chosen" in pad() and desktop.focused() == "cover")


def test_keys_follow_into_a_dialog_and_a_closed_window_is_told(product, desktop):
    pad, other = desktop.pad(), desktop.pad("other", "300x200+600+100")
    told = product.tools(
        look(),
        act("pad#1", key("f2"), WAIT, typed("k")),
        act("other#1", key("f3"), WAIT, typed("lost")),
        act("other#1", typed("lost")),
    )
    eventually(lambda: "dialog k" in pad())
    assert "Stopped at step 3 of 3. The window has closed" in told[2] and "has closed" in told[3]
    assert other() == [] and not any(line.endswith((" l", " l 0")) for line in pad())


def test_a_minimised_window_is_listed_and_brought_back(product, server, desktop):
    desktop.pad()
    desktop.user("windowminimize", "--sync", desktop.window("pad"))
    listed, early, shown = product.tools(look(), act("pad#1", click(200, 200)), look("pad#1"))
    assert 'pad#1 "pad" minimised' in listed and "screenshot of that window first" in early
    assert 'pad#1 "pad" at 100,100' in shown and box_of(last_picture(server.requests[-1]), GREEN)


def test_input_that_would_go_elsewhere_is_not_sent(product, server, desktop):
    pad, other = desktop.pad(), desktop.pad("other", "300x200+600+100")

    def resize():
        desktop.user("windowsize", "--sync", desktop.window("pad"), 450, 350)

    _, beside, dropped, beyond, *shortcuts, resized = results(
        product,
        server,
        look(),
        act("pad#1", click(700, 200), typed("x")),
        act("pad#1", {"action": "drag", "x": 200, "y": 200, "to_x": 700, "to_y": 200}),
        act("pad#1", click(1000, 10)),
        *(act("pad#1", key(name)) for name in ("alt+tab", "super+x", "ctrl+alt+t")),
        after(resize, act("pad#1", click(200, 200))),
    )
    assert "Stopped at step 1 of 2" in beside and all("outside the window" in each for each in (beside, dropped))
    assert "outside the screenshot, which is 1000x700" in beyond and "size has changed" in resized
    assert all("shortcut of the desktop's" in each for each in shortcuts)
    assert pad() == other() == []


def test_nothing_is_typed_while_a_key_is_held_or_the_keyboard_is_taken(product, server, desktop):
    pad, lock = desktop.pad(), desktop.pad("lock", "300x200+600+100")

    def take():
        desktop.user("keyup", "Control_L", "key", "F4")
        eventually(lambda: "grabbed" in lock())

    desktop.focus("lock")
    typing = act("pad#1", typed("x"))
    _, held, taken = results(
        product, server, look(), after(lambda: desktop.user("keydown", "Control_L"), typing), after(take, typing)
    )
    assert "being held down" in held and "has taken the keyboard" in taken
    assert "key x 0" not in pad() + lock()


def test_typing_stops_when_the_user_turns_to_another_window(product, server, desktop):
    notes, own = desktop.terminal("notes"), desktop.pad("own", "300x200+600+100")
    server.script(look(), act("notes#1", *[typed("x" * 4000)] * 20))
    run = product.start("run", "go", "-d")
    eventually(notes)
    desktop.focus("own")
    run.communicate(timeout=60)
    told = server.requests[-1].results[1]
    assert f"{len(notes()) % 4000} of 4000 keys were pressed, and then the window did not have the focus" in told
    assert own() == []


def test_an_interrupt_leaves_nothing_held_and_hands_the_focus_back(product, server, desktop, client):
    pad, own = desktop.pad(), desktop.pad("own", "300x200+600+100")
    desktop.focus("own")
    drag = {"action": "drag", "x": 160, "y": 170, "to_x": 400, "to_y": 350}
    server.script(look(), act("pad#1", *[drag, typed("ABC" * 1000)] * 10))
    session = product.prompt(client, flags={"permissionMode": "full"})
    assert "do not type" in client.until("tool.output")["text"]
    eventually(pad)
    client.call("session.interrupt", session=session)
    assert client.until("turn.finished")["status"] == "interrupted"
    eventually(lambda: desktop.focused() == "own")
    desktop.user("key", "a", "mousemove", 700, 200, "click", 1)
    eventually(lambda: len(own()) >= 3)
    assert own() == ["key a 0", "down 1 700 200", "up 1 700 200"]
    assert [line for line in pad() if not line.startswith("key")][-1] == "up 1 400 350"
    assert not running(psutil.Process(product.daemon_pid()).children(recursive=True), DRIVER)


def test_two_sessions_take_turns(product, server, desktop, client):
    notes, crew = desktop.terminal("notes"), Crew(server)
    for letter in "ab":
        crew.script(letter, look(), act("notes#1", typed(letter * 20), WAIT, typed(letter * 20)))
    for letter in "ab":
        product.prompt(client, f"<{letter}>", flags={"permissionMode": "full"})
    eventually(lambda: len(notes()) == 80, 60)
    assert notes() in ("a" * 40 + "b" * 40, "b" * 40 + "a" * 40)


def test_the_desktop_is_that_of_the_client_that_sent_the_prompt(product, server, new_desktop):
    first = new_desktop()
    pad = first.pad()
    product.daemon()
    assert "pad#1" in product.tools(look())[0]
    other = new_desktop().pad(title="second")
    stale, listed = product.tools(act("pad#1", typed("x")), look(), flags=("-d", "--continue"))
    assert "No screenshot has shown" in stale and 'pad#2 "second"' in listed and pad() == other() == []


def test_a_display_that_is_lost_ends_the_call_and_not_the_daemon(product, server, desktop):
    notes = desktop.terminal("notes")
    server.script(look(), act("notes#1", *[typed("x" * 4000)] * 20))
    run = product.start("run", "go", "-d")
    eventually(notes)
    desktop.server.terminate()
    run.communicate(timeout=60)
    assert run.returncode == 0 and "ended early, perhaps after some" in server.requests[-1].results[1]


def test_the_client_s_authority_opens_the_display(product, new_desktop):
    fields = b"", b"", b"MIT-MAGIC-COOKIE-1", b"0123456789abcdef"  # for any host and display
    (file := product.root / "authority").write_bytes(b"\xff\xff" + b"".join(len(f).to_bytes(2) + f for f in fields))
    desktop = new_desktop(is_managed=False, options=["-auth", file])
    product.daemon()
    assert f"The display {desktop.display} cannot be opened" in product.tools(look())[0]
    assert product.tools(look(), env={"XAUTHORITY": str(file)})[0].startswith("The desktop, 1000x700.")


def test_a_server_without_xtest_is_named(product, new_desktop):
    new_desktop(is_managed=False, options=["-extension", "XTEST"])
    assert "+extension XTEST" in product.tools(look())[0]
