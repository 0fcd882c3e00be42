"""A run's questions to the user. An answer goes in the journal, so it may come while the run is paused."""

import asyncio
from collections import Counter
from collections.abc import Callable

from mendcode.api.daemon import Context
from mendcode.features.script_workflows.contract import Question
from mendcode.features.script_workflows.run import Run
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.text import byte_size, one_line, scrub

_MAX_ANSWER_BYTES = 64 << 10


class Desk:
    def __init__(self, context: Context, run: Run, on_change: Callable[[], None]) -> None:
        self._context, self._run, self._on_change = context, run, on_change
        self._answers: dict[str, asyncio.Future[str]] = {}
        self._known = {each["id"] for each in run.state["questions"]}  # of which the user has been told
        self.open: dict[str, Question] = {}
        self.askers = Counter[str]()  # the calls that wait, by key

    async def ask(self, asker: str, question: Question) -> str:
        """Several calls may wait for one question."""
        run, name = self._run, question["id"]
        if name in run.journal.answers:
            return run.journal.answers[name]
        if name not in self.open:
            self._answers[name], self.open[name] = asyncio.get_running_loop().create_future(), question
            run.save(questions=[*self.open.values()])
            if name not in self._known and len(self.open) == 1:
                asks = one_line(f"{question['text']} {question['detail'] * (question['kind'] == 'command')}", 300)
                text = f"The workflow {run.state['name']} asks: {asks}\nAnswer it in /workflows."
                run.announce(self._context, text, "warning")
        self.askers[asker] += 1
        self._on_change()
        try:
            return await asyncio.shield(self._answers[name])
        finally:
            self.askers -= Counter([asker])
            self._on_change()

    def take(self, name: str, text: str) -> None:
        del self.open[name]
        self._run.save(questions=[*self.open.values()])
        self._answers.pop(name).set_result(text)


def answer(context: Context, run: Run, name: str, written: str) -> None:
    if not (question := next((each for each in run.state["questions"] if each["id"] == name), None)):
        raise NotFoundError("That question is no longer open.")
    text, options = context.mask(scrub(written)).strip(), question["options"]
    if len(text.encode()) > _MAX_ANSWER_BYTES:
        raise UsageError(f"An answer may have {byte_size(_MAX_ANSWER_BYTES)} at most.")
    if options and text not in options:
        if not (alike := [each for each in options if each.strip().lower() == text.lower()]):
            raise UsageError(f"The answer must be one of: {', '.join(options)}.")
        text = alike[0]
    run.journal.add("answered", question=name, text=text)
    if run.runner:
        run.runner.bench.desk.take(name, text)
    else:
        run.save(questions=[each for each in run.state["questions"] if each is not question])
