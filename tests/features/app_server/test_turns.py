"""Threads, turns and items, as a host sees them."""

import base64
import io

from PIL import Image

from support.exchange import Reply, call, chunks, error
from support.host import Host, text

PATCH = """*** Begin Patch
*** Update File: a.txt
@@
--- one
+++ two
*** Add File: new.txt
+made
*** Delete File: old.txt
*** End Patch"""


def test_another_process_reads_and_forks_what_was_streamed(product, server, host):
    product.write("a.txt", "-- one\n"), product.write("old.txt", "old\n")
    calls = [("shell", {"command": "echo out; exit 3"}), ("apply_patch", {"patch": PATCH}), ("read", {"path": "a.txt"})]
    server.script(Reply("Looking\u2028now", calls, reasoning="Hmm, well", usage=(10, 2, 4)))
    server.script(Reply("All done", usage=(20, 3, 0)))
    thread = host.thread(approvalPolicy="never", sandbox="danger-full-access", serviceName="unknown to us")
    first = host.run(thread, "fix it")
    user, reasoning, _, command, change, read, answer = first["items"]
    assert [each["method"] for each in host.messages[:3]] == ["thread/started", "turn/started", "item/started"]
    assert (first["status"], user["content"], answer["text"]) == ("completed", text("fix it"), "All done")
    assert reasoning["summary"] == ["".join(each["delta"] for each in host.all("item/reasoning/summaryTextDelta"))]
    assert "".join(each["delta"] for each in host.all("item/agentMessage/delta")) == "Looking\u2028nowAll done"
    assert (command["status"], command["exitCode"], command["cwd"]) == ("failed", 3, str(product.project))
    [output] = host.all("item/commandExecution/outputDelta")
    assert output["itemId"] == command["id"] and output["delta"].startswith("out\n")
    assert [(each["path"], each["kind"]["type"], each["diff"].splitlines()[-1]) for each in change["changes"]] == [
        (str(product.project / "a.txt"), "update", "+++ two"),
        (str(product.project / "new.txt"), "add", "+made"),
        (str(product.project / "old.txt"), "delete", "-old"),
    ]
    assert read["tool"] == "read" and "++ two" in read["contentItems"][0]["text"]
    assert [each["item"] for each in host.all("item/completed")] == first["items"]
    assert [each["item"]["id"] for each in host.all("item/started")] == [item["id"] for item in first["items"]]
    usage = host.all("thread/tokenUsage/updated")[-1]["tokenUsage"]
    assert (usage["total"]["totalTokens"], usage["total"]["cachedInputTokens"], usage["last"]["inputTokens"]) == (
        35,
        4,
        20,
    )

    second = host.run(thread, "more")
    other = Host(product)
    assert other.turns(thread) == other.call("thread/resume", threadId=thread)["thread"]["turns"] == [first, second]
    fork = other.call("thread/fork", threadId=thread, lastTurnId=first["id"], model="m", modelProvider="messages")
    assert (fork["thread"]["turns"], fork["thread"]["forkedFromId"], fork["model"]) == ([first], thread, "messages/m")
    other.run(fork["thread"]["id"], "instead")
    assert server.requests[-1].api == "messages" and '"more"' not in server.requests[-1].text

    (product.project / "sub").mkdir()
    elsewhere = other.thread(cwd="sub")
    page = other.call("thread/list", limit=2)
    rest = other.call("thread/list", limit=2, cursor=page["nextCursor"])
    assert [each["id"] for each in page["data"] + rest["data"]] == [elsewhere, fork["thread"]["id"], thread]
    assert rest["nextCursor"] is None
    assert [each["id"] for each in other.call("thread/list", cwd=["sub"])["data"]] == [elsewhere]
    assert thread in [each["id"] for each in other.call("thread/list", searchTerm="FIX")["data"]]


def test_steering_joins_the_turn_and_an_interrupt_takes_waiting_steering_with_it(server, host):
    server.script(Reply("First", hold=(gate := server.gate())), "Second", Reply("Half", hold=server.gate()))
    turn = host.start(thread := host.thread())
    host.next("item/agentMessage/delta")
    assert host.refusal("turn/steer", threadId=thread, expectedTurnId="other", input=text("x"))[0] == -32600
    assert host.refusal("turn/start", threadId=thread, input=text("x"), sandbox="read-only")[0] == -32600
    assert host.call("turn/steer", threadId=thread, expectedTurnId=turn, input=text("also")) == {"turnId": turn}
    assert host.start(thread, "and this") == turn
    gate.set()
    kinds = [item["type"].removesuffix("Message") for item in host.completed()["items"]]
    assert kinds == ["user", "agent", "user", "user", "agent"]
    assert host.refusal("turn/interrupt", threadId=thread, turnId=turn)[0] == -32600

    turn = host.start(thread)
    host.next("item/agentMessage/delta")
    host.call("turn/steer", threadId=thread, expectedTurnId=turn, input=text("never mind"))
    host.call("turn/interrupt", threadId=thread, turnId=turn)
    ended = host.completed()
    assert (ended["status"], ended["items"][-1]["text"]) == ("interrupted", "Half")
    assert host.turns(thread)[1:] == [ended]


def test_a_message_right_after_an_interrupt_is_not_given_the_dying_turn(server, host):
    server.script(call("shell", command="trap '' TERM INT; echo up; sleep 30"), "Second")
    first = host.start(thread := host.thread(permissionMode="full"))
    host.next("item/commandExecution/outputDelta")
    host.call("turn/interrupt", threadId=thread, turnId=first)
    second = host.start(thread, "do this instead")
    ends = [host.completed(), host.completed()]
    assert [(turn["id"], turn["status"]) for turn in ends] == [(first, "interrupted"), (second, "completed")]


def test_images_retries_and_failures(product, server, host):
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    product.write("a.png", picture.getvalue())
    url = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    server.script(chunks({"content": "Lost words"}, finish=None), "A square", error(401, "Bad key"))
    thread = host.thread()
    host.call(
        "turn/start", threadId=thread, input=[{"type": "image", "url": url}, {"type": "localImage", "path": "a.png"}]
    )
    user, answer = host.completed()["items"]
    assert [part["type"] for part in user["content"]] == ["image"] * 2 and server.requests[0].text.count(url) == 2
    assert [each["item"]["text"] for each in host.all("item/completed")[1:]] == ["", answer["text"]] == ["", "A square"]

    failed = host.run(thread)
    assert (failed["status"], failed["error"]["codexErrorInfo"]) == ("failed", "unauthorized")
    assert [each["willRetry"] for each in host.all("error")] == [True, False]


def test_a_terminal_shares_the_thread(product, server, client, host):
    thread = host.thread()
    server.script(call("shell", command="touch made"), "Made it")
    product.prompt(client, "from the terminal", session=thread)
    request, opened = host.next("item/commandExecution/requestApproval"), client.until("request.opened")
    late = Host(product)
    resumed = late.call("thread/resume", threadId=thread, sandbox="workspace-write")["thread"]
    assert "did not start in this sandbox" in late.refusal("turn/start", threadId=thread, input=text("x"))[1]
    assert resumed["status"] == {"type": "active", "activeFlags": ["waitingOnApproval"]}
    assert [item.get("status") for item in resumed["turns"][0]["items"]] == [None, "inProgress"]
    assert late.next("item/commandExecution/requestApproval")["params"] == request["params"]
    late.process.communicate()  # the turn is not that host's, so it goes on

    client.call("request.answer", session=thread, request=opened["request"], choice="once")
    assert host.next("serverRequest/resolved")["params"] == {"threadId": thread, "requestId": request["id"]}
    host.write({"id": request["id"], "result": {"decision": "cancel"}})  # too late to matter
    assert host.completed()["items"][-1]["text"] == "Made it" and (product.project / "made").exists()
    client.call("session.rename", session=thread, title="Named")
    assert host.next("thread/name/updated")["params"]["threadName"] == "Named"
    client.call("session.delete", session=thread)
    assert host.next("thread/deleted")["params"] == {"threadId": thread}


def test_a_compaction_is_an_item_in_a_turn_of_its_own(product, server, client, host):
    summary = "The user wants the total of the bill to be rounded, and nothing is changed yet. " * 3
    server.script(Reply("Many words. " * 1500, chunk=4000), summary)
    first = host.run(thread := host.thread())
    outcome = client.call("session.compact", session=thread, environment=product.environment, wait=True)
    [item] = (turn := host.completed())["items"]
    assert (item["type"], item["tokensAfter"]) == ("contextCompaction", outcome["after"]) and "bill" in item["summary"]
    assert [each["item"]["id"] for each in host.all("item/started")].count(item["id"]) == 1
    assert Host(product).turns(thread) == [first, turn]
