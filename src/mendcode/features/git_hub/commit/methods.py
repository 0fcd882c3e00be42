"""Committing the ticked files, through real git and its hooks."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, Method, Place, PlaceMethod, Registry, UserError, Workspace
from mendcode.features.git_hub.commit import candidates, drafting
from mendcode.features.git_hub.commit.candidates import MAX_MESSAGE_BYTES, Pick
from mendcode.features.git_hub.commit.contract import Candidates, Commit, Draft, Finish, Identity, Outcome, Ticked
from mendcode.features.git_hub.commit.staging import Staging
from mendcode.protocol import methods
from mendcode.system import git, git_write
from mendcode.system.errors import UsageError
from mendcode.system.git_write import Git
from mendcode.system.text import counted, one_line, scrub

_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "reference-transaction", "post-index-change")
_SIGNER = re.compile(r"gpg\.(.+\.)?(program|defaultkeycommand)")
_USERS_OWN = ("system", "global")
_committing: set[Path] = set()


class _Running:
    """The session's draft or commit, which another call can look at and stop."""

    scope: anyio.CancelScope | None = None
    repository: Git | None = None

    @contextlib.contextmanager
    def stoppable(self, repository: Git | None = None) -> Iterator[None]:
        self.scope, self.repository = anyio.CancelScope(), repository
        try:
            with self.scope:
                yield
        finally:
            self.scope = self.repository = None


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("git.candidates", methods.Place, _candidates))
    registry.method(Method("git.draft", Ticked, _draft))
    registry.method(Method("git.checkCommit", Ticked, _check))
    registry.method(Method("git.commit", Commit, _commit, mutates=True))
    registry.method(Method("git.finishCommit", Finish, _finish, mutates=True))
    registry.method(Method("git.identify", Identity, _identify, mutates=True))
    registry.method(Method("git.output", methods.InSession, _output))
    registry.method(Method("git.stop", methods.InSession, _stop))


async def _candidates(place: Place, _: methods.Place) -> Candidates:
    return await anyio.to_thread.run_sync(candidates.listed, place.workspace)


async def _draft(context: Context, params: Ticked) -> Draft:
    if not params["files"]:
        raise UserError("Tick at least one file.")
    with context.state(_Running).stoppable():
        status, picks = await anyio.to_thread.run_sync(candidates.picked, context.workspace, params["files"])
        return await drafting.draft(context, status.commit, picks)
    return Draft(message="", note="")


async def _check(context: Context, params: Ticked) -> dict[str, str]:
    status, picks = await anyio.to_thread.run_sync(candidates.picked, context.workspace, params["files"])
    await anyio.to_thread.run_sync(candidates.check, status, picks, context.workspace.project)
    return {}


async def _output(context: Context, _: methods.InSession) -> str:
    return repository.output() if (repository := context.state(_Running).repository) else ""


async def _stop(context: Context, _: methods.InSession) -> bool:
    if scope := context.state(_Running).scope:
        scope.cancel()
    return bool(scope)


async def _identify(context: Context, params: Identity) -> dict[str, str]:
    values = {"user.name": params["name"].strip(), "user.email": params["email"].strip()}
    if not all(
        value and value.isprintable() and len(value) < 300 and not set(value) & set("<>") for value in values.values()
    ):
        raise UsageError("A name and an email address are each one line, without < or >.")
    for key, value in values.items():
        await Git(context).run("config", "--global" if params["isGlobal"] else "--local", "--", key, value)
    return {}


async def _commit(context: Context, params: Commit) -> Outcome:
    message = scrub(params["message"]).removeprefix("\ufeff").replace("\r\n", "\n").strip()
    if not message:
        raise UsageError("The message is empty.")
    if "\0" in message or len(message.encode()) > MAX_MESSAGE_BYTES:
        raise UsageError("The message is over 64 KiB or holds a NUL.")
    if (root := context.workspace.project) in _committing:
        raise UserError("Another commit is being made here. Wait for it to end.")
    _committing.add(root)
    try:
        return await _commit_alone(context, params, message)
    finally:
        _committing.remove(root)


async def _commit_alone(context: Context, params: Commit, message: str) -> Outcome:
    workspace, repository = context.workspace, Git(context)
    status, picks = await anyio.to_thread.run_sync(candidates.picked, workspace, params["files"])
    await anyio.to_thread.run_sync(candidates.check, status, picks, workspace.project)
    objection = None if workspace.is_trusted else await anyio.to_thread.run_sync(_needing_trust, workspace, picks)
    if objection and not (objection["maySkip"] and params.get("skipsHooks")):
        return objection
    for role in ("AUTHOR", "COMMITTER"):
        if (done := await repository.attempt(await repository.call("var", f"GIT_{role}_IDENT"))).status:
            return Outcome(
                status="anonymous", text="Git does not know your name and email address.", output=done.output
            )
    staging = Staging.begin(repository, await anyio.to_thread.run_sync(candidates.git_folder, workspace))
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(staging.discard)
        await staging.fill(status.commit, picks, message)
        if status.operation != "merge" and await staging.is_at_head():
            raise UserError("The ticked files are as the last commit has them, so there is nothing to commit.")
        call, ended = await staging.command(), None
        if params.get("inTerminal"):
            cleanup.pop_all()
            return Outcome(status="prepared", argv=call.argv, variables=call.variables, ticket=staging.folder.name)
        try:
            with context.state(_Running).stoppable(repository):
                ended = await repository.attempt(call)
        finally:
            output = repository.output()
            outcome = await _concluded(context, staging, ended.status if ended else None, skipped_hooks=bool(objection))
    outcome["output"] = output
    outcome["wantsTerminal"] = bool(ended and ended.wants_terminal)
    return outcome


async def _finish(context: Context, params: Finish) -> Outcome:
    folder = await anyio.to_thread.run_sync(candidates.git_folder, context.workspace)
    staging = Staging.resume(Git(context), folder, params["ticket"])
    try:
        return await _concluded(context, staging, params["exitCode"], skipped_hooks=False)
    finally:
        staging.discard()


async def _concluded(context: Context, staging: Staging, exit_code: int | None, *, skipped_hooks: bool) -> Outcome:
    with anyio.CancelScope(shield=True):
        if not (commit := await staging.made(exit_code)):
            if exit_code is None:
                return Outcome(status="stopped", text="Stopped. Nothing was committed, and the message is kept.")
            return Outcome(status="failed", text="Git did not make the commit. The message is kept.")
        text = (
            await anyio.to_thread.run_sync(_described, context.workspace, commit)
            + ", without its hooks" * skipped_hooks
        )
        try:
            await staging.settle()
        except UserError as error:
            text += f". Its files may still look changed, until you `git reset` them: {error}"
        context.log.notify("info", f"Committed {text}")
        context.tell(f"The user committed {text}")
    return Outcome(status="committed", text=f"Committed {text}")


def _described(workspace: Workspace, commit: str) -> str:
    where = workspace.project, workspace.environment
    name, _, subject = (
        git.read(["log", "-1", "--format=%h %s", commit, "--"], *where).decode(errors="replace").partition(" ")
    )
    names = git.read(
        ["diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", "--find-renames", commit], *where
    )
    count = f" ({counted(names.count(0), 'file')})" * bool(names)
    return f"{name} “{one_line(subject, 100)}”{count}"


def _needing_trust(workspace: Workspace, picks: list[Pick]) -> Outcome | None:
    """Without a filter or a signer the commit itself would be wrong, so only hooks may be skipped."""
    where = workspace.project, workspace.environment
    paths = [os.fsencode(pick.entry.path) for pick in picks if pick.is_whole]
    needed = [f"the filter {git.spelled(name)}" for name in git_write.filters(paths, *where)]
    needed += [
        f"the program that its {git.spelled(each.key)} names"
        for each in git_write.settings(*where)
        if each.scope not in _USERS_OWN and _SIGNER.fullmatch(each.key)
    ]
    if not (code := [*(f"the {name} hook" for name in git_write.hooks(_HOOKS, *where)), *needed]):
        return None
    text = f"This project is not trusted, and committing would run {', '.join(code)}."
    return Outcome(status="untrusted", text=text, maySkip=not needed)
