"""A run's questions to the user. An answer goes in the journal, so it may come while the run is paused."""

import asyncio
import itertools
from collections.abc import Callable

from mendcode.api.daemon import Context
from mendcode.features.script_workflows.contract import LIVE, Question
from mendcode.features.script_workflows.journal import ANY_COMMAND
from mendcode.features.script_workflows.run import Run
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.text import byte_size, one_line, scrub

ALL = "all"  # to a question about a command
_MAX_ANSWER_BYTES = 64 << 10
_MOST_LISTED = 20  # the others follow as these are answered


class Desk:
    def __init__(self, context: Context, run: Run, on_change: Callable[[], None]) -> None:
        self._context, self._run, self._on_change = context, run, on_change
        self._answers: dict[str, asyncio.Future[str]] = {}
        self._known = {each["id"] for each in run.state["questions"]}  # of which the user has been told
        # Those of a run that was cut off can be answered before the replay has come to them again.
        self._earlier = {each["id"]: each for each in run.state["questions"] if run.state["status"] in LIVE}
        self.open: dict[str, Question] = {}
        self.askers = set[str]()  # the calls that wait, by key
        self._publish()

    async def ask(self, asker: str, question: Question) -> str:
        """Several calls may wait for one question."""
        run, name = self._run, question["id"]
        if name in run.journal.answers:
            return run.journal.answers[name]
        if name not in self.open:
            self._answers[name], self.open[name] = asyncio.get_running_loop().create_future(), question
            self._publish()
            if name not in self._known and len(self.open) == 1:
                asks = one_line(f"{question['text']} {question['detail'] * (question['kind'] == 'command')}", 300)
                text = f"The workflow {run.state['name']} asks: {asks}\nAnswer it in /workflows."
                run.announce(self._context, text, "warning")
        self.askers.add(asker)
        self._on_change()
        try:
            return await asyncio.shield(self._answers[name])
        finally:
            self.askers.discard(asker)
            self._on_change()

    def take(self, is_settled: Callable[[Question], bool], text: str) -> None:
        self._earlier = {name: each for name, each in self._earlier.items() if not is_settled(each)}
        for name in [name for name, each in self.open.items() if is_settled(each)]:
            del self.open[name]
            self._answers.pop(name).set_result(text)
        self._publish()

    def drop_earlier(self) -> None:
        """By now, those that still matter have been asked again."""
        self._earlier = {}
        self._publish()

    def clear(self) -> None:
        """The script has ended, and may have left some open."""
        self.open, self._answers = {}, {}
        self.drop_earlier()

    def _publish(self) -> None:
        listed = self._earlier | dict(itertools.islice(self.open.items(), _MOST_LISTED))
        if (questions := [*listed.values()]) != self._run.state["questions"]:
            self._run.save(questions=questions)
            self._on_change()


def answer(context: Context, run: Run, name: str, written: str) -> None:
    if not (question := next((each for each in run.state["questions"] if each["id"] == name), None)):
        raise NotFoundError("That question is no longer open.")
    text, options = context.mask(scrub(written)).strip(), question["options"]
    if len(text.encode()) > _MAX_ANSWER_BYTES:
        raise UsageError(f"An answer may have {byte_size(_MAX_ANSWER_BYTES)} at most.")
    if not text:
        raise UsageError("The answer is empty.")
    if options and text not in options:
        spellings = text.lower(), {"y": "yes", "n": "no"}.get(text.lower())
        if not (alike := [each for each in options if each.strip().lower() in spellings]):
            raise UsageError(f"The answer must be one of: {', '.join(options)}.")
        text = alike[0]
    is_for_all = (question["kind"], text) == ("command", ALL)
    run.journal.add("answered", question=ANY_COMMAND if is_for_all else name, text=text)

    def is_settled(each: Question) -> bool:
        return each["id"] == name or (is_for_all and each["kind"] == "command")

    if run.runner:
        run.runner.bench.desk.take(is_settled, text)
    else:
        run.save(questions=[each for each in run.state["questions"] if not is_settled(each)])
