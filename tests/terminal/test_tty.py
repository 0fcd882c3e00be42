"""What the terminal does to the user's tty, and how it gives it back."""

import re
import signal

import psutil
import pytest

from support.exchange import Reply
from support.product import while_alive
from support.window import READY


def is_restored(closed):
    modes = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", closed.output))
    left_on = {mode for mode, state in modes.items() if state == b"h"}
    pushed, popped = (closed.output.count(each) for each in (b"\x1b[>5u", b"\x1b[<u"))
    return closed.settings == closed.settings_before and left_on == {b"7", b"25"} and pushed == popped


@pytest.mark.parametrize("way", ["/quit", "ctrl+c", "ctrl+d", "SIGTERM", "SIGHUP", "SIGTERM at start"])
def test_every_catchable_exit_restores_the_tty(window, way):
    only = window(wait="❯" if "start" in way else READY)
    assert only.settings != only.settings_before
    if way.startswith("SIG"):
        only.process.send_signal(signal.Signals[way.split()[0]])
    else:
        only.press(way, "enter" if way == "/quit" else way)
    only.ended()
    assert is_restored(only) and b"Traceback" not in only.output
    assert b"\x1b[3J" not in only.output  # the scrollback is never cleared


def test_a_bad_start_restores_the_tty_and_says_why(product, window):
    for arguments, why in (["--continue"], b"no session to continue"), (["--tier", "huge"], b"huge"):
        failed = window(*arguments, wait="")
        assert failed.ended() in (1, 2) and is_restored(failed)
        assert why in failed.output.rpartition(b"\x1b[?1049l")[2]


def test_typing_before_the_screen_is_up_is_kept_and_the_first_paint_imports_little(product, server, window):
    product.program.insert(1, "-Ximporttime")
    only = window(wait="")
    only.until(lambda: "❯".encode() in only.output)  # the list of imports soon scrolls it off the screen
    only.press("early wordz", "backspace", "s", "enter").until(lambda: server.requests)
    assert "early words" in server.requests[0].last
    painted = only.output.index(b"\x1b[?1049h")
    imported = set(re.findall(rb"\| +([\w.]+)\r\n", only.output[:painted]))
    assert b"mendcode.cli.first_prompt" in imported
    assert not imported & {b"textual", b"rich", b"asyncio", b"json", b"argparse", b"mendcode.client"}


@pytest.mark.interop
def test_only_changed_rows_are_written_and_an_idle_terminal_sleeps(server, window):
    only = window().send("hello").shows("Done.", "◆ Done", "in context")
    only.press("x").shows("❯ x")
    written = len(only.output)
    only.press("y").shows("❯ xy")
    assert b"Done." not in only.output[written:]
    process, wakes = psutil.Process(only.process.pid), []

    def has_slept():
        only.read(0.5)
        wakes.append(process.num_ctx_switches().voluntary)
        return len(wakes) > 2 and wakes[-1] == wakes[-3]

    only.until(has_slept)


def test_the_real_cursor_is_at_the_caret_counted_in_cells(window):
    only = window().press("日本語", "left").shows("日本語")
    x, y = only.place_of("語")
    only.until(lambda: (only.screen.cursor.x, only.screen.cursor.y) == (x, y))
    assert not only.screen.cursor.hidden


@pytest.mark.parametrize(
    ("env", "kinds"),
    [
        ({"COLORTERM": "", "TERM": "xterm-kitty"}, {b"2"}),
        ({"COLORTERM": "", "TERM": "xterm"}, {b"5"}),
        ({"COLORTERM": "", "TERM": "linux"}, {b"named"}),
        ({"NO_COLOR": "1"}, set()),
    ],
)
def test_colours_suit_the_terminal(server, window, env, kinds):
    server.script("# Title\n\n```python\nx = 1\n```")
    output = window(env=env).send("hello").shows("x = 1", "◆ Done").output
    codes = b";".join(re.findall(rb"\x1b\[([\d;]+)m", output))
    rest = re.sub(rb"[34]8;(5;\d+|2;\d+;\d+;\d+)", b"", codes)
    named = {b"named"} if re.search(rb"\b([349][0-7])\b", rest) else set()
    assert set(re.findall(rb"\x1b\[(?:\d;)*[34]8;([25]);", output)) | named == kinds


def test_the_editor_and_a_double_bang_get_the_tty_as_the_shell_left_it(product, window):
    product.offer("stty")
    product.install(
        "edit", 'stty -a > "$HOME/seen"; printf "\\357\\273\\277%s\\r\\nand more\\r\\n" "$(cat "$1")" > "$1"'
    )
    only = window(env={"EDITOR": "edit"}).press("a start", "ctrl+g").shows("❯ a start", "  and more")
    assert " icanon" in (product.home / "seen").read_text()
    only.press("ctrl+c").send("!!read word; echo got $word").until(lambda: only.settings == only.settings_before)
    only.write("this\n")
    only.shows("got this", "Press Enter").press("ctrl+c").write("\n")
    only.shows(READY, without="got this")


def test_a_missing_editor_leaves_the_draft(window):
    window(env={"EDITOR": "nothing-here"}).press("my words", "ctrl+g").shows("no editor 'nothing-here'", "❯ my words")


def test_suspending_gives_back_the_tty_and_the_data_directory(product, server, window):
    product.install("mendcode", f'exec {" ".join(product.program)} "$@"')
    program, product.program = product.program, [str(product.bin / "bash"), "--norc", "-i"]
    shell = window(wait="bash")
    product.program = program
    shell.write("mendcode\n")
    shell.shows(READY).send("hello").shows("◆ Done").press("ctrl+z").shows("Stopped")
    assert product.run("meanwhile")["status"] == "completed"
    server.script(Reply("Back again"))
    shell.write("fg\n")
    shell.until(lambda: shell.output.count(b"\x1b[?1049h") == 2)
    product.install("vi", 'echo editing; read line; echo "$line" > "$1"')
    shell.press("ctrl+g").shows("editing").press("ctrl+z").until(lambda: shell.output.count(b"Stopped") == 2)
    # An editor that is slow to stop would take the first letter.
    jobs = psutil.Process(shell.process.pid)
    shell.until(lambda: set(while_alive(jobs.children(True), psutil.Process.status).values()) == {"stopped"})
    shell.write("fg\nfrom the editor\n")
    shell.shows("❯ from the editor")
    assert shell.output.count(b"\x1b[?1049h") == 3
    shell.press("enter").shows("Back again").send("/quit").shows("Go on with")
