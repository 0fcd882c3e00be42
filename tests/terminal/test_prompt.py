"""Writing, pasting, mentioning, recalling and sending."""

import pytest
from PIL import Image

from support.exchange import Reply, call
from support.window import READY


def sent(server, index=-1):
    content = server.requests[index].history[-1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


def test_every_way_to_add_a_line_does_not_send(server, window):
    only = window().press("a", "ctrl+j", "b\\", "enter", "c", "\x1b[13;2u", "d", "\x1b[27;2;13~", "e").shows("  e")
    only.write("\r")
    only.shows("◆ Done")
    assert len(server.requests) == 1 and sent(server).endswith("a\nb\nc\nd\ne")


def test_a_paste_without_brackets_is_not_sent_line_by_line(server, window):
    only = window()
    only.write("one\rtwo\rthree")
    only.shows("❯ one", "  three").press("enter").shows("◆ Done")
    assert len(server.requests) == 1 and sent(server).endswith("one\ntwo\nthree")


def test_a_megabyte_is_folded_can_be_unfolded_and_arrives_whole(product, server, window):
    product.configure(modelProfiles={"chat/m": {"contextWindow": 9_000_000}})
    pasted = "".join(f"line {number:05} é @notes.txt {'x' * 24}\r\n" for number in range(21_000))
    product.write("notes.txt", "never asked for")
    only = window().press("before ").paste(pasted).press("after").shows("before [Pasted #1: 21,000 lines]after")
    only.press("ctrl+x", "u").shows("line 20999", "↑ 20,99").press("\x1f").shows("[Pasted #1")
    only.press("enter").shows("show all 21,001 lines", "◆ Done")
    assert sent(server).endswith("before " + pasted.replace("\r", "") + "after")
    assert "never asked for" not in server.requests[0].text


def test_a_paste_past_the_limit_is_refused_and_the_draft_stays(window):
    window().press("my words").paste("x" * (5 << 20)).shows("Save it to a file", "❯ my words")


def test_mentions_find_files_loosely_and_attach_them(product, server, window):
    product.write("src/billing/invoice totals.py", "TOTAL = 41")
    product.write("src/other.py", "OTHER = 1")
    only = window().press("explain @invtot").shows("src/billing/invoice totals.py", without="other.py")
    only.press("tab").shows('@"src/billing/invoice totals.py"').press("enter").shows("◆ Done")
    assert "TOTAL = 41" in server.requests[0].last and "OTHER" not in server.requests[0].text


def test_images_come_by_dragging_and_from_the_clipboard(product, server, window):
    Image.new("RGB", (8, 8), "red").save(path := product.home / "a shot.png")
    only = window(env={"DISPLAY": ":0"}).press("\x16").shows("No image was found")
    product.install("xclip", f'cat "{path}"')
    only.paste(f"'{path}'").press("\x16").shows("[Image #1] [Image #2]").press("enter").shows("+ a shot.png", "◆ Done")
    assert server.requests[0].last.count("data:image/png") == 2
    only.press("/plan like ").paste(str(path)).press("enter").until(lambda: len(server.requests) == 2)
    assert server.requests[1].text.count("data:image/png") == 3
    window().press("up").shows("❯ /plan like").press("enter").shows("has no image")


def test_a_shell_line_runs_unasked_and_the_model_sees_it_with_the_next_message(product, server, window):
    only = window().press("!echo $((6 * 7))").shows("─ shell ─").press("enter").shows("│ 42")
    only.send("!sleep 600").shows("Your command is running").press("escape").shows(without="Your command is running")
    assert not server.requests
    only.send("why?").shows("◆ Done").send("/export out.txt").shows("Wrote")
    assert "42" in server.requests[0].text and b"(run by the user) echo" in product.read("out.txt")


def test_history_is_per_project_keeps_drafts_and_can_be_searched(product, window):
    only = window().send("the first message").shows("◆ Done").press("a draft that I gave up", "ctrl+c", "up")
    only.shows("❯ a draft that I gave up").press("up").shows("│ ❯ the first message").press("down", "down").shows(READY)
    only.press("alt+r").shows("History: all").press("first").shows(without="gave up").press("enter")
    only.shows("│ ❯ the first message")
    elsewhere = window("--cwd", product.home).press("alt+r").shows("History: all")
    assert "first message" not in elsewhere.text


def test_the_stash_parks_a_prompt_for_any_terminal_of_the_project(window):
    window().press("for later", "ctrl+s").shows("Parked", READY)
    other = window().send("/stash pop").shows("❯ for later")
    other.press("ctrl+c").send("/stash pop").shows("The stash is empty")


def test_enter_steers_and_tab_queues_and_both_can_be_taken_back(server, window):
    gate = server.gate()
    server.script(Reply("On it", call("shell", command="true").calls, hold=gate), "Steered", "Followed up")
    only = window("-d").send("go").shows("On it", "steers this turn")
    only.press(" !not a command", "tab").shows("queued  !not").press("up").shows("❯  !not", without="─ shell")
    only.press("ctrl+u").send("also this").shows("steering  also this").press("later, wrong", "tab").shows(
        "queued  later, wrong"
    )
    only.press("up").shows("❯ later, wrong", without="queued  later").press("ctrl+w", "right one", "tab")
    only.shows("queued  later, right one")
    gate.set()
    only.shows("Followed up")
    assert sent(server, 1).endswith("also this") and sent(server, 2).endswith("later, right one")
    assert "wrong" not in server.requests[2].last


def test_escape_stops_the_turn_and_returns_what_was_queued(server, window):
    server.script(Reply("On it", hold=server.gate()))
    only = window().send("go").shows("On it", "steers this turn").press("next thing", "tab").shows("queued  next")
    only.press("escape").shows("■ Stopped", "│ ❯ next thing")
    assert len(server.requests) == 1


def test_shift_tab_changes_the_mode_everywhere_and_never_to_full(product, server, window):
    first = window("--process", "solo").send("go").shows("◆ Done")
    second = window("--continue")
    for mode in ("plan", "ask", "edits", "smart", "plan", "ask"):
        first.press("shift+tab")
        second.until(lambda mode=mode: second.lines[-1].startswith(f"  {mode} "))
    server.script(call("write", path="a.txt", content="a"))
    second.send("write it").shows("Make this change?")


@pytest.mark.parametrize("lines", [3, 30])
def test_a_paste_that_starts_like_a_command_is_a_message_also_when_recalled(product, server, window, lines):
    pasted = "![logo][logo]\n" + "touch ran\n" * lines
    only = window().paste(pasted).press("enter").shows("◆ Done", READY).press("up").shows(without=READY)
    only.press("enter").until(lambda: len(server.requests) == 2)
    assert sent(server) == pasted.rstrip() and not (product.project / "ran").exists()


def test_a_message_never_overtakes_the_commands_typed_before_it(product, server, window):
    server.script(call("write", path="a.txt", content="a"))
    only = window(wait="❯").send("/cd ~").send("/permissions ask").send("go").shows("Make this change?")
    only.answer("1").shows("◆ Done")
    assert (product.home / "a.txt").exists()


def test_a_recalled_paste_is_folded_again_and_sent_whole(server, window):
    text = "".join(f"row {number}\n" for number in range(300))
    only = window().press("see ").paste(text).press("enter").shows("◆ Done", READY)
    only.press("up").shows("│ ❯ see [Pasted #1: 300 lines]").press("enter").until(lambda: len(server.requests) == 2)
    assert server.requests[-1].prompts == [f"see {text.rstrip()}"] * 2
