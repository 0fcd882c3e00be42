"""Keys that arrive together, as over a slow connection, go where they would have gone one by one."""

from support.exchange import Raw, Reply, call
from support.product import KEY
from support.window import KEYS, READY

ENTER, ESCAPE = KEYS["enter"], KEYS["escape"]


def test_keys_behind_a_choice_go_to_the_next_dialog_and_never_to_the_model(product, server, window):
    only = window().send("/settings percent").shows("Compact at (percent)")
    only.write(f"{ENTER}0{ENTER}\x1560{ENTER}")  # 800 is refused, so it is asked again
    only.until(lambda: product.saved().get("compactAtPercent") == 60)
    only.shows("reset").press("escape").shows(READY).send("hello").shows("◆ Done")
    assert len(server.requests) == 1 and "hello" in server.requests[0].last


def test_a_key_pasted_before_its_dialog_opens_stays_hidden(product, server, window):
    product.configure(keyStore="file")
    server.pages = {"/v1/models": Raw({"object": "list", "data": [{"id": "small"}]})}
    only = window().send("/connect").shows("Connect a provider").press("another", "enter").shows("server's address")
    only.write(f"{server.url}/v1{ENTER}\x15lab{ENTER}\x1b[200~{KEY}\x1b[201~")
    only.shows("API key for", "•" * len(KEY))
    assert KEY.encode() not in only.output


def test_keys_behind_the_last_dialog_go_to_the_prompt(server, window):
    only = window().send("/settings percent").shows("Compact at (percent)")
    only.write(f"{ESCAPE}hello{ENTER}")
    only.shows("◆ Done")
    assert "hello" in server.requests[0].last


def test_keys_behind_a_dialog_do_not_answer_the_approval_it_hid(product, server, window):
    gate = server.gate()
    server.script(Reply(calls=call("shell", command="touch made").calls, hold=gate))
    only = window().send("go").send("/help").shows("esc close")
    gate.set()
    only.until(lambda: b"\x1b]2;? " in only.output)
    only.write(f"{ESCAPE}1")
    only.shows("Run this command?", "until you press ↓: 1").answer("escape").shows("■ Stopped")
    assert not (product.project / "made").exists()


def test_a_custom_command_is_offered_to_keys_typed_before_the_daemon_is_up(product, window):
    product.write(".claude/commands/hello.md", "Say good morning")
    only = window(wait="❯")
    only.write("/hel")
    only.shows("Say good morning")
