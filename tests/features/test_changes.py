"""The Changes tab's methods, through the socket and on real repositories."""

import os
import random

import pytest

from mendcode.api.ui.rows import text_of
from mendcode.features.git_hub.changes.comparing import Comparison
from mendcode.features.git_hub.changes.document import Document
from mendcode.features.git_hub.changes.order import GROUPS, group_of
from mendcode.features.git_hub.changes.pane import Pane
from mendcode.features.git_hub.changes.sources import changed_file
from support.exchange import call
from support.repository import Repository

LONG = "".join(f"line {number}\n" for number in range(1, 31))


class Changes:
    def __init__(self, product, client, scope="tree", session=None):
        self._client, self._prefix = client, "git.session" if session else "git"
        self._where = product.place | {"scope": scope, "umask": 0o022} | ({"session": session} if session else {})

    def call(self, name, **params):
        return self._client.call(f"{self._prefix}.{name}", **self._where, **params)

    def files(self, **params):
        return {each["path"]: each for each in self.call("changes", **params)["files"]}

    def states(self, **params):
        return {path: each["state"] for path, each in self.files(**params).items()}

    def diff(self, file):
        return self.call("diff", file=file, context=3)

    def revert(self, file, hunk=0, version=None):
        asked = {"file": file, "context": 3, "hunk": hunk, "version": version or self.diff(file)["version"]}
        return self.call("revert", **asked)["staged"]


@pytest.fixture
def repository(product):
    return Repository(product.project, product.home)


def test_every_kind_of_change_is_listed_and_reverted_exactly(product, client, repository):
    changes, root = Changes(product, client), product.project
    odd = os.fsdecode(b"-:(glob)* \n\xff.txt")
    crlf = b"\xef\xbb\xbf" + LONG.replace("\n", "\r\n").encode() + b"caf\xe9"
    before = {"crlf": crlf, odd: "a\n", "picture": b"\0a", "run": "x\n", "gone/file": "g\n", "old": LONG, "mv": "m\n"}
    repository.write(before)
    assert set(changes.states().values()) == {"untracked"} and "no commit" in changes.call("changes")["against"]
    (root / "link").symlink_to("old")
    inner = Repository(root / "inner", product.home)
    inner.commit({"a": "1"})
    repository.commit()
    inner.commit({"a": "2"})
    edited = crlf.replace(b"line 2\r", b"two\r").replace(b"\xe9", b"\xe9\r\nmore")
    repository.write({"crlf": edited, odd: "b\n", "picture": b"\0bb", "new": "n\n", "huge": b"x" * (5 << 20)})
    repository("mv", "old", "renamed")
    repository.write({"renamed": LONG + "end\n"})
    (root / "mv").rename(root / "moved")
    (root / "run").chmod(0o755)
    (root / "gone/file").unlink()
    (root / "gone").rmdir()
    (root / "link").unlink()
    (root / "link").symlink_to("/nowhere")

    files = changes.files()
    assert {
        path: (each["state"], each.get("counts"), *changes.diff(each)["notes"]) for path, each in files.items()
    } == {
        r"-:(glob)* \x0a\xff.txt": ("modified", [1, 1]),
        "crlf": ("modified", [3, 2]),
        "gone/file": ("deleted", [0, 1]),
        "huge": ("untracked", None, "Larger than 4 MiB, so it is not compared."),
        "inner": ("modified", None, f"Submodule, {' → '.join(inner('log', '--reverse', '--format=%h').split())}."),
        "link": ("modified", [1, 1], "A symbolic link"),
        "moved": ("renamed", [0, 0], "Renamed from mv"),
        "new": ("untracked", [1, 0]),
        "picture": ("modified", None, "Binary file, 2 bytes → 3 bytes"),
        "renamed": ("renamed", [1, 0], "Renamed from old"),
        "run": ("modified", [0, 0], "Now executable"),
    }
    stale = changes.diff(files["crlf"])["version"]
    changes.revert(files["crlf"], 1)
    assert product.read("crlf") == crlf.replace(b"line 2\r", b"two\r")
    with pytest.raises(Exception, match="has changed since"):
        changes.revert(files["crlf"], 0, stale)
    for path, file in files.items():
        if path in ("huge", "inner", "moved"):
            with pytest.raises(Exception, match=r"cannot be reverted|nothing to revert"):
                changes.revert(file)
        else:
            changes.revert(file)
    assert product.read("crlf") == crlf
    left = ["R  old -> renamed", " M inner", " D mv", "?? huge", "?? moved"]
    assert sorted(repository("status", "--short").splitlines()) == sorted(left)
    with pytest.raises(Exception, match="not among the changed files"):
        changes.diff(files["new"] | {"path": "../data/mendcode.json"})
    assert client.call("session.list") == []


@pytest.mark.interop
def test_the_branch_autocrlf_and_a_merge(product, client, repository):
    tree, branch = Changes(product, client), Changes(product, client, "branch")
    repository("config", "core.autocrlf", "true")
    windows = LONG.replace("\n", "\r\n")
    repository.commit({"windows": windows, "both": "base\n", "back": "b\n", "old": LONG * 2, "x.dat": "x\n"})
    with pytest.raises(Exception, match="/changes branch NAME"):
        branch.files()
    repository("checkout", "-qb", "work")
    repository("mv", "old", "new")
    repository.commit({"both": "ours\n", "back": "changed\n", "added": "a\n"})
    repository("checkout", "-q", "main")
    repository.commit({"both": "theirs\n", "later": "l\n"})
    repository("checkout", "-q", "work")
    repository.write({"windows": windows.replace("line 9", "nine"), "back": "b\n", "added": "a\nb\n", "x.dat": "y\n"})
    repository.write({".git/info/attributes": "*.dat filter=crypt\n"})
    expected = {"added": "added", "both": "modified", "new": "renamed", "windows": "modified", "x.dat": "modified"}
    assert branch.states() == branch.states(base="main") == expected
    with pytest.raises(Exception, match="no branch or commit"):
        branch.files(base="--all")
    files = tree.files()
    assert files["windows"]["counts"] == [1, 1] and "converted (crypt)" in tree.diff(files["x.dat"])["refusal"]
    tree.revert(files["windows"])
    assert product.read("windows") == windows.encode()
    repository("rm", "-q", "--cached", "both"), repository.write({".git/info/exclude": "both\n", "both": "mine\n"})
    assert tree.states()["both"] == "modified"  # "restoring" it would overwrite it
    repository("reset", "-q", "--hard")
    repository("merge", "main", check=False)
    assert client.call("git.head", **product.place)["operation"] == "merge"
    assert tree.states() == {"both": "conflicted", "later": "added"}
    assert "+=======" in (conflict := tree.diff(tree.files()["both"]))["hunks"][0]["lines"] and conflict["refusal"]

    tree = Changes(product, client, session=client.call("session.create", **product.place)["id"])
    assert tree.revert(tree.files()["later"]) == "goes" and repository("status", "--short") == "UU both\n"
    staged = windows.replace("line 2\r", "two\r").replace("line 15", "fifteen").replace("line 28", "late")
    repository.write({"windows": staged}), repository("add", "windows"), repository("rm", "-q", "back")
    repository.write({"windows": staged.replace("late", "later").replace("line 3\r", "three\r")})
    assert [tree.revert(tree.files()["windows"], hunk) for hunk in (2, 0)] == ["stays", "goes"]
    assert repository("show", ":windows") == LONG.replace("line 15", "fifteen").replace("line 28", "late")
    assert tree.revert(tree.files()["back"]) == "goes" and repository("status", "--short") == "UU both\nMM windows\n"

    repository("merge", "--quit"), repository.commit({"empty": "", "picture": b"\0a", "-\n*": "a\n"})
    repository.write({"empty": "full\n", "picture": b"\0b", "-\n*": "b\n"}), (product.project / "back").chmod(0o755)
    repository("add", "-A")
    assert [tree.revert(each) for each in tree.files().values()] == ["goes"] * 4 and not repository("status", "--short")


def test_a_partial_clone_fetches_nothing(product, client):
    origin = Repository(product.root / "origin", product.home)
    origin.commit({"a": "1\n", "b": LONG})
    origin("checkout", "-qb", "work")
    origin("mv", "b", "c")
    origin.commit({"a": "2\n", "c": LONG + "end\n"})
    origin("config", "uploadpack.allowFilter", "true")
    origin("clone", "-q", "--filter=blob:none", origin.root.as_uri(), product.project)
    branch = Changes(product, client, "branch")
    files = branch.files(base="origin/main")
    assert files["c"]["counts"] == [31, 0] and "not on this machine" in branch.diff(files["a"])["notes"][0]


def test_a_session_and_its_last_turn_need_no_repository(product, server, client):
    product.write("a.txt", LONG)
    product.write("private", "p\n").chmod(0o600)
    product.write("untouched", "u\n")
    product.tools(call("shell", command="sed -i s/^line.1$/one/ a.txt; rm private"))
    session = product.last_run["session"]
    again = ("-d", "--session", session)
    product.tools(call("shell", command="echo end >> a.txt; mkdir sub; echo n > sub/new"), flags=again)
    product.run("only a question", *again)
    whole, turn = Changes(product, client, "session", session), Changes(product, client, "turn", session)
    assert whole.states() == {"a.txt": "modified", "private": "deleted", "sub/new": "added"}
    assert {path: each["counts"] for path, each in turn.files().items()} == {"a.txt": [1, 0], "sub/new": [1, 0]}
    whole.revert(whole.files()["private"])
    whole.revert(whole.files()["a.txt"], 0)
    assert product.read("a.txt").decode() == LONG + "end\n" and "private" not in whole.files()
    assert (product.project / "private").stat().st_mode & 0o777 == 0o600
    product.run("next", *again)
    assert "The user reverted a change in a.txt" in server.requests[-1].text
    with pytest.raises(Exception, match="not in a git repository"):
        Changes(product, client).files()


def test_reverting_every_hunk_in_any_order_gives_the_old_bytes():
    chance = random.Random(1)
    pieces = [b"a\n", b"b\r\n", b"\n", b"c", b"\xff\n", b"\r", b"\x0c\xe2\x80\xa8\n", *(b"%d\n" % n for n in range(20))]
    for _ in range(300):
        old = chance.choices(pieces, k=chance.randrange(40))
        new = b"".join(each if chance.random() < 0.8 else chance.choice([b"", *pieces]) for each in [*old, b""])
        while hunks := (comparison := Comparison(b"".join(old), new, 1, converts=False)).hunks():
            new = comparison.without(chance.randrange(len(hunks)))
        assert new == b"".join(old)


@pytest.mark.parametrize(("move", "rows"), [(Pane.step, 1), (Pane.scroll, 3), (Pane.scroll, 8)])
def test_going_down_shows_every_word_of_wrapped_lines(move, rows):
    chance, words = random.Random(1), (f"w{number:04}" for number in range(10_000))
    lines = [" ".join(next(words) for _ in range(chance.choice([1, 1, 1, 12, 30, 90]))) for _ in range(40)]
    hunks = Comparison(b"", "\n".join([*lines, ""]).encode(), 3, converts=False).hunks()
    pane, seen = Pane(), set()
    pane.show(Document(changed_file("a", "added", "", "000000"), {"hunks": hunks, "notes": []}, 3))
    for _ in range(400):
        seen |= {word for row in pane.draw(37, 10) for word in text_of(row).split()}  # five words fill a row
        move(pane, rows)
    assert seen >= {word for line in lines for word in line.split()}
    for _ in range(400):
        move(pane, -rows)
    assert "w0000" in text_of(pane.draw(37, 10)[1])

    hunks = Comparison(LONG.encode(), LONG.replace("line 9", "nine").encode(), 3, converts=False).hunks()
    (pane := Pane()).show(Document(changed_file("a", "modified", "1", "100644"), {"hunks": hunks, "notes": []}, 3))
    assert "⋯" in text_of(pane.draw(37, 10)[0]) and not pane.extent()  # the first diff starts at its heading


def test_the_suggested_order_goes_by_name():
    names = {
        "Source": "src/latest.py src/contest.go src/changes/tab.py src/Latest.java",
        "Tests": "tests/a.py a_test.go src/a.spec.ts src/ParserTest.java test_a.py",
        "Configuration": ".env .github/ci.yml Dockerfile requirements.txt pyproject.toml",
        "Docs": "README README.md docs/conf.py",
        "Generated and binary": "uv.lock package-lock.json docs/shot.PNG tests/snapshots/a.txt a.min.js go.sum",
    }
    for group, paths in names.items():
        assert {path: GROUPS[group_of(path)] for path in paths.split()} == dict.fromkeys(paths.split(), group)
