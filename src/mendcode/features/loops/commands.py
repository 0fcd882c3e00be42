"""`mendcode loop`."""

import contextlib
import time
from typing import Any

from mendcode.api.client import Channel, CommandLine, UserError
from mendcode.features.loops import printing
from mendcode.features.loops.contract import LIVE, UNITS, Details, Removed, Run, Summary, Woken
from mendcode.features.loops.wishes import amounts_of, wish_of
from mendcode.system.detach import lasting

_POLL_SECONDS = 0.1


def create(command: CommandLine) -> int:
    wish, place = wish_of(command.options), _place(command)
    with contextlib.closing(command.connect(may_start=True)) as channel:
        session = channel.call("session.create", place)["id"]
        try:
            loop: Summary = channel.call(
                "loop.create", {**place, **wish, "session": session, "isOwn": True, "headless": True}
            )
        except UserError:
            with contextlib.suppress(UserError):
                channel.call("session.delete", {"session": session})
            raise
    command.report(loop, printing.created(loop))
    return 0


def listing(command: CommandLine) -> int:
    loops: list[Summary] = command.call("loop.list", **_place(command), everywhere=command.options.all)
    command.report(loops, printing.table(loops, with_directory=command.options.all) or printing.NONE_YET)
    return 0


def show(command: CommandLine) -> int:
    loop: Details = command.call("loop.show", **_place(command), id=command.options.id)
    command.report(loop, printing.in_full(loop))
    return 0


def run(command: CommandLine) -> int:
    with contextlib.closing(command.connect(may_start=True)) as channel:
        loop: Woken = channel.call("loop.run", {**_own(command, channel), "note": " ".join(command.options.note)})
        if not command.options.wait:
            command.report(
                loop, f"Run {loop['run']} of the loop {loop['id']} {'is queued' if loop['phase'] else 'begins'}."
            )
            return 0
        ended = _end_of(channel, {**_place(command), "id": loop["id"]}, loop["run"])
    command.report(ended, printing.run_in_full(ended))
    return int(ended["state"] != "done")


def _end_of(channel: Channel, which: dict[str, Any], number: int) -> Run:
    while True:
        loop: Details = channel.call("loop.show", which)
        ours = next((each for each in loop["runs"] if each["number"] == number), None)
        if ours and ours["state"] != "running":
            return ours
        if not ours and loop["status"] not in LIVE:
            raise UserError(f"The run was not made. {printing.state(loop)}")
        time.sleep(_POLL_SECONDS)


def pause(command: CommandLine) -> int:
    with command.calling() as channel:
        return _steer(command, channel, "loop.pause")


def cancel(command: CommandLine) -> int:
    with command.calling() as channel:
        return _steer(command, channel, "loop.cancel")


def resume(command: CommandLine) -> int:
    with contextlib.closing(command.connect(may_start=True)) as channel:
        return _steer(command, channel, "loop.resume")


def _steer(command: CommandLine, channel: Channel, method: str) -> int:
    loop: Summary = channel.call(method, _own(command, channel))
    command.report(loop, printing.state(loop))
    return 0


def budget(command: CommandLine) -> int:
    with command.calling() as channel:
        written = amounts_of(command.options, ("runs", *UNITS))
        loop: Summary = channel.call("loop.budget", {**_own(command, channel), "budget": written})
    command.report(loop, f"{printing.spend(loop)}\n{printing.state(loop)}")
    return 0


def remove(command: CommandLine) -> int:
    with command.calling() as channel:
        own = _own(command, channel)
        if not command.confirm(f"Delete the loop {own['id']}, with its reports and sessions?"):
            return 1
        channel.call("loop.cancel", own)
        removed: Removed = channel.call("loop.remove", {**_place(command), "id": own["id"]})
        channel.call("session.delete", {"session": removed["session"]})
    kept = f" Its work stays on the branch {tree['branch']}, in {tree['path']}." if (tree := removed["kept"]) else ""
    command.report(removed, f"Removed the loop {removed['id']}.{kept}")
    return 0


def _place(command: CommandLine) -> dict[str, Any]:
    return {**command.caller(), "environment": lasting(command.environment)}


def _own(command: CommandLine, channel: Channel) -> dict[str, Any]:
    place = _place(command)
    loop: Summary = channel.call("loop.show", {**place, "id": command.options.id})
    return {**place, "session": loop["session"], "id": loop["id"]}
