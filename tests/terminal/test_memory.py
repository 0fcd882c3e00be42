"""/memory, /dream and /areas."""

import json

from support.exchange import call
from support.product import eventually


def test_a_save_is_one_row_and_memory_is_managed_in_a_list(product, server, window):
    server.script(call("memory", text="Use tabs"), "Noted.")
    only = window().send("remember").shows('· Memory saved · project · "Use tabs" · /memory undo', "◆ Done")
    assert "✓ memory" not in only.text
    only.send("/mem add --user My password is swordfish").shows("never remembered")
    only.send("/memory add --user Be brief").shows('Memory saved · user · "Be brief"')
    only.send("/memory undo").shows('Memory deleted by undo · user · "Be brief"')

    server.script(json.dumps([{"action": "add", "scope": "user", "text": text} for text in ("Good one", "Bad one")]))
    only.send("/dream").shows("Dream is off", "Switch it on").press("enter").shows("made 2 proposals")
    only.send("/dream status").shows("only on request", 'add · user · "Good one"').press("escape")
    only.shows(without="only on request").send("/memory delete bad").shows("Proposed by Dream").press("ctrl+d")
    only.shows("proposal rejected", "Nothing matches").press("ctrl+u", "good").shows("❯ Good one").press("tab")
    only.shows("Saved by Dream").press("ctrl+u", "tabs").shows("❯ Use tabs").press("enter").shows("1 Edit")
    only.press("1").shows("Edit the memory").send(" only").shows("Memory updated", "❯ Use tabs only")
    only.press("ctrl+u", "Memory: on").shows("❯ Memory: on").press("enter").shows("Memory is off")
    only.press("ctrl+u", "tabs").shows("❯ Use tabs only").press("ctrl+d").shows("Delete this memory?")
    only.press("2").shows("Memory deleted")
    assert [(each["text"], each["state"]) for each in product.json("memory")["memories"]] == [("Good one", "saved")]
    assert "swordfish" not in product.stored()


def test_the_plain_screen_has_the_row_and_the_list(product, server, window):
    server.script(call("memory", text="Use tabs"))
    only = window("--plain", size=(120, 60), wait="Type a message")
    steps = {"go": "Turn completed", "/memory": "1. Use tabs", "1 d": "2. Delete it", "2": "Nothing is remembered"}
    for line, shown in steps.items():
        only.write(f"{line}\n")
        only.shows(shown)
    assert "Memory saved · project" in only.text and "Tool done" not in only.text and "Memory deleted" in only.text


def test_choices_stay_in_the_area_that_they_were_made_in(product, server, window):
    (work := product.home / "work").mkdir()
    product.configure(permissionMode="edits", modelProfiles={"chat/w": {}})
    only = window(size=(100, 30)).send("/permissions full").shows("full ·")
    only.send("at home").shows("◆ Done").send("/areas").shows("everything else").press("2").shows("A name for")
    only.send("Work").shows("The area's folder").press("ctrl+u").send("~/nosuch").shows("is not a folder")
    only.send("~/work").shows("Model for work").press("chat/w").shows("❯ chat/w").press("enter")
    only.shows("is now in the area work", "New area").press("escape").shows(without="New area")
    only.send("/cd ~/work").shows("conversation stays in the area personal")
    only.send("/new").send("/permissions plan").shows("plan · chat/m")
    only.send("/cd ~/work").shows("edits · chat/w", "area work")

    only.send("/model chat/w2").shows("Using chat/w2").send("/model roles title chat/t").shows("Title: chat/t")
    only.send("/fallback chat/f").shows("outage: chat/f").send("/memory add --user Work only").shows("Memory saved")
    own = {"folders": ["~/work"], "model": "chat/w2", "modelRoles": {"title": "chat/t"}, "fallbackModels": ["chat/f"]}
    assert product.saved() == product.settings | {"areas": {"work": own}}
    only.send("/permissions smart").shows("smart · chat/w2").send("at work").shows("◆ Done")
    assert server.requests[-1].model == "w2" and str(work) in server.requests[-1].system

    home = product.json("session", "list", "--here")[0]["id"]
    only.send(f"/sessions {home}").shows("at home", without="area work")
    only.send("/new").shows("edits · chat/m", without="❯ at home")

    only.send("/areas").shows("1 memory").press("1").shows("Remove the area…").press("5").shows("Delete its 1 memory")
    only.press("2").shows("removed", "New area").press("2").shows("The removed area work").press("3")
    only.shows("New area", without="The removed area")
    assert product.saved()["areas"] == {} and product.json("memory")["memories"][0]["text"] == "Work only"


def test_a_daily_dream_outlives_the_terminal_that_set_it(product, window):
    product.configure(dreamEnabled=True)
    only = window().send("/dream daily 3am").shows("next at 03:00")
    assert only.send("/quit").ended() == 0
    assert product.daemon_pid() and product.json("dream", "status")["nextAt"]
    assert product.json("dream", "daily", "off")["daily"] is None
    eventually(lambda: not product.daemon_pid())


def test_setup_in_an_area_saves_there(product, window):
    product.settings["providers"]["chat"]["defaultModel"] = "usual"
    product.configure(areas={"work": {"folders": [str(product.project)]}})
    only = window().send("/setup").shows("1 chat/usual").press("1").shows("How much").press("2").shows("Ready, with")
    own = {"folders": [str(product.project)], "model": "chat/usual", "permissionMode": "ask"}
    memory = {"memoryEnabled": False, "memoryRequireApproval": True}
    assert product.saved() == product.settings | memory | {"areas": {"work": own}}
    only.send("/dream").shows("/dream is off · it needs memoryEnabled")
