import pytest

from support.exchange import Reply, call


def test_the_budget_of_agents_lets_those_at_work_finish(flows):
    flows.expect(*"abcde")
    script = 'return (await parallel([..."abcde"].map((x) => agent(`<${x}>`)))).length'
    stopped = flows.run(script, status=1, budget={"agents": 2}).stderr
    assert f"2 of 2 agents.\n`mendcode workflow resume {flows.id} --agents +2` raises it" in stopped
    assert flows.states() == ["done", "done", "held", "held", "held"]
    assert "2 of 2 agents" in flows("resume", status=1).stderr
    assert "is not a whole number" in flows("budget", "--agents", "lots", status=2).stderr
    assert "2 of 5 agents" in flows("budget", "--agents", "+3").stdout
    assert flows.show()["status"] == "paused"
    assert flows("resume").stdout == "5\n" and flows.asked() == dict.fromkeys("abcde", 1)


@pytest.mark.parametrize(
    ("unit", "limit", "said"), [("tokens", "1500", "2,000 of 1,500"), ("usd", "1.5", "$2.00 of $1.50")]
)
def test_tokens_and_dollars_pause_an_agent_between_two_steps(flows, product, unit, limit, said):
    product.configure(modelProfiles={"chat/m": {"price": {"input": 1000, "output": 1000}}})
    steps = [Reply(calls=call("glob", pattern=f"*.{each}").calls, usage=(900, 100, 0)) for each in range(3)]
    flows.crew.script("a", *steps, "Found.")
    assert said in flows.run('return agent("<a>")', f"--{unit}", limit, status=1).stderr
    assert flows.asked() == {"a": 2}
    product.kill_daemon()
    flows("budget", f"--{unit}", "+1000000")
    product.daemon()
    assert flows("resume").stdout == "Found.\n"
    assert flows.asked() == {"a": 4} and flows.show()["spent"]["agents"] == 1


def test_minutes_stop_what_is_running(flows, product):
    script = 'return (await check("test -e go || sleep 600")).ok'
    assert "of 0.3 seconds" in flows.run(script, "-d", "--minutes", "0.005", status=1).stderr
    product.write("go", "")
    assert flows("resume", "--minutes", "+5").stdout == "true\n"
