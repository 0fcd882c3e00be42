"""A review's sessions. Each is a fresh child, in an empty folder, so that no project's files can instruct it."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import anyio

from mendcode.api.daemon import Context, Tool, UserError
from mendcode.api.daemon.family import Bounds, Brief, Outcome
from mendcode.features.pr_review.bench import Bench, Benches, Budget
from mendcode.features.pr_review.contract import OUT_OF_BUDGET, Proof, Spend
from mendcode.features.pr_review.proving import Prover
from mendcode.features.pr_review.tree import Tree
from mendcode.system.answers import UnusableError
from mendcode.system.areas import own_folder
from mendcode.system.paths import real
from mendcode.system.text import one_line

T = TypeVar("T")
STOPPED, MODEL_FAILED = "the review was stopped", "the model did not finish"
UNUSABLE = "the model's answer was unusable"
BYTES_A_TOKEN = 3
_OWN_TOKENS = 800  # the system prompt and the tools
_USUAL_WINDOW = 128_000
# They would tell the model of things that it cannot use, or start programs for it.
_LEFT_OUT = (
    *("instructions", "orientation", "skills", "mcp", "subagents", "output_styles", "codegraph"),
    *("undo", "titles", "threads", "usage_resume", "idle_compact", "jev"),
)


class NotDoneError(Exception):
    """Its text is a reason that may be published, and after a colon any details, which may not."""


class Assignment(NamedTuple):
    role: str
    title: str
    instructions: str
    text: str
    tools: Sequence[Tool[Any]]
    prover: Prover | None = None
    editable: Collection[str] = ()


class Done(NamedTuple, Generic[T]):
    value: T
    session: str
    proofs: list[Proof]


class Model(NamedTuple):
    name: str
    window: int
    options: dict[str, Any]


def chosen_model(context: Context, named: str | None) -> Model:
    """An untrusted checkout may be the change itself, so its settings choose nothing. Raises `UserError`."""
    workspace = context.workspace
    settings = workspace.settings if workspace.is_trusted else workspace.own_settings
    options = {"model": named or settings["modelRoles"].get("review") or settings.get("model")}
    options = {key: value for key, value in (options | {"effort": settings.get("effort")}).items() if value}
    name = context.children.check(Brief("finder", options=options))
    # The children work outside the project, so they must be told of what it has added.
    added = (key for key in ("providers", "modelProfiles") if settings.get(key) != workspace.own_settings.get(key))
    options |= {key: settings[key] for key in added}
    options["tierOverrides"] = {**dict.fromkeys(_LEFT_OUT, False), "pr_review": True}
    options["memoryEnabled"] = False  # what these sessions write may be published
    options["engines"] = {"idleSeconds": 1}  # each would otherwise keep a process of an outside engine for minutes
    return Model(name, context.model.facts(name).context_window or _USUAL_WINDOW, options)


class Crew:
    def __init__(self, context: Context, tree: Tree, model: Model, tokens: int) -> None:
        self._context, self._tree, self._model = context, tree, model
        self._budget, self._benches = Budget(tokens), context.shared(Benches)
        self._room = anyio.Semaphore(context.workspace.settings["prReview"]["parallel"])
        self._sessions: dict[str, Bench] = {}

    def spend(self) -> Spend:
        spent = [self._context.spending.of(each) for each in self._sessions]
        tokens, dollars = sum(each.tokens for each in spent), sum(each.dollars for each in spent)
        return Spend(tokens=tokens, budget=self._budget.tokens, costUsd=round(dollars, 6), sessions=len(spent))

    async def ask(self, job: Assignment, read: Callable[[str], T]) -> Done[T]:
        """An unusable answer gets one second chance."""
        async with self._room:
            size = (len(job.instructions) + len(job.text)) // BYTES_A_TOKEN + _OWN_TOKENS
            if not self._budget.has_room(size):
                raise NotDoneError(OUT_OF_BUDGET)
            try:
                session = self._context.children.create(self._brief(job))
            except UserError as error:
                raise NotDoneError(f"a session could not be started: {error}") from None
            bench = Bench(self._tree, self._budget, size, job.prover, job.editable)
            self._benches[session] = self._sessions[session] = bench
            self._budget.settle(session, size)
            try:
                return Done(await self._answer(session, job.text, read), session, bench.proofs)
            finally:
                del self._benches[session]

    async def _answer(self, session: str, text: str, read: Callable[[str], T]) -> T:
        try:
            return read(await self._turn(session, text))
        except UnusableError as error:
            again = f"That answer was unusable: {error}. Give it again, with the JSON as your instructions describe it."
        try:
            return read(await self._turn(session, again))
        except UnusableError as error:
            raise NotDoneError(f"{UNUSABLE}: {error}") from None

    async def _turn(self, session: str, text: str) -> str:
        children, bench, outcomes = self._context.children, self._sessions[session], list[Outcome]()

        async def note(outcome: Outcome) -> None:
            outcomes.append(outcome)

        try:
            children.start(session, text, note, is_users=True, is_quiet=True)  # so the parent's Esc leaves it alone
            await children.join(session)
        except UserError as error:
            raise NotDoneError(f"a session could not be started: {error}") from None
        finally:
            with anyio.CancelScope(shield=True), contextlib.suppress(UserError):
                await children.stop(session) if not outcomes else None
                bench.is_in_flight &= bool(outcomes) and outcomes[0].status == "completed"
                bench.note_usage(self._context.spending.of(session).tokens)
            self._budget.settle(session, bench.spent)
        if not outcomes or outcomes[0].status == "interrupted":
            raise NotDoneError(STOPPED)
        if outcomes[0].status != "completed":
            raise NotDoneError(bench.stop_reason or f"{MODEL_FAILED}: {one_line(outcomes[0].error, 300)}")
        return outcomes[0].text

    def _brief(self, job: Assignment) -> Brief:
        workspace = self._context.workspace
        (folder := own_folder(workspace.data, workspace.area)).mkdir(mode=0o700, parents=True, exist_ok=True)
        bounds = Bounds(is_read_only=True, only=[[tool.name for tool in job.tools]])
        return Brief(job.role, job.title, job.instructions, self._model.options, bounds, real(folder))
