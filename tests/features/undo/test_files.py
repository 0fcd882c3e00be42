import os
import random
import shlex
import time

import pytest

from mendcode.system.folder_stamps import summarise, summarise_on_two_cores
from support.exchange import call
from support.product import eventually

NAMES = ["a", "b", "c d", "new\nline", "\udcff\udcfe", "é", "-x"]


def random_command(rng):
    """Many fail, as when a folder is missing, which is as good a command as any."""

    def path():
        return shlex.quote(
            "./" + "/".join(rng.choices(NAMES[:3] if rng.random() < 0.7 else NAMES, k=rng.randint(1, 3)))
        )

    one, other = path(), path()
    content = "".join(f"\\{rng.randrange(256):03o}" for _ in range(rng.choice([0, 4, 4, 30])))
    write = f"printf '{content}'"
    return rng.choice(
        [
            *[f"{write} > {one}", f"mkdir -p {one}"] * 3,
            f"{write} >> {one}",
            f"rm -rf {one}",
            f"rm -rf {one}; mkdir {one}; {write} > {one}/a",
            f"rm -rf {one}; {write} > {one}",
            f"mv -f {one} {other}",
            f"mv {one} swap && mv {other} {one}; mv swap {other}",
            f"ln -f {one} {other}",
            f"rm -rf {one}; ln -s {rng.choice(['a', 'b', 'missing', 'a/b'])} {one}",
            f"chmod {rng.choice(['700', '755', '555', '2750'])} {one}",
        ]
    )


@pytest.mark.interop
def test_any_sequence_of_operations_is_undone_and_redone_byte_for_byte(agent):
    for seed in (0, 105, 133):
        rng, each = random.Random(seed), agent.elsewhere(f"seed-{seed}")
        each.sh("git init -q; echo '*.log' > .gitignore; echo a > a; git add .; : > x.log" if seed % 2 else "true")
        states = [each.state()]
        for turn in range(6):
            steps = []
            for step in range(2):
                script = each.product.root / f"script-{seed}-{turn}-{step}"
                script.write_bytes(os.fsencode("\n".join(random_command(rng) for _ in range(10))))
                steps += [f"sh {script}", call("write", path=f"b/tool-{turn}/{step}", content=str(rng.random()))]
            each.turn(*steps[:3])
            states.append(each.state())
        for expected in reversed(states[:-1]):
            assert not each.undo()["conflicts"] and each.state() == expected, seed
        for expected in states[1:]:
            assert not each.redo()["conflicts"] and each.state() == expected, seed
        assert not each.undo(turn=3)["conflicts"] and each.state() == states[2] != states[-1], seed


def test_links_read_only_folders_moves_and_edits_that_keep_size_and_time(agent):
    outside = agent.product.home / "outside"
    agent.sh(f"mkdir d ro {outside}; echo in > d/f; echo out > {outside}/f; echo 1 > ro/f; chmod 555 ro")
    agent.sh(f"echo one > a; ln a {outside}/a; echo two > b; echo three > c; mkdir far")
    agent.sh(f"echo only copy > {outside}/download")
    before = agent.state()
    agent.turn(f"rm -r d; ln -s {outside} d; echo 2 >> ro/f; echo more >> a", "ln c far/c; echo x >> far/c; ln -f c b")
    assert {"path": "d/", "action": "restore", "detail": "in place of a link"} in agent.preview()["files"]
    assert not agent.undo()["conflicts"] and agent.state() == before
    assert (outside / "f").read_text() == "out\n" and (outside / "a").read_text() == "one\n"

    agent.turn("rm d/f")
    agent.sh(f"rmdir d; rm {outside}/f; ln -s {outside} d")
    assert "no longer a folder" in agent.left(agent.undo(force=True))["d/f"] and not (outside / "f").exists()

    agent.sh("mkdir shut; echo old > shut/f; chmod 0 shut")
    agent.turn("chmod 700 shut")
    assert [file["path"] for file in agent.preview()["files"]] == ["shut/"]

    agent.turn(call("edit", path="a", old_string="absent", new_string="x"), "echo 1 >> a")
    assert agent.undo()["files"] == [{"path": "a", "action": "restore"}]
    agent.turn(f"cp -p {outside}/download copied; mv {outside}/download b far")
    assert list(agent.left(agent.undo())) == ["far/download"] and not (agent.folder / "copied").exists()

    agent.turn("printf AAAA > same", "cp -p same copy; printf BBBB > same; touch -r copy same; rm copy")
    agent.turn("cp -p same copy; printf CCCC > same; touch -r copy same; rm copy")
    agent.undo()
    assert agent.read("same") == "BBBB"


def test_git_is_never_touched_and_what_it_ignores_is_not_captured(agent):
    agent.sh("""git init -q; printf '.env\\nbuild/\\n*.log\\n' > .gitignore; mkdir build; echo 1 > build/kept
        echo secret > .env; echo o > build/out; echo 1 > f; echo 1 > old.log; git add . ; git add -f build/kept
        git commit -qm 1; echo staged > f; git add f; git init -q nested; echo 1 > nested/n.log
        git config core.fsmonitor 'touch ran'""")
    before, git = agent.state(), (agent.state(".git"), agent.state("nested/.git"))
    outside = agent.product.home / "new" / "notes"
    edit = call("edit", path=".env", old_string="secret", new_string="other")
    agent.turn("echo 2 > build/kept; echo 2 > f; echo 2 > nested/n.log", edit)
    agent.turn(call("write", path=str(outside), content="x"), ": > .gitignore", "true")
    done = agent.undo(turn=1)
    assert agent.state() == before and not outside.parent.exists() and not done["notes"]
    assert (agent.state(".git"), agent.state("nested/.git")) == git

    agent.turn("echo f >> .gitignore; rm f old.log; echo 2 > build/out; git init -q clone; echo 1 > clone/f")
    done = agent.undo()
    assert agent.read("f") == "staged\n" and agent.left(done) == {"clone": "holds files that stay"}
    assert agent.left(done, "notCaptured") == {
        "old.log": "deleted; ignored",
        "build/out": "changed; ignored",
        "clone/.git": "created; git's own data",
    }

    agent.turn("git -c core.fsmonitor= checkout -qb side", call("write", path=".git/note", content="x"))
    done = agent.undo()
    assert "Git's own state changed" in done["notes"][0] and ".git/note" in agent.left(done, "notCaptured")
    assert "side" in agent.read(".git/HEAD") and agent.read(".git/note") == "x"


def test_the_store_is_capped_encrypted_and_goes_with_its_session(agent):
    product, limit = agent.product, 1 << 20

    def stored():
        return b"".join(path.read_bytes() for path in (product.data / "undo").iterdir())

    product.configure(undo={"maxStoreBytes": limit, "maxFileBytes": 220_000})
    agent.sh("head -c 300000 /dev/urandom > big; echo PRIVATE-WORDS > private-name")
    agent.turn("mv big moved; rm private-name")
    assert b"PRIVATE" not in stored() and b"private" not in stored()
    assert set(agent.left(agent.undo(), "notCaptured")) == {"big", "moved"} and (agent.folder / "moved").exists()
    for _ in range(8):
        agent.turn("head -c 200000 /dev/urandom > noise")
    before = agent.state()
    assert "were dropped" in agent.preview(turn=1)["notes"][0]
    assert eventually(lambda: not (product.data / "undo/store.db-wal").exists()) and len(stored()) < limit * 1.25
    assert agent.undo()["files"] and agent.redo()["files"] and agent.state() == before
    agent.client.call("session.delete", session=agent.id)
    assert len(stored()) < 60_000

    large = agent.elsewhere("large")
    large.sh("""git init -q; for n in 1 2 3 4 5 6; do head -c 200000 /dev/urandom > $n; done; printf 'a\\r\\n' > crlf
        echo clean > hidden; git -c core.autocrlf=true add .; git commit -qm 1
        git update-index --assume-unchanged hidden; echo dirty > hidden""")
    before = large.state()
    large.turn("rm 1 crlf hidden")
    assert len(stored()) < 600_000 and not large.undo()["notCaptured"] and large.state() == before
    large.turn("rm -rf .git 2")
    assert "no longer in git" in large.left(large.undo(), "notCaptured")["2"]


def test_a_failed_snapshot_says_so_and_never_fails_the_turn(agent):
    product = agent.product
    product.configure(undo={"maxFiles": 5})
    agent.sh("touch 1 2 3 4 5 6")
    agent.turn("echo x > 1", call("write", path="new", content="x"))
    assert "more than 5 files" in agent.texts("notice")[0]
    done = agent.undo()
    assert "cannot be undone" in done["notes"][0] and done["files"] == [{"path": "new", "action": "delete"}]

    product.configure(undo={})
    (product.data / "inside").mkdir()
    around = agent.elsewhere(".")  # it holds the data directory and the home directory
    around.turn("echo x > made; echo x > data/inside/made")
    assert [file["path"] for file in around.undo()["files"]] == ["made"]
    around.sh("cd home; seq 1001 | while read n; do : > $n; done")
    around.turn("true")
    assert "home directory with more than 1,000 files" in around.texts("notice")[0]

    product.cli("daemon", "stop")
    (product.data / "keys" / "undo.key").rename(product.root / "key")
    product.tools(call("shell", command="echo y > 2"))
    assert "undo.key is missing" in product.last_run["stderr"] and agent.read("2") == "y\n"
    (product.root / "key").rename(product.data / "keys" / "undo.key")
    assert "undo.key is missing" in product.cli("session", "undo", product.last_run["session"]).stdout


def test_the_only_copy_of_what_was_moved_in_is_never_deleted(agent):
    moves = {
        "twice/f": ["mv data/a tmp", "mv tmp twice"],
        "example": ["mv data/b/f example"],
        "grown": ["mv data/c/f grown && echo more >> grown"],
        "links/f": ["mv data/d links && mv secret.env unignored"],
    }
    agent.sh(r"""git init -q; printf 'data/\n*.env\nlogs/**\n!logs/keep\n' > .gitignore
        echo old > example; echo s > secret.env
        for each in a b c d; do mkdir -p data/$each; echo "only $each" > data/$each/f; done; ln data/d/f data/d/g
        ln -s f data/d/link; mkdir logs; echo kept > logs/keep; echo source > own; sleep 0.05""")
    own = "mv own moved && echo more >> moved; echo changed > logs/keep"
    agent.turn(*(step for steps in moves.values() for step in steps), own)
    assert {*moves, "links/g", "links/link"} <= set(agent.left(agent.undo()))
    assert [agent.read(name)[:6] for name in moves] == ["only a", "only b", "only c", "only d"]
    assert (agent.read("own"), agent.read("logs/keep")) == ("source\n", "kept\n") and b"moved" not in agent.state()

    agent.turn("mkdir new; echo made > new/file"), time.sleep(0.05), agent.turn("mv new renamed")
    assert not agent.undo(turn=1)["conflicts"] and not {b"new", b"renamed"} & set(agent.state())


def test_one_turn_cannot_push_the_store_past_its_cap_or_drop_another_projects_undo(product, agent):
    product.configure(undo={"maxStoreBytes": 1 << 20})
    (other := agent.elsewhere("other")).turn("echo a > a")
    agent.turn(*(f"head -c 240000 /dev/urandom > big{number}" for number in range(8)), "echo small > small")
    assert "no room" in agent.left(agent.undo(), "notCaptured")["big7"] and b"small" not in agent.state()
    assert other.undo()["files"] and (product.data / "undo/store.db").stat().st_size <= 1 << 20


def test_your_version_survives_a_command_that_only_reads_and_a_redo_that_meets_a_conflict(agent):
    agent.sh("echo first > f")
    agent.start("echo theirs > f", "echo made > made; echo waiting; tail -f f")
    agent.client.until("tool.finished"), agent.client.until("tool.output")
    agent.sh("echo mine > draft")
    agent.client.call("session.interrupt", session=agent.id), agent.client.until("turn.finished")
    assert list(agent.left(agent.preview())) == ["draft"]
    agent.sh("echo mine > f")
    assert list(agent.left(agent.undo())) == ["draft", "f"] and b"made" not in agent.state()
    assert [file["path"] for file in agent.undo(force=True)["files"]] == ["draft", "f"]
    agent.sh("echo later > f")
    assert "f.before-undo" in agent.redo()["notes"][0]
    assert [agent.read(name) for name in ("f", "f.before-undo", "draft")] == ["later\n", "mine\n", "mine\n"]
    agent.folder.rename(agent.folder.with_name("renamed"))
    assert "no longer exists" in str(agent.refusal())


def test_a_second_process_gives_the_same_summaries_and_sees_a_change(tmp_path):
    listings = []
    for name in "abcd":
        (tmp_path / name).mkdir(), (tmp_path / name / "f").write_text(name)
        listings.append((os.fsencode(tmp_path / name), b"./f"))
    before = summarise_on_two_cores(listings)
    assert before == {folder: summarise(folder, names) for folder, names in listings}
    (tmp_path / "c/f").unlink(), (tmp_path / "d/f").write_text("longer")
    after = summarise_on_two_cores(listings)
    assert [after[folder] == before[folder] for folder, _ in listings] == [True, True, False, False]


def test_a_file_that_could_not_be_put_back_is_put_back_by_force(agent):
    if os.getuid():
        pytest.skip("only root can make a folder that the daemon cannot open to itself")
    agent.sh("mkdir theirs; echo old >theirs/a; echo old >b")
    agent.turn("echo older >first")
    agent.turn("echo new >theirs/a; echo new >b")
    os.chown(agent.folder / "theirs", 1, 1)
    assert list(agent.left(agent.undo())) == ["theirs/a"]
    os.chown(agent.folder / "theirs", 0, 0)
    agent.undo(force=True)
    assert (agent.read("theirs/a"), agent.read("b"), agent.read("first")) == ("old\n", "old\n", "older\n")
