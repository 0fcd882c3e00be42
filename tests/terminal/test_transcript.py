"""Reading the conversation: streaming, scrolling, finding, copying, and text that must stay text."""

import re

import pytest

from support.exchange import Reply, call, chunks, error
from support.window import READY

LONG = "\n\n".join(f"Paragraph {number} has a few words, and then a few more." for number in range(60))


def test_position_holds_while_it_streams_and_through_a_resize(server, window):
    gate = server.gate()
    server.script(Reply(LONG, [("shell", {"command": "seq 50"})], hold=gate), "The very end")
    only = window("-d").send("go").shows("Paragraph 59")
    only.press("pageup", "pageup").shows("Jump to latest", "Paragraph 38", without="Paragraph 46")
    top = re.search(r"Paragraph \d+", only.text)[0]
    gate.set()
    only.shows(READY)
    assert re.search(r"Paragraph \d+", only.text)[0] == top
    only.resize(41, 24)
    only.until(lambda: only.lines[-2].endswith("╯") and len(only.lines[-2]) == 41)
    assert re.search(r"Paragraph \d+", only.shows(top).text)[0] == top
    only.click("Jump to latest").shows("The very end", without="Jump to latest")


@pytest.mark.interop
def test_wheel_keys_scrollbar_and_find_reach_all_of_a_long_session(product, server, client, window):
    server.fallback = lambda request: f"Answer {len(server.requests)}."
    session = product.prompt(client, "Question 1?")
    for number in range(2, 131):  # more than the terminal keeps in memory
        client.until("turn.finished")
        client.call("session.prompt", session=session, text=f"Question {number}?")
    only = window("--continue").shows("Answer 130.")
    only.mouse(64, 10, 10).shows("Jump to latest").mouse(65, 10, 10).shows(without="Jump to latest")
    only.press("ctrl+home").shows("Question 1?", "Answer 1.")
    only.drag((79, 1), (79, 10)).shows("Question 70?")
    only.press("ctrl+end").shows("Answer 130.")
    only.send("/find answer 2").shows("1 of 11", "Answer 29.").press("enter").shows("2 of 11")
    only.press("down", "down").shows("11 of 11", "Answer 2.").press(".").shows("1 of 1 ")
    only.press("zz").shows("no match").press("escape").shows(READY)


def test_reasoning_and_tool_output_fold_and_expand(product, server, window):
    product.write("notes.txt", "first note\nsecond note\n")
    server.script(Reply("", [("read", {"path": "notes.txt"})], "Let me look.\nIt may be long."))
    only = window().send("go").shows("▸ Thought  Let me look.", "✓ read notes.txt", "◆ Done")
    assert "It may be long" not in only.text and "second note" not in only.text
    only.click("read notes.txt").shows("second note", without="It may be long")
    only.press("ctrl+o").shows("It may be long").press("ctrl+o").shows(without="second note")


def test_a_command_shows_its_output_while_it_runs_and_escape_stops_it(server, window):
    server.script(call("shell", command="echo $((6 * 7)) so far; sleep 600"))
    only = window("-d").send("go").shows("│ 42 so far", "Running shell")
    window("--continue", wait="│ 42 so far")
    only.press("escape").shows("■ Stopped", READY)


def test_the_status_line_has_time_tokens_and_cost_and_a_failure_says_why(product, server, window):
    product.configure(modelProfiles={"chat/m": {"contextWindow": 100_000, "price": {"input": 10, "output": 100}}})
    server.script(Reply("Hello", usage=(25_000, 1000, 0)), error(400, "No such thing"), "Second try")
    only = window().send("go").shows("25k in · 1k out · $0.35", "26k of 100k (26%)")
    assert re.search(r"◆ Done · [\d.]+s", only.text)
    only.send("more").shows("✗ Failed", "No such thing", READY).send("/retry").shows("Second try")


def test_copying_gives_the_source_and_claims_success_only_when_known(product, server, window):
    sentence, code = "word " * 30 + "end", "def f():\n\treturn '" + "x" * 90 + "'"
    server.script(answer := f"Start {sentence}\n\n```python\n{code}\n```")
    only = window(env={"DISPLAY": ":0"}).send("go").shows("◆ Done")
    x, y = only.place_of(" end")
    assert only.drag(only.place_of("Start"), (x + 3, y)).copies() == f"Start {sentence}"
    only.shows("Sent the selection", without="Copied")
    assert only.press("ctrl+x", "Y").copies().rstrip("\n") == code
    assert only.click("copy").copies().rstrip("\n") == code
    only.shows("Sent the source")
    product.install("xclip", 'cat > "$HOME/clipboard"')
    only.send("/copy").shows("Copied the answer")
    assert (product.home / "clipboard").read_text() == answer


def test_of_two_quick_copies_the_later_one_stays_on_the_clipboard(product, server, window):
    product.install("xclip", 'text=$(cat); [ "$text" = first ] && sleep 0.5; echo "$text" >> "$HOME/clipboard"')
    server.script("first and second")
    only = window(env={"DISPLAY": ":0"}).send("go").shows("◆ Done")
    x, y = only.place_of("first and")
    only.drag((x, y), (x + 4, y)).copies()
    only.drag((x + 10, y), (x + 15, y)).copies()
    clipboard = product.home / "clipboard"
    only.until(lambda: clipboard.exists() and len(clipboard.read_text().split()) == 2)
    assert clipboard.read_text().split() == ["first", "second"]


def test_the_mouse_and_copy_on_select_can_be_switched_off(product, window):
    product.configure(copyOnSelect=False)
    only = window().send("go").shows("◆ Done")
    x, y = only.place_of("Done.")
    only.drag((x, y), (x + 3, y)).press("z").shows("❯ z")
    assert b"\x1b]52" not in only.output and only.press("ctrl+c").copies() == "Done"
    only.press("ctrl+c").send("/customize mouse").shows("Off leaves selecting").press("enter")
    only.until(lambda: re.findall(rb"\x1b\[\?1002([hl])", only.output)[-1] == b"l")


def test_outside_text_is_never_markup_or_an_escape_sequence(product, server, window):
    nasty = "[/bold] [link=x]a[/] \x1b]0;pwned\x07\x1b[2J\x9b31m\u202eevil"
    product.write("f.txt", nasty)
    server.title = nasty
    calls = [("read", {"path": "f.txt"}), ("shell", {"command": f"cat f.txt #{nasty}"})]
    server.script(Reply(nasty, calls, nasty), Reply(f"```{nasty}\n{nasty}\n```\n\n[a](http://x/\x1b]0;pwned\x07)"))
    only = (
        window(size=(120, 60))
        .send("go on " * 10)
        .shows("Run this command?", r"\x1b]0;pwned\x07\x1b[2J\x9b31m\u202eevil")
    )
    only.answer("1").shows("◆ Done").press("ctrl+o").shows("[/bold] [link=x]a[/]", "▾ Thought")
    only.until(lambda: "bold]" in only.lines[0])
    for sequence in ("\x1b]0;", "\x9b", "\u202e"):
        assert sequence.encode() not in only.output
    assert only.output.count(b"\x1b[2J") == 1  # the first paint's


def test_a_40_by_10_terminal_with_wide_characters_and_a_100_000_character_line(server, window):
    line = chunks({"content": "x" * 100_000 + " 終わり 🎉"})
    server.script(call("shell", command="make 日本語のテキスト 👍"), line)
    only = window(size=(40, 10)).send("こんにちは 🙂").shows("Run this command?", "make 日本語のテキスト 👍")
    assert {only.screen.buffer[y][39].data for y in range(10) if only.lines[y].startswith("│")} == {"│"}
    only.answer("enter").shows("終わり 🎉", "◆ Done").press("ctrl+home").shows("こんにちは 🙂")
    for command, text in ("/help", "Help"), ("/model", "Model"), ("/settings", "Settings"), ("/theme", "midnight"):
        only.send(command).shows(text, without=READY).press("escape").shows(READY)
    only.resize(3, 1)
    only.press("a").read(0.2)
    only.resize(40, 10)
    only.shows("❯ a")


def test_the_dock_shows_the_to_do_list_and_the_scratchpad_which_no_model_sees(server, window):
    items = [{"text": "Read the code", "status": "done"}, {"text": "Write the fix", "status": "in_progress"}]
    server.script(call("todo", items=items))
    only = window().send("/scratchpad my own note").shows("Note  my own note")
    only.send("go").shows("To do 1 of 2 done", "▸ Write the fix", "◆ Done")
    window("--continue").shows("To do 1 of 2 done", "my own note")
    assert "my own note" not in server.requests[-1].text


def test_a_command_that_fails_or_is_stopped_shows_its_end_and_its_length(server, window):
    count = "for n in {1..100}; do echo line $n; done"
    server.script(call("shell", command=f"{count}; exit 3"), call("shell", command=f"{count}; echo last; sleep 600"))
    only = window("-d", size=(100, 30)).send("go").shows("exit 3  100 lines", "│ line 100", "│ last")
    only.press("escape").shows("■ Stopped", "│ last", "│ Interrupted before it finished.")
