"""`merge`, completion contracts, plans and the examples, which all build on worktrees."""

import json
import re

from support.auditing import *
from support.exchange import call


def writes(flows, word, path, content):
    flows.crew.script(word, call("write", path=path, content=content), f"{word} wrote it.")


def test_merge_reports_conflicts_and_the_checkout_changes_only_by_approval(flows, product):
    git = flows.repository({"keep.txt": "keep\n"})
    for word, path in (("a", "same.txt"), ("b", "same.txt"), ("c", "c.txt")):
        writes(flows, word, path, f"{word}\n")
    flows.expect("idle")
    script = """
        await parallel([agent("<a>", {worktree: "a"}), agent("<b>", {worktree: "b"}), agent("<c>", {worktree: true}),
                        agent("<idle>", {worktree: "idle"})]);
        await check("touch litter", {worktree: "a"});
        const first = await merge({apply: true});
        const tested = await check("cat same.txt c.txt", {worktree: first.worktree});
        const second = await merge([], {apply: true});
        return [first.ok, first.applied, first.conflicts, first.files, tested.output, second.applied]"""
    assert "It changes 2 files" in flows.run(script, "-d", status=1).stderr
    assert git("status", "--porcelain") == ""
    conflicts = [{"worktree": "b", "files": ["same.txt"]}]
    assert json.loads(flows("answer", "leave").stdout) == [
        False,
        False,
        conflicts,
        ["c.txt", "same.txt"],
        "a\nc\n",
        False,
    ]
    assert git("status", "--porcelain") == "" and "idle" not in git("worktree", "list")
    commit = re.search(r"--commit (\w+)", flows("apply", status=2).stderr)[1]
    flows("apply", "--commit", commit)
    assert git("status", "--porcelain").split("\n") == ["?? c.txt", "?? same.txt"] and flows.show()["integration"] == ""
    refused = flows("remove", status=2).stderr
    assert "b: 1 commit" in refused and "a: " not in refused
    flows("remove", "--yes")
    assert git("branch", "--format=%(refname:short)") == "main" and len(git("worktree", "list").split("\n")) == 1
