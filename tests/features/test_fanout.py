import os
import sys
from functools import partial
from pathlib import Path

import pytest

from support.contest import LINES, Contest
from support.exchange import Raw, Reply, call, error
from support.product import KEY, OBEY_FILE_MODES, eventually, is_alive

TWO = ["chat/one", "chat/two"]


@pytest.fixture
def contest(product):
    return Contest(product)


class Fanout:
    """The methods, on a new session."""

    def __init__(self, product):
        self._product = product
        self.attach()
        self.session = self.client.call("session.create", **product.place)["id"]

    def attach(self):
        self._product.daemon()
        self.client = self._product.connect()

    def __call__(self, method, **params):
        return self.client.call(f"fanout.{method}", session=self.session, **self._product.place, **params)

    def refusal(self, method, **params):
        return str(self.client.refusal(f"fanout.{method}", session=self.session, **self._product.place, **params))

    def at_rest(self):
        eventually(lambda: not any(each["isBusy"] for each in self("show")["candidates"]))
        return self("show")["candidates"]

    def apply(self, number):
        return self("apply", number=number, version=self("preview", number=number)["version"])


def test_a_refusal_or_a_failure_half_way_leaves_nothing(product, server, contest):
    fanout = Fanout(product)
    refusal = partial(fanout.refusal, "start", models=TWO, prompt="go")
    assert "2 to 8 models" in refusal(models=TWO[:1]) and "got 10" in refusal(models=TWO * 5)
    assert "'nobody/x' cannot be used" in refusal(models=["chat/one", "nobody/x"])
    assert "needs a key" in refusal(models=["chat/one", "openai/x"])
    assert "prompt is empty" in refusal(prompt=" ") and "holds a secret" in refusal(check=f"echo {KEY}")
    assert "Plan mode" in refusal(flags={"permissionMode": "plan"})
    server.pages["/v1/models"] = Raw({"data": [{"id": "one"}, {"id": "two:latest"}]})
    assert "lists no model chat/onne, so none was started. Did you mean chat/one?" in refusal(
        models=["chat/two", "chat/onne"]
    )
    # The second worktree's branch is made, and then its checkout fails.
    real = os.path.realpath(product.bin / "git")
    (product.bin / "git").unlink()
    product.install("git", f'{real} "$@" || exit; case "$*" in *"fanout-two"*" reset "*) echo no space; exit 1; esac')
    assert "no space" in refusal()
    assert not contest.leftovers() and not server.requests
    assert not fanout.client.call("session.children", session=fanout.session)

    assert "needs a git repository" in str(
        fanout.client.refusal("fanout.ready", **product.place | {"cwd": str(product.home)})
    )
    done = product.cli("fanout", "run", "chat/one,nobody/x", "go", status=2)
    assert "none was started" in done.stderr and len(fanout.client.call("session.list")) == 1


@pytest.mark.interop
def test_the_command_line_runs_compares_applies_and_removes(product, server, contest):
    git = contest.git
    edits = "sed -i 's/line 2$/two/' a.txt; mv old.txt new.txt; chmod +x run.sh; printf '\\0\\1' > 'é b.bin'"
    edits += r"; printf '# \033]0;\rhidden() # \007\n' >> run.py"
    contest.script(
        "one", call("shell", command=f"{edits}; rm locked/b.txt; ln -s ../a.txt locked/b.txt"), "I fixed it."
    )
    contest.script("two", call("write", path="c.txt", content="c\n"), call("shell", command="sed -i '20s/l/L/' a.txt"))
    contest.script("three", error(400, "Out of order."))
    git.write({"run.sh": "staged\n"})
    git("add", "run.sh")
    git.write({"run.sh": "true\n", "a.txt": LINES.replace("line 20", "mine")})
    (product.project / "a.txt").chmod(0o640)
    (product.project / "old.txt").chmod(0o600)
    index, head = git("ls-files", "--stage"), git("rev-parse", "HEAD")
    product.daemon()

    check = f'echo junk | tee junk >> a.txt; echo "key=$LAB_KEY" {KEY[:9]}"{KEY[9:]}"; test -f new.txt'
    one, two, three = (ran := product.json("fanout", "run", "chat/one,chat/two,chat/three", "fix", "--check", check))[
        "candidates"
    ]
    assert "uncommitted changes to 2 files" in ran["notes"][0] and "no sandbox" in ran["notes"][1]
    assert (one["state"], one["summary"], one["files"], one["check"]["state"]) == (
        "completed",
        "I fixed it.",
        6,
        "passed",
    )
    assert one["costUsd"] > 0 and two["costUsd"] is None and two["tokens"] and two["check"]["exitCode"] == 1
    assert (three["state"], three["check"]) == ("failed", None) and "Out of order." in three["error"]
    shown = product.cli("fanout", "show", 1).stdout
    for expected in ("+two", "renamed from old.txt", "now executable", "é b.bin (new, binary)", "now symbolic link"):
        assert expected in shown
    assert r"+# \x1b]0;\rhidden() # \x07" in shown
    assert "key= " in shown and KEY not in shown and "junk" not in shown

    refused = product.cli("fanout", "apply", 2, "--commit", two["commit"], status=1).stderr
    assert "conflict" in refused and "a.txt" in refused and not (product.project / "c.txt").exists()
    assert f"--commit {one['commit'][:12]}" in product.cli("fanout", "apply", 1, status=2).stderr
    assert (product.project / "old.txt").exists()
    product.cli("fanout", "apply", 1, "--commit", one["commit"][:12])
    assert product.read("a.txt").decode() == LINES.replace("line 20", "mine").replace("line 2\n", "two\n")
    assert product.read("é b.bin") == b"\0\1" and product.read("new.txt") and not (product.project / "old.txt").exists()
    assert os.access(product.project / "run.sh", os.X_OK) and (product.project / "locked/b.txt").is_symlink()
    assert [(product.project / name).stat().st_mode & 0o777 for name in ("a.txt", "new.txt")] == [0o640, 0o600]
    assert (git("ls-files", "--stage"), git("rev-parse", "HEAD")) == (index, head)
    client = product.connect()
    product.prompt(client, session=ran["session"])
    client.until("turn.finished")
    assert "applied the work of chat/one" in server.requests[-1].text

    asked = product.cli("fanout", "remove", status=2).stderr
    assert f"1 commit that main lacks, on the branch {two['branch']}" in asked and Path(two["path"]).is_dir()
    product.cli("fanout", "remove", "--yes")
    assert not contest.leftovers()


@pytest.mark.interop
def test_a_crash_during_a_check_and_more_work_afterwards(product, server, contest):
    if os.geteuid() == 0:
        product.program = [os.path.realpath(product.offer("setpriv")), OBEY_FILE_MODES, *product.program]
    contest.script("one", call("write", path="new/c.txt", content="c\n"))
    contest.script("two", Reply("Thinking", hold=server.gate()))
    fanout, pid = Fanout(product), product.root / "pid"

    def check_runs():
        eventually(lambda: pid.exists() and pid.read_text())
        found = pid.read_text()
        pid.unlink()
        return found

    one, _ = fanout("start", models=TWO, prompt="go", check=f"touch junk; echo so far; echo $$ > {pid}; sleep 300")[
        "candidates"
    ]
    running = check_runs()
    assert "still at work" in fanout.refusal("preview", number=2)
    assert "busy" in str(fanout.client.refusal("session.prompt", session=one["session"], text="more"))
    assert fanout("stop", number=1)["wasAtWork"] and not is_alive(running)
    assert fanout("details", number=1)["checkOutput"] == "so far" and not Path(one["path"], "junk").exists()

    fanout("check", number=1)
    check_runs()
    product.kill_daemon()
    Path(one["path"], "junk").write_text("The user's, by now.")
    fanout.attach()
    one, two = fanout("collect")["candidates"]
    assert (one["files"], one["check"]["state"], two["state"]) == (2, "stopped", "interrupted")
    assert Path(one["path"], "junk").exists() and "check left behind" in fanout("preview", number=1)["notes"][0]
    fanout.apply(1)
    assert "already in this checkout" in fanout.refusal("preview", number=1)

    stakes = [{"number": each["number"], "version": each["version"]} for each in fanout("inspect")]
    contest.script("one", call("shell", command="echo d >> new/c.txt; rm a.txt; echo x > locked/z.txt"), "And more.")
    product.prompt(fanout.client, "more", session=one["session"])
    fanout.client.until("turn.finished")
    fanout.client.call("session.unsubscribe", session=one["session"])
    assert fanout.at_rest()[0]["isBehind"]
    assert "has changed since" in fanout.refusal("remove", candidates=stakes[::-1]) and Path(two["path"]).is_dir()
    assert "not what you were shown" in fanout.refusal("apply", number=1, version="stale")
    one = fanout("show")["candidates"][0]
    assert (one["summary"], one["files"], one["check"]["isOutdated"], one["isApplied"]) == ("And more.", 4, True, False)

    version = fanout("preview", number=1)["version"]
    (product.project / "locked").chmod(0o555)
    assert "could not be written. Nothing was changed." in fanout.refusal("apply", number=1, version=version)
    assert (product.read("a.txt").decode(), product.read("new/c.txt")) == (LINES, b"c\n")
    (product.project / "locked").chmod(0o755)
    fanout("apply", number=1, version=version)
    assert product.read("new/c.txt") == b"c\nd\n" and not (product.project / "a.txt").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")
def test_the_check_is_confined_to_its_worktree_and_its_time(product, contest, missing):
    product.offer("bwrap") or missing("bubblewrap")
    product.configure(sandbox={"mode": "workspace-write"})
    contest.script("one", call("shell", command="echo made > own"))
    contest.script("two", Reply("Thinking", hold=product.server.gate()))
    fanout = Fanout(product)
    if problem := fanout.client.call("shell.sandbox", **product.place)["problem"]:
        pytest.skip(problem)
    check = f"test -f slow && sleep 300; test -f own && touch inside && ! touch {product.project}/outside"
    one, _ = fanout("start", models=TWO, prompt="go", check=check)["candidates"]
    fanout("stop", number=2)
    assert [each["check"] and each["check"]["state"] for each in fanout.at_rest()] == ["passed", None]
    assert not (product.project / "outside").exists()

    product.configure(fanoutCheckSeconds=0.1)
    Path(one["path"], "slow").touch()
    fanout("check", number=1)
    assert fanout.at_rest()[0]["check"]["state"] == "timedOut"


def test_a_change_goes_only_where_it_was_shown(product, contest):
    block = "a\nb\nc\nlimit = 1\nd\ne\nf\n"
    contest.git.commit({"twins.txt": f"one\n{block}two\n{block}end\n"})
    contest.script("one", call("shell", command="sed -i '5s/1/2/' twins.txt"))
    fanout = Fanout(product)
    fanout("start", models=TWO, prompt="go")
    fanout.at_rest()
    contest.git.write({"twins.txt": f"one\n{block.replace('1', '7')}two\n{block}end\n"})
    assert "conflict" in fanout.refusal("preview", number=1)
    contest.git("checkout", "twins.txt")
    fanout.apply(1)
    assert product.read("twins.txt").decode() == f"one\n{block.replace('1', '2')}two\n{block}end\n"


def test_committing_runs_no_script_of_a_models_and_moves_no_branch_of_the_users(product, contest):
    git, side = contest.git, product.root / "side"
    git("branch", "older")
    git.commit({"clean.sh": "cat\n", ".gitattributes": "*.nb filter=strip\n"})
    git("config", "filter.strip.clean", "sh clean.sh")
    git("branch", "mine")
    git("worktree", "add", "-q", str(side))
    product.cli("trust")
    before = git("rev-parse", "older", "mine", "side")
    commands = {
        "one": "git checkout -q mine",
        "two": "git checkout -q older",
        "three": f"cp {side}/.git .",
        "four": f"echo 'touch {product.home}/ran; cat' > clean.sh; echo x > a.nb",
    }
    for model, command in commands.items():
        contest.script(model, call("shell", command=f"{command}; echo z > z"))
    fanout = Fanout(product)
    fanout("start", models=[f"chat/{model}" for model in commands], prompt="go")
    one, two, three, four = fanout.at_rest()
    assert git("diff", "--name-only", "main", one["branch"]) == "z\n"
    assert "left its branch" in two["problem"] and "was replaced" in three["problem"]
    assert "filter strip" in four["problem"] and not (product.home / "ran").exists()
    assert git("rev-parse", "older", "mine", "side") == before and not git("-C", str(side), "status", "--short")
