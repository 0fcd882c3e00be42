"""The plain mode, for screen readers."""

import re

import pytest

from support.exchange import Reply, call


def say(only, line):
    only.write(f"{line}\n")
    return only


@pytest.mark.parametrize(("arguments", "env"), [(["--plain"], {}), ([], {"TERM": "dumb"})])
def test_lines_are_only_added_and_choices_are_numbered(product, server, window, arguments, env):
    server.script(call("shell", command="touch made"), Reply("All \x1b[31mfine"))
    only = window(*arguments, env=env, size=(100, 60), wait="Type a message")
    say(only, "two\\\nlines").shows("touch made", "1. Allow once", "Type a number from 1 to 5")
    say(only, "2 tests, I mean").shows("or press Ctrl+C")
    say(only, "4 not now").shows("Tool not run", "Agent: All", "Turn completed")
    say(only, "/permissions").shows("2. plan")
    say(only, "2").shows("plan: reads only")
    say(only, "/help").shows("Close a list", without="ctrl+o")
    assert say(only, "/quit").ended() == 0
    assert "two\\nlines" in server.requests[0].last and "not now" in server.requests[1].results[0]
    assert not re.search("[\x1b─-╿⠀-⣿]", only.output.decode()) and only.settings == only.settings_before


def test_a_key_is_not_echoed_and_ctrl_c_stops_a_turn(product, server, window):
    server.script(Reply("Slow", hold=server.gate()))
    only = say(window("--plain", wait="Type a message"), "go")
    only.until(lambda: server.requests)
    only.press("ctrl+c").shows("Turn interrupted")
    product.configure(keyStore="file")
    say(only, "/connect chat").shows("API key for")
    say(only, "sk-typed-12345678").shows("The key is in")
    assert b"sk-typed" not in only.output


def test_a_paste_is_one_message_and_a_cut_line_is_refused(server, window):
    only = say(window("--plain", wait="Type a message"), "x" * 5000).shows("so it was not sent")
    say(only, "!false\n/quit").shows("Pasted 2 lines")
    say(only, "why?").shows("Turn completed")
    assert len(server.requests) == 1 and "!false\\n/quit\\nwhy?" in server.requests[0].last
