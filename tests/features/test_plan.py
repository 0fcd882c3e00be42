import pytest

from support.exchange import call

PLAN = "# Add f\n\n1. Write `f`."
SUBMIT = call("submit_plan", plan=PLAN)
WRITE = call("write", path="f", content="x")


def answer(client, session, **given):
    request = client.until("request.opened")
    client.call("request.answer", session=session, request=request["request"], **given)
    return request


def test_an_approved_plan_is_carried_out_in_the_same_turn(product, server, client):
    server.script(SUBMIT, call("tool_call", name="submit_plan", arguments={"plan": PLAN}), WRITE)
    session = product.prompt(client, options={"permissionMode": "plan"})
    question = answer(client, session, text="Call it g")
    assert (question["kind"], question["detail"], question["options"][-1]) == ("question", PLAN, "Keep planning")
    assert [question["modes"].get(option) for option in question["options"]] == ["smart", "edits", "ask", None]
    answer(client, session, text=question["options"][0])
    assert client.until("session.configured")["options"] == {"permissionMode": "smart"}
    result = client.until("tool.finished")
    assert (result["summary"], result["details"]) == ("Add f", {"markdown": PLAN, "brief": "Approved, in smart mode"})
    assert client.until("turn.finished")["status"] == "completed" and product.read("f") == b"x"
    first, revising, working, _ = server.requests
    assert "call submit_plan" in first.last and "Call it g" in revising.results[0]
    assert "Plan mode is off" in working.last and working.extends(first)


@pytest.mark.parametrize("given", [{"text": "Keep planning"}, {"text": ""}, {"choice": "deny"}])
def test_a_plan_that_is_not_approved_changes_nothing(product, server, client, given):
    server.script(SUBMIT, WRITE)
    session = product.prompt(client, options={"permissionMode": "plan"})
    answer(client, session, **given)
    client.until("turn.finished")
    assert "did not approve" in server.requests[-1].results[0] and not (product.project / "f").exists()
    assert client.call("session.get", session=session)["permissionMode"] == "plan"


@pytest.mark.parametrize("is_flag", [False, True])
def test_the_mode_from_before_comes_first(product, server, client, is_flag):
    session = client.call("session.create", options={"permissionMode": "ask"}, **product.place)["id"]
    if not is_flag:
        client.call("session.configure", session=session, options={"permissionMode": "plan"})
    server.script(SUBMIT, WRITE)
    product.prompt(client, session=session, flags={"permissionMode": "plan"} if is_flag else {})
    question = answer(client, session, text="Go ahead, asking before each edit")
    assert [question["modes"].get(option) for option in question["options"]] == ["ask", "edits", None]
    assert client.until("session.configured")["options"] == {"permissionMode": "ask"}
    assert client.until("request.opened")["kind"] == "approval"


def test_headless_or_outside_plan_mode_the_model_is_told_what_to_do_instead(product, server):
    results = product.tools(SUBMIT, call("submit_plan", plan=" "), flags=["--permission-mode", "plan"])
    assert "final answer" in results[0] and results[1] == "The plan is empty."
    assert "answer with a plan" in server.requests[0].last and "submit_plan" not in server.requests[0].text
    told, found = product.tools(SUBMIT, call("tool_search", query="submit_plan"))
    assert "Plan mode is off" in told and "submit_plan" not in found


@pytest.mark.parametrize("is_lean", [True, False])
def test_it_costs_other_requests_nothing(product, server, is_lean):
    for is_on in (True, False):
        product.configure(tierOverrides={"plan": is_on, "lean_tools": is_lean})
        product.run("go", "--tier", "minimalist")
    on, off = server.requests
    assert (on.history, on.body["tools"]) == (off.history, off.body["tools"])
