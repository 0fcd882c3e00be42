import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from mendcode.loader.catalog import Catalog
from mendcode.system.config_file import parse_config
from support import packaging
from support.exchange import Reply, call
from support.window import READY, Window

TABLE = "| Test | Result |\n|---|---|\n| split | passed |"
REACHABLE = """bell copyOnSelect density desktopNotices dock footer git.defaultTab jumpToLatest keys markdownColors
markdownCopyHints markdownHeadingStyle markdownRenderer markdownReorderRtl markdownTableStyle mouse panel panelWidgets
pathClick pet petAnimation petStyle plain reasoning sidebar slashCommands slashMenu theme""".split()  # noqa: SIM905


def change(**values):
    return call("customize_ui", set=values)


def annotated(product, more=""):
    """The settings as a person keeps them, on Windows."""
    path, body = product.data / "mendcode.json", json.dumps(product.settings)[1:-1]
    path.write_bytes(f'\ufeff// mine\r\n{{\r\n  {body},\r\n  "Theme": "ember", // warm\r\n{more}}}\r\n'.encode())
    return path


def test_it_lists_changes_and_undoes_after_a_restart(product, server):
    (product.data / "themes").mkdir()
    (product.data / "themes/Mine.JSON").write_text("{}")
    original = (path := annotated(product)).read_bytes()
    wanted = {"THEME": "Mine", "keys": {"/TREE": "Ctrl+O"}, "git.defaultTab": "commit", "markdownColors.link": "cyan"}
    listing, first, again, second = product.tools(
        call("customize_ui"),
        change(**wanted),
        change(theme="mine"),
        call("customize_ui", set='{"markdownTableStyle": "minimal", "theme": null}'),
    )
    assert "customize_ui" in server.requests[0].tools
    assert len(json.dumps(Catalog.read().definitions["customize_ui"], separators=(",", ":"))) <= 270
    # A new row of /customize must be looked at before the agent may set it.
    assert set(re.findall(r"(?m)^([\w.]+) = ", listing)) <= set(REACHABLE)
    assert 'markdownTableStyle = "box" · Tables: How a table is ruled · box | rules | grid | minimal' in listing
    assert 'theme = "ember"' in listing and "| mine" in listing and "`views`" in listing
    assert first.startswith("Saved. theme: ember → mine; keys./tree: (default) → ctrl+o; git.defaultTab: changes → ")
    assert first.endswith("ctrl+o no longer does expandAll.")
    assert "say that already" in again
    assert second == "Saved. markdownTableStyle: box → minimal; theme: mine → mend."
    assert path.read_bytes().startswith("\ufeff// mine\r\n".encode()) and b"// warm\r\n" in path.read_bytes()

    undo = call("customize_ui", undo=True)
    *undone, nothing = product.tools(undo, undo, undo, flags=("-d", "--tier", "minimalist"))
    assert "customize_ui" not in server.requests[-1].tools and "customize_ui" in server.requests[-1].system
    assert undone[0] == "Undone. markdownTableStyle: minimal → box; theme: mend → mine."
    assert "no change" in nothing
    assert parsed(path) == {name.replace("Theme", "theme"): value for name, value in parsed_bytes(original).items()}
    assert b"// warm\r\n" in path.read_bytes()


def parsed(path):
    return parsed_bytes(path.read_bytes())


def parsed_bytes(data):
    return parse_config(data.decode("utf-8-sig"), Path("mendcode.json"))


REFUSED = [
    *(({name: value}, "Only the user") for name, value in [
        ("permissionMode", "full"), ("PERMISSIONS.allow", ["shell"]), ("permissions", None), ("model", "chat/x"),
        ("providers", {"chat": {"baseUrl": "http://127.0.0.1:1"}}), ("tier", "full"), ("tierOverrides.hooks", False),
        ("runHooks", False), ("quotaRefresh", ["chat"]), ("processMode", "solo"), ("git", None),
        ("git", {"worktreeFolder": "x"}), ("areas.work.permissionMode", "full"), ("disabledPackages", []),
        ("keys", {"/permissions full": "f2"}), ("keys./trust", "f2"), ("keys./perm", "f2"), ("keys./plan", "f2"),
        ("keys", {"/model chat/x": "f2"}), ("keys", {"CYCLEMODE": "tab"}), ("keys./mine", "f2"),
        ("slashCommands", [{"name": "/Trust", "aliases": ["t"]}]),
        ("slashCommands", [{"name": "tier", "pinned": True}]), ("keys./new", "shift+tab"),
    ]),
    ({"sidebar": True, "density": "tight"}, "must be one of auto, comfortable, compact"),
    ({"sidebar": "yes"}, "true or false"),
    ({"sidebr": True}, "Did you mean sidebar?"),
    ({"font": "big"}, "`views`"),
    ({"$schema": "x"}, "no setting"),
    ({"theme": "papr"}, "Did you mean paper?"),
    ({"pet": "dukc"}, "Did you mean duck?"),
    ({"theme.x": "paper"}, "text in quotes"),
    ({"theme": "a\x1b[2J"}, "control or invisible"),
    ({"theme": "a" * 9000}, "up to 8000"),
    ({"footer": ["mode", "clock"]}, "footer[1]"),
    ({"markdownColors": {"lnk": "red"}}, "Did you mean link?"),
    ({"markdownColors": {"link": "reddish"}}, "must be a colour"),
    ({"markdownColors": "red"}, "an object"),
    ({"keys": {"redrw": "f2"}}, "Did you mean redraw?"),
    ({"keys": {"redraw": "hyper+q"}}, "is no key"),
    ({"keys": {"redraw": "r"}}, "types a character"),
    ({"keys": {"redraw": "ctrl+x"}}, "starts a chord"),
    ({"keys": {"redraw": "f2", "top": "f2"}}, "is bound to"),
    ({"keys": {"newline": "enter"}}, "`send` without a key"),
    ({"keys": {"/new": "escape n"}}, "`interrupt` without a key"),
    ({"slashCommands": [{"name": "trust", "hidden": True}]}, "Only the user can hide /trust"),
    ({"slashCommands": [{"name": "new", "aliases": ["trust"]}]}, "cannot be an alias"),
    ({"slashCommands": [{"name": "new", "colour": "red"}]}, "is not a setting"),
]  # fmt: skip


def test_it_refuses_what_is_wrong_or_more_than_the_screen(product):
    original = (path := annotated(product)).read_bytes()
    *results, deep = product.tools([*(change(**values) for values, _ in REFUSED), call("customize_ui", set="[" * 5000)])
    assert "nested too deeply" in deep
    for (values, said), result in zip(REFUSED, results, strict=True):
        assert said in result, values
    assert path.read_bytes() == original


def test_headless_it_needs_leave_and_names_what_overrides_it(product):
    [refused] = product.tools(change(sidebar=True), flags=())
    assert "Not changed" in refused and "--dangerous" in product.last_run["stderr"]
    assert "sidebar" not in product.saved()

    product.configure(permissions={"allow": ["customize_ui"]})
    product.write("mendcode.json", '{"dock": true}')
    product.cli("trust")
    [said] = product.tools(change(theme="paper", dock=False), flags=(), env={"MENDCODE_THEME": "forest"})
    assert "theme stays forest for as long as the variable MENDCODE_THEME sets it" in said
    assert f"dock stays true for as long as {product.project / 'mendcode.json'} sets it" in said
    assert product.saved()["theme"] == "paper"
    assert "Not changed" in product.tools(change(sidebar=True), flags=("--permission-mode", "plan"))[0]


def test_a_child_does_not_have_it(product, server):
    server.script(call("task", prompt="Tidy up"), change(sidebar=True), "I could not.", "Done.")
    product.run("go", "-d")
    assert "customize_ui" not in server.requests[1].tools and "Saved" not in server.requests[2].results[-1]
    assert "sidebar" not in product.saved()


def test_the_user_sees_it_before_it_is_saved_and_can_undo_it(product, server):
    plain_tables = Reply(calls=change(markdownTableStyle="minimal", sidebar=True).calls)
    server.script(TABLE, plain_tables, "As you like.", plain_tables, "Kept.")
    with closing(Window(product, size=(100, 40))) as window:
        window.shows(READY).send("a table").shows("┼", "◆ Done")
        window.send("make tables plain").shows("markdownTableStyle: box → minimal", "Sessions", without="┼")
        assert "sidebar" not in product.saved()
        window.answer("2").shows("As you like.", "┼", without="Sessions")
        assert "discarded" in server.requests[-1].results[-1] and "sidebar" not in product.saved()

        window.send("after all").shows("Keep this change").answer("1")
        window.shows("Kept.", "/customize undo", "Sessions", without="┼")
        assert product.saved()["sidebar"] is True
        product.configure(sidebar=True, markdownTableStyle="rules")
        window.send("/customize undo").shows("sidebar: true → false", "changed since", without="Sessions")
        assert product.saved() == {name: value for name, value in product.settings.items() if name != "sidebar"}


@pytest.mark.interop
def test_other_terminals_follow_and_a_stopped_turn_ends_the_preview(product, server):
    product.daemon()
    server.script(change(sidebar=True), change(sidebar=True), "Kept.")
    with closing(Window(product, size=(100, 30))) as window, closing(Window(product, "--plain")) as plain:
        window.shows(READY).send("sidebar").shows("Keep this change", "Sessions")
        window.answer("escape").shows("Stopped", without="Sessions")
        plain.shows("Type a message").press("sidebar\n").shows("sidebar: false → true").answer("1\n").shows("Kept.")
        window.shows("Sessions")
        plain.press("/customize undo\n").shows("Undone.")
        window.shows(READY, without="Sessions")


@pytest.mark.interop
def test_remove_that_panel(product, server):
    product.configure(panel="pulse")
    server.script(change(panelWidgets={"Pace": False}), "No pace.", change(panel="off"), "No panel.")
    with closing(Window(product, size=(140, 40))) as window:
        window.shows(READY, "Pace ─").send("drop that card").shows("Keep this", "Workspace ─", without="Pace ─")
        window.answer("1").shows("No pace.", READY).send("remove that panel").shows("Keep this", without="Workspace ─")
        window.answer("1").shows("No panel.", READY, without="Workspace ─")
        assert (product.saved()["panel"], product.saved()["panelWidgets"]) == ("off", {"pace": False})
        window.send("/customize undo").shows("Workspace ─")


def test_a_profiles_panel_can_be_removed_and_comes_back_by_undo_or_by_enabling_it_again(product):
    def in_effect():
        values = product.json("control-plane", "system", "config-layers")["effective"]
        return values["panel"], values["theme"]

    product.configure(panel="off"), product.cli("profile", "enable", "cockpit")
    remove = call("customize_ui", set={"panel": "off"})
    assert product.tools(remove) == ["Saved. panel: pulse → off."] and in_effect() == ("off", "cockpit")
    for row in (product.json("profile", "list")[0], product.json("profile", "show", "cockpit")):
        assert {"theme", "panel"} & {each["name"] for each in row["overrides"]} == {"theme"}
    assert product.tools(call("customize_ui", undo=True)) == ["Undone. panel: off → pulse."]
    assert in_effect() == ("pulse", "cockpit")
    product.tools(remove), product.cli("profile", "enable", "cockpit")
    assert in_effect() == ("pulse", "cockpit")


@pytest.mark.interop
def test_the_question_keeps_the_usual_keys_and_only_what_it_showed_is_saved(product, server):
    product.daemon()
    server.script(change(keys={"redraw": "down"}), "First.", change(sidebar=True, theme="ember"), "Second.")
    product.configure(theme="ember")
    with closing(Window(product, size=(100, 30))) as window:
        window.shows(READY).send("a key").shows("Keep this change").answer("down", "enter").shows("First.", READY)
        assert "keys" not in product.saved()
        window.send("sidebar").shows("Keep this change", "sidebar: false → true", without="theme:")
        product.configure(theme="paper")
        window.answer("1").shows("Second.")
        assert (product.saved()["sidebar"], product.saved()["theme"]) == (True, "paper")


@pytest.mark.interop
@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_preview_ends_with_the_daemon(product, server, end):
    product.daemon()
    server.script(change(sidebar=True))
    with closing(Window(product, size=(100, 30))) as window:
        window.shows(READY).send("sidebar").shows("Keep this change", "Sessions")
        product.kill_daemon() if end == "kill" else product.cli("daemon", "stop")
        window.shows(READY, without="Sessions")
        assert "sidebar" not in product.saved()


@pytest.mark.interop
def test_it_offers_the_themes_and_pets_that_the_terminal_has(product):
    files = {"Themes/Dusk.json": {}, "Pets/Owl.TOML": ""}
    packaging.write(product.data / "packages/birds", packaging.files_of("birds", files))
    packaging.write(product.data, {"pets/Old Dog.toml": b""})
    product.cli("profile", "enable", "cockpit"), product.cli("profile", "enable", "phosphor")
    wanted = [{"theme": "cockpit"}, {"theme": "dusk"}, {"pet": "Old Dog"}, {"pet": "Off"}]
    listing, aside, *saved = product.tools(call("customize_ui"), *(change(**each) for each in wanted))
    assert "no theme 'cockpit'" in aside
    assert saved == [
        "Saved. theme: phosphor → dusk.",
        "Saved. pet: (default) → old-dog.",
        "Saved. pet: old-dog → false.",
    ]
    product.configure(pet="cat")
    pets = [each["name"] for each in product.json("pet", "list")]
    assert sorted(re.search(r"(?m)^pet = .* · false \| (.*)$", listing)[1].split(" | ")) == sorted(pets)


@pytest.mark.interop
def test_an_undo_does_not_promise_the_value_of_a_profile_that_is_off(product):
    product.configure(panel="crew"), product.cli("profile", "enable", "cockpit")
    product.tools(change(panel="off")), product.cli("profile", "disable", "cockpit")
    assert product.tools(call("customize_ui", undo=True)) == ["Undone. panel: off → crew."]
