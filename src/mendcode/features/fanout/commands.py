"""`mendcode fanout`."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from mendcode.api.client import Channel, CommandLine, UserError
from mendcode.api.client.consent import agrees, diff
from mendcode.features.fanout import report
from mendcode.features.fanout.arguments import split_models
from mendcode.features.fanout.contract import STARTED, AtStake, Comparison, Preview
from mendcode.system.console import interrupts
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.files import current_umask

_POLL_SECONDS = 0.1
_SESSIONS_SEARCHED = 200
_MIN_COMMIT = 7
_INTERRUPTED = 130


class _Calls:
    """The methods of one fan-out."""

    def __init__(self, command: CommandLine, channel: Channel, session: str, name: str | None = None) -> None:
        self._channel = channel
        self.params = {**command.caller(), "umask": current_umask(), "session": session} | (
            {"id": name} if name else {}
        )

    def __call__(self, method: str, **params: Any) -> Any:
        return self._channel.call(f"fanout.{method}", {**self.params, **params})


def run(command: CommandLine) -> int:
    options, prompt = command.options, " ".join(command.options.prompt)
    wanted = {"models": split_models(options.models), "prompt": prompt, "check": options.check or "", "headless": True}
    channel = command.connect(may_start=True)  # one that a terminal can attach to, and watch
    signals: list[int] = []
    with contextlib.closing(channel), interrupts(signals.append):
        if not options.session:
            channel.call("fanout.ready", command.caller())
        place = {key: value for key, value in command.caller().items() if key != "flags"}
        session = options.session or channel.call("session.create", {**place, "title": "Fan-out"})["id"]
        try:
            started: Comparison = _Calls(command, channel, session)("start", **wanted)
        except UserError:
            if not options.session:
                with contextlib.suppress(UserError):
                    channel.call("session.delete", {"session": session})
            raise
        if not options.session:  # from the masked text
            channel.call("session.rename", {"session": session, "title": f"Fan-out: {started['prompt'][:150]}"})
        for note in started["notes"]:
            command.tell(note)
        ended = _see_out(command, _Calls(command, channel, session, started["id"]), signals)
    command.report(ended, f"{report.overview(ended)}\n\nSee one with `mendcode fanout show N`; `apply N` takes it.")
    return _INTERRUPTED if signals else int(all(each["state"] != "completed" for each in ended["candidates"]))


def _see_out(command: CommandLine, call: _Calls, signals: list[int]) -> Comparison:
    told = set[int]()
    while True:
        comparison: Comparison = call("show")
        for each in comparison["candidates"]:
            if each["isBusy"] and signals:
                call("stop", number=each["number"])
            elif not each["isBusy"] and each["number"] not in told:
                told.add(each["number"])
                command.tell(f"{report.name_of(each)}: {report.facts(each)}")
        if not any(each["isBusy"] for each in comparison["candidates"]):
            return comparison
        time.sleep(_POLL_SECONDS)


def show(command: CommandLine) -> int:
    with _existing(command) as call:
        comparison: Comparison = call("collect")
        if (number := command.options.number) is None:
            command.report(comparison, report.overview(comparison))
        else:
            details, candidate = call("details", number=number), comparison["candidates"][number - 1]
            command.report({"candidate": candidate, **details}, report.of_candidate(candidate, details))
    return 0


def apply(command: CommandLine) -> int:
    number, commit = command.options.number, command.options.commit
    if commit is not None and len(commit) < _MIN_COMMIT:
        raise UsageError(f"--commit takes at least {_MIN_COMMIT} characters of the commit that `show {number}` prints.")
    with _existing(command) as call:
        preview: Preview = call("preview", number=number)
        if commit and not preview["commit"].startswith(commit.lower()):
            raise UserError(
                f"Nothing was applied: its work is now at {preview['commit'][:12]}. Look again with `show`."
            )
        shown = "\n".join([diff(preview["files"]), "", *report.before_applying(preview)])
        if not commit and not agrees(command, shown, "Apply it?", f"--commit {preview['commit'][:12]}"):
            return 1
        done = call("apply", number=number, version=preview["version"])
    command.report({**preview, **done}, f"{done['text']}\nThe worktrees stay until `mendcode fanout remove`.")
    return 0


def remove(command: CommandLine) -> int:
    with _existing(command) as call:
        stakes: list[AtStake] = call("inspect")
        must_ask = stakes and not command.options.yes
        if must_ask and not agrees(command, report.before_removing(stakes), "Remove them?", "--yes"):
            return 1
        done = call("remove", candidates=[{"number": each["number"], "version": each["version"]} for each in stakes])
    command.report({"removed": stakes}, done["text"])
    return 0


@contextlib.contextmanager
def _existing(command: CommandLine) -> Iterator[_Calls]:
    with command.calling() as channel:
        yield _Calls(command, channel, command.options.session or _latest(command, channel), command.options.id)


def _latest(command: CommandLine, channel: Channel) -> str:
    """The session of this directory's newest fan-out. A fork has its origin's events, so `owner` says whose it is."""
    listed = channel.call("session.list", {"cwd": command.caller()["cwd"], "limit": _SESSIONS_SEARCHED, "only": "top"})
    starts = [
        event
        for each in listed
        for event in channel.call("session.events", {"session": each["id"], "types": [STARTED], "undone": True})[
            "events"
        ]
        if event["owner"] == each["id"] and command.options.id in (None, event["id"])
    ]
    if not starts:
        raise NotFoundError(
            "No session here has such a fan-out. Name one with --session, or see `mendcode fanout run`."
        )
    return str(max(starts, key=lambda event: event["at"])["owner"])
