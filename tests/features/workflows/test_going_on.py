"""What a retry, an edit, a restart or a hold keeps, and what it must not."""

import json

import pytest

from support.auditing import is_audit, ruling
from support.exchange import Reply, call, error
from support.product import eventually

pytestmark = pytest.mark.interop  # for the time that their many restarts take


def writes(flows, *words):
    for word in words:
        flows.crew.script(word, call("write", path=word, content="x"), "Done.")


def test_a_retry_repeats_nothing_that_only_waited_for_its_place_in_parallel(flows):
    for word in "ac":
        flows.crew.script(word, error(400, "No."))
    flows.expect(*"bdef")
    flows.run('return (await parallel([..."abcdef"].map((x) => () => agent(`<${x}>`)), {limit: 2})).length', status=1)
    assert flows("resume").stdout == "6\n"
    assert flows.asked() == {"a": 2, "c": 2} | dict.fromkeys("bdef", 1)


def test_an_edit_of_a_failed_run_still_says_where_it_diverges(flows):
    flows.expect("b")
    script = 'return parallel([agent(" "), agent("<b>")])'
    flows.run(script, status=1)
    flows.save(script.replace("<b>", "<c>"))
    assert 'That was agent("<b>")' in flows("resume", status=1).stderr and flows.asked() == {"b": 1}


def test_an_edit_takes_the_work_of_dropped_calls_out_of_the_worktrees(flows):
    git = flows.repository({})
    writes(flows, "first", "old", "new", "gone", "kept")
    script = """await agent("<first>", {worktree: "w"});
        await parallel([agent("<old>", {worktree: "w"}), ...%s.map((x) => agent(`<${x}>`, {worktree: true}))]);
        return (await merge()).files"""
    assert flows.value(script % '["gone", "kept"]', "-d") == ["first", "gone", "kept", "old"]
    flows.save(script % '["kept"]')
    assert json.loads(flows("resume", "--edited").stdout) == ["first", "kept", "old"]
    flows.save(script.replace("<old>", "<new>") % '["kept"]')
    assert json.loads(flows("resume", "--edited").stdout) == ["first", "kept", "new"]
    assert git("ls-tree", "--name-only", flows.show()["integration"]).split() == [".gitignore", "first", "kept", "new"]
    assert set(flows.asked().values()) == {2}


def test_what_a_check_wrote_before_a_kill_is_not_merged(flows, product):
    flows.repository({})
    writes(flows, "a")
    began = product.root / "began"
    command = f"test -e {began} || (touch litter {began}; sleep 600)"
    flows.start(
        f'await agent("<a>", {{worktree: "a"}}); await check("{command}", {{worktree: "a"}}); return merge()', "-d"
    )
    eventually(began.exists)
    product.kill_daemon()
    product.daemon()
    assert flows.until_status("completed")["result"]["files"] == ["a"]


def test_a_held_agent_keeps_its_turn_in_a_worktree(flows):
    flows.repository({})
    flows.crew.script("a", call("write", path="a", content="x"), error(401, "Bad key."), "Done.")
    script = """const work = agent("<a>", {worktree: "integration"});
        await sleep(1);
        return (await parallel([work, merge([])]))[1].files"""
    flows.run(script, "-d", status=1)
    assert json.loads(flows("resume").stdout) == ["a"]


def test_an_agent_that_only_reads_leaves_nothing_to_apply(flows):
    flows.repository({})
    writes(flows, "a")
    script = """await agent("<a>", {worktree: "a"}); await merge({apply: true});
        await agent("Look", {worktree: "integration", write: false})"""
    flows.run(script, "-d", status=1)
    assert "workflow apply" not in flows("answer", "apply").stderr


def test_a_question_can_be_answered_as_soon_as_a_daemon_has_started(flows, product):
    flows.start('for (let n = 0; n < 1e7; n++); return ask("Which?")')
    flows.until_status("waiting")
    product.kill_daemon()
    assert flows("answer", "this").stdout == "this\n"


def test_a_question_that_the_script_left_behind_does_not_hold_up_its_contract(flows, server):
    server.fallback = lambda _: ruling(True)
    script = 'return Promise.race([ask("Stop?"), sleep(1).then(() => "Went on.")])'
    assert flows.run(script, "-d", contract={"checks": ["sleep 0.3"]}).stdout == "Went on.\n"


def test_an_auditor_that_is_cut_off_still_counts(flows, product, server):
    step = Reply(calls=call("glob", pattern="*").calls, usage=(900, 100, 0))
    replies = [step, Reply("lost", hold=server.gate()), Reply(ruling(True), usage=(9, 1, 0))]
    server.fallback = lambda request: is_audit(request) and replies.pop(0)
    flows.start("return 1", contract={})
    eventually(lambda: len(replies) == 1)
    product.kill_daemon()
    product.daemon()
    assert flows.until_status("completed")["spent"]["tokens"] >= 1010


def test_deleting_an_agents_session_makes_no_room_in_the_budget(flows, product):
    for word in "abc":
        flows.crew.script(word, Reply("Done.", usage=(900, 100, 0)))
    flows.run('await agent("<a>"); await ask("On?"); await agent("<b>"); await agent("<c>")', "--tokens=2000", status=1)
    product.cli("session", "delete", flows.show()["calls"][0]["session"])
    assert "2,000 of 2,000" in flows("answer", "yes", status=1).stderr and "c" not in flows.asked()


def test_switching_the_feature_off_pauses_a_run(flows, product, client):
    flows.start("await sleep(1e9)")
    for is_on in (False, True):
        product.configure(tools={"workflow_script": is_on})
        client.call("settings.reload")
    assert "switched off" in flows.until_status("paused")["reason"]


def test_a_run_goes_with_its_session(flows, product):
    flows.start("await sleep(1e9)")
    product.cli("session", "delete", flows.show()["session"])
    assert "There is no run" in flows("show", status=1).stderr


def test_talking_to_an_agent_during_a_pause_gives_no_result(flows, product):
    flows.crew.script("a", call("glob", pattern="*"), error(401, "Bad key."), "Fine, thanks.", "The result.")
    flows.run('return agent("<a>")', status=1)
    product.run("How is it going?", "--session", flows.show()["calls"][0]["session"])
    assert flows("resume").stdout == "The result.\n"


def test_an_approval_covers_one_place_and_all_covers_one_text(flows, product):
    flows.repository({})
    script = """await agent("Look", {worktree: "w"}); await check("python3 -V > a", {worktree: "w"});
        await check("python3 -V > a"); await ask("On?");"""
    assert "Run this command in a worktree?" in flows.run(script, "--permission-mode", "ask", status=1).stderr
    assert "Run this command?" in flows("answer", "yes", status=1).stderr
    assert "On?" in flows("answer", "all", status=1).stderr
    flows.save(f'{script} await check("touch b")')
    asked = flows("answer", "yes", status=1).stderr
    assert "The file has been edited" in asked and "touch b" in asked and not (product.project / "b").exists()


def test_a_file_that_the_agent_started_is_not_run_unseen_after_an_edit(flows, product, client):
    flows.save('await ask("On?")')
    flows.crew.script("top", call("workflow_script", file="flow.js"))
    session = product.prompt(client, "<top>")
    client.call("request.answer", session=session, request=client.until("request.opened")["request"], text="Start it")
    flows.id = client.until("workflow.news")["run"]
    flows.until_status("waiting")
    flows("pause")
    flows.save('await ask("On?"); return "new"')
    assert "since you agreed to it" in flows("answer", "yes", status=1).stderr
    assert flows("resume", "--edited").stdout == "new\n"


def test_an_agents_wait_for_an_approval_takes_no_minutes(flows, product, client):
    writes(flows, "a")
    flows.save('return agent("<a>", {write: true})')
    session = client.call("session.create", **product.place, options={"permissionMode": "ask"})["id"]
    flows.id = client.call("workflow.start", **product.place, session=session, file="flow.js")["id"]
    flows.until(lambda shown: [each["state"] for each in shown["calls"]] == ["waiting"])
    flows.until(lambda shown: shown["spent"]["minutes"] == flows.show()["spent"]["minutes"])


def test_of_very_many_questions_some_are_listed(flows):
    flows.start("await parallel(Array.from({length: 30}, (_, n) => ask(`Q${n}`)))")
    asked = flows.until_status("waiting")["questions"]
    assert len(asked) == 20
    flows("answer", "x", "--question", asked[0]["id"], "--detach")
    assert [each["text"] for each in flows.show()["questions"]] == [f"Q{n}" for n in range(1, 21)]


def test_removing_asks_about_a_report_that_git_ignores(flows):
    flows.repository({".gitignore": "flow.js\nreport\n"})
    writes(flows, "report")
    flows.run('await agent("<report>", {worktree: true})', "-d")
    assert "report" in flows("remove", status=2).stderr


def test_an_argument_that_an_edit_adds_has_its_default(flows):
    flows.run("throw 1", status=1)
    flows.save("return args.n", args={"n": {"default": 7}})
    assert flows("resume").stdout == "7\n"


def test_a_retry_keeps_the_equal_calls_of_other_items(flows, product):
    flows.expect("b", "c")
    script = """return pipeline(["a", "b", "c"], (x) => x == "a" ? check("test -e go", {required: true}) : sleep(200),
        () => check("echo x >> counted; wc -l < counted"), (seen, x) => agent(`<${x}>`).then(() => seen.output))"""
    flows.run(script, "-d", status=1)
    product.write("go", "")
    assert json.loads(flows("resume").stdout)[0].strip() == "3" and flows.asked() == {None: 1, "b": 1, "c": 1}


def test_an_agent_goes_on_in_its_worktree_even_if_that_was_made_anew(flows, product, server):
    git = flows.repository({})
    flows.crew.script("a", Reply("lost", hold=server.gate()), call("write", path="a", content="x"))
    script = 'const work = agent("<a>", {worktree: "a"}); await ask("End?");'
    flows.start(script, "-d")
    eventually(flows.asked)
    flows("answer", "yes")
    flows.save(f"{script} await work; return (await merge()).files")
    merged = json.loads(flows("resume", "--edited").stdout)
    assert git("status", "--porcelain") == "" and merged == ["a"]
