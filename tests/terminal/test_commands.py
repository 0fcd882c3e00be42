"""The slash menu and the commands."""

import json
import re

from support.exchange import call
from support.product import eventually, is_alive
from support.window import KEYS, READY


def test_the_menu_completes_names_aliases_and_argument_words(product, window):
    product.configure(slashCommands=[{"name": "/PWD", "aliases": ["Where"]}, {"name": "fork", "hidden": True}])
    only = window().press("/").shows(" All  Session ", "/new", without="/fork").press("right", "right")
    only.shows("/stash", without="/new").press("resu").shows("❯ /sessions").press("ctrl+c")
    only.press("/tie", "tab").shows("minimalist", "balanced").press("scr", "tab").shows("❯ /tier scratchpad", "default")
    only.press("of", "enter").shows("Scratchpad in the dock: off")
    only.press("/scratchpad").shows("off · /tier scratchpad on").press("enter").shows("/scratchpad is off")
    only.send("/where").shows(str(product.project))


def test_unknown_and_retired_names_run_nothing_and_paths_are_text(server, window):
    only = window().send("/tui").shows("/tui is now /customize", READY)
    only.send("/clear all that").shows("/clear is now /new", "❯ /clear all that").press("ctrl+c")
    only.send("/modle").shows("Did you mean /model?", "❯ /modle").press("ctrl+c")
    only.send("/xyzzy").shows("There is no command /xyzzy. /help lists them,").press("ctrl+c")
    only.send("/computer").shows("The feature computer is off: /tier computer").press("ctrl+c")
    only.send("/usr/bin/env is missing").shows("◆ Done")
    assert len(server.requests) == 1 and "/usr/bin/env is missing" in server.requests[0].last


def test_sessions_are_titled_renamed_searched_and_deleted(product, server, window):
    server.title = "A fine title"
    server.script("It is about zebras.")
    only = (
        window()
        .send("a question too long to be its own title " * 2)
        .shows("◆ A fine title")
        .send("/new")
        .shows("Recent here")
    )
    only.send("second question").shows("◆ Done").send("/rename Mine").shows("◆ Mine")
    only.send("/sidebar").shows("Sessions", "+ new").click("A fine title").shows("zebras").click("+ new")
    only.shows("Recent here").send("/sessions zebras").shows("Sessions here", "about zebras").press("ctrl+d")
    only.shows("Delete this session?").press("2").shows("No session has these words")
    assert [session["title"] for session in product.json("session", "list")] == ["Mine"]


def test_fork_tree_and_retry_branch_without_touching_the_original(product, server, window):
    server.script("Answer one", "Answer two", "Answer two, again", "Another way")
    only = window().send("question one").shows("Answer one", READY).send("question two").shows("Answer two", READY)
    only.send("/retry").shows("Answer two, again", READY)
    assert "Answer two" not in server.requests[2].text and "Answer one" in server.requests[2].text
    only.send("/fork Side").shows("◆ Side", "You are in a fork").send("/tree").shows("Branches", "◆ Side")
    only.click("│ question one").shows("Branch from here").press("1")
    only.shows("│ ❯ question one", without="Answer one").send(", reworded").shows("Another way")
    assert "Answer one" not in server.requests[3].text and len(product.json("session", "list")) == 4


def test_export_writes_each_form_and_asks_before_replacing(product, window):
    product.write("kept.md", "mine")
    only = window().send("/export").shows("no messages yet").send("hello there").shows("◆ Done")
    only.send("/export kept.md").shows("That file exists").press("enter").shows(READY)
    only.send("/export ~/All.JSON").shows("Wrote")
    assert product.read("kept.md") == b"mine"
    assert "hello there" in [
        event.get("text") for event in json.loads((product.home / "All.JSON").read_text())["events"]
    ]
    assert "## User\n\nhello there" in only.send("/copy all").copies()


def test_model_and_effort_reach_the_next_request(product, server, window):
    only = window().send("/model nowhere/x").shows("nowhere").send("/model responses/gpt-5").shows("Using responses/")
    only.send("/model effort high").shows("Effort: high").send("go").shows("◆ Done", "responses/gpt-5 high")
    assert server.requests[0].body["reasoning"]["effort"] == "high" and product.saved()["model"] == "responses/gpt-5"


def test_ps_lists_and_stops_background_jobs(product, server, window):
    server.script(call("shell", command="echo $$ > pid; sleep 600", background=True))
    only = window().send("/permissions full").shows("nothing asks").send("go").shows("◆ Done", "· /ps")
    job = eventually(lambda: (product.project / "pid").exists() and product.read("pid"))
    only.send("/ps").shows("In the background").press("x").shows("Stopped 1 job", without="· /ps")
    eventually(lambda: not is_alive(job))


def test_cd_moves_the_session_and_the_footer_follows_the_branch(product, server, window):
    (product.home / "other/.git").mkdir(parents=True)
    (product.home / "other/.git/HEAD").write_text("ref: refs/heads/topic\n")
    only = window("-d").send("hello").shows("◆ Done").send("/cd nowhere").shows("✗ /", "directory.")
    server.script(call("shell", command="touch here"), "Touched")
    only.send("/cd ~/other").shows("~/other", "· topic").send("go").shows("Touched")
    assert (product.home / "other/here").exists()


def test_the_status_pages_show_no_key(product, window):
    product.configure(
        providers=product.settings["providers"] | {"own": {"baseUrl": "http://x", "apiKey": "sk-" + "k" * 20}}
    )
    only = window(size=(120, 160))
    pages = {"/doctor": "inside this terminal", "/debug-config": 'providers.own = {"baseUrl"'}
    pages |= {"/daemon": "0 standing", "/?": "◆ Help"}
    for command, text in pages.items():
        only.send(command).shows(text).press("escape").shows(READY)
    assert b"k" * 20 not in only.output


def test_a_theme_is_previewed_before_it_is_saved_and_colours_the_next_first_paint(product, window):
    only = window().send("/theme").shows("midnight").press("down")
    only.until(lambda: only.screen.buffer[1][0].bg == "0d1324")
    only.press("escape").until(lambda: only.screen.buffer[1][0].bg == "14161b")
    assert "theme" not in product.saved()
    only.send("/theme Paper").until(lambda: only.screen.buffer[1][0].bg == "faf7f0")
    assert b"48;2;250;247;240" in window().output.partition(b"\x1b[2J")[0]


def test_a_theme_file_is_read_as_people_save_it_and_its_mistakes_are_named(product, window):
    (product.data / "themes").mkdir()
    text = '\ufeff{\r\n // mine\r\n "Base": "Paper", "Background": "#FFEEDD", "acent": "red", "link": "#12",\r\n}'
    (product.data / "themes" / "Mine.JSON").write_text(text, newline="")
    product.configure(theme="mine")
    only = window(size=(200, 24)).shows("acent is no colour slot. Did you mean accent?", "link must be a colour")
    assert only.screen.buffer[1][0].bg == "ffeedd"


def test_settings_customize_footer_and_keymap_take_effect_and_are_saved(product, server, window):
    server.script("| a | b |\n|---|---|\n| 1 | 2 |")
    only = window(size=(80, 40)).send("go").shows("│ a │ b │")
    only.send("/customize tables").shows("How a table is ruled").press("enter").shows("Before", "minimal")
    only.press("4").shows("Customize").press("escape").shows(READY, without="│ a │ b │")
    only.send("/settings automatic").until(lambda: re.search("Automatic titles +on", only.text))
    only.press("enter").until(lambda: re.search("Automatic titles +off", only.text))
    only.press("escape").shows(READY).send("/footer +tier -model").shows("smart · balanced")
    only.send("/keymap new session").shows("Keys").press("enter").shows("Press the new key").press("ctrl+n")
    only.shows("❯ ctrl+n").press("escape").shows(READY).press("ctrl+n").shows("Recent here")
    saved = {"markdownTableStyle": "minimal", "autoTitle": False, "keys": {"/new": "ctrl+n"}}
    assert product.saved().items() >= saved.items()


def test_minimalist_is_compact_has_a_short_menu_and_imports_nothing_that_is_off(product, window):
    product.configure(tier="minimalist")
    product.program[-2:] = ["-c", _LISTS_IMPORTS]
    only = window().send("go").shows("◆ Done")
    assert [line.strip() for line in only.lines[:3]] == ["", "❯ go", "Done."]
    only.press("/th").shows("❯ /th", without="/theme").press("eme").shows("off · /tier balanced")
    only.press("ctrl+c").send("/quit").ended()
    imported = (product.home / "imported").read_text().split()
    assert "mendcode.features.status" in imported
    assert not {f"mendcode.features.{name}" for name in ("titles", "scratchpad", "todo", "connect")} & {*imported}


def test_a_feature_that_is_added_to_minimalist_brings_its_commands(product, window):
    product.configure(tier="minimalist")
    only = window().send("/loops").shows("/loops is off").send("/tier loops on").shows("again: on")
    only.press("/loo").shows("❯ /loops", without="off ·").press("enter").shows("This project has no loop")
    only.press("escape").shows(READY).send("/tier pr_watch on").shows("PR watch: on")
    only.send("/pr").shows("Pull requests", "Wake this session")


def test_exit_and_resume_need_no_slash(server, window):
    only = window().send("resume").shows("Sessions here").press("escape").shows(READY)
    for count, text in enumerate((" exit", "resume"), 1):
        only.send(text).until(lambda count=count: only.text.count("◆ Done") == count)
    assert only.send("exit").ended() == 0 and server.requests[-1].prompts == ["exit", "resume"]


_LISTS_IMPORTS = """
import pathlib, sys
from mendcode.cli.dispatch import execute
execute([])
(pathlib.Path.home() / "imported").write_text(" ".join(sys.modules))
"""


def test_the_sidebar_follows_renames_and_forks(window):
    only = window(size=(120, 30)).send("go").shows("◆ Done").send("/sidebar").shows("+ new")
    only.send("/rename First").send("/fork Second").shows("↳ Second")
    only.until(lambda: any("First" in line[:20] and "now │" in line for line in only.lines))


def test_habits_from_other_agents_lead_somewhere(window):
    only = window().press("?").shows("/help lists commands and keys").press("backspace").send("hello").shows("◆ Done")
    only.press("draft", "escape", "escape", "!").shows("❯ draft!").press("ctrl+c").shows(READY)
    only.write(KEYS["escape"] * 2)
    only.shows("a message to go back to it", "│ hello")


def test_what_errors_point_to_runs_in_the_minimalist_tier_too(window):
    only = window("--tier", "minimalist").send("/providers").shows("no key yet").press("escape").shows(READY)
    only.send("/doctor").shows("◆ Doctor").press("escape").shows(READY)
    only.send("/workflows").shows("off · /tier balanced").send("/tier balanced").shows("Tier: balanced")
