import pytest

from support.auditing import is_audit, ruling
from support.goals import Pursued


@pytest.mark.engines(only_real=True)
def test_a_goal_needs_no_tool_of_ours_and_the_auditor_changes_nothing(outside):
    product = outside.product
    product.daemon()
    goal = Pursued(product, product.connect())
    goal.flags |= {"engine": outside.name}
    outside.script("Thinking.", outside.shell("echo yes > a.txt"), "GOAL DONE: it says yes")
    outside.script(outside.shell("echo no > a.txt"), ruling(True))
    ended = goal.set("grep -q yes a.txt", criteria=["It says yes"]).stopped()
    assert (ended["state"], ended["spent"]["turns"], product.read("a.txt")) == ("complete", 2, b"yes\n")
    assert "end your answer with the line `GOAL DONE" in outside.server.requests[0].text
    assert is_audit(outside.server.requests[-1])
    assert "Thinking." not in outside.heard()
