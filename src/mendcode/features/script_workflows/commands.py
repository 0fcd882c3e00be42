"""`mendcode workflow`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from mendcode.api.client import Channel, CommandLine, UserError
from mendcode.api.client.consent import agrees, diff
from mendcode.features.script_workflows import report
from mendcode.features.script_workflows.arguments import args_of
from mendcode.features.script_workflows.contract import UNITS, AtStake, Details, Preview, Resumed, Summary
from mendcode.features.script_workflows.waiting import Handle, see_out
from mendcode.system.errors import UsageError
from mendcode.system.files import current_umask

_MIN_COMMIT = 7
_KEPT_FLAGS = ("permissionMode", "model", "engine", "effort")


def run(command: CommandLine) -> int:
    options, caller = command.options, command.caller()
    wanted = {"file": options.file, "args": args_of(options.values, options.args), "budget": _limits(command)}
    if Path(caller["cwd"], options.file).is_file():  # the session may be elsewhere
        wanted["file"] = str(Path(caller["cwd"], options.file))
    with contextlib.closing(command.connect(may_start=True)) as channel:
        session = options.session or _new_session(command, channel)
        try:
            params = {**caller, **wanted, "session": session, "umask": current_umask(), "headless": True}
            started: Summary = channel.call("workflow.start", params)
        except UserError:
            if not options.session:
                with contextlib.suppress(UserError):
                    channel.call("session.delete", {"session": session})
            raise
        if not options.session:
            channel.call("session.rename", {"session": session, "title": f"Workflow: {started['name']}"})
        if options.detach:
            command.report(started, started["id"])
            return 0
        command.tell(f"Running {started['name']}, as {started['id']}.")
        handle = Handle(command, channel, started["id"])
        handle.seen = 0
        return _wait(handle)


def _new_session(command: CommandLine, channel: Channel) -> str:
    """The flags become its options, so that they hold for as long as the run does."""
    caller = command.caller()
    options = {key: value for key, value in caller.get("flags", {}).items() if key in _KEPT_FLAGS}
    return str(channel.call("session.create", {**caller, "title": "Workflow", "options": options})["id"])


def resume(command: CommandLine) -> int:
    options = command.options
    if options.edited and options.stored:
        raise UsageError("Give --edited or --stored, not both.")
    with contextlib.closing(command.connect(may_start=True)) as channel:
        script = {"script": "edited" if options.edited else "stored"} if options.edited or options.stored else {}
        handle = Handle(command, channel, options.id)
        if limits := _limits(command):
            handle.change("budget", budget=limits)
        return _go_on(handle, **script)


def answer(command: CommandLine) -> int:
    with contextlib.closing(command.connect(may_start=True)) as channel:
        handle, wanted = Handle(command, channel, command.options.id), command.options.question
        if not (names := [each["id"] for each in handle.ask("show")["questions"]]):
            raise UserError("That run has no open question.")
        if len(names) > 1 and not wanted:
            raise UsageError(f"That run has several questions. Name one with --question: {', '.join(names)}.")
        handle.change("answer", question=wanted or names[0], text=" ".join(command.options.text))
        return _go_on(handle)


def _go_on(handle: Handle, **params: str) -> int:
    resumed: Resumed = handle.change("resume", **params)
    if resumed["warning"]:
        handle.command.tell(resumed["warning"])
    if not handle.command.options.detach:
        return _wait(handle)
    handle.command.report(resumed, f"The run is {resumed['status']}.")
    return 0


def _wait(handle: Handle) -> int:
    return see_out(handle, lambda ended: handle.command.report(ended["result"], report.value(ended["result"])))


def verify(command: CommandLine) -> int:
    def tell(ended: Details) -> None:
        assert ended["verdict"], "it has a contract"
        command.report(ended["verdict"], ended["verdict"]["summary"])

    with contextlib.closing(command.connect(may_start=True)) as channel:
        (handle := Handle(command, channel, command.options.id)).change("verify")
        return see_out(handle, tell)


def runs(command: CommandLine) -> int:
    listed = command.call("workflow.list", **command.caller())
    command.report(listed, report.listing(listed))
    return 0


def scripts(command: CommandLine) -> int:
    found = command.call("workflow.available", **command.caller())
    command.report(found, report.scripts(found))
    return 0


def types(command: CommandLine) -> int:
    text = Path(__file__).with_name("workflow.d.ts").read_text(encoding="utf-8")
    command.report({"text": text}, text.rstrip())
    return 0


def show(command: CommandLine) -> int:
    details = command.call("workflow.show", **command.caller(), id=command.options.id)
    command.report(details, report.in_full(details))
    return 0


def pause(command: CommandLine) -> int:
    return _stop(command, "pause")


def cancel(command: CommandLine) -> int:
    return _stop(command, "cancel")


def _stop(command: CommandLine, method: str) -> int:
    with _brief(command) as handle:
        stopped: Summary = handle.change(method)
    command.report(stopped, f"The run is {stopped['status']}.")
    return 0


def budget(command: CommandLine) -> int:
    with _brief(command) as handle:
        changed: Summary = handle.change("budget", budget=(limits := _limits(command)))
    is_ready = limits and changed["status"] == "paused"
    advice = f"\n{changed['reason'] or f'`mendcode workflow resume {handle.id}` goes on.'}" if is_ready else ""
    command.report(changed, f"Spent: {report.spending(changed, with_limits=True)}.{advice}")
    return 0


def apply(command: CommandLine) -> int:
    if (commit := command.options.commit) is not None and len(commit) < _MIN_COMMIT:
        raise UsageError(f"--commit takes at least {_MIN_COMMIT} characters of the integration branch's commit.")
    with _brief(command) as handle:
        preview: Preview = handle.change("preview")
        if commit and not preview["commit"].startswith(commit.lower()):
            raise UserError(f"Nothing was applied: the integration branch is now at {preview['commit'][:12]}.")
        shown = "\n".join([diff(preview["files"]), *preview["notes"]])
        if not commit and not agrees(command, shown, "Apply it?", f"--commit {preview['commit'][:12]}"):
            return 1
        done = handle.change("apply", version=preview["version"])
    command.report(
        {**preview, **done}, f"{done['text']}\n`mendcode workflow remove {handle.id}` removes its worktrees."
    )
    return 0


def remove(command: CommandLine) -> int:
    with _brief(command) as handle:
        stake: AtStake = handle.change("remove")
        if not stake["isRemoved"]:
            shown = "\n".join(["This work exists nowhere else:", *stake["work"]])
            if not command.options.yes and not agrees(command, shown, "Remove it?", "--yes"):
                return 1
            if not (stake := handle.change("remove", version=stake["version"]))["isRemoved"]:
                raise UserError("Nothing was removed, since its worktrees have changed meanwhile. Look again.")
    command.report(stake, "The run is removed.")
    return 0


def _limits(command: CommandLine) -> dict[str, str]:
    return {unit: text for unit in UNITS if (text := getattr(command.options, unit)) is not None}


@contextlib.contextmanager
def _brief(command: CommandLine) -> Iterator[Handle]:
    with command.calling() as channel:
        yield Handle(command, channel, command.options.id)
