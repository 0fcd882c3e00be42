"""Following a run from the command line until it stops."""

import sys
import time
from collections.abc import Callable
from typing import Any

from mendcode.api.client import Channel, CommandLine, UserError
from mendcode.features.script_workflows import report
from mendcode.features.script_workflows.contract import LIVE, Details, Progress, Question
from mendcode.system import budgets
from mendcode.system.console import interrupts
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.files import current_umask

_POLL_SECONDS = 0.05
_INTERRUPTED = 130


class Handle:
    """One run's methods."""

    def __init__(self, command: CommandLine, channel: Channel, name: str) -> None:
        self.command, self._channel, self.id = command, channel, name
        first: Progress = self.ask("progress", after=sys.maxsize)
        self.id, self._session, self.seen = first["id"], first["session"], first["seen"]

    def ask(self, method: str, **params: Any) -> Any:
        return self._channel.call(f"workflow.{method}", {**self.command.caller(), "id": self.id, **params})

    def change(self, method: str, **params: Any) -> Any:
        return self.ask(method, session=self._session, umask=current_umask(), headless=True, **params)


def see_out(run: Handle, on_completed: Callable[[Details], None]) -> int:
    """Raises `UserError` unless it completes."""
    again = f"`mendcode workflow resume {run.id}` goes on."
    try:
        if not (end := _until_stopped(run)):
            return _INTERRUPTED
        details: Details = run.ask("show")
    except UserError as error:
        if error.kind not in ("connection_lost", "stopping"):
            raise
        raise UserError(f"The daemon stopped, and the run's finished calls are kept. {again}") from None
    if details["integration"]:
        where = f"Its merged work is on the branch {details['integration']}"
        run.command.tell(f"{where}. `mendcode workflow apply {run.id}` puts it in the checkout.")
    if end["status"] == "completed":
        on_completed(details)
        return 0
    if end["questions"] and not end["reason"]:
        which = f" --question {end['questions'][0]['id']}" * (len(end["questions"]) > 1)
        raise UserError(f"The run is paused until you answer: mendcode workflow answer {run.id}{which} ANSWER")
    if end["status"] == "blocked" and (verdict := details["verdict"]):
        run.command.tell(verdict["feedback"])
        again = f"Put that right, and `mendcode workflow verify {run.id}` judges it again."
    if end["status"] == "paused" and (unit := budgets.used_up(end["budget"], end["spent"])):
        more = f"{end['budget'][unit]:f}".rstrip("0").rstrip(".")
        again = f"`mendcode workflow resume {run.id} --{unit} +{more}` raises it, and goes on."
    advice = {"cancelled": "", "failed": f"Once that is put right, {again}"}.get(end["status"], again)
    verb = {"failed": "has failed", "cancelled": "was cancelled"}.get(end["status"], f"is {end['status']}")
    raise UserError("\n".join(filter(None, [f"The run {verb}. {end['reason']}".rstrip(), advice])))


def _until_stopped(run: Handle) -> Progress | None:
    """None if this command is interrupted. Ctrl+C pauses the run; when the terminal is closed, it goes on."""
    told, signals = set[str](), list[bool]()
    while True:
        with interrupts(signals.append):
            progress = _until_idle(run, told, signals)
        if progress["status"] not in LIVE:
            return progress
        if signals == [False]:
            return None
        if not signals and not progress["questions"]:  # it has just been answered
            continue
        if not signals and run.command.can_ask:
            try:
                _answer(run, progress["questions"][0])
                continue
            except (KeyboardInterrupt, EOFError):
                signals.append(True)
        try:
            run.change("pause")
        except UserError:  # it has just ended
            return _until_idle(run, told, signals)
        if signals:
            run.command.tell(f"The run is paused. `mendcode workflow resume {run.id}` goes on.")
            return None


def _until_idle(run: Handle, told: set[str], signals: list[bool]) -> Progress:
    """Or until there is a question to put to the person at the keyboard."""
    while True:
        progress: Progress = run.ask("progress", after=run.seen)
        for line in progress["lines"]:
            run.command.tell(line["text"])
        run.seen, can_ask = progress["seen"], run.command.can_ask and progress["status"] in LIVE
        for question in [each for each in progress["questions"] if each["id"] not in told and not can_ask]:
            told.add(question["id"])
            run.command.tell(report.question(question))
        if signals or progress["status"] not in ("running", "verifying") or (can_ask and progress["questions"]):
            return progress
        time.sleep(_POLL_SECONDS)


def _answer(run: Handle, question: Question) -> None:
    run.command.tell(report.question(question))
    print("> ", end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    try:
        run.change("answer", question=question["id"], text=line)
    except UserError as error:
        if error.kind not in (UsageError.kind, NotFoundError.kind):
            raise
        run.command.tell(str(error))
