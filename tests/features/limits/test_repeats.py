"""The same failing call, again and again."""

from support.exchange import Reply, call
from support.limits import turn

MISSING = call("read", path="missing")
NOTE = "has now failed 3 times"


def test_the_third_gets_a_note_the_fifth_pauses_and_a_message_starts_again(product, server, client):
    server.fallback = MISSING
    end = turn(product, client)
    assert end["errorKind"] == "repeats" and "failed 5 times with nothing new in between: read missing" in end["error"]
    assert [NOTE in request.last for request in server.requests] == [False, False, False, True, False]
    turn(product, client, "Try again", session=end["session"])
    assert len(server.requests) == 10


def test_alternating_and_calls_that_never_run_are_caught(product, server, client):
    reordered = call("read", limit="x", path="a")
    server.script(*[call("read", path="a", limit="x"), call("no_such_tool"), reordered, call("no_such_tool")] * 2)
    server.script(reordered)
    assert turn(product, client)["status"] == "paused" and len(server.requests) == 9


def test_a_success_that_is_itself_a_repeat_does_not_excuse_it(product, server, client):
    server.script(*[call("glob", pattern="*"), MISSING] * 5)
    assert turn(product, client)["status"] == "paused" and len(server.requests) == 10


def test_editing_and_running_the_tests_again_is_never_stopped(product, server, client):
    for attempt in range(6):
        server.script(call("write", path=f"try{attempt}", content="x"), call("shell", command="false"))
    server.script(Reply(calls=MISSING.calls * 5))  # one reply, so the model has had no result to learn from
    assert turn(product, client, flags={"permissionMode": "full"})["status"] == "completed"
    assert NOTE not in server.requests[-1].text


def test_a_repeated_success_with_a_new_result_is_progress(product, server, client):
    advance = call("shell", command="echo x >> steps; wc -l steps")  # as `git bisect bad` is
    server.script(*[advance, call("shell", command="false")] * 6)
    assert turn(product, client, flags={"permissionMode": "full"})["status"] == "completed"
