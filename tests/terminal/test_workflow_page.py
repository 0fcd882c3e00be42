import json
import shutil

import pytest

from support.auditing import is_audit, ruling
from support.exchange import Reply, call
from support.window import READY
from support.workflows import Workflows


@pytest.fixture
def flows(product, missing):
    if not shutil.which("bwrap"):
        missing("bwrap")
    return Workflows(product)


@pytest.mark.interop
def test_a_run_is_followed_paused_answered_and_given_more_budget(flows, server, window):
    gate = server.gate()
    flows.crew.script("one", "[b]first[/b] \x1b[2Janswer")
    flows.crew.script("two", Reply("Half", hold=gate), "second answer")
    script = """
        phase("Look"); await agent("<one>"); log("[i]saw " + args.topic); await agent("<two>");
        phase("Decide"); const way = await ask("Which way?", ["left", "right"]);
        await agent("third"); return {way}"""
    flows.save(script, name="tour", phases=["Look", "Decide"])
    screen = window().send('/wf run flow.js topic="it\'s new" --agents 2')
    screen.shows("● Look ── ○ Decide", "2 of 2 agents", "❯ ● <two>", "[i]saw it's new")
    screen.press("up").shows("[b]first[/b] answer").press("enter").shows("‹ parent", "first")
    screen.send("/tasks back").shows("● tour  Look · 1 of 2").click("● tour  Look").shows("p pause")
    screen.until(lambda: flows.crew.requests["two"])
    screen.press("p").shows("■ paused")
    gate.set()
    screen.press("r").shows("It asks: Which way?").press("escape").shows("tour asks: Which way?", "/wf answer")
    screen.send("/wf answer").shows("2 right").press("2").shows("2 of 2 agents", without="/wf answer")
    screen.send("/workflows").shows("paused · Decide").press("enter").shows("b raises it.")
    screen.press("b").shows("used up").press("enter").shows("Limit on agents").send("x").shows("not a whole number")
    screen.press("backspace").send("+1").shows("✓ completed", "3 of 3 agents", '"way": "right"')
    assert json.loads(screen.press("c").copies()) == {"way": "right"} and len(flows.crew.requests["one"]) == 1
    screen.press("x").shows("Remove tour").press("2").shows("No workflow has run").press("escape").shows(READY)


@pytest.mark.interop
def test_a_command_and_a_diff_are_shown_before_they_are_agreed_to(flows, product, window):
    flows.repository({"keep.txt": "keep\n"})
    flows.crew.script("w", call("write", path="new.txt", content="fresh line\n"), "Written.")
    script = """
        await agent("<w>", {worktree: "w"});
        await check("touch 'a\\u202eb'", {worktree: "w"});
        return (await merge({apply: true})).applied"""
    flows.start(script)  # in a session that is not the terminal's
    screen = window().send(f"/workflows {flows.id[:4]}").shows("It asks to run a command")
    screen.press("a").shows("$ touch 'a\\u202eb'").press("enter", "escape").shows("It asks to run a command")
    screen.press("a").shows("A allow all").press("n").shows("It asks to change your checkout", "You declined it")
    product.write("new.txt", "mine\n")
    screen.press("a").shows("It cannot be applied now", "new.txt").press("escape")
    (product.project / "new.txt").unlink()
    screen.shows("a answer").press("a").shows("+ fresh line").press("n").shows("✓ completed", "and not applied")
    assert not (product.project / "new.txt").exists()
    screen.press("x").shows("Remove flow").press("2").shows("d delete it all", "1 commit").press("escape")
    screen.shows("a apply").press("a").shows("+ fresh line").press("y").shows("Applied", without="and not applied")
    assert product.read("new.txt") == b"fresh line\n"


def test_the_plain_mode_starts_answers_and_shows(flows, product, window):
    (product.data / "workflows").mkdir()
    (product.data / "workflows" / "greet.js").write_text(
        'export const meta = {args: {who: "whom to greet"}};\n'
        'log("asking"); return {said: [await ask("With what word?"), args.who]}'
    )
    screen = window("--plain", wait="mendcode", size=(260, 120))

    def answer(question, line):
        screen.shows(question).write(f"{line}\n")

    screen.write("/workflows run\n")
    answer("1. greet", "1")
    answer("Whom to greet", "Ann")
    answer("asks: With what word?", "/workflows")
    answer("1. greet, needs you", "1")
    answer("1. ask: With what word?, needs you", "a")
    answer("greet asks\nWith what word?", "hello")
    screen.until(lambda: screen.text.count("look again") == 3)
    answer("is complete", "u")
    screen.until(lambda: screen.text.count("look again") == 4)
    assert "c: copy" not in screen.text
    answer("2. Result", "2")
    answer('  "said": [\n    "hello",\n    "Ann"', "l")
    screen.shows(" asking")


def test_an_agent_that_needs_approval_is_marked_and_opened(flows, product, window):
    flows.crew.script("w", call("shell", command="touch made.txt"), "Made.")
    flows.save('return await agent("<w>", {write: true})')
    screen = window().send("/wf run flow.js").shows("❯ ? <w>", "where you answer", "close this to see it")
    screen.shows("? touch made.txt")
    screen.press("enter").shows("‹ parent", "touch made.txt").answer("1").shows("Made.")
    assert (product.project / "made.txt").exists()


@pytest.mark.interop
def test_names_and_ids_are_completed_and_mistakes_are_explained(flows, window):
    flows.start('await ask("Go?")', name="idler")
    screen = window().press("/workflows run ").shows("audit", "split").press("spl", "tab").shows("/workflows run split")
    screen.press("ctrl+u", "/wf cancel ").shows(flows.id, "idler").press("ctrl+u")
    mistakes = {
        "resum 1": "Did you mean resume?",
        "resume": "no run to resume",
        "run flow.js --agent 3": "There is no --agent.",
        "run flow.js --usd lots": "--usd: 'lots' is not an amount",
        "run flow.js a='b": "A quote is not closed",
        "run nothing.js": "There is no file",
        "run flow.js --model=chat/m": "this session's model",
        "split task=x": "To start that workflow: /workflows run split",
        "answer yes": "There is no run yes. /workflows answer takes",
    }
    for typed, problem in mistakes.items():
        screen.paste(f"/wf {typed} ").press("enter").shows(problem)
    screen.send("/wf budget --tokens=2m").shows("2,000,000 tokens")
    screen.send("/wf cancel ").shows("Cancel idler").press("2")
    assert flows.until_status("cancelled")["budget"]["tokens"] == 2_000_000
    flows.start('await agent("a"); return await agent("b")', "--agents", "1")
    flows.until_status("paused")
    screen.send("/wf resume --agents +1").until(lambda: flows.show()["status"] == "completed")
    screen.send(f"/wf show {flows.id}").shows("✓ completed", "2 of 2 agents")


@pytest.mark.interop
def test_an_edited_script_offers_both_texts_and_a_verdict_is_shown(flows, product, server, window):
    flows.crew.script("a")
    usual, rulings = server.fallback, [ruling(False, evidence="It is missing"), ruling(True)]
    server.fallback = lambda request: rulings.pop(0) if is_audit(request) else usual(request)
    meta = {"budget": {"agents": 1}, "contract": {"criteria": ["The file exists"]}}
    flows.start('await agent("<a>"); await agent("more"); return "earlier"', **meta)
    flows.until_status("paused")
    flows("budget", "--agents", "off")
    flows.save('await agent("<a> differently"); return "edited"', **meta)
    screen = window(size=(120, 32)).send(f"/wf {flows.id}").shows("r resume").press("r")
    screen.shows("diverges from the journal at call 1", "Run the edited script").press("2")
    screen.shows("! blocked", "✗ The file exists", "It is missing").press("v").shows("✓ completed", "earlier")
    screen.press("up").shows("✓ The file exists").press("enter").shows("‹ parent", "I looked.")


@pytest.mark.interop
def test_a_thousand_calls_and_a_daemon_that_is_killed_or_stopped(flows, product, window):
    script = """
        await agent(" ").catch(() => {});
        for (let i = 0; i < 1000; i++) await sleep(0);
        return await ask("x".repeat(300) + " end of it?")"""
    flows.start(script)
    flows.until_status("waiting")
    screen = window(size=(40, 16)).send(f"/wf {flows.id}").shows("702 left out", "❯ ? ask")
    screen.press("tab").shows("❯ ✗")
    product.kill_daemon()
    screen.until(lambda: product.daemon_pid() and product.start("daemon", "status").wait() == 0)
    flows.until_status("waiting")
    screen.press("a").shows("it?", "a answer · esc later").press("a").shows("enter done").send("yes")
    screen.shows("✓ completed")
    product.cli("daemon", "stop")
    screen.resize(100, 24)
    screen.shows("this is out of date")
    assert not product.daemon_pid()


def test_an_agents_pane_has_its_prompt_and_its_steps(flows, product, server, window):
    product.write("notes.txt", "x\n")
    gate = server.gate()
    flows.crew.script("a", "Early answer")
    flows.crew.script("b", call("read", path="notes.txt"), call("read", path="gone.txt"), Reply("Late", hold=gate))
    flows.start('await agent("<a> go first", {label: "one"}); await agent("<b> [i]look\\naround", {label: "two"})')
    screen = window(size=(120, 32)).send(f"/wf {flows.id}")
    screen.shows("❯ ● two", "✓ read notes.txt", "✗ read gone.txt", "<b> [i]look", "around")
    screen.press("up").shows("Early answer", "<a> go first", without="Latest steps")
    product.cli("session", "delete", flows.show()["calls"][0]["session"])
    screen.press("down").shows("Latest steps").press("up").shows("Early answer", "Its session has been deleted.")
    gate.set()
    screen.press("down").shows("✓ completed", "Late", "around", without="Latest steps")


def test_each_question_is_shown_with_its_detail_and_answered_where_it_is_chosen(flows, window):
    flows.start("""return await parallel([
        ask("Tea?", {detail: "green\\nblack\\nwhite", options: ["yes", "no"]}),
        ask("Cake?", {detail: "with plums", options: ["one slice", "two slices"]})])""")
    flows.until(lambda shown: len(shown["questions"]) == 2)
    screen = window().send(f"/wf {flows.id}").shows("❯ ? ask: Tea?", "green", "white", "yes · no")
    screen.press("down").shows("with plums", without="green").press("a").shows("2 two slices").press("2")
    screen.shows("✓ ask: Cake?").press("a").shows("white", "1 yes · 2 no · esc later").press("2")
    assert flows.until_status("completed")["result"] == ["no", "two slices"]


def test_the_dialog_insists_on_an_argument_without_a_default_and_names_a_default(window):
    screen = (
        window().send("/workflows").shows("n new").press("n").shows("Run which workflow?").press("mending", "enter")
    )
    screen.shows("The command that should pass", without="empty").press("enter").shows("needs this").send("true")
    screen.shows("fix: tries", "Leave it empty for 3.")
