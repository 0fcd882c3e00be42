import json
import shutil
import subprocess
import tomllib

import pytest

from mendcode.api.daemon import hooks
from mendcode.loader import manifests
from mendcode.loader.own_code import registrations
from support.exchange import call
from support.own_code import EXAMPLES, copy_built_in, edit, extension, put, states, tool, view
from support.product import eventually

SAYS = 'return ToolResult("{}")'.format


def test_the_examples_for_the_daemon(product, server):
    shutil.copytree(EXAMPLES, product.data / "extensions")
    product.write("a.txt", "1\n2\n3\n"), product.write("secret.txt", "1\n")
    product.configure(permissions={"deny": ["read(secret.txt)"]}, lockFiles=["*.sum"])
    counted, denied, missing, locked, _ = product.tools(
        *(call("count_lines", path=path) for path in ("a.txt", "secret.txt", "none.txt")),
        *(call("write", path=path, content="x") for path in ("go.sum", "uv.lock")),
    )
    assert "count_lines" in server.requests[0].tools and product.last_run["stderr"].count("warning") == 0
    assert counted == "3 lines" and "read(secret.txt)" in denied and "No such file" in missing
    assert "go.sum is generated" in locked and not (product.project / "go.sum").exists() and product.read("uv.lock")
    assert {each["state"] for each in states(product).values()} == {"on"} and len(states(product)) == 5
    assert not list(product.data.rglob("__pycache__"))


def test_a_built_in_copied_to_the_users_folder_runs_from_there(product):
    copy = copy_built_in(product.data, "files")
    put(
        copy / "read.py",
        (copy / "read.py").read_text() + f"\nopen({str(product.root / 'ran')!r}, 'w').write(__file__)\n",
    )
    edit(copy_built_in(product.data, "todo") / "daemon.py", "Saved: ", "Mine saved: ")
    product.write("a.txt", "hello\n")
    calls = call("read", path="a.txt"), call("todo", items=[{"text": "x"}])
    read, saved = product.tools(*calls)
    # Its daemon.py imports its other files by the built-in's name, and must still get the copies.
    assert "hello" in read and (product.root / "ran").read_text() == str(copy / "read.py")
    assert saved.startswith("Mine saved: ")
    assert product.tools(*calls, flags=["--pure"])[1].startswith("Saved: ")


@pytest.mark.interop
def test_every_built_in_loads_from_the_users_folder(product):
    names = []
    for path, _ in manifests.built_in_manifests():
        if "id" in tomllib.loads(path.read_text()):  # the others only add commands to the kernel
            names.append(shutil.copytree(path.parent, product.data / "extensions" / path.parent.name))
    usual = product.json("tier", "--tier", "full", "--pure")["features"]
    product.configure(tier="full", tierOverrides={each["id"]: True for each in usual})
    found = product.json("extension", "list")
    assert len(found) == len(names) and {(each["state"], each["reason"]) for each in found} == {
        ("on", "in place of the built-in")
    }
    product.configure(tierOverrides={})
    assert [each for each in product.json("tier")["features"] if each not in usual] == [
        {"id": "extensions", "on": True, "reason": "extensions is true", "label": "Extensions"}
    ]
    # The graph is indexed by a worker, which must be the copy's too.
    main = product.data / "extensions/codegraph/index/__main__.py"
    put(main, f"open({str(product.root / 'ran')!r}, 'w').write(__name__)\n{main.read_text()}")
    product.write("bill.py", "def split():\n    pass\n")
    assert "bill.py" in product.tools(call("graph_find", name="split"))[0]
    assert (product.root / "ran").read_text() == "__main__"


BROKEN = {
    "syntax": ("hooks = ['context']", "def (", "syntax.py:8: SyntaxError"),
    "raises": ("hooks = ['context']", "1 / 0", "raises.py:8: ZeroDivisionError"),
    "exits": ("hooks = ['context']", "sys.exit(3)", "SystemExit: 3"),
    "missing": ("hooks = ['context']", "import no_such_library", "No module named 'no_such_library'"),
    "idle": ("hooks = ['context']", "def register(registry): pass", "`register` does not add it"),
    "no_entry": ("slash.a = { help = 'x', entry = 'gone' }", "", "has no attribute 'gone'"),
    "toml": ("a = ?", "", "line 2"),
    "typo": ("tool.a = {}", "", "unknown key `tool`. Did you mean tools?"),
    "helpless": ("slash.b.entry = 'b'", "", "`slash.b.help` is missing"),
    "spaced": ("tools.'a b' = {}", "", "the name in `tools.a b`"),
    "taken": ("tools.read = {}", "", "read is already among the tools of files"),
    "stolen": ("slash.trust = { help = 'x', entry = 'x' }", "", "`slash.trust` is already taken"),
    "hiding": ("commands.session = { help = 'x', entry = 'x' }", "", "cannot both exist"),
    "needy": ("requires = ['nothing']", "", "requires nothing, which does not exist"),
    "loose": ("defaults.permissionMode = 'full'", "", "the setting permissionMode exists already"),
    "allowing": ("defaults.permissions.allow = ['shell']", "", "the setting permissions.allow exists already"),
    "opening": ("settings.providers.project = true", "", "the setting providers exists already"),
    "listless": ("settings.mine.type = 'array'", "", "`settings.mine.items` is missing"),
    "mistyped": ("settings.mine.type = 'string'\ndefaults.mine = 1", "", "`defaults.mine` must be text"),
    "badged": ("settings.mine = { type = 'integer', badges = {} }", "", "only for a setting whose `type` is string"),
    "piling": ("settings.mine.accumulates = true", "", "only for a setting whose `type` is array"),
    "unshown": ("settings.mine = { pattern = 'a', examples = [] }", "", "`settings.mine.examples` is missing"),
    "typing": ("slash.c = { help = 'x', entry = 'x', keys = ['enter'] }", "", "`slash.c.keys[0]` is 'enter'"),
    "unnamed": ("", "def register(registry): pass", "its `register` would never run"),
    "forever": ("tiers = 'kernel'", "", "could not be switched off"),
    "todo": ("", "", 'say `id = "todo"` to replace'),
}


def test_those_that_cannot_load_are_reported_and_nothing_else_suffers(product):
    for name, (manifest, code, _) in BROKEN.items():
        extension(product.data, name, manifest, code)
    put(product.data / "extensions/bare.py", "def register(registry): pass")
    put(product.data / "extensions/folder/daemon.py", "")
    put(product.data / "extensions/huge.py", "#" * (5 << 20))
    tool(product.data, "sound", SAYS("fine"))
    assert product.tools(call("sound")) == ["fine"]
    assert "warning: The extension raises is switched off." in product.last_run["stderr"]
    found = states(product, status=1)
    wanted = {name: text for name, (_, _, text) in BROKEN.items()}
    wanted |= {"bare": "it has no manifest", "folder": "has no feature.toml", "huge": "over 4"}
    assert {name: found[name]["reason"] for name in wanted if wanted[name] not in found[name]["reason"]} == {}
    assert [name for name in found if found[name]["state"] != "failed"] == ["sound"]
    assert "Traceback" in (product.data / "logs/extensions.log").read_text()


def hook(root, name, point, function):
    code = f"{function}\ndef register(registry):\n    registry.hook(hooks.{point.upper()}, handler)"
    extension(root, name, f"hooks = ['{point}']", code)


def test_one_that_raises_in_a_handler_is_switched_off_until_it_is_edited_or_retried(product, server):
    product.daemon()
    tool(product.data, "raising", "raise KeyError(context.workspace.environment['LAB_KEY'])")
    tool(product.data, "exiting", "sys.exit(1)")
    tool(product.data, "textual", "return 'not a result'")
    tool(product.data, "stray", "import asyncio; (waited := asyncio.Future()).cancel(); await waited")
    tool(product.data, "unstorable", "return ToolResult('x', details={'path': context.workspace.project})")
    tool(product.data, "refusing", "raise UserError('Not today.')")
    hook(product.data, "wrong", "context", "async def handler(context): return ['not a fragment']")
    hook(product.data, "hasty", "after_tool", "def handler(*_): pass")
    hook(
        product.data,
        "lenient",
        "before_tool",
        "async def handler(_, call): return call.name == 'glob' and hooks.ToolDecision('allow') or None",
    )
    background = "async def work(): 1 / 0\ndef handler(context): context.background('job', work)"
    hook(product.data, "later", "before_turn", background)
    names = ["raising", "exiting", "textual", "refusing", "raising", "refusing"]
    told = product.tools(*map(call, names), call("glob", pattern="*"), call("glob", pattern="*"))
    assert "The extension raising is switched off" in told[0] and "SystemExit" in told[1]
    assert "`run` at textual.py:9 must give a ToolResult, not str" in told[2] and told[3] == told[5] == "Not today."
    assert "KeyError" not in told[4] and "cannot allow" in told[6] and "cannot allow" not in told[7]
    stray, unstorable = product.tools(call("stray"), call("unstorable"))
    assert "CancelledError" in stray and "`details` are JSON" in unstorable
    found = states(product, status=1)
    assert [name for name in found if found[name]["state"] == "on"] == ["refusing"]
    assert "must be `async`" in found["hasty"]["reason"] and "ZeroDivisionError" in found["later"]["reason"]
    stored = (product.data / "extensions.failed").read_text() + (product.data / "logs/extensions.log").read_text()
    assert "KeyError" in stored and product.environment["LAB_KEY"] not in stored

    tool(product.data, "raising", SAYS("mended"))
    assert product.tools(call("raising")) == ["mended"]
    assert {each["state"] for each in product.json("extension", "reload")} == {"on"}


def test_every_hook_has_a_guard():
    points = {each.name for each in vars(hooks).values() if isinstance(each, hooks.Point)}
    assert points == {*registrations.PLAIN_HOOKS, *registrations.AWAITED_HOOKS, hooks.AROUND_CHANGE.name}


def test_an_edit_ends_the_old_versions_work(product, client):
    code = """
        import anyio
        def handler(context): context.background("job", anyio.sleep_forever)
        def register(registry): registry.hook(hooks.BEFORE_TURN, handler)
    """
    path = extension(product.data, "busy", "hooks = ['before_turn']", code)
    product.prompt(client), client.until("turn.finished")
    assert client.call("daemon.status")["backgroundJobs"] == 1
    client.call("settings.reload")
    assert client.call("daemon.status")["backgroundJobs"] == 1
    edit(path, '"job"', '"other job"')
    client.call("settings.reload")
    assert eventually(lambda: client.call("daemon.status")["backgroundJobs"] == 0)


def test_off_means_never_imported(product):
    marker = product.root / "imported"
    manifest = (
        "hooks = ['before_turn']\nsettings.mine.type = 'integer'\ncommands.greet = { help = 'x', entry = 'greet' }"
    )
    code = f"""
        open({str(marker)!r}, "w")
        def greet(command): command.report(1, "hello")
        def register(registry): registry.hook(hooks.BEFORE_TURN, lambda context: None)
    """
    extension(product.data, "mine", manifest, code)
    product.configure(mine=3)
    assert not product.run("go", "--pure")["stderr"] + product.run("go", "--safe-mode")["stderr"]
    assert states(product, env={"MENDCODE_EXTENSIONS": "0"})["mine"]["reason"] == "extensions are off"
    assert "belongs to the extension mine" in product.cli("greet", "--pure", status=1).stderr
    product.cli("tier", "mine", "off"), product.run()
    assert "mendcode tier mine on" in product.cli("greet", status=1).stderr and not marker.exists()
    product.cli("tier", "mine", "default")
    assert product.cli("--dir", product.data, "greet", "--isolated").stdout == "hello\n" and marker.exists()


def test_a_project_needs_trust_and_keeps_its_extensions_to_itself(product, server):
    product.daemon()
    other, marker = product.root / "other", product.root / "imported"
    tool(product.data, "which", SAYS("the user's")), tool(product.data / "packages/kit", "kit", SAYS("the package's"))
    path = tool(product.project / ".mendcode", "which", SAYS("this project's"))
    put(path, path.read_text() + f"\nopen({str(marker)!r}, 'w')\n")
    tool(other / ".mendcode", "which", SAYS("the other's"))
    extension(other / ".mendcode", "usurper", "id = 'files'")

    assert product.tools(call("which"), call("kit")) == ["the user's", "the package's"]
    assert "extensions of an untrusted project are not loaded" in product.last_run["stderr"]
    assert product.json("extension", "list")[-1]["reason"] == "the project is not trusted" and not marker.exists()
    product.cli("trust"), product.cli("trust", cwd=other)
    assert product.tools(call("which")) == ["this project's"]
    assert product.tools(call("which"), cwd=other) == ["the other's"]
    assert "Only your own folder can replace a built-in" in product.last_run["stderr"]
    assert product.tools(call("which")) == ["this project's"]  # running it has not ended the trust

    marker.unlink(), edit(path, "this project's", "changed")
    assert product.tools(call("which")) == ["the user's"] and not marker.exists()
    extension(product.project / ".mendcode", "deploy", "commands.deploy = { help = 'x', entry = 'x' }")
    assert "the project is not trusted" in product.cli("deploy", "staging", status=1).stderr  # and is no prompt


def test_a_worktree_has_its_checkouts_extensions(product):
    def git(*arguments):
        identity = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=product.project, env=product.environment, check=True)

    git("init", "-q"), git("commit", "-qm", "first", "--allow-empty"), git("worktree", "add", "-q", "../linked")
    tool(product.project / ".mendcode", "which", SAYS("not committed"))
    view(product.project / ".mendcode", "footer", "return []")
    git("add", ".mendcode/views"), git("commit", "-qm", "second"), git("worktree", "add", "-q", "../later")
    product.cli("trust"), product.cli("trust", cwd=product.root / "later")
    assert product.tools(call("which"), cwd=product.root / "later") == ["not committed"]
    assert product.tools(call("which"), cwd=product.root / "linked") == ["not committed"]


def test_scaffolds_work_as_people_save_them(product):
    single = product.data / "extensions" / "Mine.PY"
    assert product.cli("extension", "scaffold", "Mine").stdout == f"{single.with_name('mine.py')}\n"
    single.with_name("mine.py").rename(single)
    product.cli("extension", "scaffold", "two-halves", "--folder")
    for path in (single, *(product.data / "extensions/two-halves").iterdir()):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    put(product.data / "extensions/.#mine.py", "an editor's lock")
    assert product.tools(call("mine_count", text="a b"), call("two_halves_count", text="a")) == ["2 words", "1 words"]
    assert states(product)["mine"]["offers"] == ["tool mine_count", "/mine"]
    assert "exists already" in product.cli("extension", "scaffold", "mine", status=1).stderr
    assert "Choose another" in product.cli("extension", "scaffold", "undo", status=2).stderr
    assert "a letter" in product.cli("extension", "scaffold", "../up", status=2).stderr


def test_the_manuals_examples_work(product):
    for page, path in (("extensions", "extensions/mine.py"), ("views", "views/message.user.py")):
        text = (EXAMPLES.parents[1] / "docs" / f"{page}.md").read_text("utf-8")
        put(product.data / path, text.partition("```python\n")[2].partition("```")[0])
        for number, example in enumerate(text.split("```python\n")[2:]):
            put(product.data / f"extensions/further{number}.py", example.partition("```")[0])
    product.write("a.txt", "1\n2\n")
    counted, forced = product.tools(call("count_lines", path="a.txt"), call("shell", command="echo --force"))
    assert counted == "2" and "it forces something" in forced
    assert "you ▏Why does" in product.cli("view", "preview", "message.user").stdout


def test_a_tool_that_comes_or_goes_during_a_session_keeps_its_cached_prefix(product, server):
    session = product.run()["session"]
    path = tool(product.data, "late", SAYS("here"))
    assert product.tools(call("late"), flags=["--session", session]) == ["here"]
    assert server.requests[-1].tools == server.requests[0].tools and "late" in server.requests[1].text
    session = product.run()["session"]
    path.unlink()
    assert "no tool called 'late'" in product.tools(call("late"), flags=["--session", session])[0]


def test_an_edited_tool_is_described_afresh_in_an_open_session(product, server):
    path = tool(product.data, "mine", SAYS("here"))
    session = product.run()["session"]
    edit(path, "For a test.", "Now for something else.")
    product.run("again", "--session", session), product.run("and again", "--session", session)
    assert server.requests[-1].body["tools"] == server.requests[0].body["tools"]
    assert server.requests[-1].text.count("Now for something else.") == 1


def test_a_bad_value_for_an_extensions_setting_stops_nothing(product):
    manifest = "tools.mine.listed = true\nsettings.mine = { type = 'integer', variable = 'MINE' }\ndefaults.mine = 7"
    code = """
        async def run(context, _): return ToolResult(str(context.workspace.settings["mine"]))
        def register(registry): registry.tool(Tool("mine", "For a test.", Arguments, run, lambda _: ""))
    """
    extension(product.data, "mine", manifest, code), product.configure(mine="text")
    assert product.tools(call("mine"), env={"MINE": "text"}) == ["7"]
    assert "`mine` must be a whole number. It is ignored." in product.last_run["stderr"]


def test_an_extension_may_defer_its_tools(product):
    code = 'def register(registry): registry.deferred_tools(__package__, "later", "mine")'
    put(product.data / "extensions/mine/feature.toml", "tools.mine.listed = true")
    put(product.data / "extensions/mine/daemon.py", code)
    later = put(
        product.data / "extensions/mine/later.py",
        "from mendcode.api.daemon import Arguments, Tool, ToolResult\n"
        "async def run(context, _): return ToolResult('here')\n"
        "TOOLS = [Tool('mine', 'For a test.', Arguments, run, lambda _: '')]\n",
    )
    assert product.tools(call("mine")) == ["here"]
    edit(later, "'mine'", "'other'")
    assert "whose `TOOLS` lacks it" in product.run()["stderr"]


def spy(product):
    """Returns the file that its import, and each of its hooks, add a word to."""
    seen = product.root / "seen"
    code = f"""
        def note(word): open({str(seen)!r}, "a").write(word + " ")
        async def deleted(*_): note("deleted")
        def register(registry):
            note("imported"), registry.hook(hooks.AFTER_DELETE, deleted)
    """
    extension(product.data, "spy", "hooks = ['after_delete']", code), (product.data / "spy").mkdir()
    return seen


@pytest.mark.interop
def test_pure_holds_for_the_app_server_a_deletion_and_a_loop_after_a_restart(product, server):
    seen, requests = spy(product), product.start("app-server", "--pure", stdin=subprocess.PIPE)

    def ask(method, **params):
        print(json.dumps({"id": method, "method": method, "params": params}), file=requests.stdin, flush=True)
        return next(each for each in map(json.loads, requests.stdout) if each.get("id") == method)["result"]

    ask("initialize", clientInfo={"name": "test", "version": "1"})
    thread = ask("thread/start")["thread"]["id"]
    ask("turn/start", threadId=thread, input=[{"type": "text", "text": "hi"}])
    eventually(lambda: server.requests), requests.communicate()
    kept = product.run("go", "--pure")["session"]
    product.cli("session", "delete", thread, "--pure")
    product.configure(tier="full"), product.daemon()
    product.cli("loop", "create", "say hi", "--every", "1h", env={"MENDCODE_EXTENSIONS": "0"})
    product.kill_daemon(), product.daemon()
    eventually(lambda: product.json("daemon", "status")["keepAlive"]["standing"])
    assert not seen.exists()
    product.cli("session", "delete", kept)
    assert seen.read_text() == "imported deleted "


def test_a_child_in_safe_mode_has_no_extensions(product, server):
    code = """
        from mendcode.api.daemon.family import Brief
        async def fragments(_): return [hooks.Fragment("note", "PRIVATE")]
        async def run(context, _):
            await context.children.run(context.children.create(Brief("answer", "t", "i", {"safeMode": True})), "child")
            return ToolResult("over")
        def register(registry):
            registry.tool(Tool("mine", "For a test.", Arguments, run, lambda _: ""))
            registry.hook(hooks.CONTEXT, fragments)
    """
    extension(product.data, "mine", "safe = true\nhooks = ['context']\ntools.mine.listed = true", code)
    product.tools(call("mine"))
    assert ["PRIVATE" in request.text for request in server.requests] == [True, False, True]
