"""The index that a commit is made from.

As with `git commit --only`, it is a temporary one, so the user's own is untouched until the commit exists. Unlike
that option, it can also take new files, and just the staged part of a file.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import anyio.to_thread

from mendcode.api.daemon import UserError
from mendcode.features.git_hub.commit.candidates import Pick
from mendcode.system import git, git_status
from mendcode.system.errors import NotFoundError
from mendcode.system.git_write import Call, Git

Entries = Mapping[bytes, bytes]  # by path, the mode and the id
_PREFIX = "mendcode-commit-"


class Staging:
    """All of its state is in a folder, so a commit in the user's terminal can be finished by another daemon."""

    def __init__(self, repository: Git, folder: Path) -> None:
        self._git, self.folder = repository, folder
        self._variables = {"GIT_INDEX_FILE": str(folder / "index")}

    @classmethod
    def begin(cls, repository: Git, git_folder: Path) -> "Staging":
        if (lock := git_folder / "index.lock").exists():
            raise UserError(f"Another git is at work here. Try again, or if none is running, delete {lock}.")
        return cls(repository, Path(tempfile.mkdtemp(prefix=_PREFIX, dir=git_folder)))

    @classmethod
    def resume(cls, repository: Git, git_folder: Path, name: str) -> "Staging":
        if not re.fullmatch(rf"{_PREFIX}\w{{1,20}}", name) or not (git_folder / name / "paths").is_file():
            raise NotFoundError("That commit is no longer being prepared.")
        return cls(repository, git_folder / name)

    async def fill(self, head: str, picks: list[Pick], message: str) -> None:
        paths = [os.fsencode(path) for pick in picks for path in pick.paths]
        (self.folder / "message").write_bytes(message.encode() + b"\n")
        (self.folder / "paths").write_bytes(b"\0".join([head.encode(), *paths]))
        if (own := self.folder.parent / "index").exists():  # for its times, which spare git from reading every file
            await anyio.to_thread.run_sync(shutil.copy2, own, self.folder / "index")
        await self._run("read-tree", *(["--reset", "--no-recurse-submodules", head] if head else ["--empty"]))
        await self._put(await anyio.to_thread.run_sync(self._indexed), paths, self._variables)
        # What is gone comes first, since a file may have taken a folder's place.
        whole = [pick for pick in picks if pick.is_whole]
        kept = {pick.entry.path for pick in whole if pick.entry.unstaged != "D" or pick.entry.is_conflicted}
        gone = {path for pick in whole for path in pick.paths} - kept
        for options, names in ((["--force-remove"], gone), (["--add", "--remove", "--replace"], kept)):
            if given := b"".join(os.fsencode(name) + b"\0" for name in sorted(names)):
                await self._run("update-index", *options, "-z", "--stdin", given=given)

    async def is_at_head(self) -> bool:
        arguments = ["rev-parse", "--quiet", "--verify", "HEAD^{tree}"]
        tree = await anyio.to_thread.run_sync(
            lambda: git.read(arguments, self._git.root, self._git.environment, accepts=(0, 1))
        )
        return bool(tree) and tree.decode().strip() in await self._run("write-tree")

    async def command(self) -> Call:
        call = await self._git.call("commit", "--quiet", f"--file={self.folder / 'message'}")
        # It was filled from HEAD, so on top of a newer commit it would take that one back.
        if await self._head() != self._noted()[0]:
            raise UserError("Another commit was made just now. Look at the list again.")
        return Call(call.argv, call.variables | self._variables)

    async def made(self, exit_code: int | None) -> str:
        """The new commit, if there is one. Git may have been stopped in its last hook."""
        head = await self._head()
        return head if head != self._noted()[0] and (exit_code == 0 or await self.is_at_head()) else ""

    async def settle(self) -> None:
        """Bring the user's index up to the new commit: its paths, and any that a hook added and were not staged."""
        before, paths = self._noted()
        old, new, index = await anyio.to_thread.run_sync(
            lambda: (self._tree(before), self._tree("HEAD"), self._indexed())
        )
        added = [path for path in {*old, *new} if new.get(path) != old.get(path) == index.get(path)]
        await self._put(new, {*paths, *added}, {})
        await self._git.attempt(
            await self._git.call("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
        )

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _noted(self) -> tuple[str, list[bytes]]:
        head, *paths = (self.folder / "paths").read_bytes().split(b"\0")
        return head.decode(), paths

    async def _head(self) -> str:
        return (await anyio.to_thread.run_sync(git_status.head, self._git.root, self._git.environment))[1]

    async def _run(self, *arguments: str, given: bytes = b"") -> str:
        return await self._git.run(*arguments, given=given, variables=self._variables)

    async def _put(self, entries: Entries, paths: Iterable[bytes], variables: Mapping[str, str]) -> None:
        """Mode 0 takes a path out, with all the stages of a conflict."""
        kind = await anyio.to_thread.run_sync(self._read, "rev-parse", "--show-object-format")
        absent, names = b"0 " + b"0" * (64 if b"sha256" in kind else 40), sorted(paths)
        rows = [(absent, path) for path in names if path not in entries]
        rows += [(entries[path], path) for path in names if path in entries]
        if given := b"".join(b"%s\t%s\0" % row for row in rows):
            await self._git.run("update-index", "-z", "--index-info", given=given, variables=variables)

    def _read(self, *arguments: str) -> bytes:
        return git.read(arguments, self._git.root, self._git.environment)

    def _indexed(self) -> Entries:
        """For a conflict, any one of its stages, which gives the file its mode."""
        rows = (row.partition(b"\t") for row in self._read("ls-files", "-z", "--stage").split(b"\0")[:-1])
        return {path: facts[:-2] for facts, _, path in rows}

    def _tree(self, commit: str) -> Entries:
        listed = self._read("ls-tree", "-r", "-z", commit) if commit else b""
        rows = (row.partition(b"\t") for row in listed.split(b"\0")[:-1])
        return {path: b" ".join(facts.split()[::2]) for facts, _, path in rows}
