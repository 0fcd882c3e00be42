"""The Commit and Worktrees tabs, /warp, /push and /pull-request, as a user meets them."""

import json

import pytest

from support.committing import Checkout
from support.repository import Repository

# Its options are those of `gh repo view --help` and `gh pr create --help`.
GH = """exec python3 -c '
import argparse, json, sys
parser = argparse.ArgumentParser(allow_abbrev=False)
if sys.argv[1:3] == ["repo", "view"]:
    parser.add_argument("--json", required=True)
    facts = {"url": "https://hub.invalid/team/shop", "defaultBranchRef": {"name": "main"}}
    print(json.dumps({name: facts[name] for name in parser.parse_args(sys.argv[3:]).json.split(",")}))
elif sys.argv[1:3] == ["pr", "create"]:
    for name in ("repo", "base", "head", "title", "body-file"):
        parser.add_argument("--" + name, required=True)
    parser.add_argument("--draft", action="store_true")
    json.dump(vars(parser.parse_args(sys.argv[3:])) | {"body": sys.stdin.read()}, open("../opened", "w"))
    print("https://hub.invalid/team/shop/pull/7")
' "$@"
"""


@pytest.mark.interop
def test_ticking_a_failing_hook_a_prompt_and_a_warp(product, server, window):
    here = Checkout(product, {"a": "1", "b": "1"})
    here.git.write({"a": "2", "b": "2"}), here.git("add", "b")
    here.hook("pre-commit", "echo 'a:1 is too short'; exit 1")
    server.script("feat: double")
    only = window(size=(100, 30)).send("/git commit").shows("0 of 2 files ticked", "+1 −1", "1 + 2")
    only.press("p").shows("/experimental git_actions on").press("down", "v").shows("Working tree", "2/2")
    only.press("2").shows("files ticked", without="git_actions").press("up")
    only.press(" ", "enter").shows("Commit 1 file to main", "feat: double").send(" it").shows("the pre-commit hook")
    only.press("2").shows("Trust it").press("1").shows("a:1 is too short", "did not make the commit", "feat: double it")
    here.hook("pre-commit", "printf 'Passphrase: ' >/dev/tty && read word </dev/tty && [ $word = sesame ]")
    only.press("enter").shows("Enter commits").press("enter").shows("may need to ask").press("1").shows("Passphrase:")
    only.press("sesame\n").shows("Press Enter").press("\n").shows("Committed", "0 of 1 file ticked")
    assert here.git("log", "-1", "--format=%s") == "feat: double it\n" and here.git("status", "-s") == "M  b\n"

    only.press("3").shows("1 uncommitted").press("n").shows("New worktree").send("spike").shows("Create this worktree?")
    only.press("1").shows("Moved to", without="Worktrees")
    only.until(lambda: "spike" in only.lines[-1])
    only.send("/warp back").until(lambda: "main" in only.lines[-1])
    only.send("/worktrees").shows("merged").press("down", "x").shows("holds no work").press("3").shows("Removed")
    assert here.git("branch") == "* main\n"


@pytest.mark.interop
def test_committing_publishing_and_proposing_in_the_plain_screen(product, server, window):
    product.configure(experimental={"git_actions": True}), product.install("gh", GH)
    here, remote = Checkout(product, {"a": "1"}), Repository(product.root / "remote", product.home)
    git = here.git
    remote("config", "core.bare", "true")
    git("remote", "add", "origin", remote.root / ".git"), git("push", "-q", "origin", "main")
    git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*"), git("config", "push.followTags", "true")
    git("switch", "-qc", "topic"), git("tag", "-am", "Private", "v1"), git.write({"a": "2"})
    only = window("--plain", size=(120, 200), wait="Type a message")

    def say(*steps):
        for line, answer in steps:
            seen = len(only.output)
            only.write(f"{line}\n")
            only.until(lambda answer=answer, seen=seen: answer.encode() in only.output[seen:])

    server.script("-Double it\n\nBecause.")
    say(("/git commit", "a, not ticked"), ("1", "a, ticked"), ("c", "Now: -Double it"), ("", "Committed"))
    say(("/push", "/trust it first"), ("/trust", "Trust it"), ("1", "is trusted"))
    say(("/push", "1 commit to origin/topic, a new branch"))
    git.commit({"b": "1"}, "Slipped in")
    say(("2", "changed while you were deciding"))
    assert remote("for-each-ref", "--format=%(refname:short)") == "main\n"
    say(("/pull-request", "2 commits to origin/topic"), ("2", "- Slipped in"))
    say(("My title\\\nWhy", "From topic into main"), ("1", "is kept"), ("/pull-request", "Now: My title"))
    say(("", "From topic into main"), ("3", "pull/7"))
    assert remote("for-each-ref", "--format=%(refname:short)") == "main\ntopic\n"
    assert json.loads((product.root / "opened").read_text()) == {
        "repo": "hub.invalid/team/shop",
        "base": "main",
        "head": "topic",
        "draft": True,
        "title": "My title",
        "body_file": "-",
        "body": "Why",
    }
    pushed = git("rev-parse", "topic@{upstream}")
    git("commit", "-q", "--amend", "-m", "Rewritten")
    say(("/push", "never forces"))
    git("update-ref", "refs/remotes/origin/topic", "HEAD~")  # as if somebody else had pushed since the last fetch
    say(("/push", "Push topic?"), ("2", "The push to origin/topic failed"))
    assert remote("rev-parse", "topic") == pushed and b"rejected" in only.output
    say(("/worktrees", "1. topic"), ("2", "New worktree"), ("side", "Only create it"), ("1", "Moved to"))
