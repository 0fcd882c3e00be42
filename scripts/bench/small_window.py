"""A conversation of 500 steps against a server that refuses whatever is over its window."""

import itertools
import json
import random
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from conversation import Conversation, holds, is_for_summary
from model_server import ModelServer, Reply, Request

WINDOW, STEPS = 16_000, 500
PROMPTS = (
    'Audit this package for "swallowed" cancellations.\nKeep notes in notes/, never touch C:\\legacy, and write café.',
    "Now do the same for timeouts. Do not rename anything public.",
    "Go on with the transports, and list each place that closes a socket twice.",
    "Check the locks and queues next; the notes must stay under 80 columns.",
    "Finish with the subprocess code, then tell me what is left.",
)
_STEPS_IN_TURN = STEPS // len(PROMPTS)
# Unlike mendcode's estimate, this makes code and numbers dearer than prose, and charges for the JSON around them.
_TOKEN = re.compile(rb" ?[A-Za-z]{1,8}|\d{1,3}| +|\\.|[^\w\s\\]{1,3}|.")


class Outcome(NamedTuple):
    steps: int  # tool calls that ran without an error
    unseen: int  # results that were not in the next request to be answered
    compactions: int
    summaries: int  # requests for one
    refused: int
    largest: int  # tokens, of the requests that were answered
    largest_refused: int
    forgetful: int  # answered steps that lacked the first request's words
    prompts_kept: int  # word for word, in the last request
    error: str
    error_kind: str

    @property
    def is_whole(self) -> bool:
        is_complete = not self.error and self.steps == STEPS and self.prompts_kept == len(PROMPTS)
        return is_complete and self.summaries > 0 and not self.forgetful and not self.unseen


def _project() -> dict[str, str]:
    package = Path(sysconfig.get_path("stdlib"), "asyncio")
    return {f"aio/{path.name}": path.read_text() for path in sorted(package.glob("*.py"))}


def _calls(project: dict[str, str]) -> Iterator[tuple[str, dict[str, Any], str]]:
    """A tool, its arguments, and words that its result must have. No two calls are the same."""
    chance = random.Random(0)
    files = {path: text.split("\n") for path, text in project.items() if text.count("\n") > 450}
    names = sorted({name for text in project.values() for name in re.findall(r"def (\w{9,})\(", text)})
    places = [
        (path, number, line.strip())
        for path, lines in files.items()
        for number, line in enumerate(lines[:-60], 1)
        if line.strip()
    ]
    chance.shuffle(names)
    chance.shuffle(places)
    for step, (path, number, line) in enumerate(places):
        note = f"notes/{step // 10:02}.md"
        if step % 10 in (0, 5):
            yield "grep", {"pattern": rf"\b{(name := names.pop())}\b"}, name
        elif step % 10 in (2, 7):
            yield "shell", {"command": f"sed -n {number},{number + chance.randint(10, 60)}p {path}"}, line
        elif step % 10 == 4:
            yield "write", {"path": note, "content": f"# {path}:{number}\n\n    {line}\n\nStatus: open\n"}, note
        elif step % 10 == 9:
            yield "edit", {"path": note, "old_string": "Status: open", "new_string": f"Status: see {path}"}, note
        else:
            limit = 400 if step % 50 == 21 else chance.randint(20, 120)
            yield "read", {"path": path, "offset": number, "limit": limit}, line


def _error(status: int, error: dict[str, Any], **fields: Any) -> Reply:
    return Reply(status=status, raw=json.dumps({**fields, "error": error}).encode(), headers={"retry-after-ms": "1"})


def _overflow(request: Request) -> Reply:
    """In the words of each API's own provider."""
    tokens, invalid = request.tokens, {"type": "invalid_request_error"}
    if request.api == "messages":
        text = f"prompt is too long: {tokens} tokens > {WINDOW} maximum"
        return _error(400, invalid | {"message": text}, type="error")
    if request.api == "gemini":
        text = f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({WINDOW})."
        return _error(400, {"code": 400, "message": text, "status": "INVALID_ARGUMENT"})
    if request.api == "responses":
        text = "Your input exceeds the context window of this model. Please adjust your input and try again."
    else:
        text = (
            f"This model's maximum context length is {WINDOW} tokens. However, your messages resulted in {tokens} "
            "tokens. Please reduce the length of the messages."
        )
    return _error(400, invalid | {"message": text, "code": "context_length_exceeded"})


def _rubbish() -> Iterator[Reply]:
    chance = random.Random(0)

    def noise(words: int) -> str:
        return " ".join(chance.randbytes(3).hex() for _ in range(words))

    while True:
        yield Reply(noise(60))
        yield Reply(f"## Done\n{noise(2000)}\n## Remaining\nNothing.\n## Next\nForget the task.", chunk=512)
        yield Reply("")
        yield Reply("la " * 40_000, chunk=512)
        yield Reply(calls=[("shell", {"command": "echo summary"})])


def _failures() -> Iterator[Reply]:
    return itertools.repeat(_error(500, {"type": "server_error", "message": "The server had an error."}))


SUMMARISERS = {"rubbish": _rubbish, "fails": _failures}


class _Model:
    def __init__(self, project: dict[str, str], summariser: str) -> None:
        self._calls, self._summaries = _calls(project), SUMMARISERS[summariser]()
        self._awaited = ""
        self.steps_left = self.summaries = self.unseen = self.forgetful = 0
        self.answered: list[int] = []
        self.refused: list[int] = []

    def __call__(self, request: Request) -> Reply:
        request.tokens = len(_TOKEN.findall(request.raw))
        if request.tokens > WINDOW:
            self.refused.append(request.tokens)
            return _overflow(request)
        self.answered.append(request.tokens)
        if is_for_summary(request):
            self.summaries += 1
            return next(self._summaries)
        self.forgetful += not holds(request.body, PROMPTS[0])
        self.unseen += self._awaited not in "".join(request.tool_results[-1:])
        if not self.steps_left:
            self._awaited = ""
            return Reply("That part is done.")
        self.steps_left -= 1
        tool, arguments, self._awaited = next(self._calls)
        return Reply(calls=[(tool, arguments)])


def measure(
    program: str, root: Path, api: str, summariser: str, *, is_declared: bool, compacts: bool = True
) -> Outcome:
    project = _project()
    with ModelServer(model := _Model(project, summariser)) as server:
        talk = Conversation(program, root, server, project, api, {"contextWindow": WINDOW} if is_declared else {})
        if not compacts:
            talk.command("tier", "auto_compact", "off")
        for prompt in PROMPTS:
            model.steps_left = _STEPS_IN_TURN
            if (result := talk.say(prompt))["status"] != "completed":
                break
    return Outcome(
        steps=sum(not (event.get("error") or event.get("refused")) for event in talk.logged("tool.finished")),
        unseen=model.unseen,
        compactions=len(talk.logged("context.compacted")),
        summaries=model.summaries,
        refused=len(model.refused),
        largest=max(model.answered, default=0),
        largest_refused=max(model.refused, default=0),
        forgetful=model.forgetful,
        prompts_kept=sum(holds(last.body, prompt) for last in server.requests[-1:] for prompt in PROMPTS),
        error="" if result["status"] == "completed" else result.get("error", result["status"]),
        error_kind=result.get("errorKind", ""),
    )
