"""Merging and applying, on real repositories that have no git identity."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest

from mendcode.features.script_workflows import applying, merging
from mendcode.system import side_work
from mendcode.system.child import Child
from mendcode.system.errors import UserError
from mendcode.system.secrets import Mask
from mendcode.system.watchdog import Watchdog
from support.contest import LINES
from support.repository import Repository


class Bench:
    """The part of a session's context that git needs."""

    def __init__(self, product):
        self.git, self._product = Repository(product.project, product.home), product
        self.git.commit({"a.txt": LINES, "run.sh": "true\n", ".gitignore": "*.log\n"})
        environment = {"HOME": str(product.root), "PATH": str(product.bin), "GIT_CONFIG_NOSYSTEM": "1"}
        self.workspace = SimpleNamespace(
            project=product.project,
            environment=environment,
            is_trusted=True,
            program=lambda name: shutil.which(name, path=product.bin),
        )
        self.mask, self.watchdog = Mask({}), Watchdog(product.root / "children")

    def state(self, kind):
        return kind()

    def spawn(self, argv, on_output, *, directory, variables, takes_input):
        environment = self.workspace.environment | variables
        return Child(self.watchdog, argv, directory, environment, on_output, takes_input=takes_input)

    async def work(self, files=None):
        work = await side_work.begin(self, "work", str(self._product.root / "trees"), self._product.root)
        for name, text in (files or {}).items():
            Path(work.path, name).write_text(text)
        await side_work.commit(self, work, "Work")
        return work


@pytest.fixture
def bench(product):
    bench = Bench(product)
    yield bench
    bench.watchdog.close()


def edited(line, text):
    return LINES.replace(f"line {line}\n", f"{text}\n")


def test_a_conflict_is_left_out_and_no_program_of_the_repository_runs(bench, product):
    async def scenario():
        git, ran = bench.git, product.root / "ran"
        works = {
            "top": await bench.work({"a.txt": edited(1, "top"), ".gitattributes": "*.txt merge=own filter=own\n"}),
            "rival": await bench.work({"a.txt": edited(1, "rival"), "rival.md": "r\n"}),
            "idle": await bench.work(),
            "bottom": await bench.work({"a.txt": edited(20, "bottom"), "b.md": "b\n"}),
        }
        into = await bench.work()
        for key in ("merge.own.driver", "filter.own.smudge", "filter.own.clean"):
            git("config", key, f"echo {key} >> {ran}")
        git("config", f"branch.{into.branch}.mergeOptions", "-X theirs")
        for name in ("pre-merge-commit", "prepare-commit-msg", "post-merge", "reference-transaction"):
            (hook := product.project / ".git/hooks" / name).parent.mkdir(exist_ok=True)
            hook.write_text(f"#!/bin/sh\necho {name} >> {ran}\n")
            hook.chmod(0o755)
        result = await merging.combine(bench, into, works)
        assert result == {
            "merged": ["top", "idle", "bottom"],
            "conflicts": [{"worktree": "rival", "files": ["a.txt"]}],
            "commit": git("rev-parse", into.branch).strip(),
            "files": [".gitattributes", "a.txt", "b.md"],
        }
        assert Path(into.path, "a.txt").read_text() == edited(1, "top").replace("line 20", "bottom")
        assert not Path(into.path, "rival.md").exists()
        assert await merging.combine(bench, into, works) == result
        assert not ran.exists()

    anyio.run(scenario)


def test_a_merge_recovers_from_a_killed_git_and_from_what_a_check_left(bench, product):
    async def scenario():
        git, into = bench.git, await bench.work()
        first = await bench.work({"a.txt": edited(1, "first")})
        second = await bench.work({"b.md": "b\n"})
        Path(second.path, "kept.log").write_text("kept\n")
        git("-C", second.path, "add", "--force", "kept.log")
        await side_work.commit(bench, second, "More")
        git("-C", into.path, "merge", "--no-ff", "--no-commit", first.branch)
        for name in ("b.md", "run.sh", "report.txt", "kept.log", "cache.log"):
            Path(into.path, name).write_text("from a check\n")
        record = Path(git("-C", into.path, "rev-parse", "--absolute-git-dir").strip())
        for lock in (
            record / "index.lock",
            record / "HEAD.lock",
            product.project / f".git/refs/heads/{into.branch}.lock",
        ):
            lock.touch()
        result = await merging.combine(bench, into, {"second": second, "first": first})
        assert result["files"] == ["a.txt", "b.md", "kept.log"] and not result["conflicts"]
        assert "from a check" not in git("log", "--patch", into.branch)
        assert not git("-C", into.path, "status", "--porcelain") and Path(into.path, "cache.log").exists()

        git("update-ref", "-d", f"refs/heads/{first.branch}")
        with pytest.raises(UserError, match="no longer exists"):
            await merging.combine(bench, into, {"first": first})

    anyio.run(scenario)


def test_applying_is_all_or_nothing_and_knows_what_it_has_done(bench, product):
    async def scenario():
        into, own = await bench.work(), product.project / "a.txt"
        with pytest.raises(UserError, match="nothing to apply"):
            await applying.preview(bench, into, into.base)
        await merging.combine(bench, into, {"one": await bench.work({"a.txt": edited(1, "one"), "b.md": "b\n"})})
        shown = await applying.preview(bench, into, into.base)
        assert [(each["path"], each["note"]) for each in shown["files"]] == [("a.txt", ""), ("b.md", "new")]
        with pytest.raises(UserError, match="not what you were shown"):
            await applying.apply(bench, into, into.base, "stale")
        own.write_text(edited(1, "mine"))
        with pytest.raises(UserError, match="conflict with this checkout"):
            await applying.apply(bench, into, into.base, shown["version"])
        assert not (product.project / "b.md").exists()
        own.write_text(edited(20, "mine"))
        assert "2 files, +2 −1" in await applying.apply(bench, into, into.base, shown["version"])
        assert own.read_text() == edited(20, "mine").replace("line 1\n", "one\n")
        assert bench.git("status", "--porcelain").split() == ["M", "a.txt", "??", "b.md"]
        with pytest.raises(applying.AlreadyApplied):
            await applying.apply(bench, into, into.base, shown["version"])

        # A change of mode alone fits in both directions.
        Path(into.path, "run.sh").chmod(0o755)
        await side_work.commit(bench, into, "Make it run")
        later = await applying.preview(bench, into, shown["commit"])
        assert "1 file" in await applying.apply(bench, into, shown["commit"], later["version"])
        with pytest.raises(applying.AlreadyApplied):
            await applying.preview(bench, into, shown["commit"])

    anyio.run(scenario)
