"""What a push would do. It is always one branch, by a refspec that cannot force."""

import os
import re

import anyio.to_thread

from mendcode.api.daemon import Context, UserError, Workspace
from mendcode.features.git_actions.contract import Push, Pushed, PushPlan
from mendcode.system import git, git_status, git_write
from mendcode.system.git_write import Git
from mendcode.system.text import counted, one_line

_SHOWN = 5
_SECONDS = 900
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


def read(workspace: Workspace, *arguments: str) -> str:
    return os.fsdecode(git.read(arguments, workspace.project, workspace.environment, accepts=(0, 1))).strip()


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


async def planned(context: Context, remote: str) -> PushPlan:
    if not git.is_repository(context.workspace.project):
        raise UserError("This folder is not in a git repository.")
    if not context.workspace.is_trusted:
        raise UserError(
            "Pushing runs this project's hooks, and the programs that its git configuration names. /trust it first."
        )
    plan = await anyio.to_thread.run_sync(_planned, context.workspace, remote)
    if plan["remote"]:
        urls = await Git(context).run("remote", "get-url", "--push", "--all", "--", plan["remote"])
        plan["urls"] = without_credentials(urls).split("\n")
    return plan


async def push(context: Context, params: Push) -> Pushed:
    if await planned(context, params["plan"]["remote"]) != params["plan"] or not params["plan"]["remote"]:
        raise UserError("The branch or the remote changed while you were deciding, so nothing was pushed. Look again.")
    repository = Git(context)
    call = await repository.call(*params["plan"]["arguments"])
    if params.get("inTerminal"):
        return Pushed(exitCode=None, output="", wantsTerminal=True, argv=call.argv)
    with anyio.move_on_after(_SECONDS):
        done = await repository.attempt(call)
        return Pushed(
            exitCode=done.status, output=without_credentials(done.output), wantsTerminal=done.wants_terminal, argv=[]
        )
    raise UserError(f"git push was stopped after {_SECONDS // 60} minutes. Run it in your shell.")


def _planned(workspace: Workspace, remote: str) -> PushPlan:
    branch, commit = git_status.head(workspace.project, workspace.environment)
    if not commit:
        raise UserError("There is no commit to push yet.")
    if not branch:
        raise UserError("HEAD is on no branch. Make one first, with `git switch -c NAME`.")
    values = {each.key: each.value for each in git_write.settings(workspace.project, workspace.environment)}
    remotes = sorted({found[1] for key in values if (found := re.fullmatch(r"remote\.(.+)\.(push)?url", key))})
    if not remotes:
        raise UserError("This repository has no remote. Add one with `git remote add origin URL`, or `gh repo create`.")
    if remote and remote not in remotes:
        raise UserError(f"There is no remote {remote[:100]!r}, only {', '.join(remotes)}.")
    follows, upstream = values.get(f"branch.{branch}.remote"), values.get(f"branch.{branch}.merge", "")
    usual = [values.get(f"branch.{branch}.pushremote"), values.get("remote.pushdefault"), follows, "origin"]
    remote = next((each for each in (remote, *usual, *remotes * (len(remotes) == 1)) if each in remotes), "") or ""
    plan = PushPlan(
        remote=remote, remotes=remotes, urls=[], branch=branch, commit=commit, target=branch,
        isNew=False, isDefault=False, count=0, commits=[], arguments=[],
    )  # fmt: skip
    if not remote:
        return plan
    # A branch that was started from origin/main follows that, but is not meant to go there.
    if values.get("push.default") in ("upstream", "tracking") and follows == remote and upstream:
        plan["target"] = upstream.removeprefix("refs/heads/")
    there = f"{remote}/{plan['target']}"
    known = read(workspace, "rev-parse", "--quiet", "--verify", f"refs/remotes/{there}")
    if known and (behind := int(read(workspace, "rev-list", "--count", f"{commit}..{known}", "--"))):
        raise UserError(
            f"{there} has {counted(behind, 'commit')} that {branch} lacks. Pull first: mendcode never forces a push."
        )
    sent = [commit, "--not", known or f"--remotes={remote}", "--"]
    plan["isNew"], plan["count"] = not known, int(read(workspace, "rev-list", "--count", *sent))
    plan["commits"] = [
        one_line(each, 100)
        for each in read(workspace, "log", f"-{_SHOWN}", "--format=%h %s", *sent).split("\n")
        if each
    ]
    default = read(workspace, "symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD")
    plan["isDefault"] = default == f"refs/remotes/{there}" if default else plan["target"] in ("main", "master")
    # The configuration could otherwise send tags and submodules along.
    options = ["--no-follow-tags", "--recurse-submodules=check", *["--set-upstream"] * (not upstream)]
    plan["arguments"] = ["push", *options, "--", remote, f"refs/heads/{branch}:refs/heads/{plan['target']}"]
    return plan
