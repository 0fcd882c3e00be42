"""What a host is asked, and what its policies allow."""

from support.crew import Crew, task
from support.exchange import Reply, call
from support.host import Host, text


def test_each_decision(product, server, host):
    count = call("shell", command="echo x >> count")
    server.script(count, count, count, call("write", path="a.txt", content="new\n"), call("shell", command="touch no"))
    host.start(host.thread(approvalPolicy="untrusted"))
    assert host.decide("commandExecution", "accept")["params"]["command"] == "echo x >> count"
    host.decide("commandExecution", "acceptForSession")
    request = host.decide("fileChange", "decline")
    shown = host.all("item/started")[-1]["item"]
    assert shown["id"] == request["params"]["itemId"] and shown["changes"][0]["diff"].endswith("+new\n")
    host.decide("commandExecution", "cancel")
    turn = host.completed()
    assert [item["status"] for item in turn["items"][1:]] == ["completed"] * 3 + ["declined"] * 2
    assert turn["status"] == "interrupted" and len(host.all("serverRequest/resolved")) == 4
    assert product.read("count") == b"x\nx\nx\n" and [path.name for path in product.project.iterdir()] == ["count"]


def test_whatever_is_not_a_clear_yes_declines(product, server, host):
    (outside := product.home / "note").write_text("private")
    answers = [{"error": {"code": -32601, "message": "?"}}, {"result": {"decision": {"accept": 1}}}, {"result": 5}, {}]
    server.script(*[call("read", path=str(outside))] * len(answers), call("webfetch", url=f"{server.url}/page"))
    host.start(host.thread())
    for answer in answers:
        request = host.next("item/commandExecution/requestApproval")
        assert (request["params"]["tool"], request["params"]["command"]) == ("read", f"read {outside}")
        host.write({"id": request["id"], **answer})
    assert host.decide("commandExecution", "ACCEPT")["params"]["command"] == f"webfetch {server.url}/page"
    assert host.completed()["status"] == "completed" and not server.gets
    assert server.requests[-1].results == ["Not run: the user declined."] * 5


def test_questions_and_plans(product, server, client):
    def answer(choose):
        request = host.next("item/tool/requestUserInput")
        [question] = request["params"]["questions"]
        host.write({"id": request["id"], "result": {"answers": {question["id"]: {"answers": choose(question)}}}})
        return question["question"]

    asking = call("question", question="Which?", options=["Red", "Blue"])
    server.script(asking, asking, call("submit_plan", plan="# Paint"), "Agreed", call("write", path="a", content="b"))
    host = Host(product, "--permission-mode", "plan")
    host.start(thread := host.thread())
    assert answer(lambda question: [question["options"][1]["label"]]) == "Which?"
    answer(lambda _: [7])
    assert answer(lambda question: [question["options"][0]["label"]]).startswith("# Paint")
    host.completed()
    assert [each[:23] for each in server.requests[-1].results[:2]] == [
        "The user answered: Blue",
        "The user chose not to a",
    ]
    host.run(thread)  # the approved plan has ended the command line's mode
    assert product.read("a") == b"b"


def test_policies_never_give_less_protection_than_was_asked_for(product, server, client):
    host = Host(product, "-d", "--model", "messages/m")
    for approval, sandbox, expected in [
        (None, None, ("full", "never", "dangerFullAccess")),
        ("untrusted", "danger-full-access", ("ask", "untrusted", "dangerFullAccess")),
        ({"granular": {"rules": True}}, None, ("ask", "untrusted", "dangerFullAccess")),
        ("on-request", None, ("smart", "on-request", "dangerFullAccess")),
        (None, "workspace-write", ("smart", "on-request", "workspaceWrite")),
        ("on-request", "read-only", ("ask", "untrusted", "readOnly")),
        ("never", "workspace-write", ("smart", "never", "workspaceWrite")),
    ]:
        got = host.call("thread/start", approvalPolicy=approval, sandbox=sandbox)
        assert (got["permissionMode"], got["approvalPolicy"], got["sandbox"]["type"]) == expected
    assert got["model"] == "messages/m"
    assert "cannot start" in host.next("warning")["params"]["message"]  # this PATH has no sandbox program

    server.script(call("shell", command="touch made"), call("write", path=str(product.home / "out"), content="x"))
    turn = host.run(got["thread"]["id"])
    assert [item["status"] for item in turn["items"][1:3]] == ["failed", "declined"]
    assert not (product.project / "made").exists() and not (product.home / "out").exists()

    server.script(call("write", path="a", content="b"))
    (product.project / "sub").mkdir()
    thread = host.thread(developerInstructions="Be brief")
    choices = {"sandboxPolicy": {"type": "readOnly"}, "model": "chat/other", "cwd": "sub"}
    host.call("turn/start", threadId=thread, input=text("go"), **choices)
    host.decide("fileChange", "accept")
    host.completed()
    assert product.read("sub/a") == b"b" and server.requests[-1].model == "other"
    assert any("ignored: developerInstructions" in each["message"] for each in host.all("warning"))


def test_the_limits_outlast_a_fork_a_terminal_and_a_plan(product, server, client, host):
    first = host.run(thread := host.thread(approvalPolicy="on-request"))
    host.run(thread, sandbox="read-only")
    assert host.call("thread/fork", threadId=thread, lastTurnId=first["id"])["permissionMode"] == "ask"

    write = call("write", path="a", content="b")
    server.script(write, "Refused", call("submit_plan", plan="# Paint"), write)
    client.call("session.configure", session=thread, options={"permissionMode": "full"})
    host.start(thread)
    host.decide("fileChange", "decline")
    host.completed()

    host.start(thread, permissionMode="plan")
    request = host.next("item/tool/requestUserInput")
    [question] = request["params"]["questions"]
    answers = {question["id"]: {"answers": ["Go ahead, with edits approved"]}}
    host.write({"id": request["id"], "result": {"answers": answers}})
    host.decide("fileChange", "decline")
    assert host.completed()["status"] == "completed" and not (product.project / "a").exists()


def test_a_sandbox_confines_commands(product, server, host, missing):
    if not product.offer("bwrap"):
        missing("bubblewrap")
    server.script(call("shell", command="python3 -c \"open('made', 'w')\""))
    host.start(host.thread(sandbox="read-only"))
    host.decide("commandExecution", "accept")
    assert "Read-only file system" in host.completed()["items"][1]["aggregatedOutput"]


def test_a_childs_approvals_come_with_its_name_even_between_turns(product, server, host):
    crew, gate = Crew(server), server.gate()
    crew.script("top", task("front"), task("behind", background=True), "Started.")
    crew.script("front", call("write", path="a.txt", content="new\n"))
    crew.script("behind", Reply("Now.", call("shell", command="touch b").calls, hold=gate))
    turn = host.start(host.thread(approvalPolicy="untrusted"), "<top>")
    request = host.decide("fileChange", "accept")["params"]
    shown = host.all("item/started")[-1]["item"]
    assert request["reason"].startswith("From the child general (<front>)") and request["itemId"] == shown["id"]
    assert shown["changes"][0]["diff"].endswith("+new\n") and host.completed()["status"] == "completed"
    gate.set()
    request = host.decide("commandExecution", "accept")["params"]
    assert (request["command"], request["turnId"]) == ("touch b", turn) and host.completed()["id"] != turn
    assert sorted(path.name for path in product.project.iterdir()) == ["a.txt", "b"]


def test_an_approval_names_the_address_beside_what_is_done_with_it(product, server, host):
    product.configure(tierOverrides={"webfetch_modes": True})
    server.script(call("webfetch", url=f"{server.url}/a.pdf", mode="pdf"))
    host.start(host.thread())
    command = host.decide("commandExecution", "decline")["params"]["command"]
    assert command == f"webfetch {server.url}/a.pdf Download it, and run a PDF reader on it"
