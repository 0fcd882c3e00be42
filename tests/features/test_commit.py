import os

from support.committing import PRIVATE_KEY, Checkout
from support.exchange import error
from support.product import KEY, eventually
from support.repository import Repository

ODD = ["-rf", ":(glob)*", "tab\tand\nline", os.fsdecode(b"latin\xe9"), "ü ber"]
LINES = "".join(f"line {number}\n" for number in range(30))


def ticks(here, *without):
    files = here.call("git.candidates")["files"]
    return "".join(f"whole {file['path']}\n" for file in files if not file["problem"] and file["path"] not in without)


def test_only_what_is_ticked_is_committed_and_a_failing_hook_changes_nothing(product):
    names = ["other", "part", "gone", "old", "cached", "swap", "made"]
    here = Checkout(product, {name: f"{name}\n{LINES}" for name in names}).connect()
    git, inner = here.git, Repository(product.project / "module", product.home)
    inner.commit({"f": "1"})
    git.commit({".gitmodules": '[submodule "module"]\npath = module\nurl = ./module\n'})
    inner.write({"f": "2"})
    assert "inside the submodule" in here.refusal("git.commit", files="whole module", message="x")
    inner.commit()
    Repository(product.project / "nested", product.home).commit({"f": "1"})
    git.write({"other": "staged elsewhere\n", "part": "staged\n"})
    git("add", "other", "part"), git("mv", "old", "new"), git("rm", "-q", "--cached", "cached")
    (product.project / "gone").unlink(), (product.project / "swap").unlink()
    git.write({"part": "staged\nlater\n", "swap/in": "x", "blob": b"\0\1", "loose": "x", **dict.fromkeys(ODD, "x")})
    files = ticks(here, "other", "loose", "part") + "staged part"

    here.hook("pre-commit", f"echo ran >>{product.root}/ran; printf '\\033[31mlint: bad {KEY}\\n'; exit 1")
    before = git("status", "--porcelain=v2"), git("rev-parse", "HEAD")
    outcome = here.call("git.commit", files=files, message="x")
    assert (outcome["status"], outcome["maySkip"]) == ("untrusted", True) and "pre-commit" in outcome["text"]
    assert not (product.root / "ran").exists()
    here.trust()
    outcome = here.call("git.commit", files=files, message="x")
    assert outcome["status"] == "failed" and outcome["output"].startswith("lint: bad") and KEY not in outcome["output"]
    here.hook("pre-commit", "echo waiting; sleep 60")
    waiting = here.client.send("git.commit", session=here.session, files=files, message="x")
    other = product.connect()
    eventually(lambda: other.call("git.output", session=here.session) == "waiting")
    other.call("git.stop", session=here.session)
    while (reply := here.client.read()).get("id") != waiting:
        pass
    assert reply["result"]["status"] == "stopped"
    assert (git("status", "--porcelain=v2"), git("rev-parse", "HEAD")) == before

    here.hook("pre-commit", "echo generated >made; git add made")
    assert here.call("git.commit", files=files, message="\ufeff# One\r\n\r\nTwo\r\n")["status"] == "committed"
    assert git("log", "-1", "--format=%B") == "# One\n\nTwo\n\n" and git("show", "HEAD:part") == "staged\n"
    assert git("status", "--short").splitlines() == ["M  other", " M part", "?? cached", "?? loose", "?? nested/"]
    assert git("show", "HEAD:made") == "generated\n" and not list(product.project.glob(".git/mendcode*"))
    assert "no changes now" in here.refusal("git.commit", files="whole ../outside", message="x")


def test_a_first_commit_a_merge_and_an_untrusted_projects_programs(product):
    here = Checkout(product, {}).connect()
    git, ran = here.git, product.root / "ran"
    (product.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    git.write({"a": "1\n", "b": "1\n", "c.big": "1\n", ".gitattributes": "*.big filter=big\n"})
    git("add", "b")
    assert here.call("git.commit", files="whole a", message="First")["status"] == "anonymous"
    here.call("git.identify", name="-Bo", email="bo@example.invalid", isGlobal=False)
    for key in ("filter.big.clean", "core.fsmonitor"):
        git("config", key, f"touch {ran}; cat")
    here.hook("post-commit", f"touch {ran}")
    outcome = here.call("git.commit", files="whole c.big", message="x", skipsHooks=True)
    assert (outcome["status"], outcome["maySkip"]) == ("untrusted", False) and "the filter big" in outcome["text"]
    assert "without its hooks" in here.call("git.commit", files="whole a", message="First", skipsHooks=True)["text"]
    assert not ran.exists()
    git("config", "--unset", "core.fsmonitor"), (product.project / ".git/hooks/post-commit").unlink()
    git("config", "--remove-section", "filter.big")
    assert git("log", "--format=%an", "--name-only").split() == ["-Bo", "a"] and "A  b" in git("status", "--short")

    git.commit(), git("switch", "-qc", "side"), git.commit({"a": "side\n", "b": "side\n"})
    git("switch", "-q", "main"), git.commit({"a": "main\n"}), git("merge", "side", check=False)
    found, both = here.call("git.candidates"), "whole a\nstaged b"
    assert (found["concludes"], found["message"]) == ("merge", "Merge branch 'side'")
    assert "committed whole" in here.refusal("git.commit", files="whole a", message="x")
    assert "conflict markers" in here.refusal("git.commit", files=both, message="x")
    assert "conflict markers" in here.refusal("git.checkCommit", files=both)
    git.write({"a": "both\n", "c.big": "not ticked\n"})
    assert here.call("git.commit", files=both, message=found["message"])["status"] == "committed"
    assert len(git("log", "-1", "--format=%p").split()) == 2 and git("status", "--short") == " M c.big\n"


def test_the_draft_sees_the_style_and_a_capped_diff_but_no_secret(product, server):
    product.configure(permissions={"deny": ["read(private/**)"]})
    files = {"a.py": "old\n", "private/x": "", "lock": "", "unticked": "", "deploy": PRIVATE_KEY}
    here = Checkout(product, files).connect()
    here.git.write({"deploy": PRIVATE_KEY.replace("4MII", "XMII")})
    here.git.write({"a.py": f"new {KEY}\n", "private/x": "denied", ".env": "P=hunter", "unticked": "left out"})
    here.git.write({"lock": "pinned\n" * 50_000, "z.py": "last but small\n"})
    server.script("<think>hm</think>```\nfeat: renew\n```", error(400, "No."))
    assert here.call("git.draft", files=ticks(here, "unticked"))["message"] == "feat: renew"
    sent = server.requests[0].text
    assert all(each in sent for each in ("feat: begin", "-old", "+new", "last but small", "private/x", "left out]"))
    assert not any(each in sent for each in (KEY, "denied", "hunter", "unticked", "MII")) and len(sent) < 32_000
    drafted = here.call("git.draft", files="whole a.py\nwhole lock")
    assert drafted["message"] == "Update a.py and lock" and "No." in drafted["note"]
