"""Our own reads of a repository that nobody has vouched for."""

import hashlib
import os
import shutil

import pytest

from mendcode.system import git, git_status
from support.repository import Repository


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "project", tmp_path)


def read(repository, *arguments):
    environment = repository.environment | {"PATH": os.path.dirname(shutil.which("git"))}
    if arguments:
        return git.read(arguments, repository.root, environment)
    return git_status.status(repository.root, environment)


def test_reads_start_no_program_that_a_repository_or_its_submodule_names(repository, tmp_path):
    inner = Repository(repository.root / "inner", tmp_path)
    inner.commit({"a.txt": "one\n", ".gitattributes": "* filter=in diff=in\n"})
    attributes = "a.txt filter=x=y.z diff=x\nb.txt filter=long\n"
    modules = '[submodule "inner"]\npath = inner\nurl = ./inner\nignore = none\n'
    repository.commit({"a.txt": "one\n", "b.txt": "one\n", ".gitattributes": attributes, ".gitmodules": modules})
    signed = repository("cat-file", "commit", "HEAD").replace("\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n \n\n")
    (tmp_path / "signed").write_text(signed)
    repository("update-ref", "HEAD", repository("hash-object", "-w", "-t", "commit", tmp_path / "signed").strip())
    program, ran = tmp_path / "program", tmp_path / "ran"
    program.write_text(f"#!/bin/sh\necho ran >> {ran}\n")
    program.chmod(0o755)
    keys = ["core.fsmonitor", "diff.external", "gpg.program", "filter.x=y.z.clean", "filter.x=y.z.smudge"]
    for key in [*keys, "filter.long.process", "diff.x.textconv", "diff.x.command"]:
        repository("config", key, program)
    for key, value in {"filter.long.required": "true", "log.showSignature": "true", "diff.submodule": "diff"}.items():
        repository("config", key, value)
    repository("config", "hook.a=b.event", "post-index-change"), repository("config", "hook.a=b.command", program)
    switches = git.without_programs(repository.root, repository.environment | {"PATH": os.environ["PATH"]})
    assert "--config-env=hook.a=b.enabled=MENDCODE_NOTHING" in switches  # only git 2.54 and later would run it
    for key in ("core.fsmonitor", "filter.in.clean", "diff.in.textconv"):
        inner("config", key, program)
    for each in (repository, inner):
        shutil.copy(program, each.root / ".git/hooks/post-index-change")
        each.write({"a.txt": "two\n"})
    os.utime(repository.root / "b.txt", (1, 1))
    index = (repository.root / ".git/index").stat().st_mtime_ns

    assert [(each.path, each.is_dirty_inside) for each in read(repository).entries] == [
        ("a.txt", False),
        ("inner", True),
    ]
    assert b"-one\n+two\n" in read(repository, "diff", "HEAD")
    assert b"+one" in read(repository, "log", "-p", "--format=%G?")
    assert read(repository, "cat-file", "--filters", "HEAD:a.txt") == b"one\n"
    assert not ran.exists() and (repository.root / ".git/index").stat().st_mtime_ns == index
    repository("status", check=False)
    assert ran.exists()
    for refused in (["commit"], ["diff", "--textconv"], ["config", "a.b", "c"], ["status", "--ignore-submodules=none"]):
        with pytest.raises(ValueError, match="could write"):
            read(repository, *refused)


def test_touched_lfs_and_autocrlf_files_are_not_modified(repository):
    def pointer(content):
        digest = hashlib.sha256(content).hexdigest()
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"

    repository("config", "core.autocrlf", "true")
    files = {"same.bin": pointer(b"\0one"), "other.bin": pointer(b"\0one"), "text": "a\r\n"}
    repository.commit(files | {".gitattributes": "*.bin filter=lfs -text\n"})
    repository.write({"same.bin": b"\0one", "other.bin": b"\0two"})
    os.utime(repository.root / "text", (1, 1))
    assert [each.path for each in read(repository).entries] == ["other.bin"]


def test_status_is_typed_from_no_commit_to_a_conflict(repository):
    odd = os.fsdecode(b"-a b\n\xff\\x41\x1b[31m")
    repository.write({odd: "odd\n", "old name": "kept\n" * 9, "both": "base\n"})
    first = read(repository)
    assert (first.branch, first.commit, first.entries[0].path, first.entries[0].is_untracked) == ("main", "", odd, True)
    assert git.spelled(odd) == r"-a b\x0a\xff\\x41\x1b[31m" and git.unspelled(git.spelled(odd)) == odd
    repository.commit()
    repository("checkout", "-qb", "side")
    repository("mv", "old name", "new name")
    repository.commit({"both": "theirs\n"})
    repository("checkout", "-q", "main")
    repository.commit({"both": "ours\n"})
    repository("merge", "side", check=False)
    merging = read(repository)
    found = {(each.path, each.old_path, each.staged, each.is_conflicted) for each in merging.entries}
    assert merging.operation == "merge" and found == {("new name", "old name", "R", False), ("both", "", "U", True)}
