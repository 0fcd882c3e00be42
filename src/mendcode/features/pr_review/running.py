"""The reviews that are under way. Those of one subject take turns, so that each knows what the last has published."""

import asyncio
import logging
import os

import anyio

from mendcode.api.daemon import Context, Place, UserError
from mendcode.features.pr_review import report, subject
from mendcode.features.pr_review.contract import FINISHED, Progress, Review, Start
from mendcode.features.pr_review.ledger import project_of, review_of
from mendcode.features.pr_review.plan import planned
from mendcode.features.pr_review.reviewing import Reviewer
from mendcode.features.pr_review.subject import Subject
from mendcode.protocol.events import LIKE_A_TURN
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.github import GitHub
from mendcode.system.text import counted

_KEPT = 50  # of those that have ended
_logger = logging.getLogger(__name__)


class Run:
    def __init__(self, context: Context, subject: Subject, reviewer: Reviewer, *, tells_agent: bool = False) -> None:
        self._context, self.name, self.project = context, subject.name, project_of(context)
        self._tells_agent = tells_agent
        self._reviewer: Reviewer | None = reviewer  # let go at the end, since it holds the whole change
        self._has_review, self.has_failed = False, False  # in a way that another try may mend
        self._scope, self.has_ended, self.error = anyio.CancelScope(), asyncio.Event(), "The review was stopped."
        runs, self.id, self._subject = context.shared(_Runs), os.urandom(6).hex(), subject.id
        earlier = [each for each in runs.values() if each._subject == subject.id]
        for name in [name for name, each in runs.items() if each.has_ended.is_set()][:-_KEPT]:
            del runs[name]
        runs[self.id] = self
        context.background(f"Reviewing {subject.name}", lambda: self._work(reviewer, earlier), kind=LIKE_A_TURN)

    async def stop(self) -> None:
        self._scope.cancel()
        await self.has_ended.wait()

    def progress(self) -> Progress:
        if self._reviewer:
            return Progress(isRunning=True, text=self._reviewer.progress(), error="", hasReview=False)
        return Progress(isRunning=False, text="", error=self.error, hasReview=self._has_review)

    async def _work(self, reviewer: Reviewer, earlier: list["Run"]) -> None:
        try:
            with self._scope:
                for each in earlier:
                    await each.has_ended.wait()
                await reviewer.run()
                self.error, self.has_failed = "", reviewer.is_worth_repeating
        except (UserError, OSError) as error:
            self.error, self.has_failed = self._context.mask(str(error)), True
        except Exception as error:
            _logger.exception("a review failed")
            self.has_failed = True
            self.error = self._context.mask(f"An internal error: {error!r}. The daemon's log has more.")
        finally:
            self._reviewer, self._has_review = None, bool(reviewer.review)
            self.has_ended.set()
            self._tell(reviewer.review)

    def _tell(self, review: Review | None) -> None:
        if not review:
            self._context.log.notify("warning", f"{self.name} was not reviewed. {self.error}")
            return
        level = "warning" if self.error or review["status"] != "clean" or review["errors"] else "info"
        text = "\n".join(filter(None, [self.error, report.in_brief(review)]))
        self._context.log.append({"type": FINISHED, "id": review["id"], "level": level, "text": text})
        if self._tells_agent and review["findings"]:  # not their text, which comes from the change
            found = counted(len(review["findings"]), "finding")
            self._context.tell(f"The user ran /pr review, which has {found}. `mendcode pr findings` prints them.")


class _Runs(dict[str, Run]):
    """By id, oldest first."""

    async def close(self) -> None:
        """The sessions end their own work."""


async def start(context: Context, params: Start) -> dict[str, str]:
    if "base" in params and params.get("target"):
        raise UsageError("Give either a pull request or --base, not both.")
    if "base" in params:
        plan, found = await planned(context, params, None), await subject.branch(context, params["base"])
    else:
        try:
            pull = await GitHub(context).pull_request(params.get("target", ""))
        except UserError as error:
            if params.get("target") and not isinstance(error, UsageError):
                raise
            kind = UsageError if isinstance(error, UsageError) else UserError
            raise kind(f"{error} To review against a branch, say --base BRANCH.") from None
        plan, found = await planned(context, params, pull.repository), await subject.pull_request(context, pull)
        if params.get("publish") and found.facts["state"] != "open":
            raise UserError(f"{pull} is closed, so nothing can be published on it. Leave out --publish.")
    earlier = review_of(context, found.id)
    is_second_opinion = bool(earlier and "model" in params and earlier["model"] != plan.model.name)
    reviewer = Reviewer(context, found, plan, is_full=params.get("full", False) or is_second_opinion)
    run = Run(context, found, reviewer, tells_agent=not params.get("headless"))
    return {"run": run.id, "id": found.id, "subject": found.name}


def under_way(place: Place) -> list[Run]:
    own = (each for each in place.shared(_Runs).values() if each.project == project_of(place))
    return [each for each in own if not each.has_ended.is_set()]


async def stop(place: Place, name: str | None) -> int:
    runs = [each for each in ([named(place, name)] if name else under_way(place)) if not each.has_ended.is_set()]
    await asyncio.gather(*(each.stop() for each in runs))
    return len(runs)


def named(place: Place, name: str) -> Run:
    if not (run := place.shared(_Runs).get(name)):
        raise NotFoundError("This daemon has run no such review.")
    return run
