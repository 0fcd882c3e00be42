"""Who may see and do what."""

import socket

import pytest

from support.crew import Crew, task
from support.desktop import act, box_of, click, key, last_picture, look, typed
from support.product import eventually
from support.window import Window

pytestmark = pytest.mark.interop


def test_a_grant_covers_one_application_and_looking_does_not_cover_input(product, server, desktop, client):
    pad, other = desktop.pad(), desktop.pad("other", "300x200+600+100")
    typing = act("pad#1", typed("a"))
    server.script(look(), look(), look("pad#1"), typing, act("pad#1", typed("b")), act("other#1", typed("c")))
    session, asked = product.prompt(client), []
    for choice in ("session", "session", "session", "deny"):
        asked.append(request := client.until("request.opened"))
        assert len(asked) > 3 or pad() == []
        client.call("request.answer", session=session, request=request["request"], choice=choice)
    client.until("turn.finished")
    assert [(each["effects"]["target"]["grant"], *each["offers"]) for each in asked] == [
        ("screenshots of the desktop", "computer(whole desktop)"),
        ("screenshots of pad", "computer(pad/look)"),
        ("any clicks and keys in pad", "computer(pad/input)"),
        ("any clicks and keys in other", "computer(other/input)"),
    ]
    assert "no secret can be masked" in asked[0]["reason"]
    assert f"whole desktop (on {socket.gethostname()}, display {desktop.display})" in asked[0]["detail"]
    assert eventually(pad) == ["key a 0", "key b 0"] and other() == []


def test_the_terminal_shows_the_window_and_every_step(product, server, desktop):
    pad = desktop.pad(title="Draft \u202e[b]")
    product.configure(permissions={"allow": ["computer(whole desktop)"]})
    server.script(look(), act("pad#1", click(200, 200, count=2), typed("hi\n"), key("Control+S")), "Saved.")
    window = Window(product, size=(110, 30))
    try:
        window.shows("❯").send("go").shows(
            "Operate this window?",
            "Bring pad's window \"Draft",
            '[b]" to the front',
            "• double-click at 200,200 (25% across, 31% down)",
            '• type "hi\\n" (\\n presses Enter)',
            "• press ctrl+s",
            "• show the model that window",
            "it acts as you in pad",
            "Allow any clicks and keys in pad for the session",
            "Always allow computer(pad/input) in this project",
        )
        assert "\u202e" not in window.text and pad() == []
        window.answer("1").shows("Saved.", "The model saw pad's window \"Draft")
    finally:
        window.close()
    eventually(lambda: "key s 4" in pad())


def test_an_allow_rule_reaches_one_application_and_tells_nothing_of_others(product, desktop):
    pad, other = desktop.pad(), desktop.pad("other", "300x200+600+100")
    product.configure(permissions={"allow": ["Computer(PA*)"]})
    whole, shown, done, foreign, absent = product.tools(
        look(), look("Pad"), act("pad#1", typed("a")), look("other"), look("paper"), flags=()
    )
    assert all("needs the user's approval" in each for each in (whole, foreign))
    assert "computer(whole desktop)" in product.last_run["stderr"] and "paper has no window" in absent
    assert "pad#1" in shown and "other" not in shown + done
    assert eventually(pad) == ["key a 0"] and other() == []


def test_a_denied_application_is_black_and_unlisted_even_in_full_mode(product, server, desktop):
    desktop.pad()
    desktop.pad("vault", "300x200+400+200", "#ffff00", title="Bank")
    product.configure(permissions={"deny": ["computer(vault)"]})
    listed, direct = product.tools(look(), look("vault"))
    picture = last_picture(server.requests[-1])
    assert box_of(picture, (0, 255, 0)) and not box_of(picture, (255, 255, 0))
    assert picture.getpixel((990, 690)) != (0, 0, 0)
    assert "pad#1" in listed and "Bank" not in listed and "the rule computer(vault) denies it" in direct


def test_plan_mode_and_a_read_only_child_only_look(product, server, desktop):
    pad = desktop.pad()
    product.configure(permissions={"allow": ["computer"]}, tier="full")
    calls = look(), look("pad#1"), act("pad#1", click(200, 200))
    _, shown, refused = product.tools(*calls, flags=("--permission-mode", "plan"))
    assert "pad#1" in shown and "plan mode allows only looking" in refused
    crew = Crew(server)
    crew.script("parent", task("child", agent="explore"))
    crew.script("child", *calls)
    product.run("<parent>", "-d")
    _, shown, refused = crew.results("child")
    assert "pad#1" in shown and "this agent is read-only" in refused and pad() == []


def test_a_terminal_that_may_show_mendcode_takes_no_input(product, desktop, missing):
    product.offer("tmux") or missing("tmux")
    # Without its title, as in a background tab.
    own = ["env", "-i", *map("=".join, product.environment.items()), "TERM=xterm", *product.program, "--plain"]
    desktop.terminal("own", "sh", "-c", 'cd "$0" && "$@"', product.project, *own)
    tmux = [product.bin / "tmux", "-S", product.root / "tmux", "-f", "/dev/null"]
    desktop.terminal("relay", *tmux, "set", "-g", "exit-unattached", "on", ";", "new", "cat")
    pads = desktop.pad("console", title="Fix it · mendcode - Chromium"), desktop.pad("named")
    names = "own#1", "relay#1", "console#1", "named#1"
    eventually(product.daemon_pid)
    listed, *told = product.tools(
        look(), *(act(name, typed("1")) for name in names), env={"WINDOWID": desktop.window("named")}
    )
    assert listed.count("takes no input") == 4 and "it shows tmux" in told.pop(1)
    assert all("could answer its approvals" in each for each in told) and [pad() for pad in pads] == [[], []]


def test_a_terminal_is_judged_again_when_the_call_runs(product, server, desktop):
    notes = desktop.terminal("notes")

    def retitled(_request):
        desktop.user("set_window", "--name", "work · mendcode", desktop.window("notes"))
        return act("notes#1", typed("1"))

    server.script(look(), retitled)
    product.run("go", "-d")
    assert "could answer its approvals" in server.requests[-1].results[1] and notes() == ""


def test_typing_stops_when_mendcode_comes_up_in_the_window(product, server, desktop, missing):
    product.offer("tmux") or missing("tmux")
    tmux = [product.bin / "tmux", "-S", product.root / "tmux", "-f", "/dev/null", "set", "-g", "exit-unattached", "on"]
    desktop.terminal("shell", "sh", "-c", 'read line; exec "$@"', "sh", *tmux, ";", "new", "cat")
    pad = desktop.pad()
    server.script(look(), act("shell#1", typed("\n" * 4000)), act("pad#1", typed("x" * 4000)))
    running = product.start("run", "go", "-d")
    eventually(pad)
    desktop.user("set_window", "--name", "Console · mendcode", desktop.window("pad"))
    running.communicate(timeout=60)
    _, relayed, retitled = server.requests[-1].results
    stopped = "keys were pressed, and then the window took no more input, because"
    assert f"{stopped} it shows tmux" in relayed and f"{stopped} mendcode runs in it" in retitled


def test_a_terminal_is_named_as_one_and_is_no_way_out_of_the_sandbox(product, desktop):
    notes, _ = desktop.terminal("notes"), desktop.pad()
    product.configure(permissions={"allow": ["computer(whole desktop)"]})
    calls = look(), act("notes#1", typed("ls\n")), act("pad#1", typed("a"))
    assert "no shell rule checks what is typed there" in product.tools(*calls, flags=())[1]
    product.configure(sandbox={"mode": "workspace-write"})
    _, terminal, pad = product.tools(*calls, flags=())
    assert "would run outside the sandbox" in terminal and "acts as you in pad, outside the sandbox" in pad
    assert notes() == ""
