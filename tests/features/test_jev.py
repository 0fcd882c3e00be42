from support.exchange import call, error

STUCK = {"cause": "technical_block", "evidence": "The two locks deadlock."}
FAILED = {"cause": "failed_check", "evidence": "The tests failed twice."}


def efforts(server, model="m"):
    return [request.body.get("reasoning_effort") for request in server.requests if request.model == model]


def test_a_turn_starts_at_medium_and_goes_up_once_on_evidence(product, server):
    product.configure(tier="full", modelProfiles={"chat/m": {"efforts": ["low", "medium", "high", "max"]}})
    raise_it = call("raise_effort", **FAILED)
    unfounded, _, raised, again = product.tools(raise_it, call("shell", command="false"), raise_it, raise_it)
    assert "No call has failed" in unfounded and "is high" in raised and "no higher" in again
    product.run("next", "--session", product.last_run["session"])
    assert efforts(server) == ["medium", "medium", "medium", "high", "high", "medium"]


def test_the_users_effort_wins_and_an_unknown_model_gets_none_unless_asked(product, server):
    product.configure(tier="full")
    product.run()
    product.configure(experimental={"reasoning_auto": True})
    product.run()
    assert "user's choice" in product.tools(call("raise_effort", **STUCK), flags=("--effort", "low"))[0]
    assert efforts(server) == [None, "medium", "low", "low"]


def test_the_evaluator_advises_in_shadow_decides_when_live_and_may_fail(product, server):
    product.configure(experimental={"reasoning_auto": True}, modelRoles={"jev": "chat/judge"})
    server.fallback = lambda request: "**Low**" if request.model == "judge" else "Done."
    assert "Jev would set the effort to low." in str(product.run()["events"])
    product.configure(jevMode="live")
    product.run()
    server.script(error(400, "no"))
    assert "stays medium" in str(product.run()["events"])
    assert efforts(server) == ["medium", "low", "medium"]


def test_the_evaluator_judges_what_a_command_asks_for(product, server):
    product.configure(experimental={"reasoning_auto": True}, modelRoles={"jev": "chat/judge"})
    server.fallback = lambda request: "high" if request.model == "judge" else "Done."
    (product.data / "commands").mkdir()
    (product.data / "commands/hunt.md").write_text("Find the deadlock in $1")
    product.run("pool.py", "--command", "hunt")
    assert "Find the deadlock in pool.py" in next(each.text for each in server.requests if each.model == "judge")
