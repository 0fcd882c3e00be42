"""Running the hooks of one event, and telling the user what they need to know of it."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import anyio
import anyio.lowlevel
import anyio.to_thread

from mendcode.api.daemon import Context, Workspace
from mendcode.features.hooks import process
from mendcode.features.hooks.answers import Answer, failed, understood
from mendcode.features.hooks.declared import Hook, declared, distrust
from mendcode.features.hooks.report import Results, held_notice
from mendcode.features.hooks.transcript import Transcript
from mendcode.system.text import to_json

_MOST_AT_ONCE = 16
_MODES = {"ask": "default", "edits": "acceptEdits", "smart": "auto", "plan": "plan", "full": "bypassPermissions"}


class Run(NamedTuple):
    hook: Hook
    fields: Mapping[str, Any]  # the event's own


class Firing:
    """One for each session."""

    def __init__(self) -> None:
        self.has_started = False
        self.turns = 0
        self.halt: str | None = None  # why the turn stops at its next step
        self.is_continued = False  # by a Stop hook, in this turn
        self._workspace: Workspace | None = None
        self._hooks: list[Hook] = []
        self._told: set[str] = set()
        self._told_this_turn: set[str] = set()

    def end_turn(self) -> None:
        self.halt, self.is_continued, self._told_this_turn = None, False, set()
        self.turns += 1

    def has(self, event: str, subject: str) -> bool:
        """Among the hooks as they were last read."""
        return any(hook.event == event and hook.matcher.matches(subject) for hook in self._hooks)

    async def hooks(self, context: Context, event: str) -> list[Hook]:
        if self._workspace is not (workspace := context.workspace):
            files = await anyio.to_thread.run_sync(declared, workspace)
            self._workspace, self._hooks = workspace, [hook for file in files if not file.held for hook in file.hooks]
            held = [text for file in files if (text := held_notice(file))]
            problems = [text for file in files if not file.held for text in file.problems[:3]]
            if set(held) - self._told:  # a broken file is worth repeating after a restart; this is not
                self._told |= {each["text"] for each in await context.log.read(types=["notice"])} & set(held)
            self._told &= {*held, *problems}
            for text in (*held, *problems):
                _warn_once(context, text, self._told)
        return [hook for hook in self._hooks if hook.event == event]

    async def fire(self, context: Context, event: str, subject: str = "", /, **fields: Any) -> list[Answer]:
        """For an event that is not a tool's. The matchers are tried on the subject."""
        runs = [Run(hook, fields) for hook in await self.hooks(context, event) if hook.matcher.matches(subject)]
        return [answer for _, answer in await self.run(context, runs)]

    async def run(self, context: Context, runs: Sequence[Run]) -> list[tuple[int, Answer]]:
        """All at once, and the same command once. Each answer comes with the index of its run, in their order."""
        if not runs:
            return []
        workspace, answers, limiter = context.workspace, dict[int, Answer](), anyio.Semaphore(_MOST_AT_ONCE)
        common = {
            "session_id": context.session,
            "transcript_path": str(await context.fold(Transcript).updated(context)),
            "cwd": str(workspace.directory),
            "permission_mode": _MODES[workspace.settings["permissionMode"]],
            "hook_event_name": runs[0].hook.event,
            **({"agent_id": context.session, "agent_type": context.role} if context.role else {}),
        }
        sources = {run.hook.source for run in runs if run.hook.source.project}
        lapsed = {source: await anyio.to_thread.run_sync(distrust, workspace, source) for source in sources}

        async def one(index: int, hook: Hook, event: bytes) -> None:
            async with limiter:
                answers[index] = await self._answer(context, hook, event, lapsed.get(hook.source, ""))

        def in_background(hook: Hook, event: bytes) -> None:
            async def work() -> None:
                answer = await self._answer(context, hook, event, lapsed.get(hook.source, ""))
                if said := answer.context or ("" if answer.failure or not answer.verdict else answer.reason):
                    context.tell(f"From a {hook.event} hook: {said}")

            context.quietly(work)

        seen = set[object]()
        try:
            async with anyio.create_task_group() as group:
                for index, (hook, fields) in enumerate(runs):
                    event = to_json(common | dict(fields)) + b"\n"
                    if (key := (hook.command, hook.arguments, hook.is_async, hook.on_failure, hash(event))) not in seen:
                        seen.add(key)
                        if hook.is_async and hook.event != "SessionEnd":
                            in_background(hook, event)
                        else:
                            group.start_soon(one, index, hook, event)
        except ExceptionGroup as errors:  # the store's, which the kernel has to recognise
            raise errors.exceptions[0] from None
        await anyio.lowlevel.checkpoint_if_cancelled()
        return sorted(answers.items())

    async def _answer(self, context: Context, hook: Hook, event: bytes, distrusted: str) -> Answer:
        started, results = time.monotonic(), context.shared(Results)
        if distrusted:
            answer = failed(hook, f"did not run, because {distrusted}", is_silent=True)
        else:
            try:
                answer = understood(hook, await process.run(context, hook, event), context.mask)
            except anyio.get_cancelled_exc_class():
                results.note(hook, "was interrupted", time.monotonic() - started, is_failure=False)
                raise
        results.note(hook, answer.outcome(), time.monotonic() - started, is_failure=bool(answer.failure))
        if answer.failure:
            is_unguarded = hook.event == "PreToolUse" and not (answer.verdict or hook.is_async)
            after = " Only exit status 2 blocks a call, so this did not." * is_unguarded
            _warn_once(context, f"The {hook} {answer.failure}.{after}", self._told_this_turn)
        if answer.message:
            context.log.notify("warning", f"{hook.event} hook: {answer.message}")
        return answer

    def note_halt(self, answers: Sequence[Answer]) -> str | None:
        self.halt = self.halt or halt_in(answers)
        return self.halt


def halt_in(answers: Sequence[Answer]) -> str | None:
    for answer in answers:
        if answer.halt is not None:
            return f"Stopped by the {answer.hook}{f': {answer.halt}' if answer.halt else '.'}"
    return None


def reasons(answers: Sequence[Answer], verdict: str = "block") -> str:
    """Empty when no hook gave that verdict."""
    found = [each.reason or f"no reason was given by the {each.hook}" for each in answers if each.verdict == verdict]
    return "\n".join(dict.fromkeys(found))


def contexts(answers: Sequence[Answer]) -> list[str]:
    return list(dict.fromkeys(f"From a {each.hook.event} hook:\n{each.context}" for each in answers if each.context))


def _warn_once(context: Context, text: str, told: set[str]) -> None:
    if text not in told:
        told.add(text)
        context.log.notify("warning", text)
