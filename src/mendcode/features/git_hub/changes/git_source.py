"""The files that differ from a commit, and their old contents."""

import os
import re
from collections.abc import Sequence

import anyio.to_thread

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.git_hub.changes.shapes import File, Listing, State
from mendcode.features.git_hub.changes.sources import MAX_BYTES, changed_file
from mendcode.system import git, git_status
from mendcode.system.git_status import ABSENT, SUBMODULE, Entry, Status

_USUAL_BASES = ("main", "master", "trunk", "develop")
_RAW = re.compile(r":(\d+) (\d+) (\w+) \w+ (?:R\d*\x00([^\x00]*)|\w+)\x00([^\x00]*)\x00")


class GitSource:
    is_git = True

    def __init__(self, workspace: Workspace, base: str | None) -> None:
        """`base` is None for the working tree, and empty for the branch's usual base."""
        self._root, self._environment, self._base = workspace.project, workspace.environment, base
        if not git.is_repository(self._root):
            raise UserError(
                "This folder is not in a git repository. The session's and the last turn's changes need none."
            )

    async def listing(self) -> Listing:
        return await anyio.to_thread.run_sync(self._listing)

    async def contents(self, files: Sequence[File]) -> dict[str, bytes]:
        return await anyio.to_thread.run_sync(self._contents, files)

    def converts(self, file: File) -> bool:
        arguments = ["hash-object", "--stdin", f"--path={git.unspelled(file['path'])}"]
        return self._git(*arguments, given=b"a\r\n") == self._git(*arguments, given=b"a\n")

    def conversion(self, file: File) -> str:
        words = self._git("check-attr", "-z", "filter", "working-tree-encoding", "--", git.unspelled(file["path"]))
        return next((each for each in words.split("\0")[2::3] if each not in ("unspecified", "unset", "set")), "")

    def checked_out(self, file: File, old: bytes) -> bytes:
        arguments = ["cat-file", "--filters", f"--path={git.unspelled(file['path'])}", file["oldId"]]
        return git.read(arguments, self._root, self._environment)

    def _git(self, *arguments: str, given: bytes = b"") -> str:
        return os.fsdecode(git.read(arguments, self._root, self._environment, given=given, accepts=(0, 1)))

    def _contents(self, files: Sequence[File]) -> dict[str, bytes]:
        sizes = git_status.sizes([each["oldId"] for each in files if each["oldId"]], self._root, self._environment)
        ids = [each for each, size in sizes.items() if size <= MAX_BYTES]
        blobs = git.blobs([bytes.fromhex(each) for each in ids], self._root, self._environment) if ids else ()
        return dict(zip(ids, blobs, strict=True))

    def _listing(self) -> Listing:
        status = git_status.status(self._root, self._environment)
        against = f"the last commit, {status.commit[:7]}" if status.commit else "nothing: there is no commit yet"
        files: dict[str, File] = {}
        if self._base is not None and status.commit:
            against, commit = self._merge_base(status)
            files = {each["path"]: each for each in self._committed(commit)}
        seen = set()
        for entry in status.entries:
            if (file := self._uncommitted(entry))["path"] in seen:  # removed from the index only
                files[file["path"]] |= {"state": "modified", "mode": ""}
                continue
            seen.add(file["path"])
            if earlier := files.pop(file["oldPath"] or file["path"], None):
                old_path = earlier["oldPath"] or file["oldPath"]
                state: State = "renamed" if old_path else "modified" if earlier["oldId"] else "added"
                file |= {"oldId": earlier["oldId"], "oldMode": earlier["oldMode"], "oldPath": old_path}
                file["state"] = file["state"] if file["state"] in ("deleted", "conflicted") else state
            files[file["path"]] = file
        return Listing(against=against, files=list(files.values()), more=0)

    def _uncommitted(self, entry: Entry) -> File:
        state: State = "renamed" if entry.old_path else "added" if entry.head_mode == ABSENT else "modified"
        state = "untracked" if entry.is_untracked else "deleted" if entry.mode == ABSENT else state
        file = changed_file(
            entry.path.removesuffix("/"), "conflicted" if entry.is_conflicted else state, entry.head_id, entry.head_mode
        )
        file |= {"oldPath": git.spelled(entry.old_path), "isStaged": entry.staged != "." and not entry.is_conflicted}
        file["mode"] = "" if entry.is_untracked else entry.mode
        if entry.path.endswith("/"):
            file["note"] = "Another git repository, which this one does not track."
        elif entry.is_submodule:
            self._describe_submodule(file)
            file["note"] += " It has uncommitted changes of its own." * entry.is_dirty_inside
        return file

    def _committed(self, base: str) -> list[File]:
        try:
            raw = self._git("diff-tree", "-r", "-z", "-M", base, "HEAD")
        except UserError:  # finding renames needs old contents, which a partial clone lacks
            raw = self._git("diff-tree", "-r", "-z", "--no-renames", base, "HEAD")
        files = []
        for old_mode, mode, old_id, old_path, path in _RAW.findall(raw):
            state: State = "renamed" if old_path else "added" if old_mode == ABSENT else "modified"
            file = changed_file(path, "deleted" if mode == ABSENT else state, old_id, old_mode)
            file |= {"oldPath": git.spelled(old_path), "mode": mode}
            if SUBMODULE in (old_mode, mode):
                self._describe_submodule(file)
            files.append(file)
        return files

    def _describe_submodule(self, file: File) -> None:
        folder, was, now = self._root / git.unspelled(file["path"]), file["oldId"][:7], ""
        try:
            now = git_status.head(folder, self._environment)[1][:7] if git.is_repository(folder) else ""
        except UserError:
            now = "a commit that cannot be read"
        moved = f"at {now}" if was in (now, "") else f"{was} → {now or 'not checked out'}"
        file["note"] = f"Submodule, {moved}." if was or now else "Submodule."

    def _merge_base(self, status: Status) -> tuple[str, str]:
        if self._base:
            names = [self._base]
            if self._base[0] == "-" or not self._git("rev-parse", "--quiet", "--verify", f"{self._base}^{{commit}}"):
                raise UserError(
                    f"There is no branch or commit {self._base[:80]!r}. `git branch --all` lists the branches."
                )
        else:
            local = [f"refs/heads/{name}" for name in _USUAL_BASES if status.branch not in _USUAL_BASES]
            remote = [f"refs/remotes/origin/{name}" for name in ("HEAD", *_USUAL_BASES)]
            known = self._git("for-each-ref", "--format=%(refname)", *local, *remote).split()
            names = [found[0] for group in (local, remote) if (found := [each for each in group if each in known])]
        if not names:
            raise UserError("This branch has no base to be compared with. Name one: /changes branch NAME")
        # Given both, git finds the later fork, whichever of the local and the remote branch is ahead.
        if not (commit := self._git("merge-base", "HEAD", *names).strip()):
            raise UserError(f"This branch shares no history with {names[0]}. Name another: /changes branch NAME")
        name = names[0].removeprefix("refs/heads/").removeprefix("refs/remotes/")
        return f"{name} at {commit[:7]}, where this branch left it", commit
