"""`agent`: one child session, from its prompt to its answer, across any number of stops.

The child's own log says how far it has come, so an answer that it gave is never asked for again.
"""

import contextlib
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.api.daemon.family import GUARDED, Bounds, Brief, Outcome
from mendcode.features.script_workflows import models
from mendcode.features.script_workflows.bench import Bench, CallError, Done, HeldError
from mendcode.features.script_workflows.journal import MAX_VALUE_BYTES, Entry
from mendcode.features.script_workflows.shapes import AgentCall
from mendcode.protocol.events import Event, message_text
from mendcode.system import side_work
from mendcode.system.errors import NotFoundError
from mendcode.system.side_work import SideWork
from mendcode.system.text import clip, one_line, to_json, without_thoughts

_AS_PART = (
    "You are one step of a workflow: a program gave you this job, and reads only your last message. Nobody can answer "
    "questions. Do that job and no more, and end with the result itself."
)
_READ_ONLY = "You cannot change anything."
_IN_WORKTREE = "You work in a git worktree of your own. Do not commit or switch branches: your changes are committed."
_AS_DATA = "Your last message must be only JSON that matches this JSON Schema:\n"
_GO_ON = "You were interrupted. Look at what is done already, and finish the job, which was:\n\n"
_AGAIN = "That answer cannot be used: "
_OF_TURNS = ("turn.started", "user.message", "assistant.message", "turn.finished")
_TRIES = 3
# Trying again with the same job would fail alike. Anything else, such as a missing key, the user can mend.
_OF_THE_JOB = ("rejected", "overflow", "steps")
_ROOM_SECONDS = 0.25
_NOT_JSON = object()


class _Progress(NamedTuple):
    has_worked: bool
    answers: list[str]
    has_answered: bool  # and has been asked nothing since


async def run(bench: Bench, entry: Entry, call: AgentCall) -> Done:
    if call.answer_schema is not None:
        await _mismatches(bench, call.answer_schema)
    name = worktree_of(entry, call)
    turn = bench.turn_in(name, entry.key) if name and call.may_write else contextlib.nullcontext()
    async with turn, bench.agents_room:
        _require_room(bench, entry)
        work = await bench.workplaces.get(bench.context(), name) if name else None
        text, value = await _Agent(bench, entry, call, work).answer()
        facts = {}
        if work and call.may_write:
            with anyio.CancelScope(shield=True):
                await side_work.unlock(bench.context(), work)
                facts["commit"] = await side_work.commit(bench.context(), work, entry.label)
    return Done(value, text, facts=facts)


def worktree_of(entry: Entry, call: AgentCall) -> str:
    digest, _, repeat = entry.key.partition("-")
    return f"agent-{digest[:6]}" + f"-{repeat}" * (repeat != "1") if call.worktree is True else call.worktree or ""


def _require_room(bench: Bench, entry: Entry) -> None:
    if "session" not in entry.facts and (reason := bench.holdup or bench.meter.shortage("agents", "tokens", "usd")):
        raise HeldError(reason)


async def _mismatches(bench: Bench, schema: dict[str, Any], *value: Any) -> list[str]:
    try:
        return await bench.host.mismatches(schema, *value)
    except ValueError as error:
        raise CallError(f"agent()'s `schema` is not a usable JSON Schema: {error}") from None


class _Agent:
    def __init__(self, bench: Bench, entry: Entry, call: AgentCall, work: SideWork | None) -> None:
        self._bench, self._entry, self._call, self._work = bench, entry, call, work
        self._context = bench.context()
        self._name = f"The agent “{one_line(entry.label, 60)}”"

    async def answer(self) -> tuple[str, Any]:
        """As text, and as the script gets it."""
        progress = await self._progress()
        if "session" not in self._entry.facts or progress is None:
            await self._create()
        self._bench.begin(self._entry)
        answers = progress.answers if progress else []
        if progress and self._work:  # removing a worktree moves its sessions to the checkout
            directory = self._bench.workplaces.directory(self._context, self._work)
            self._context.children.relocate(self._entry.facts["session"], directory)
        if not (progress and progress.has_answered):
            answers.append(await self._turn(_GO_ON * bool(progress and progress.has_worked) + self._call.prompt))
        while (schema := self._call.answer_schema) is not None:
            value = _json_in(answers[-1])
            problems = ["it is not JSON"] if value is _NOT_JSON else await _mismatches(self._bench, schema, value)
            if not problems:
                return to_json(value).decode(), value
            if len(answers) >= _TRIES:
                raise CallError(f"{self._name} gave no answer that fits its schema in {_TRIES} tries: {problems[0]}")
            again = f"{_AGAIN}{'; '.join(problems)}\n\n{_AS_DATA}{json.dumps(schema)}"
            answers.append(await self._turn(again))
        return answers[-1], answers[-1]

    async def _progress(self) -> _Progress | None:
        """None if it has no session, or the user has deleted that."""
        if not (session := self._entry.facts.get("session")):
            return None
        try:
            events = await self._context.events_of(session, _OF_TURNS)
        except NotFoundError:
            return None
        turns: list[list[Event]] = []
        for event in events:
            turns += [[]] * ((event["type"] == "turn.started" and not event.get("compacts")) or not turns)
            turns[-1] = [*turns[-1], event]
        ends = [_answer_of(each) if each is turns[0] or _is_ours(each) else None for each in turns]
        has_worked = any(each["type"] == "assistant.message" for each in events)
        if events and not has_worked:  # so that it gets its prompt once, and as it was written
            with self._context.others.reach(session) as child, contextlib.suppress(UserError):
                child.rewind(events[0]["seq"] - 1, "Stopped before it had answered")
        return _Progress(has_worked, [each for each in ends if each is not None], bool(ends) and ends[-1] is not None)

    async def _create(self) -> None:
        bench, call, context = self._bench, self._call, self._context
        facts = {"worktree": worktree_of(self._entry, call)}
        if self._work and call.may_write:
            facts["from"] = await side_work.tip(context, self._work)
        # Nothing is awaited between this and the entry that counts it.
        if reason := bench.holdup or bench.meter.shortage("agents", "tokens", "usd"):
            raise HeldError(reason)
        choices = models.resolved(context, bench.run.state["file"], bench.run.state["choices"], call.chosen())
        told = [_AS_PART, _IN_WORKTREE * bool(self._work) if call.may_write else _READ_ONLY, call.instructions]
        told += [] if call.answer_schema is None else [_AS_DATA + json.dumps(call.answer_schema)]
        # An outside engine would otherwise keep a process for minutes after each agent.
        options = {**choices, "engines": {"idleSeconds": 1}}
        directory: Path = bench.workplaces.directory(context, self._work)
        bounds, instructions = Bounds(is_read_only=not call.may_write), "\n\n".join(filter(None, told))
        session = context.children.create(
            Brief("workflow", self._entry.label, instructions, options, bounds, directory)
        )
        bench.begin(self._entry, session=session, model=choices["model"], **facts)

    async def _turn(self, text: str) -> str:
        meter, session = self._bench.meter, self._entry.facts["session"]
        meter.at_work.add(session)
        try:
            outcome = await self._outcome(session, text)
        finally:
            meter.at_work.discard(session)
            meter.read(session)
        await self._note_refusals(session)
        if outcome.status == "completed":
            return _as_answer(outcome.text)
        if outcome.status == "interrupted":
            raise HeldError(f"{self._name} was stopped.")
        # A plain error after a reply is about that reply, such as a refusal.
        if outcome.error_kind in _OF_THE_JOB or (outcome.error_kind == UserError.kind and outcome.usage):
            raise CallError(f"{self._name} failed: {outcome.error}")
        raise HeldError(
            outcome.error if outcome.error_kind == GUARDED else f"{self._name} cannot go on. {outcome.error}"
        )

    async def _outcome(self, session: str, text: str) -> Outcome:
        bench = self._bench
        if reason := bench.meter.shortage("tokens", "usd"):
            raise HeldError(reason)
        while not _has_room(self._context):
            await anyio.sleep(_ROOM_SECONDS)
        bench.has_changed.set()  # from now on it may wait for an approval
        return await bench.context().children.oversee(
            session, text, guard=lambda: bench.meter.shortage("tokens", "usd")
        )

    async def _note_refusals(self, session: str) -> None:
        with contextlib.suppress(NotFoundError):
            refusals = (each.get("refused", {}) for each in await self._context.events_of(session, ["tool.finished"]))
            if refused := next((each for each in refusals if each.get("needsApproval")), None):
                way = f" --permission-mode {refused['allowedIn']} allows it." * bool(refused["allowedIn"])
                self._bench.run.remark(f"{self._name} was refused a call, because {refused['reason']}.{way}")


def _has_room(context: Context) -> bool:
    """Other runs and tasks of the session may have taken it, and they will end."""
    try:
        context.children.check_room()
    except UserError:
        if not context.has_children_at_work:
            raise
        return False
    return True


def _is_ours(turn: list[Event]) -> bool:
    """Of a turn after the first. The user may have talked to the agent during a pause, which gives no result."""
    return any(each["type"] == "user.message" and each["text"].startswith((_GO_ON, _AGAIN)) for each in turn)


def _answer_of(turn: list[Event]) -> str | None:
    """A stop may have come between a whole answer and the end of its turn."""
    replies = [each for each in turn if each["type"] == "assistant.message"]
    status = next((each["status"] for each in turn if each["type"] == "turn.finished"), "interrupted")
    texts = [text for each in replies if (text := message_text(each["blocks"]).strip())]
    is_whole = replies and replies[-1].get("stop") == "end" and all(b["type"] != "call" for b in replies[-1]["blocks"])
    is_whole = is_whole and "engine" not in replies[-1]
    return _as_answer("".join(texts[-1:])) if status == "completed" or (status == "interrupted" and is_whole) else None


def _as_answer(text: str) -> str:
    return clip(text, MAX_VALUE_BYTES // 2)


def _json_in(answer: str) -> Any:
    """Models put a fence or a sentence around it."""
    text = without_thoughts(answer) if not answer.lstrip().startswith(("{", "[", '"')) else answer
    fenced = re.findall(r"(?ms)^```\w*\n(.*?)^```", text[-MAX_VALUE_BYTES:])[-1:] if text.count("```") < 100 else []
    spans = [text[text.find(opening) : text.rfind(closing) + 1] for opening, closing in ("{}", "[]") if opening in text]
    for candidate in (text, *fenced, *sorted(spans, key=len, reverse=True)):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(candidate, strict=False)
            return json.loads(to_json(json.loads(json.dumps(value, allow_nan=False))))
    return _NOT_JSON
