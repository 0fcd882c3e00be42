import json
import os
import pwd
from contextlib import closing

from support.exchange import Reply, call
from support.narrow import SUMMARY
from support.product import KEY
from support.window import READY, Window


def entries(**templates):
    return {name: {"template": template} for name, template in templates.items()}


def test_each_layer_gives_way_to_the_one_above(product, commands):
    product.configure(command=entries(**dict.fromkeys("abcdefg", "user json"), init="my init"))
    for name in "abcdef":
        commands.own(f"commands/{name}.md", "user markdown")
    product.write("opencode.json", json.dumps({"command": entries(e="opencode", d="opencode")}))
    for name in "abcd":
        product.write(f".claude/commands/{name}.md", "claude")
    product.write("mendcode.json", json.dumps({"command": entries(**dict.fromkeys("abc", "json"))}))
    product.write(
        "mendcode.jsonc", '\ufeff{// mine\r\n"command": {"a": {"template": "jsonc"}, "B": {"template": "jsonc"},}}'
    )
    product.write(".mendcode/command/A.MD", "markdown")
    product.write(".mendcode/commands/Git/Résumé.md", "---\ndescription: Sum: up\nargument-hint: [a] [b]\n---\nnested")
    expected = ["markdown", "jsonc", "json", "claude", "opencode", "user markdown", "user json"]
    assert [commands.text(name) for name in "abcdefg"] == expected
    assert commands.text("init") == "my init"
    nested = commands.listed()["git:résumé"]
    assert (nested["description"], nested["hint"]) == ("Sum: up", "[a] [b]")

    for number in range(194):
        product.write(f".mendcode/commands/many{number}.md", "x")
    own = {name for name, each in commands.listed().items() if each["kind"] == "command"}
    assert len(own) == 200 and "e" in own and "f" not in own and "/f and 2 more are past" in commands.warnings()


def test_a_bad_definition_is_named_with_its_line_and_the_rest_load(product, commands):
    (product.home / "outside.md").write_text("OUTSIDE")
    product.write("prompts/audit.md", "\ufeffAudit $1\r\nwell\r\n")
    product.write("big.md", "x" * 300_000)
    product.write(".env", "TOKEN=1")
    good = entries(audit="First. {file:./prompts/audit.md}", secret="{file:.env}")
    bad = entries(gone="{file:no.md}", out="{file:../home/outside.md}", big="{file:big.md}", long="x" * 32_001)
    bad |= {"bare": "text", "empty": {}, "typed": {"template": "x", "subtask": [1]}, **entries(busy="!`a` " * 21)}
    lines = ",\n".join(f'"{name}": {json.dumps(entry)}' for name, entry in (bad | good).items())
    product.write("mendcode.json", '{"command": {\n' + lines + "}}")
    product.write(".claude/commands/broken.md", "---\nmodel: a/b\ndescription: [open\n---\nx")
    product.write(".claude/commands/help.md", "---\nmodel: haiku\nallowed-tools: Bash\ncolour: red\n---\nMine")
    product.write(".claude/commands/child.md", "---\nagent: nobody\n---\nx")
    (product.project / ".claude/commands/link.md").symlink_to(product.home / "outside.md")
    (product.project / ".claude/commands/loop").symlink_to(".")
    commands.own("commands/.keep", "")
    (product.data / "commands/dotfile.md").symlink_to(product.home / "outside.md")

    own = {name for name, each in commands.listed().items() if each["kind"] == "command"}
    assert own == {"audit", "secret", "help", "child", "dotfile"}
    assert commands.text("audit", "it") == "First. Audit it\nwell"
    warnings = commands.warnings()
    for line, name in enumerate(bad, 2):
        assert f"Skipped {product.project}/mendcode.json:{line}: " in warnings, name
    for text in ("broken.md:3: ", "link.md:1: ", "help.md:3: /help has `allowed-tools`", "colour", "as /command:help"):
        assert text in warnings
    assert commands.listed()["secret"]["description"] == ""
    assert "secret or closed" in commands.refusal("secret") and "no agent" in commands.refusal("child")
    assert "Did you mean /audit" in commands.refusal("audti") and "32,000" in commands.refusal("help", "y" * 32_000)
    assert commands.run("command:help")["status"] == "completed" and len(commands.client.call("session.list")) == 1


def test_inline_shell_is_a_checked_call_before_the_first_request(product, server, commands):
    product.write("sub/x", "")
    product.write("out.txt", "!`touch again` $1 @out.txt")
    product.write(".claude/commands/show.md", "A !`cat out.txt` B !`printf '%s|' $1; pwd` C")
    assert "not trusted" in commands.refusal("show") and "!`cat out.txt`" in commands.text("show")
    commands.trust()
    assert "plan mode" in commands.refusal("show", flags={"permissionMode": "plan"})

    server.script(call("shell", command="cd sub"), "ok")
    session = product.prompt(commands.client, flags={"permissionMode": "full"})
    commands.client.until("turn.finished")
    assert commands.run("show", '"a; touch hacked" b', session=session)["status"] == "completed"
    assert (
        server.requests[-1].history[-1]["content"]
        == f"A !`touch again` $1 @out.txt B a; touch hacked|b|{product.project} C"
    )
    assert server.requests[-1].extends(server.requests[-2]) and not list(product.project.rglob("[ah][ga]*"))
    assert commands.events("user.message")[-1]["text"] == '/show "a; touch hacked" b'

    product.write(".claude/commands/show.md", "!`touch changed`")
    assert "not trusted" in commands.refusal("show")
    product.configure(permissions={"deny": ["shell(rm *)"]})
    failing = {
        "rm x": "rule shell(rm *)",
        "exit 3": "exit code 3",
        "seq 9999": "printed over",
        "seq 5000` !`seq 5000": "32,000",
    }
    sent = len(server.requests)
    for fragment, why in failing.items():
        commands.own("commands/bad.md", f"!`{fragment}` !`touch later`")
        end = commands.run("bad", session=session)
        assert end["status"] == "failed" and why in end["error"]
    commands.own("commands/make.md", "Made: !`python3 -c 'print(6 * 7)'`")
    assert "needs approval" in commands.run("make", mode="ask")["error"]
    assert len(server.requests) == sent and not (product.project / "later").exists()

    commands.start("make", session=session, flags={"permissionMode": "ask"})
    request = commands.client.until("request.opened")
    commands.client.call("request.answer", session=session, request=request["request"], choice="once")
    commands.client.until("turn.finished")
    assert server.requests[-1].history[-1]["content"] == "Made: 42" and "/bad" not in server.requests[-1].text


def test_mentions_pass_the_read_gate_and_a_model_lasts_one_turn(product, server, commands):
    (product.home / "private.txt").write_text("PRIVATE")
    for name, text in {"notes.txt": "NOTES", "src/one.py": "", "src/deep/two.py": "", ".env": "DOTENV=1"}.items():
        product.write(name, text)
    (product.project / "link.txt").symlink_to(product.home / "private.txt")
    product.write(".claude/commands/look.md", "---\nmodel: chat/other\n---\nSee @$1, @src, @.env and @link.txt")
    commands.run("look", f"notes.txt {KEY}", mode="smart")
    first = server.requests[-1]
    assert (
        "NOTES" in first.history[-1]["content"]
        and "deep/\none.py" in first.history[-1]["content"]
        and first.body["model"] == "other"
    )
    assert not any(secret in first.text for secret in ("PRIVATE", "DOTENV", KEY)) and KEY not in product.stored()
    assert len([each for each in commands.events("notice") if "not attached" in each["text"]]) == 2
    product.prompt(commands.client, session=commands.session)
    commands.client.until("turn.finished")
    assert server.requests[-1].body["model"] == "m"
    commands.run("look")
    assert "PRIVATE" not in server.requests[-1].text

    commands.own("commands/lost.md", "---\nmodel: nowhere/x\n---\n!`touch ran`")
    assert "nowhere/x" in commands.refusal("lost") and not (product.project / "ran").exists()
    far = {"api": "chat", "baseUrl": server.url.replace("127.0.0.1", "localhost")}
    product.configure(providers=product.settings["providers"] | {"far": far})
    product.write(".claude/commands/far.md", "---\nmodel: far/m\n---\nx")
    assert "another host" in commands.refusal("far")


def test_trust_covers_an_included_file_and_a_command_that_waits(product, server, commands):
    product.write(".git/HEAD", "")
    product.write("sub/x", "")
    product.write("style.md", "STYLE")
    product.write("mendcode.json", json.dumps({"command": entries(go="{file:./prompts/go.md}")}))
    product.write("prompts/go.md", "@style.md !`echo one` $ARGUMENTS")
    commands.trust()
    session = commands.client.call("session.create", cwd=str(product.project / "sub"))["id"]
    commands.run("go", "@x", session=session, hasMentions=True)
    assert [each["name"] for each in commands.events("user.message")[0]["attachments"]] == ["../style.md"]
    product.write("prompts/go.md", "!`touch ran`")
    assert "not trusted" in commands.refusal("go")

    commands.trust()
    server.script(Reply("Wait", hold=(gate := server.gate())))
    product.prompt(commands.client, session=session)
    commands.start("go", session=session, flags={"permissionMode": "full"})
    commands.call("trust.revoke")
    gate.set()
    commands.client.until("turn.finished")
    assert "stopped being trusted" in commands.client.until("turn.finished")["error"]
    assert not (product.project / "ran").exists()


def test_the_expansion_outlasts_a_restart_and_a_compaction(product, server):
    product.configure(command=entries(pair="LEFT $1 RIGHT $2"))
    product.write("a.txt", "ATTACHED")
    server.fallback = lambda request: "word " * 3000
    session = product.run("--command", "pair", "a b", "c", "--file", "a.txt")["session"]
    assert (
        "LEFT a b RIGHT c" in server.requests[0].history[-1]["content"]
        and "ATTACHED" in server.requests[0].history[-1]["content"]
    )
    product.daemon()
    product.cli("session", "send", session, "--command", "/pair")
    assert server.requests[1].extends(server.requests[0]) and "/pair" not in server.requests[1].text
    server.script(SUMMARY)
    product.connect().call("session.compact", session=session, wait=True, environment=product.environment)
    product.run("more", "--session", session)
    assert "<compacted>" in server.requests[-1].text and "LEFT a b RIGHT c" in server.requests[-1].text


def test_bundled_prompts_and_a_wiki_that_leaves_trust_alone(product, server, commands):
    assert "do not push" in commands.text("commit", "pushes are slow") and "Never force" in commands.text("commit push")
    assert "gh pr create" in (text := commands.text("commit", "PR Add tax")) and text.endswith("title: Add tax")
    assert "AGENTS.md" in commands.text("init") and "| Step |" in commands.text("verify")
    assert commands.text("pr", "comments 12").endswith(": 12") and commands.text("wiki") == commands.text("wiki status")
    assert len({commands.text("wiki", f"{word} x") for word in commands.listed()["wiki"]["words"]}) == 5
    assert "PATH" in commands.refusal("wiki ingest") and "/pr comments" in commands.refusal("pr")
    commands.trust()
    guarded = (".mendcode/commands/x.md", ".claude/commands/x.md", ".mendcode/wiki/.git/config")
    server.script(*(call("write", path=path, content="x") for path in (".mendcode/wiki/index.md", *guarded)), "ok")
    commands.run("wiki init", mode="smart")
    assert ["refused" in each for each in commands.events("tool.finished")] == [False, True, True, True]
    assert commands.call("trust.status")["trusted"]


def test_the_terminal_completes_and_runs_them(product, server):
    product.configure(autoTitle=False)
    product.write(
        ".claude/commands/test.md", "---\ndescription: Try it out\nargument-hint: <what>\n---\nTEST $ARGUMENTS."
    )
    product.write(".claude/commands/help.md", "MY HELP")
    product.write(".claude/commands/status.md", "MY STATUS")
    product.write(".agents/skills/docs/SKILL.md", "---\ndescription: Writes docs\n---\nDOCS BODY")
    server.fallback = lambda request: f"Answer {len(server.requests)}."

    def sends(*keys):
        number = len(server.requests) + 1
        window.press(*keys, "enter").shows(f"Answer {number}.")
        return server.requests[-1].history[-1]["content"]

    with closing(Window(product, size=(100, 30), may_fork=True)) as window:
        window.shows(READY, "chat/m")
        assert sends("/test").endswith("TEST .")  # not /jump-to-latest, which is all that the menu has at first
        window.press("/tes").shows("Try it out", "<what>").press("tab").shows("❯ /test")
        assert sends("this") == "TEST this." and "TEST" not in window.text
        window.press("the parser /te").shows("Try it out").press("tab")
        assert sends() == "TEST the parser."
        assert sends("see /usr/bin, `/test` and /tmp") == "see /usr/bin, `/test` and /tmp"
        assert sends("please /test this one") == "TEST this one please."
        assert sends("why does /test fail?") == "why does /test fail?"
        assert sends("do not /commit yet") == "do not /commit yet"
        assert sends("/command:help") == "MY HELP" and sends("/status") == "MY STATUS"
        assert sends("/retry") == "MY STATUS"
        window.press("use $do").shows("Writes docs").press("tab")
        assert "DOCS BODY" in sends()
        window.press("/commit p").shows("Commit, then push", "open a pull request").press("ctrl+u")
        window.send("/commit-pr").shows("is now /commit pr").press("ctrl+u")
        window.send("/skills").shows("Skills", "SKILL.md").press("enter").shows("off").press("escape")
        window.shows(without="Skills").send("/output-style caveman").shows("Output style: caveman")
        assert "Drop articles" in (last := sends("go")) and "no longer applies: skills" in last


def test_slips_of_habit_say_what_to_do(product, commands):
    commands.own("commands/find.md", 'Explain !`grep -rn "$ARGUMENTS" src`')
    commands.own("commands/mend.md", "Mend !`exit 1`")
    assert "find.md: /find has $ARGUMENTS in a shell command" in commands.warnings()
    assert "end it with `|| true`" in commands.run("mend")["error"]
    assert "use --command mend" in product.run("/mend it")["stderr"]
    assert not product.run("/usr/bin is full")["stderr"]


def test_a_mention_is_read_from_where_the_gate_looked(product, server):
    """`~NAME` would be that user's home to the reader, and a folder of the project to the gate."""
    user = pwd.getpwuid(os.getuid())
    (secret := product.root / "outside.txt").write_text("PRIVATE")
    way = os.path.relpath(secret, user.pw_dir)
    (deep := product.project.joinpath(*"d" * way.count(".."))).mkdir(parents=True, exist_ok=True)
    (product.project / ".git").mkdir()
    product.write(".mendcode/commands/look.md", f"See @~{user.pw_name}/{way}")
    product.write(os.path.normpath(deep / f"~{user.pw_name}" / way), "IN THE PROJECT")
    product.run("--command", "look", cwd=deep)
    assert "IN THE PROJECT" in server.requests[-1].last and "PRIVATE" not in server.requests[-1].text
