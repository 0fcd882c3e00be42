"""Commands that go on after their tool call has returned."""

import contextlib
from collections.abc import Iterator

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.features.shell.command import Command, exit_words
from mendcode.system.text import one_line

MAX_RUNNING = 16
KILLED_BY_USER = "was killed (user)"
_MOST_REMEMBERED = 64
_WAKE_BYTES = 4096


class Job:
    def __init__(self, name: str, command: Command) -> None:
        self.name = name
        self.command = command
        self.ending: str | None = None
        self.ended = anyio.Event()
        self.kill_scope = anyio.CancelScope()
        self.watchers = 0
        self.was_killed_by_user = False

    def note_killed(self) -> None:
        self.was_killed_by_user = True

    def __str__(self) -> str:
        return f"Job {self.name} ({one_line(self.command.line, 80)}) {self.ending or 'is running'}."

    def report(self) -> str:
        return f"{self}\n{self.command.output.take(is_final=self.ended.is_set()) or '(no new output)'}"

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        """While a tool call waits on the job, its end is that call's result and wakes nobody."""
        self.watchers += 1
        try:
            yield
        finally:
            self.watchers -= 1


class Jobs:
    """One session's jobs."""

    def __init__(self) -> None:
        self.by_name: dict[str, Job] = {}
        self._started = 0

    def check_room(self) -> None:
        if sum(not job.ending for job in self.by_name.values()) >= MAX_RUNNING:
            raise UserError(f"{MAX_RUNNING} jobs are already running. Stop one with shell_kill first.")

    def find(self, name: str) -> Job:
        if name not in self.by_name:
            raise UserError(f"There is no job {name[:40]!r}; jobs end with the daemon.\n{self.listing()}")
        return self.by_name[name]

    def listing(self) -> str:
        return "\n".join(map(str, self.by_name.values())) or "There are no jobs."

    def add(self, context: Context, command: Command, timeout: float | None, *, wakes: bool) -> Job:
        for old in [job for job in self.by_name.values() if job.ending][:-_MOST_REMEMBERED]:
            del self.by_name[old.name]
        self._started += 1
        job = self.by_name[str(self._started)] = Job(str(self._started), command)
        context.background(
            f"job {job.name}: {one_line(command.line, 80)}",
            lambda: _see_out(context, job, timeout, wakes),
            kind="command",
            on_stop=job.note_killed,
        )
        return job


async def _see_out(context: Context, job: Job, timeout: float | None, wakes: bool) -> None:
    """Waiting costs no model calls: the session hears of the job once, when it ends."""
    ending = "was stopped"
    try:
        with job.kill_scope:
            with anyio.move_on_after(timeout) as limit:
                status = await job.command.child.wait()
                await job.command.child.wait_for_survivors()
                ending = f"ended with {exit_words(status)}" if wakes else "has ended"
            if limit.cancelled_caught:
                ending = f"timed out after {timeout:g} s and was stopped"
    finally:
        await job.command.close()
        job.ending = KILLED_BY_USER if job.was_killed_by_user else ending
        job.ended.set()
        if job.was_killed_by_user and not job.watchers:  # else the model would go on waiting to hear of it
            with contextlib.suppress(UserError):  # the disk is full
                context.tell(str(job))
    if wakes and not (job.watchers or job.kill_scope.cancel_called or job.was_killed_by_user):
        with contextlib.suppress(UserError):  # the session is closing, or the disk is full
            context.wake(f"{job}\n{job.command.output.latest(_WAKE_BYTES) or '(no new output)'}")
