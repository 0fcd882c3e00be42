import pytest

from support.auditing import is_audit, ruling
from support.looping import Watched
from support.product import eventually
from support.repository import Repository


@pytest.mark.engines(only_real=True)
def test_a_reporter_changes_nothing_and_a_worker_only_its_branch(outside):
    product, engine = outside.product, ("--engine", outside.name, "-d")
    (git := Repository(product.project, product.home)).commit({"a.txt": "no\n"})
    product.daemon()
    outside.script(outside.shell("echo yes > a.txt"), "I could only look.")
    run = product.json("loop", "run", Watched(product, "Look", *engine).id, "--wait")
    assert (run["state"], run["report"]) == ("done", "I could only look.") and run["tokens"]

    outside.script("Not yet.", outside.shell("echo yes > a.txt"), "It says yes.", ruling(True))
    loop = Watched(product, "Make it say yes", "--worktree", "--check", "grep -q yes a.txt", *engine)
    outcomes = [product.json("loop", "run", loop.id, "--wait")["verdict"]["outcome"] for _ in range(2)]
    assert outcomes == ["rejected", "verified"] and is_audit(outside.server.requests[-1])
    assert git("show", f"{loop.reaches('completed')['worktree']['branch']}:a.txt") == "yes\n"
    assert git("status", "--porcelain") == ""
    eventually(lambda: not outside.processes())
