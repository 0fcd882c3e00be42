"""`mendcode session import`."""

import os
from collections.abc import Mapping
from typing import Any

from mendcode.api.client import CommandLine, UserError
from mendcode.api.client.command_line import Channel
from mendcode.features.session_import import wording
from mendcode.features.session_import.contract import FIND, READ, Found, Outcome
from mendcode.system.text import counted

_GONE = "To go on in one whose directory is gone, use /cd in it, or import its file again with --rehome."
_PROGRESS_EVERY = 50


def import_histories(command: CommandLine) -> int:
    options, place = command.options, command.caller()
    paths = [os.path.abspath(os.path.expanduser(path)) for path in options.paths]
    wanted = {"paths": paths, "here": options.here} | ({"program": options.program} if options.program else {})
    with command.calling() as daemon:
        found: Found = daemon.call(FIND, {**place, **wanted})
        outcomes: list[Outcome] = []
        for source in found["sources"]:
            outcomes.append(daemon.call(READ, {**place, "source": source, "dryRun": options.dry_run}))
            if command.can_ask and not len(outcomes) % _PROGRESS_EVERY:
                command.tell(f"Read {len(outcomes):,} of {len(found['sources']):,}…")
        outcomes += found["outcomes"]
        for outcome in outcomes if options.rehome and not options.dry_run else ():
            _rehome(daemon, place, outcome)
    for problem in (problem for outcome in outcomes for problem in wording.problems(outcome)):
        command.tell(problem)
    command.report(outcomes, _text(command, outcomes, found["searched"]))
    return int(any(outcome["status"] == "failed" for outcome in outcomes))


def _rehome(daemon: Channel, place: Mapping[str, Any], outcome: Outcome) -> None:
    if outcome.get("isDirectoryGone"):
        try:
            moved = daemon.call(
                "session.move", {"session": outcome["id"], "cwd": place["cwd"], "environment": place["environment"]}
            )
        except UserError as error:
            outcome.setdefault("warnings", []).append(f"It was not moved. {error}")
        else:
            outcome.update({"cwd": moved["cwd"], "isDirectoryGone": False})


def _text(command: CommandLine, outcomes: list[Outcome], searched: list[str]) -> str:
    options = command.options
    if not outcomes:
        return f"No histories{' of this project' * options.here} were found in {', '.join(searched)}."
    is_one = len(outcomes) == 1
    shown = [each for each in outcomes if "title" in each and (is_one or each["status"] != "unchanged")]
    lines = [wording.row(each, is_dry=options.dry_run) for each in shown]
    if options.paths:
        lines += [f"Skipped {each['path']}: {each['reason']}" for each in outcomes if each["status"] == "skipped"]
    lines.append(f"{counted(len(outcomes), 'file')}: {wording.tally(outcomes, is_dry=options.dry_run)}")
    return "\n".join(lines + [_GONE] * any(each["isDirectoryGone"] for each in shown))
