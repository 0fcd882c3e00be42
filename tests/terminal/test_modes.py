"""The permission mode never becomes looser unless the user asks for that."""

from support.exchange import call
from support.window import READY


def is_in(window, mode):
    window.until(lambda: window.lines[-1].startswith(f"  {mode} · "))
    return window


def test_a_new_session_takes_the_mode_chosen_here_not_that_of_one_that_was_opened(product, server, window):
    first = window().send("/permissions ask").send("go").shows("◆ Done").send("/new").shows("Recent here")
    is_in(first, "ask").send("/permissions full").send("again").shows("◆ Done")
    is_in(is_in(first, "full").send("/new").shows("Recent here"), "smart").send("/quit").ended()
    is_in(is_in(window("--continue"), "full").send("/new").shows("Recent here"), "smart")
    flagged = window("--continue", "--permission-mode", "ask").send("/new").send("one").shows("❯ one", "◆ Done")
    server.script(call("write", path="a.txt", content="a"))
    flagged.send("two").shows("Make this change?")


def test_leaving_plan_mode_returns_to_the_mode_before_it_and_full_is_never_preselected(product, server, window):
    product.configure(permissionMode="full")
    only = window("--permission-mode", "ask").send("/plan").send("/plan").shows("Left plan mode, for ask")
    server.script(call("submit_plan", plan="# A plan"))
    only.send("/plan do it").shows("❯ 1  Go ahead, with edits approved", "3  Go ahead in full mode")


def test_a_retry_keeps_the_directory_and_does_not_store_the_dangerous_flag(product, server, window):
    only = window("-d").send("go").shows("◆ Done").send("/cd ~").shows("Moved to")
    server.script(call("shell", command="touch here"), "Touched")
    only.send("/retry").shows("Touched", READY)
    newest = product.json("session", "list")[0]
    assert (product.home / "here").exists() and newest["parent"] and "permissionMode" not in newest


def test_the_demo_has_its_own_mode_and_gives_the_flag_back(window):
    only = window("--permission-mode", "plan").send("/demo").shows("Run this command?").press("escape").shows(READY)
    only.send("/fork").shows("You are in a fork").send("/new").shows("plan · chat/m")
